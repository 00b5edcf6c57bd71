//! Validation of quantities, resource names, and requests against limits.
//!
//! Follows Kubernetes 1.34, `pkg/apis/core/validation/validation.go`. The warnings about unlikely
//! units, such as `512m` of memory, are Slotwise's own.

use super::{Validator, formats};
use foldhash::HashMap;
use slotwise_cluster::{Quantity, Resource, api_json, requests};
use slotwise_document::{Change, Code, Entry, Finding, YamlNode, words};

const STANDARD_RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

/// Parses a quantity, and rounds it as the API server does before storing it. Null is zero.
pub fn of(node: &YamlNode) -> Option<Quantity> {
    if node.is_null() {
        Some(Quantity::default())
    } else {
        Quantity::parse(&node.scalar()?).map(Quantity::as_stored)
    }
}

fn quoted(node: &YamlNode) -> String {
    words::quote(&node.scalar().unwrap_or_else(|| "0".to_owned()))
}

fn number_and_unit(text: &str) -> (&str, &str) {
    let (number, unit) = text.trim().split_at(
        text.trim()
            .find(|c: char| !c.is_ascii_digit() && c != '.')
            .unwrap_or(text.trim().len()),
    );
    (number, unit.trim())
}

/// Returns the Kubernetes unit for a misspelt unit, and whether the user certainly meant that unit.
fn corrected_unit(written: &str, name: &str) -> Option<(String, bool)> {
    let upper = written.to_ascii_uppercase();
    if name.starts_with("cpu") {
        return match upper.as_str() {
            "M" => Some(("m".to_owned(), written == "m")),
            "" | "CORE" | "CORES" | "CPU" | "CPUS" => Some((String::new(), true)),
            _ => None,
        };
    }
    let (size, rest) = match upper.split_at_checked(1) {
        None | Some(("B", "")) => {
            return Some((String::new(), written.is_empty() || is_bytes(name)));
        }
        Some((size @ ("K" | "M" | "G" | "T" | "P"), rest)) => (size, rest),
        Some(_) => return None,
    };
    let decimal = if size == "K" { "k" } else { size }.to_owned();
    let (unit, is_obvious_typo) = match rest {
        "I" | "IB" => (format!("{size}i"), true),
        "B" => (decimal, true),
        "" if written == size => (decimal, true),
        // Docker's `4g` is binary, and `4 gigs` may be either.
        _ => (format!("{size}i"), false),
    };
    Some((unit, is_obvious_typo && is_bytes(name)))
}

fn is_bytes(name: &str) -> bool {
    Resource::new(name).is_bytes() || matches!(name, "sizeLimit" | "storage" | "mem_limit")
}

fn not_a_quantity(name: &str, value: &YamlNode, text: &str) -> Finding {
    let finding = Code::InvalidQuantity
        .at(
            value.span,
            format!("{} is not a valid Kubernetes quantity.", quoted(value)),
        )
        .help("Write a number and, without a space, a unit such as `m`, `Mi`, `Gi` or `G`.");
    let (number, unit) = number_and_unit(text);
    let Some((unit, is_obvious_typo)) = corrected_unit(unit, name) else {
        return finding;
    };
    let corrected = format!("{number}{unit}");
    if number.is_empty() || Quantity::parse(&corrected).is_none() {
        return finding;
    }
    finding.suggest(Some(&corrected)).safe_if(is_obvious_typo)
}

/// Reports a quantity that is invalid, negative or probably in the wrong unit.
pub fn fault(name: &str, value: &YamlNode) -> Option<Finding> {
    let (text, is_cpu) = (value.scalar()?, name.starts_with("cpu"));
    let Some(quantity) = of(value) else {
        return Some(not_a_quantity(name, value, &text));
    };
    let (number, unit) = number_and_unit(&text);
    let is_bytes = is_bytes(name);
    if quantity.is_negative() {
        let message = format!("{} cannot be negative.", words::key(name));
        return Some(
            Code::InvalidValue
                .at(value.span, message)
                .help("Use 0 or more."),
        );
    }
    let (actual_unit, meant) = match unit {
        "m" if is_bytes && quantity.units() < 1 << 20 => ("thousandths of a byte", "Mi"),
        "" if is_bytes && (1..1 << 16).contains(&quantity.units()) => {
            ("bytes", if quantity.units() < 256 { "Gi" } else { "Mi" })
        }
        "M" | "Mi" if is_cpu => ("million CPUs", "m"),
        _ => return None,
    };
    let finding = Code::SuspiciousQuantity.at(
        value.span,
        format!("{} means {number} {actual_unit}.", quoted(value)),
    );
    Some(
        finding
            .help(format!("You probably meant `{number}{meant}`."))
            .suggest(Some(&format!("{number}{meant}"))),
    )
}

