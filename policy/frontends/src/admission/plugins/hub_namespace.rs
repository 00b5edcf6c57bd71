//! Finds the namespace of a notebook pod whose config names none. Such a pod runs in its hub's namespace.
//!
//! This step is Slotwise's own.

use super::Admission;
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::stores::admission::ResourceQuota;
use slotwise_document::{YamlNode, words};

pub fn admit(template: &mut Template, admission: &mut Admission<'_>) {
    let (Some((key, value)), Some(cluster)) = (
        template.namespace_from_pod_label,
        admission.destination.cluster,
    ) else {
        return;
    };
    let hub_pods = cluster
        .pods()
        .filter(|pod| pod.labels.value(key) == Some(value));
    let hubs = words::sorted(hub_pods.map(|pod| pod.namespace.as_str()));
    if let ([only], false) = (hubs.as_slice(), template.has_user_namespace) {
        return (*only).clone_into(&mut template.namespace);
    }
    assume_references_exist(template, admission);
    let mut quotas = cluster.stores().table::<ResourceQuota>().iter();
    let may_apply = |namespace: &str| {
        let is_of_a_hub = hubs.contains(&namespace);
        if template.has_user_namespace {
            !is_of_a_hub
        } else {
            is_of_a_hub
        }
    };
    if quotas.any(|quota| may_apply(&quota.metadata.namespace)) {
        let help = if template.has_user_namespace {
            "With `enable_user_namespaces`, each user has a namespace. Check the quota of yours."
        } else {
            "The cluster has hubs in several namespaces. Set `hub.config.KubeSpawner.namespace`."
        };
        let condition = "no ResourceQuota of the notebook's namespace refuses the pod";
        admission
            .assume(Assumption::new("namespace", Impact::OutcomeUnknown, condition).help(help));
    }
}

/// Removes the pod's ServiceAccount and existing claims, and assumes that they exist. Later steps
/// would otherwise look for them in the wrong namespace.
fn assume_references_exist(template: &mut Template, admission: &mut Admission<'_>) {
    let template_names: Vec<YamlNode> = template
        .claim_templates
        .iter()
        .map(|claim| claim.at("metadata.name").clone())
        .collect();
    let uses_existing_claim = |volume: &YamlNode| {
        volume.has("persistentVolumeClaim") && !template_names.contains(volume.get("name"))
    };
    let spec = template.spec();
    if !spec.has("serviceAccountName")
        && !spec.get("volumes").items().iter().any(uses_existing_claim)
    {
        return;
    }
    template.pod.change(&["spec"], &mut |spec| {
        spec.remove("serviceAccountName");
        spec.change(&["volumes"], &mut |list| {
            list.change_items(&mut |volumes| volumes.retain(|each| !uses_existing_claim(each)))
        });
    });
    let condition =
        "the hub's namespace has the ServiceAccount and PersistentVolumeClaims that the pod names";
    let assumption = Assumption::new("namespace", Impact::MayNotStart, condition);
    admission.assume(
        assumption
            .help("Slotwise found no hub in the cluster, or found hubs in several namespaces. Set `hub.config.KubeSpawner.namespace`."),
    );
}
