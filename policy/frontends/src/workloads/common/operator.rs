//! Helpers for what operators add to a user's pods, and for rules that several operators share.

use crate::admission::{formats, name_too_long};
use crate::assumption::{Assumption, Impact};
use crate::submission::PodSet;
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

/// A Service's name is a DNS label, so it has at most this many characters.
pub const MAX_SERVICE_NAME: usize = 63;

/// Checks the name of an object that also names a Service. `longest` must leave room for the
/// suffixes that the operator adds.
pub fn check_service_name(object: &YamlNode, longest: usize, findings: &mut Findings) {
    let name = object.at("metadata.name");
    let Some(text) = name.non_empty() else { return };
    if text.len() > longest {
        findings.add(name_too_long(name, longest));
    } else if text.starts_with(|first: char| first.is_ascii_digit()) {
        let message = "`metadata.name` must start with a letter.";
        findings.add(invalid_value(
            name.span,
            message,
            "Change the name. The operator also uses it as the name of a Service.",
        ));
    } else {
        formats::check(name, "dns-label", findings);
    }
}