/// `side` is the `requests` or `limits` map that holds the entry.
fn not_a_resource(entry: &Entry, side: &YamlNode) -> Finding {
    const COMMON_RESOURCES: [&str; 5] = [
        "cpu",
        "memory",
        "ephemeral-storage",
        "nvidia.com/gpu",
        "amd.com/gpu",
    ];
    let name = entry.key.as_str();
    let finding = Code::InvalidValue
        .at(entry.key_span, format!("{} is not a valid resource name.", words::key(name)))
        .help("Use `cpu`, `memory`, `ephemeral-storage`, `hugepages-…`, or a name with a domain such as `nvidia.com/gpu`.");
    let (meant, is_typo) = match name.to_ascii_lowercase().as_str() {
        "gpu" | "gpus" => (Some("nvidia.com/gpu"), false),
        "mem" | "ram" => (Some("memory"), false),
        "storage" | "disk" => (Some("ephemeral-storage"), false),
        // `tpu` and `npu` are not typos for `cpu`.
        lower if lower.len() == 3 => (words::nearest(name, &COMMON_RESOURCES), lower == "cpu"),
        _ => (
            words::nearest(name, &COMMON_RESOURCES),
            words::is_obvious_typo(name, &COMMON_RESOURCES),
        ),
    };
    match meant {
        Some(meant) if side.entry(meant).is_none() => finding.rename(meant).safe_if(is_typo),
        _ => finding,
    }
}

