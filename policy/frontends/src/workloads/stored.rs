//! Turns a pod that is already in the cluster into a workload, with only the fields that scheduling reads.

use crate::kueue::KueueSettings;
use crate::submission::{PodSet, Template, Workload};
use slotwise_cluster::{Pod, Resource, export};
use slotwise_document::{Findings, Origin, Span, YamlNode, read};

pub fn workload(pod: &Pod) -> Workload {
    let template = Template {
        pod: manifest(pod),
        namespace: pod.namespace.clone(),
        ..Template::default()
    };
    Workload {
        kind: "Pod".to_owned(),
        name: pod.name.clone(),
        kueue: KueueSettings::of_stored_pod(pod),
        ..Workload::from(PodSet {
            template,
            count: 1,
            ..PodSet::default()
        })
    }
}

/// Builds a valid manifest for the pod. One placeholder container holds all of the pod's requests.
fn manifest(pod: &Pod) -> YamlNode {
    let mut pod = pod.clone();
    // A real manifest has no `slotwise/createdFrom`.
    for claim in &mut pod.device_claims {
        claim.created_from.clear();
    }
    let json = export::pod(&pod, "");
    let parsed = read::parse(&json, Origin::Platform, &mut Findings::default(), None);
    let mut manifest = parsed
        .ok()
        .and_then(|mut each| each.pop())
        .unwrap_or_default();
    manifest.respan(&|_| Span::NONE);
    manifest.remove("status");
    manifest.change(&["metadata"], &mut |metadata| {
        metadata.change_entries(&mut |entries| {
            entries.retain(|each| ["name", "namespace", "labels"].contains(&each.key.as_str()))
        });
        drop_empty(metadata);
    });
    let written = manifest.at("spec.containers").items().first();
    let mut container = YamlNode::map([("name", "main".into()), ("image", "unknown".into())]);
    for entry in written.iter().flat_map(|written| written.entries()) {
        container.set(&entry.key, entry.value.clone());
    }
    let has_limit = |resource: &Resource| resource.is_extended() || resource.is_huge_pages();
    for (resource, amount) in pod.requests.iter().filter(|(each, _)| has_limit(each)) {
        let quantity = resource.quantity(amount);
        container.set_at(
            &["resources", "limits", resource.name()],
            quantity.as_str().into(),
        );
    }
    container.change(&["resources"], &mut drop_empty);
    drop_empty(&mut container);
    manifest.set_at(&["spec", "containers"], YamlNode::list(vec![container]));
    manifest.change(&["spec"], &mut drop_empty);
    manifest
}

fn drop_empty(map: &mut YamlNode) {
    let is_empty =
        |value: &YamlNode| value.is_unset() || (value.is_map() && value.entries().is_empty());
    map.change_entries(&mut |entries| entries.retain(|entry| !is_empty(&entry.value)));
}
