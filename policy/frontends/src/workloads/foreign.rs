//! An object of a kind that has no adapter. Slotwise checks one pod for each pod template in the object.

use super::SCHEMA;
use super::common::template::pod_set_under;
use crate::admission;
use crate::assumption::{Assumption, Impact};
use crate::submission::{PodSet, Workload};
use slotwise_document::conform::{Reader, Unknown};
use slotwise_document::words::quote;
use slotwise_document::{Code, Entry, Findings, Mistake, NULL, YamlNode};

/// Returns `None` if the object holds no pod template.
pub fn adapt(object: &YamlNode, findings: &mut Findings) -> Option<Workload> {
    let mut specs = Vec::new();
    find_pod_specs(object.get("spec"), &mut specs);
    if specs.is_empty() {
        return None;
    }
    let mut workload = Workload::default();
    let kind = object.get("kind").text();
    super::set_identity(&mut workload, object, kind);
    for (stage, spec) in specs.into_iter().enumerate() {
        let set = build_pod_set(object, spec, findings);
        workload.pod_sets.push(PodSet { stage, ..set });
    }
    super::limit_pod_sets(&mut workload, findings);
    let condition = format!(
        "the operator for {} creates the pods exactly as they are written",
        quote(kind)
    );
    let assumption = Assumption::new("operator", Impact::MayChangeEitherWay, condition);
    workload.assumptions.push(assumption.already_reported());
    Some(workload)
}

fn find_pod_specs<'a>(node: &'a YamlNode, found: &mut Vec<&'a Entry>) {
    for item in node.items() {
        find_pod_specs(item, found);
    }
    for entry in node.entries() {
        let containers = entry.value.get("containers").items();
        if matches!(entry.key.as_str(), "spec" | "podSpec")
            && containers.iter().any(YamlNode::is_map)
        {
            found.push(entry);
        } else {
            find_pod_specs(&entry.value, found);
        }
    }
}

/// Reads a pod spec leniently, because the operator may accept extra fields and add missing fields.
fn build_pod_set(object: &YamlNode, spec: &Entry, findings: &mut Findings) -> PodSet {
    let reader = Reader {
        schema: &SCHEMA,
        name: "Kubernetes",
        unknown: Unknown::Ignored,
        folds_case: false,
    };
    let mut found = Findings::default();
    let mut read = reader.conform(&spec.value, "PodSpec", &mut found);
    read.change(&["containers"], &mut |list| {
        list.change_items(&mut |all| add_missing_names_and_images(all))
    });
    let mut set = pod_set_under(object, &NULL, "template", &NULL);
    set.name = "template".to_owned();
    set.places.size = spec.key_span;
    (set.places.root, set.places.spec_path) = (spec.value.span, Vec::new());
    set.template.pod.set("spec", read);
    admission::check(&set.template.pod, "PodTemplateSpec", &mut found);
    for finding in found {
        match (finding.code, finding.mistake) {
            (_, Some(Mistake::Misspelt(_))) => findings.add(finding),
            (Code::IgnoredKey, _) | (_, Some(Mistake::UnknownVolume)) => {}
            _ => findings.add(finding),
        }
    }
    set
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
