//! What operators add to a user's pods, and the rules that several of them share.

use crate::admission::formats;
use crate::assumption::{Assumption, Impact};
use crate::submission::PodSet;
use slotwise_document::{Code, Finding, Findings, Span, YamlNode};

/// CPU and memory.
pub type Size = (&'static str, &'static str);

pub fn amounts((cpu, memory): Size) -> YamlNode {
    YamlNode::map([("cpu", cpu.into()), ("memory", memory.into())])
}

/// Its image decides nothing, so its name stands for it.
pub fn container(name: &str, requests: Size, limits: Size) -> YamlNode {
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

/// Sets a field of the pod spec that the user left out.
pub fn fill_in(set: &mut PodSet, key: &str, value: YamlNode) {
    if set.template.spec().get(key).is_unset() && !value.is_unset() {
        set.template.pod.set_at(&["spec", key], value);
    }
}

/// An object of the core group that an operator makes beside `owner`.
pub fn made_beside(owner: &YamlNode, kind: &str, name: &str) -> YamlNode {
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

pub fn refusal(span: Span, message: impl Into<String>, help: &str) -> Finding {
    Code::InvalidValue.at(span, message).help(help)
}

pub fn assumed(impact: Impact, span: Span, condition: impl Into<String>) -> Assumption {
    Assumption::new("operator", impact, condition).at(span)
}

/// The name goes into a Service's, after which the operator still needs room for its suffixes.
pub fn check_service_name(object: &YamlNode, longest: usize, findings: &mut Findings) {
    let name = object.at("metadata.name");
    let Some(text) = name.non_empty() else { return };
    if text.len() > longest {
        let message = format!("This name can have at most {longest} characters.");
        findings.add(refusal(name.span, message, "Shorten it."));
    } else if text.starts_with(|first: char| first.is_ascii_digit()) {
        let message = "This name must start with a letter.";
        findings.add(refusal(name.span, message, "It becomes a Service's name."));
    } else {
        formats::check(name, "dns-label", findings);
    }
}
