//! An object of a kind that has no adapter. Slotwise judges each pod template in the object on its own.

use super::common::template::{conform_leniently, pod_set_under};
use crate::admission;
use crate::assumption::{Assumption, Impact};
use crate::submission::{PodSet, Workload};
use slotwise_document::words::quote;
use slotwise_document::{Code, Entry, Findings, Mistake, NULL, YamlNode};

/// Text with which tools mark a variable or a pattern.
const VARIABLE_MARKS: [&str; 4] = ["{{", "${", "$(", "*"];

struct FoundTemplate<'a> {
    /// The entry that holds the pod spec.
    spec: &'a Entry,
    labels: &'a YamlNode,
    /// The nearest key or `name` above the template that says what its pods are for.
    role: &'a str,
    /// The `replicas` beside the template, or null.
    replicas: &'a YamlNode,
}

/// Returns `None` if the object holds no pod template.
pub fn adapt(object: &YamlNode, findings: &mut Findings) -> Option<Workload> {
    let mut templates = Vec::new();
    find_templates(object.get("spec"), "template", &NULL, &mut templates);
    if templates.is_empty() {
        return None;
    }
    let mut workload = Workload::default();
    let kind = object.get("kind").text();
    super::set_identity(&mut workload, object, kind);
    let condition = format!(
        "the operator for {} creates the pods exactly as they are written",
        quote(kind)
    );
    let assumption = Assumption::new("operator", Impact::MayChangeEitherWay, condition);
    workload.assumptions.push(assumption.already_reported());
    for (stage, template) in templates.iter().take(super::MAX_POD_SETS).enumerate() {
        let set = build_pod_set(object, template, &mut workload.assumptions, findings);
        workload.pod_sets.push(PodSet { stage, ..set });
    }
    Some(workload)
}

/// `replicas` is the field of that name in the map that holds `node`.
fn find_templates<'a>(
    node: &'a YamlNode,
    role: &'a str,
    replicas: &'a YamlNode,
    found: &mut Vec<FoundTemplate<'a>>,
) {
    for item in node.items() {
        find_templates(
            item,
            item.get("name").non_empty().unwrap_or(role),
            &NULL,
            found,
        );
    }
    for entry in node.entries() {
        let key = entry.key.as_str();
        let containers = entry.value.get("containers").items();
        if matches!(key, "spec" | "podSpec") && containers.iter().any(YamlNode::is_map) {
            found.push(FoundTemplate {
                spec: entry,
                labels: node.at("metadata.labels"),
                role,
                replicas: if node.has("replicas") {
                    node.get("replicas")
                } else {
                    replicas
                },
            });
        } else {
            let is_generic = matches!(key, "spec" | "template" | "podTemplate");
            let replicas = if is_generic {
                node.get("replicas")
            } else {
                &NULL
            };
            find_templates(
                &entry.value,
                if is_generic { role } else { key },
                replicas,
                found,
            );
        }
    }
}

/// Reads a pod spec leniently, because the operator may accept extra fields and add missing fields.
fn build_pod_set(
    object: &YamlNode,
    template: &FoundTemplate<'_>,
    assumptions: &mut Vec<Assumption>,
    findings: &mut Findings,
) -> PodSet {
    let spec = template.spec;
    let mut found = Findings::default();
    let mut read = conform_leniently(&spec.value, "PodSpec", &mut found);
    read.change(&["containers"], &mut |list| {
        list.change_items(&mut |all| add_missing_names_and_images(all))
    });
    let mut set = pod_set_under(object, &NULL, "template", template.replicas);
    template.role.clone_into(&mut set.name);
    set.places.size = template.replicas.span.or(spec.key_span);
    (set.places.root, set.places.spec_path) = (spec.value.span, Vec::new());
    set.template.pod.set("spec", read);
    admission::check(&set.template.pod, "PodTemplateSpec", &mut found);
    if template.labels.is_map() {
        set.template
            .pod
            .set_at(&["metadata", "labels"], template.labels.clone());
    }
    if set.count > 1 {
        let condition = format!(
            "all {} `replicas` of {} run at once",
            set.count,
            quote(template.role)
        );
        assumptions.push(
            Assumption::new("operator", Impact::MayStartSooner, condition).at(set.places.size),
        );
    }
    let is_final = is_final(&spec.value);
    let mut is_unfinished =
        has_variable(spec.value.get("nodeSelector")) || has_variable(spec.value.get("affinity"));
    for finding in found {
        match (finding.code, finding.mistake) {
            (_, Some(Mistake::Misspelt(_))) => findings.add(finding),
            (Code::IgnoredKey, _) | (_, Some(Mistake::UnknownVolume)) => {}
            _ if finding.is_error() && (!is_final || finding.code == Code::MissingField) => {
                is_unfinished = true;
                findings.add(finding.warning());
            }
            _ => findings.add(finding),
        }
    }
    if is_unfinished {
        let condition =
            "the operator completes the template, which is not a valid pod as it is written";
        assumptions
            .push(Assumption::new("operator", Impact::OutcomeUnknown, condition).at(spec.key_span));
    }
    set
}

/// A spec with a variable, or without an image, may be a patch or a pattern. A mistake in it proves nothing.
fn is_final(spec: &YamlNode) -> bool {
    let mut containers = spec.get("containers").items().iter();
    containers.all(|container| container.has("image")) && !has_variable(spec)
}

fn has_variable(node: &YamlNode) -> bool {
    let mut entries = node.entries().iter();
    VARIABLE_MARKS.iter().any(|mark| node.text().contains(mark))
        || node.items().iter().any(has_variable)
        || entries.any(|it| {
            !matches!(it.key.as_str(), "command" | "args" | "env") && has_variable(&it.value)
        })
}

fn add_missing_names_and_images(containers: &mut [YamlNode]) {
    for (index, container) in containers.iter_mut().enumerate() {
        for key in ["name", "image"] {
            if container.get(key).is_unset() {
                container.set(key, format!("container-{index}").as_str().into());
            }
        }
    }
}
