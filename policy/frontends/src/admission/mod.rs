//! What the API server does before it stores a pod or a workload.
//!
//! - `check` validates an object's values. Rules about a single value are in `values.table`, and
//!   rules that compare fields are methods of `Validator`.
//! - `plugins` runs the admission plugins, which also read the cluster's objects.
//! - `merge` applies a strategic merge patch.
//!
//! Validation follows Kubernetes 1.34, `pkg/apis/core/validation/validation.go`. It also accepts the
//! fields and values of the other versions from 1.30 to 1.37, which `features` lists.

mod constraints;
mod containers;
pub mod features;
pub mod formats;
pub mod merge;
pub mod plugins;
mod pod;
pub mod quantities;
pub mod unreadable_objects;
#[cfg(test)]
mod values_table_tests;
mod volumes;
mod workloads;

use foldhash::{HashMap, HashSet};
use slotwise_document::conform::{in_range, one_of};
use slotwise_document::schema::{Schema, Shape};
use slotwise_document::{Code, Entry, Finding, Findings, Mistake, NULL, YamlNode, conform, words};
use std::sync::LazyLock;

/// The names and types of the fields of Kubernetes' built-in workload kinds.
pub const FIELDS: &str = include_str!("fields.table");
pub static SCHEMA: LazyLock<Schema> = LazyLock::new(|| Schema::new(&[FIELDS]));
const VALUES_TABLE: &str = include_str!("values.table");
/// The values that each field of `SCHEMA` allows.
pub static VALUES: LazyLock<Schema> = LazyLock::new(|| Schema::new(&[VALUES_TABLE]));

pub use workloads::{check_name, name_too_long};

/// In a shared pool config, this value marks an error in a private part that was removed.
pub const WITHHELD_ERROR: &str = "withheld-error";

pub fn withheld_error(code: Code, mark: &YamlNode) -> Finding {
    code.at(
        mark.span,
        "The pool config has an error in a part that is not shared.",
    )
    .help("Ask an admin to run `slotwise check` on the full pool config.")
}

/// Validates the values of an object whose field names and types have already been checked.
/// `kind` is the object's section in `SCHEMA`.
pub fn check(object: &YamlNode, kind: &'static str, findings: &mut Findings) {
    Validator {
        pod: &NULL,
        claim_templates: &[],
        volumes: HashMap::default(),
        findings,
    }
    .visit(object, kind);
}

/// Walks an object, and applies the rules for each section that it visits.
struct Validator<'a> {
    /// The pod or pod template that is being visited.
    pod: &'a YamlNode,
    /// A StatefulSet's claim templates, which become volumes.
    claim_templates: &'a [YamlNode],
    /// The pod's volumes and the claim templates, by name.
    volumes: HashMap<&'a str, &'a YamlNode>,
    findings: &'a mut Findings,
}

impl<'a> Validator<'a> {
    fn visit(&mut self, node: &'a YamlNode, kind: &'static str) {
        if self.findings.is_full() {
            return;
        }
        match SCHEMA.shapes(kind).next() {
            Some(Shape::List(item_kind)) => {
                for item in node.items() {
                    self.visit(item, item_kind);
                }
            }
            Some(Shape::Map("quantity")) => {
                for entry in node.entries() {
                    self.check_quantity(entry);
                }
            }
            // A null item of a list is decoded as an empty object.
            Some(Shape::Section(section)) if node.is_map() || node.is_null() => {
                match kind {
                    "Pod" | "PodTemplateSpec" => self.enter_pod(node),
                    "StatefulSetSpec" => {
                        self.claim_templates = node.get("volumeClaimTemplates").items()
                    }
                    _ => {}
                }
                self.check_single_values(node, kind);
                self.check_related_fields(node, kind);
                for entry in node.entries().iter().filter(|entry| !entry.value.is_null()) {
                    match section.field(&entry.key) {
                        Some(field) if field.kind == "quantity" => self.check_quantity(entry),
                        Some(field) => self.visit(&entry.value, field.kind),
                        None => {}
                    }
                }
            }
            _ => {}
        }
    }

    fn check_single_values(&mut self, node: &YamlNode, kind: &str) {
        let Some(section) = VALUES.section(kind) else {
            return;
        };
        for rule in &section.fields {
            let value = node.get(rule.name);
            if value.is_unset() && rule.is("required") {
                self.add(conform::missing(node, rule.name).because(Mistake::Missing(rule.name)));
            } else if !value.is_unset() || (rule.is("pointer") && !value.is_null()) {
                self.check_value(value, rule.kind, rule.name);
            }
        }
    }

    fn check_value(&mut self, node: &YamlNode, kind: &'static str, name: &str) {
        match VALUES.shapes(kind).next() {
            Some(Shape::List(item_kind)) => {
                for item in node.items() {
                    self.check_value(item, item_kind, name);
                }
            }
            Some(Shape::Map(format)) => {
                for entry in node.entries() {
                    formats::entry(entry, format, self.findings);
                }
            }
            Some(Shape::OneOf(_)) if node.is_null() => self.add(conform::missing(node, name)),
            Some(Shape::OneOf(_)) if node.text() == WITHHELD_ERROR => {
                self.add(withheld_error(Code::InvalidValue, node))
            }
            Some(Shape::OneOf(choices)) => one_of(
                node,
                &choices.split(',').collect::<Vec<_>>(),
                name,
                self.findings,
            ),
            Some(Shape::Scalar("int", range)) => in_range(node, range, name, self.findings),
            Some(Shape::Scalar("port", _)) if node.int().is_some() => {
                in_range(node, "1..65535", name, self.findings)
            }
            Some(Shape::Scalar("int-or-percent", _)) if node.int().is_some() => {
                in_range(node, "0..", name, self.findings)
            }
            Some(Shape::Scalar(format, _)) => formats::check(node, format, self.findings),
            _ => {}
        }
    }

