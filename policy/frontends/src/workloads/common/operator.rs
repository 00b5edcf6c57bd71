//! Helpers for what operators add to a user's pods, and for rules that several operators share.

use crate::assumption::{Assumption, Impact};
use crate::submission::PodSet;
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding, Findings, Span, YamlNode};

pub type CpuAndMemory = (&'static str, &'static str);

pub fn amounts((cpu, memory): CpuAndMemory) -> YamlNode {
    YamlNode::map([("cpu", cpu.into()), ("memory", memory.into())])
}

/// Builds a container that an operator adds. The image does not affect scheduling, so the
/// container's name is used as a placeholder.
pub fn container(name: &str, requests: CpuAndMemory, limits: CpuAndMemory) -> YamlNode {
    let resources = YamlNode::map([("requests", amounts(requests)), ("limits", amounts(limits))]);
    YamlNode::map([
        ("name", name.into()),
        ("image", name.into()),
        ("resources", resources),
    ])
}

pub fn add_container(set: &mut PodSet, container: YamlNode) {
    set.template.pod.push_at(&["spec", "containers"], container);
}

pub fn add_init_container(set: &mut PodSet, container: YamlNode) {
    set.template
        .pod
        .push_at(&["spec", "initContainers"], container);
}

pub fn add_claim(set: &mut PodSet, volume: &str, claim: YamlNode) {
    let source = YamlNode::map([("claimName", claim)]);
    let volume = YamlNode::map([("name", volume.into()), ("persistentVolumeClaim", source)]);
    set.template.pod.push_at(&["spec", "volumes"], volume);
}

/// Sets a field of the pod spec, unless the user has set it.
pub fn set_default(set: &mut PodSet, key: &str, value: YamlNode) {
    if set.template.spec().get(key).is_unset() && !value.is_unset() {
        set.template.pod.set_at(&["spec", key], value);
    }
}

/// Builds a `v1` object that the operator creates in the namespace of `owner`.
pub fn companion_object(owner: &YamlNode, kind: &str, name: &str) -> YamlNode {
    let namespace = owner.at("metadata.namespace").text();
    let metadata = YamlNode::map([("name", name.into()), ("namespace", namespace.into())]);
    YamlNode::map([
        ("apiVersion", "v1".into()),
        ("kind", kind.into()),
        ("metadata", metadata),
    ])
}

pub fn annotation<'a>(object: &'a YamlNode, key: &str) -> &'a YamlNode {
    object.at("metadata.annotations").get(key)
}

pub fn invalid_value(span: Span, message: impl Into<String>, help: &str) -> Finding {
    Code::InvalidValue.at(span, message).help(help)
}

pub fn operator_assumption(impact: Impact, span: Span, condition: impl Into<String>) -> Assumption {
    Assumption::new("operator", impact, condition).at(span)
}

/// `field` is the value that needs the gate.
pub fn assume_feature_gate(operator: &str, gate: &str, field: &YamlNode) -> Assumption {
    let condition = format!("{operator}'s feature gate `{gate}` is on");
    operator_assumption(Impact::MayNotStart, field.span, condition)
        .help("Ask an admin. The gate is off by default.")
}

/// Reports `key` if it is set. `when` completes the sentence "`key` is not allowed …".
pub fn forbid_field(map: &YamlNode, key: &str, when: &str, findings: &mut Findings) {
    if !map.get(key).is_unset() {
        let message = format!("`{key}` is not allowed {when}.");
        let finding = invalid_value(map.key_span(key), message, &format!("Remove `{key}`."));
        findings.add(finding.removable());
    }
}

/// Reports each name that repeats an earlier name. `noun` says what has the names.
pub fn check_unique<'a>(
    names: impl Iterator<Item = &'a YamlNode>,
    noun: &str,
    findings: &mut Findings,
) {
    let mut seen = foldhash::HashSet::default();
    for name in names {
        if name.non_empty().is_some_and(|text| !seen.insert(text)) {
            let message = format!("Another {noun} is named {}.", quote(name.text()));
            let help = format!("Give each {noun} a different name.");
            findings.add(Code::DuplicateValue.at(name.span, message).help(help));
        }
    }
}

/// JobSet and LeaderWorkerSet require the number of pods in all replicas to fit in 32 bits.
pub fn check_pod_total(replicas: &YamlNode, size: &YamlNode, findings: &mut Findings) {
    let [copies, pods] = [replicas, size].map(|number| number.int().unwrap_or(1));
    let (total, most) = (copies.saturating_mul(pods), i64::from(i32::MAX));
    if total > most {
        let message = format!("The replicas have {total} pods, but at most {most} are allowed.");
        findings.add(invalid_value(replicas.span, message, "Lower `replicas`."));
    }
}
