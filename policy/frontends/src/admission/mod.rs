//! What the API server checks before it stores a pod or a workload, and how it merges patches.

mod constraints;
mod containers;
pub mod formats;
pub mod merge;
pub mod plugins;
mod pod;
pub mod quantities;
mod volumes;
mod workloads;

use foldhash::{HashMap, HashSet};
use slotwise_document::conform::{in_range, one_of};
use slotwise_document::schema::{Schema, Shape};
use slotwise_document::{Code, Entry, Finding, Findings, Mistake, NULL, YamlNode, conform, words};
use std::sync::LazyLock;

pub const FIELDS: &str = include_str!("fields.table");
pub static SCHEMA: LazyLock<Schema> = LazyLock::new(|| Schema::new(&[FIELDS]));
pub static VALUES: LazyLock<Schema> =
    LazyLock::new(|| Schema::new(&[include_str!("values.table")]));

pub use workloads::check_name;

/// In a shared config, this value stands for an error in a part that is left out.
pub const WITHHELD_ERROR: &str = "withheld-error";

pub fn withheld_error(code: Code, mark: &YamlNode) -> Finding {
    code.at(
        mark.span,
        "The pool config has an error in a part that is not shared.",
    )
    .help("An admin can see it with `slotwise check` on the real config.")
}

/// Checks the values of an object that has passed the field table.
pub fn check(object: &YamlNode, kind: &'static str, findings: &mut Findings) {
    Check {
        pod: &NULL,
        claims: &[],
        volumes: HashMap::default(),
        findings,
    }
    .visit(object, kind);
}

struct Check<'a> {
    /// The pod or pod template that the walk is in.
    pod: &'a YamlNode,
    /// A StatefulSet's claim templates, which become volumes.
    claims: &'a [YamlNode],
    /// The pod's volumes and the claim templates, by name.
    volumes: HashMap<&'a str, &'a YamlNode>,
    findings: &'a mut Findings,
}

impl<'a> Check<'a> {
    fn visit(&mut self, node: &'a YamlNode, kind: &'static str) {
        if self.findings.is_full() {
            return;
        }
        match SCHEMA.shapes(kind).next() {
            Some(Shape::List(item)) => node.items().iter().for_each(|node| self.visit(node, item)),
            Some(Shape::Map("quantity")) => {
                node.entries().iter().for_each(|entry| self.quantity(entry))
            }
            // A null item of a list is decoded as an empty object.
            Some(Shape::Section(section)) if node.is_map() || node.is_null() => {
                match kind {
                    "Pod" | "PodTemplateSpec" => self.enter_pod(node),
                    "StatefulSetSpec" => self.claims = node.get("volumeClaimTemplates").items(),
                    _ => {}
                }
                self.values(node, kind);
                self.relations(node, kind);
                for entry in node.entries().iter().filter(|entry| !entry.value.is_null()) {
                    match section.field(&entry.key) {
                        Some(field) if field.kind == "quantity" => self.quantity(entry),
                        Some(field) => self.visit(&entry.value, field.kind),
                        None => {}
                    }
                }
            }
            _ => {}
        }
    }

    fn values(&mut self, node: &YamlNode, kind: &str) {
        for rule in VALUES
            .section(kind)
            .iter()
            .flat_map(|section| &section.fields)
        {
            let value = node.get(rule.name);
            if value.is_unset() && rule.is("required") {
                self.add(conform::missing(node, rule.name).because(Mistake::Missing(rule.name)));
            } else if !value.is_unset() || (rule.is("pointer") && !value.is_null()) {
                self.value(value, rule.kind, rule.name);
            }
        }
    }

    fn value(&mut self, node: &YamlNode, kind: &'static str, name: &str) {
        match VALUES.shapes(kind).next() {
            Some(Shape::List(item)) => node
                .items()
                .iter()
                .for_each(|node| self.value(node, item, name)),
            Some(Shape::Map(format)) => node
                .entries()
                .iter()
                .for_each(|entry| formats::entry(entry, format, self.findings)),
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
            Some(Shape::Scalar("share", _)) if node.int().is_some() => {
                in_range(node, "0..", name, self.findings)
            }
            Some(Shape::Scalar(format, _)) => formats::check(node, format, self.findings),
            _ => {}
        }
    }