impl Validator<'_> {
    pub(super) fn check_quantity(&mut self, entry: &Entry) {
        let Some(finding) = fault(&entry.key, &entry.value) else {
            return;
        };
        // A `divisor` is a unit, so a very small or very large value is normal there.
        if entry.key != "divisor" || finding.code != Code::SuspiciousQuantity {
            self.add(finding);
        }
    }

    pub(super) fn check_resources(&mut self, node: &YamlNode) {
        let (requests, limits) = (node.get("requests"), node.get("limits"));
        let all_entries = || requests.entries().iter().chain(limits.entries());
        for side in [requests, limits] {
            for entry in side.entries() {
                self.check_resource(entry, side);
            }
        }
        let limit_of: HashMap<&str, &Entry> = limits
            .entries()
            .iter()
            .map(|limit| (limit.key.as_str(), limit))
            .collect();
        for request in requests.entries() {
            self.check_request_against_limit(
                request,
                limit_of.get(request.key.as_str()).copied(),
                node,
            );
        }
        let pages = all_entries().find(|entry| Resource::new(&entry.key).is_huge_pages());
        if let Some(pages) = pages
            && !all_entries().any(|entry| matches!(&*entry.key, "cpu" | "memory"))
        {
            self.add(
                Code::MissingField
                    .at(
                        pages.key_span,
                        "Huge pages can be requested only together with `cpu` or `memory`.",
                    )
                    .help("Add a request for `cpu` or `memory`."),
            );
        }
    }

    fn check_resource(&mut self, entry: &Entry, side: &YamlNode) {
        if self.findings.is_full() {
            return;
        }
        let (name, resource) = (entry.key.as_str(), Resource::new(&entry.key));
        let known = STANDARD_RESOURCES.contains(&name)
            || resource.is_huge_pages()
            || resource.is_extended()
            || name.contains("kubernetes.io/");
        if !known || !formats::is_qualified(name) {
            return self.add(not_a_resource(entry, side));
        }
        let Some(quantity) = of(&entry.value) else {
            return;
        };
        let page = name
            .strip_prefix("hugepages-")
            .map(|size| Quantity::parse(size).map_or(0, Quantity::units));
        let message = if resource.is_extended() && !quantity.is_whole() {
            format!(
                "The amount of {} must be a whole number.",
                words::quote(name)
            )
        } else if page.is_some_and(|page| quantity.units().checked_rem(page) != Some(0)) {
            format!(
                "The amount of {} must be a multiple of the page size.",
                words::quote(name)
            )
        } else {
            return;
        };
        self.add(
            Code::InvalidValue
                .at(entry.value.span, message)
                .help("Round the amount up. Kubernetes cannot give a pod a fraction of a device or of a page."),
        );
    }

    fn check_request_against_limit(
        &mut self,
        request: &Entry,
        limit: Option<&Entry>,
        resources: &YamlNode,
    ) {
        let (name, resource) = (words::quote(&request.key), Resource::new(&request.key));
        let must_equal_limit = resource.is_extended() || resource.is_huge_pages();
        let Some(limit) = limit else {
            if must_equal_limit {
                let add = Change::set(
                    resources.span,
                    &["limits", &request.key],
                    request.value.clone(),
                );
                let finding = Code::MissingField.at(
                    request.key_span,
                    format!("A request for {name} needs an equal limit."),
                );
                self.add(
                    finding
                        .help("Kubernetes does not overcommit this resource. Set the same amount under `limits`.")
                        .fix("Add the limit", add),
                );
            }
            return;
        };
        let (Some(requested), Some(allowed)) = (of(&request.value), of(&limit.value)) else {
            return;
        };
        if requested > allowed || (must_equal_limit && requested != allowed) {
            let relation = if must_equal_limit {
                "must equal"
            } else {
                "is above"
            };
            let message = format!(
                "The {name} request, {}, {relation} its limit, {}.",
                quoted(&request.value),
                quoted(&limit.value)
            );
            // If the user wrote the limit and the request comes from a default, point at the limit.
            let blamed = if limit.value.span.origin == slotwise_document::Origin::Task
                && request.value.span.origin != limit.value.span.origin
            {
                limit
            } else {
                request
            };
            self.add(
                Code::RequestAboveLimit
                    .at(blamed.value.span, message)
                    .help("Lower the request or raise the limit.")
                    .fix(
                        "Set the limit to the request",
                        Change::Replace(limit.value.span, request.value.clone()),
                    )
                    .fix(
                        "Set the request to the limit",
                        Change::Replace(request.value.span, limit.value.clone()),
                    ),
            );
        }
    }

    pub(super) fn check_pod_level_resources(&mut self, spec: &YamlNode) {
        let pod_level = spec.get("resources");
        self.forbid(pod_level, "claims", "in pod-level `resources`");
        let sides = [pod_level.get("requests"), pod_level.get("limits")];
        for entry in sides.into_iter().flat_map(YamlNode::entries) {
            if self.findings.is_full() {
                return;
            }
            if !is_pod_level(&entry.key) {
                let name = words::quote(&entry.key);
                let finding = Code::InvalidValue.at(
                    entry.key_span,
                    format!("{name} cannot be set in pod-level `resources`."),
                );
                self.add(finding.help("Move the entry to a container's `resources`."));
            }
        }
        for finding in pod_level_shortfalls(spec) {
            self.add(finding.help(
                "Raise the amount in the pod's `resources`, or lower the containers' amounts.",
            ));
        }
    }
}

fn is_pod_level(name: &str) -> bool {
    matches!(name, "cpu" | "memory") || Resource::new(name).is_huge_pages()
}

/// Reports each amount in pod-level `resources` that is smaller than the containers need.
pub fn pod_level_shortfalls(spec: &YamlNode) -> Vec<Finding> {
    let pod_level = spec.get("resources");
    if !pod_level.is_map() {
        return Vec::new();
    }
    let json = spec.to_json();
    let parsed = slotwise_json::read::<api_json::Spec<'_>>(json.as_bytes()).unwrap_or_default();
    let needed = requests::of_containers(&parsed, &api_json::Status::default());
    let mut found = Vec::new();
    for (side, containers_with_limits) in [
        ("requests", &[][..]),
        ("limits", spec.get("containers").items()),
    ] {
        let entries = pod_level.get(side).entries().iter();
        for entry in entries.filter(|entry| is_pod_level(&entry.key)) {
            let needed_by_containers = containers_with_limits
                .iter()
                .filter_map(|container| of(container.at("resources.limits").get(&entry.key)))
                .chain(needed.get(&Resource::new(&entry.key)))
                .max();
            if needed_by_containers
                .zip(of(&entry.value))
                .is_some_and(|(needed_by_containers, given)| needed_by_containers > given)
            {
                let name = words::quote(&entry.key);
                let message = format!(
                    "The pod-level amount of {name} is less than the pod's containers need."
                );
                let span = entry.value.span.or(spec.key_span("resources"));
                found.push(Code::RequestAboveLimit.at(span, message));
            }
        }
    }
    found
}
