//! An object of a kind that has no adapter. Each pod template in it is tried once.

use super::SCHEMA;
use super::template::pod_set_under;
use crate::admission;
use crate::assumption::{Assumption, Impact};
use crate::submission::{PodSet, Workload};
use slotwise_document::conform::{Reader, Unknown};
use slotwise_document::words::quote;
use slotwise_document::{Code, Entry, Findings, Mistake, NULL, YamlNode};

/// `None` if it holds no pod template.
pub fn adapt(object: &YamlNode, findings: &mut Findings) -> Option<Workload> {
    let mut specs = Vec::new();
    find_specs(object.get("spec"), &mut specs);
    specs.first()?;
    let mut workload = Workload::default();
    let kind = object.get("kind").text();
    super::name(&mut workload, object, kind);
    for (stage, spec) in specs.into_iter().enumerate() {
        let set = pods_of(object, spec, findings);
        workload.pod_sets.push(PodSet { stage, ..set });
    }
    super::limit_pod_sets(&mut workload, findings);
    let condition = format!("{} makes its pods as they are written", quote(kind));
    let assumption = Assumption::new("operator", Impact::MayChangeEitherWay, condition);
    workload.assumptions.push(assumption.already_reported());
    Some(workload)
}

fn find_specs<'a>(node: &'a YamlNode, found: &mut Vec<&'a Entry>) {
    node.items().iter().for_each(|item| find_specs(item, found));
    for entry in node.entries() {
        let containers = entry.value.get("containers").items();
        if matches!(entry.key.as_str(), "spec" | "podSpec")
            && containers.iter().any(YamlNode::is_map)
        {
            found.push(entry);
        } else {
            find_specs(&entry.value, found);
        }
    }
}

/// Its operator may know more keys than Kubernetes, and fill in what is missing.
fn pods_of(object: &YamlNode, spec: &Entry, findings: &mut Findings) -> PodSet {
    let reader = Reader {
        schema: &SCHEMA,
        name: "Kubernetes",
        unknown: Unknown::Ignored,
        folds_case: false,
    };
    let mut found = Findings::default();
    let mut read = reader.conform(&spec.value, "PodSpec", &mut found);
    read.change(&["containers"], &mut |list| {
        list.change_items(&mut |all| complete(all))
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

fn complete(containers: &mut [YamlNode]) {
    for (index, container) in containers.iter_mut().enumerate() {
        for key in ["name", "image"] {
            if container.get(key).is_unset() {
                container.set(key, format!("container-{index}").as_str().into());
            }
        }
    }
}