    /// The rules that compare one field with another.
    fn relations(&mut self, node: &YamlNode, kind: &str) {
        match kind {
            "PodSpec" => self.pod_spec(node),
            "PodSecurityContext" => self.unique(node.get("sysctls").items(), "name", "sysctl"),
            "PodResourceClaim" => {
                self.exactly_one(node, &["resourceClaimName", "resourceClaimTemplateName"])
            }
            "Toleration" => self.toleration(node),
            "NodeSelector" => self.required_terms(node),
            "NodeSelectorTerm" => self.match_fields(node),
            "NodeSelectorRequirement" | "LabelSelectorRequirement" => self.requirement(node),
            "PodAffinityTerm" => self.label_keys(node),
            "TopologySpreadConstraint" => self.spread(node),
            "Container" => self.container(node),
            "ResourceRequirements" => self.resources(node),
            "EnvVar" => self.variable(node),
            "EnvFromSource" => self.exactly_one(node, &["configMapRef", "secretRef"]),
            "Probe" => self.exactly_one(node, &["exec", "httpGet", "tcpSocket", "grpc"]),
            "LifecycleHandler" => self.handler(node),
            "SecurityContext" => self.security(node),
            "SeccompProfile" | "AppArmorProfile" => self.profile(node, kind == "SeccompProfile"),
            "Volume" | "VolumeProjection" => self.one_source(node),
            "ResourceFieldSelector" => self.divisor(node),
            "CSIVolumeSource" => self.csi_secret(node),
            "ProjectedVolumeSource" => self.projected_paths(node),
            "VolumeMount" => self.mount(node),
            "VolumeDevice" => self.device(node),
            "DownwardAPIVolumeFile" => self.downward_file(node),
            "VolumeResourceRequirements" => self.require(node.get("requests"), node, "storage"),
            "JobSpec" => self.job(node),
            "DeploymentSpec" => self.deployment(node),
            "ReplicaSetSpec" | "StatefulSetSpec" | "DaemonSetSpec" => self.replicated(node),
            _ => {}
        }
    }

    fn add(&mut self, finding: Finding) {
        self.findings.add(finding);
    }

    /// `map` is a child of `parent`, and may be absent itself.
    fn require(&mut self, map: &YamlNode, parent: &YamlNode, key: &str) {
        if map.get(key).is_unset() {
            self.add(conform::missing(
                if map.is_map() { map } else { parent },
                key,
            ));
        }
    }

    /// Refuses the key, if it is set.
    fn forbid(&mut self, map: &YamlNode, key: &str, why: &str) {
        if !map.get(key).is_unset() {
            let message = format!("`{key}` is not allowed {why}.");
            self.add(
                Code::InvalidValue
                    .at(map.key_span(key), message)
                    .help(format!("Leave `{key}` out."))
                    .removable(),
            );
        }
    }

    fn exactly_one(&mut self, node: &YamlNode, keys: &[&str]) {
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
                    .help("Add exactly one of them."),
            );
        }
        self.at_most_one(node, &given);
    }

    fn at_most_one(&mut self, node: &YamlNode, given: &[&Entry]) {
        if let [first, second, ..] = given {
            self.forbid(node, &second.key, &format!("beside `{}`", first.key));
        }
    }

    fn unique<'n>(&mut self, items: impl IntoIterator<Item = &'n YamlNode>, key: &str, what: &str) {
        let mut seen = HashSet::default();
        for value in items.into_iter().map(|item| item.get(key)) {
            if let Some(text) = value.non_empty().filter(|text| !seen.insert(*text)) {
                self.add(repeated(
                    value,
                    &format!(
                        "Another {what} already has the `{key}` {}.",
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
        .help("Change or remove one of the two.")
}
