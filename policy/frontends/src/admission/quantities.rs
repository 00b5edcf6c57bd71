//! Quantities, and requests against limits.

use super::{Check, formats};
use foldhash::HashMap;
use slotwise_cluster::{Quantity, Resource, requests, wire};
use slotwise_document::{Change, Code, Entry, Finding, YamlNode, words};

const STANDARD: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

/// As the API server stores it. Null is zero.
pub fn of(node: &YamlNode) -> Option<Quantity> {
    if node.is_null() {
        Some(Quantity::default())
    } else {
        Quantity::parse(&node.scalar()?).map(Quantity::as_stored)
    }
}

fn shown(node: &YamlNode) -> String {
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

/// The unit that Kubernetes has for a written one, and whether that is evidently what it means.
fn respelled_unit(written: &str, name: &str) -> Option<(String, bool)> {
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
    let (unit, is_evident) = match rest {
        "I" | "IB" => (format!("{size}i"), true),
        "B" => (decimal, true),
        "" if written == size => (decimal, true),
        // Docker's `4g` is binary, and `4 gigs` may be either.
        _ => (format!("{size}i"), false),
    };
    Some((unit, is_evident && is_bytes(name)))
}

fn is_bytes(name: &str) -> bool {
    Resource::new(name).is_bytes() || matches!(name, "sizeLimit" | "storage" | "mem_limit")
}

fn not_a_quantity(name: &str, value: &YamlNode, text: &str) -> Finding {
    let finding = Code::InvalidQuantity
        .at(value.span, format!("{} is not a quantity.", shown(value)))
        .help("Write a number and, without a space, a unit such as `m`, `Mi`, `Gi` or `G`.");
    let (number, unit) = number_and_unit(text);
    let Some((unit, is_evident)) = respelled_unit(unit, name) else {
        return finding;
    };
    let respelled = format!("{number}{unit}");
    if number.is_empty() || Quantity::parse(&respelled).is_none() {
        return finding;
    }
    finding.suggest(Some(&respelled)).safe_if(is_evident)
}

/// What is wrong or unlikely in one quantity.
pub fn fault(name: &str, value: &YamlNode) -> Option<Finding> {
    let (text, is_cpu) = (value.scalar()?, name.starts_with("cpu"));
    let Some(quantity) = of(value) else {
        return Some(not_a_quantity(name, value, &text));
    };
    let (number, unit) = number_and_unit(&text);
    let is_bytes = is_bytes(name);
    let (means, meant) = match unit {
        _ if quantity.is_negative() => {
            return Some(
                Code::InvalidValue
                    .at(
                        value.span,
                        format!("{} cannot be negative.", words::key(name)),
                    )
                    .help("Use 0 or more."),
            );
        }
        "m" if is_bytes && quantity.units() < 1 << 20 => ("thousandths of a byte", "Mi"),
        "" if is_bytes && (1..1 << 16).contains(&quantity.units()) => {
            ("bytes", if quantity.units() < 256 { "Gi" } else { "Mi" })
        }
        "M" | "Mi" if is_cpu => ("million CPUs", "m"),
        _ => return None,
    };
    let finding = Code::SuspiciousQuantity.at(
        value.span,
        format!("{} means {number} {means}.", shown(value)),
    );
    Some(
        finding
            .help(format!("You probably meant `{number}{meant}`."))
            .suggest(Some(&format!("{number}{meant}"))),
    )
}

/// `side` is the map of requests or limits that has the entry.
fn not_a_resource(entry: &Entry, side: &YamlNode) -> Finding {
    const USUAL: [&str; 5] = [
        "cpu",
        "memory",
        "ephemeral-storage",
        "nvidia.com/gpu",
        "amd.com/gpu",
    ];
    let name = entry.key.as_str();
    let finding = Code::InvalidValue
        .at(entry.key_span, format!("{} is not a resource.", words::key(name)))
        .help("Use `cpu`, `memory`, `ephemeral-storage`, `hugepages-…`, or a name with a domain such as `nvidia.com/gpu`.");
    let (meant, is_slip) = match name.to_ascii_lowercase().as_str() {
        "gpu" | "gpus" => (Some("nvidia.com/gpu"), false),
        "mem" | "ram" => (Some("memory"), false),
        "storage" | "disk" => (Some("ephemeral-storage"), false),
        // A `tpu` or an `npu` is no slip for `cpu`.
        lower if lower.len() == 3 => (words::nearest(name, &USUAL), lower == "cpu"),
        _ => (
            words::nearest(name, &USUAL),
            words::is_evident(name, &USUAL),
        ),
    };
    match meant {
        Some(meant) if side.entry(meant).is_none() => finding.rename(meant).safe_if(is_slip),
        _ => finding,
    }
}

impl Check<'_> {
    pub(super) fn quantity(&mut self, entry: &Entry) {
        if let Some(finding) = fault(&entry.key, &entry.value)
            .filter(|finding| entry.key != "divisor" || finding.code != Code::SuspiciousQuantity)
        {
            self.add(finding);
        }
    }

    pub(super) fn resources(&mut self, node: &YamlNode) {
        let (requests, limits) = (node.get("requests"), node.get("limits"));
        let named = || requests.entries().iter().chain(limits.entries());
        for side in [requests, limits] {
            side.entries()
                .iter()
                .for_each(|entry| self.resource(entry, side));
        }
        let limit_of: HashMap<&str, &Entry> = limits
            .entries()
            .iter()
            .map(|limit| (limit.key.as_str(), limit))
            .collect();
        for request in requests.entries() {
            self.against_limit(request, limit_of.get(request.key.as_str()).copied(), node);
        }
        let pages = named().find(|entry| Resource::new(&entry.key).is_huge_pages());
        if let Some(pages) =
            pages.filter(|_| !named().any(|entry| matches!(&*entry.key, "cpu" | "memory")))
        {
            self.add(
                Code::MissingField
                    .at(
                        pages.key_span,
                        "Huge pages need `cpu` or `memory` beside them.",
                    )
                    .help("Request one of the two."),
            );
        }
    }

    fn resource(&mut self, entry: &Entry, side: &YamlNode) {
        if self.findings.is_full() {
            return;
        }
        let (name, resource) = (entry.key.as_str(), Resource::new(&entry.key));
        let known = STANDARD.contains(&name)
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
            format!("{} comes only in whole numbers.", words::quote(name))
        } else if page.is_some_and(|page| quantity.units().checked_rem(page) != Some(0)) {
            format!("{} must be a whole number of pages.", words::quote(name))
        } else {
            return;
        };
        self.add(
            Code::InvalidValue
                .at(entry.value.span, message)
                .help("It cannot be divided between pods."),
        );
    }

    fn against_limit(&mut self, request: &Entry, limit: Option<&Entry>, resources: &YamlNode) {
        let (name, resource) = (words::quote(&request.key), Resource::new(&request.key));
        let exact = resource.is_extended() || resource.is_huge_pages();
        let Some(limit) = limit else {
            if exact {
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
                        .help("It cannot be overcommitted.")
                        .fix("Add the limit", add),
                );
            }
            return;
        };
        let (Some(asked), Some(most)) = (of(&request.value), of(&limit.value)) else {
            return;
        };
        if asked > most || (exact && asked != most) {
            let relation = if exact { "must equal" } else { "is above" };
            let message = format!(
                "The {name} request, {}, {relation} its limit, {}.",
                shown(&request.value),
                shown(&limit.value)
            );
            // Point at the writer's own half, when the other is inherited.
            let own = if limit.value.span.origin == slotwise_document::Origin::Task
                && request.value.span.origin != limit.value.span.origin
            {
                limit
            } else {
                request
            };
            self.add(
                Code::RequestAboveLimit
                    .at(own.value.span, message)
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

    pub(super) fn pod_resources(&mut self, spec: &YamlNode) {
        let own = spec.get("resources");
        self.forbid(own, "claims", "at the pod's level");
        let sides = [own.get("requests"), own.get("limits")];
        for entry in sides.into_iter().flat_map(YamlNode::entries) {
            if self.findings.is_full() {
                return;
            }
            if !is_pod_level(&entry.key) {
                let name = words::quote(&entry.key);
                let finding = Code::InvalidValue.at(
                    entry.key_span,
                    format!("{name} cannot be set at the pod's level."),
                );
                self.add(finding.help("Move it to a container's `resources`."));
            }
        }
        for finding in outgrown(spec) {
            self.add(finding.help("Raise it, or lower the containers'."));
        }
    }
}

fn is_pod_level(name: &str) -> bool {
    matches!(name, "cpu" | "memory") || Resource::new(name).is_huge_pages()
}

/// The amounts in `spec.resources` that do not hold what the containers ask for.
pub fn outgrown(spec: &YamlNode) -> Vec<Finding> {
    let own = spec.get("resources");
    if !own.is_map() {
        return Vec::new();
    }
    let json = spec.to_json();
    let parsed = slotwise_json::read::<wire::Spec<'_>>(json.as_bytes()).unwrap_or_default();
    let needed = requests::of_containers(&parsed, &wire::Status::default());
    let mut found = Vec::new();
    for (side, limited) in [
        ("requests", &[][..]),
        ("limits", spec.get("containers").items()),
    ] {
        let entries = own.get(side).entries().iter();
        for entry in entries.filter(|entry| is_pod_level(&entry.key)) {
            let most = limited
                .iter()
                .filter_map(|container| of(container.at("resources.limits").get(&entry.key)))
                .chain(needed.get(&Resource::new(&entry.key)))
                .max();
            if most
                .zip(of(&entry.value))
                .is_some_and(|(most, given)| most > given)
            {
                let name = words::quote(&entry.key);
                let message = format!("The pod's {name} is below what its containers ask for.");
                let span = entry.value.span.or(spec.key_span("resources"));
                found.push(Code::RequestAboveLimit.at(span, message));
            }
        }
    }
    found
}