    /// Applies the rules that compare one field with another.
    fn check_related_fields(&mut self, node: &YamlNode, kind: &str) {
        match kind {
            "PodSpec" => self.check_pod_spec(node),
            "PodSecurityContext" => {
                self.require_unique(node.get("sysctls").items(), "name", "sysctl")
            }
            "PodResourceClaim" => {
                let holder = if node.has("source") {
                    node.get("source")
                } else {
                    node
                };
                self.require_exactly_one(
                    holder,
                    &["resourceClaimName", "resourceClaimTemplateName"],
                )
            }
            "Toleration" => self.check_toleration(node),
            "NodeSelector" => self.check_required_terms(node),
            "NodeSelectorTerm" => self.check_match_fields(node),
            "NodeSelectorRequirement" | "LabelSelectorRequirement" => {
                self.check_selector_requirement(node)
            }
            "PodAffinityTerm" => self.check_match_label_keys(node),
            "TopologySpreadConstraint" => self.check_topology_spread(node),
            "Container" => self.check_container(node),
            "ResourceRequirements" => self.check_resources(node),
            "EnvVar" => self.check_env_var(node),
            "EnvFromSource" => self.require_exactly_one(node, &["configMapRef", "secretRef"]),
            "Probe" => self.require_exactly_one(node, &["exec", "httpGet", "tcpSocket", "grpc"]),
            "LifecycleHandler" => self.check_lifecycle_handler(node),
            "SecurityContext" => self.check_security_context(node),
            "SeccompProfile" | "AppArmorProfile" => {
                self.check_localhost_profile(node, kind == "SeccompProfile")
            }
            "Volume" | "VolumeProjection" => self.check_single_source(node),
            "ResourceFieldSelector" => self.check_divisor(node),
            "CSIVolumeSource" => self.check_csi_secret(node),
            "ProjectedVolumeSource" => self.check_projected_paths(node),
            "VolumeMount" => self.check_volume_mount(node),
            "VolumeDevice" => self.check_volume_device(node),
            "DownwardAPIVolumeFile" => self.check_downward_api_file(node),
            "VolumeResourceRequirements" => self.require(node.get("requests"), node, "storage"),
            "JobSpec" => self.check_job(node),
            "DeploymentSpec" => self.check_deployment(node),
            "ReplicaSetSpec" | "StatefulSetSpec" | "DaemonSetSpec" => {
                self.check_replicated_pods(node)
            }
            _ => {}
        }
    }

    fn add(&mut self, finding: Finding) {
        self.findings.add(finding);
    }

    /// Reports `key` if `map` lacks it. If `map` itself is absent, the finding points at `parent`.
    fn require(&mut self, map: &YamlNode, parent: &YamlNode, key: &str) {
        if map.get(key).is_unset() {
            self.add(conform::missing(
                if map.is_map() { map } else { parent },
                key,
            ));
        }
    }

    /// Reports `key` if it is set. `when` completes the sentence "`key` is not allowed …".
    fn forbid(&mut self, map: &YamlNode, key: &str, when: &str) {
        if !map.get(key).is_unset() {
            let message = format!("`{key}` is not allowed {when}.");
            self.add(
                Code::InvalidValue
                    .at(map.key_span(key), message)
                    .help(format!("Remove `{key}`."))
                    .removable(),
            );
        }
    }

    /// Reports the list under `key` if it has more than `max` items.
    fn allow_at_most(&mut self, map: &YamlNode, key: &str, max: usize) {
        if let Some(extra) = map.get(key).items().get(max) {
            self.add(
                Code::InvalidValue
                    .at(extra.span, format!("`{key}` takes at most {max} entries."))
                    .help("Remove the extra entries."),
            );
        }
    }

    fn require_exactly_one(&mut self, node: &YamlNode, keys: &[&str]) {
        let given: Vec<&Entry> = node
            .entries()
            .iter()
            .filter(|e| keys.contains(&&*e.key) && !e.value.is_null())
            .collect();
        if given.is_empty() {
            let message = format!("One of {} is required here.", words::list(keys, "or"));
            self.add(
                Code::MissingField
                    .at(node.span, message)
                    .help("Add exactly one of these fields."),
            );
        }
        self.allow_at_most_one(node, &given);
    }

    fn allow_at_most_one(&mut self, node: &YamlNode, given: &[&Entry]) {
        if let [first, second, ..] = given {
            self.forbid(node, &second.key, &format!("together with `{}`", first.key));
        }
    }

    /// Reports each item that has the same `key` as an earlier item. `noun` says what an item is.
    fn require_unique<'n>(
        &mut self,
        items: impl IntoIterator<Item = &'n YamlNode>,
        key: &str,
        noun: &str,
    ) {
        let mut seen = HashSet::default();
        for value in items.into_iter().map(|item| item.get(key)) {
            if let Some(text) = value.non_empty()
                && !seen.insert(text)
            {
                self.add(repeated(
                    value,
                    &format!(
                        "Another {noun} already has the `{key}` {}.",
                        words::quote(text)
                    ),
                ));
            }
        }
    }
}

fn repeated(node: &YamlNode, message: &str) -> Finding {
    Code::DuplicateValue
        .at(node.span, message)
        .help("Change or remove the duplicate.")
}
