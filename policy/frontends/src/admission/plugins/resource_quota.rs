//! The ResourceQuota admission plugin's rules that do not depend on how much of a resource is left.
//! The engine's `placement` compares the amounts.
//!
//! Follows Kubernetes 1.34, `pkg/quota/v1/evaluator/core/pods.go`.

use super::Admission;
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::Resource;
use slotwise_cluster::quota::Measure;
use slotwise_cluster::stores::admission::ResourceQuota;
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding, YamlNode, words};
use slotwise_engine::scheduling::PodInfo;

pub fn validate(template: &Template, pod_info: &PodInfo, admission: &mut Admission<'_>) {
    let (lister, namespace) = (admission.destination.lister, template.namespace());
    let assumption = |code, condition: String, help| {
        Assumption::new(code, Impact::MayNotStart, condition)
            .at(template.namespace_span())
            .help(help)
    };
    for name in lister.unreadable_in::<ResourceQuota>(namespace) {
        let condition = format!(
            "ResourceQuota {}, which cannot be read, has room for the pod",
            quote(name)
        );
        admission.assume(assumption(
            "unreadable",
            condition,
            "Correct the ResourceQuota, and load it again.",
        ));
    }
    let spec = template.spec();
    let has_pod_level_resources = ["requests", "limits"]
        .iter()
        .any(|list| !spec.get("resources").get(list).entries().is_empty());
    for quota in lister
        .within::<ResourceQuota>(namespace)
        .filter(|quota| quota.covers(&pod_info.pod))
    {
        // A pod with pod-level resources does not have to set resources in each container.
        if !has_pod_level_resources {
            for container in super::containers(spec) {
                if let Some(finding) = check_required_amounts(container, quota) {
                    admission.findings.add(finding);
                }
            }
        }
        if let Some(key) = template
            .object_count_quota_key
            .filter(|key| is_used_up(quota, key))
        {
            let condition = format!(
                "the workload replaces an existing object, because ResourceQuota {} has no {} left",
                quote(&quota.metadata.name),
                quote(key)
            );
            admission.assume(assumption(
                "object-count",
                condition,
                "Delete another object of this kind, or ask an admin to raise the ResourceQuota.",
            ));
        }
    }
}

fn is_used_up(quota: &ResourceQuota, key: &str) -> bool {
    let key = Resource::new(key);
    let used = quota.status.used.get(&key).unwrap_or_default();
    quota.spec.hard.get(&key).is_some_and(|hard| used >= hard)
}

/// A ResourceQuota on CPU or memory refuses a container that does not set that amount.
fn check_required_amounts(container: &YamlNode, quota: &ResourceQuota) -> Option<Finding> {
    let resources = container.get("resources");
    let has = |list, resource: &Resource| resources.get(list).entry(resource.name()).is_some();
    let mut missing = Vec::new();
    for (key, _) in &quota.spec.hard.0 {
        let (list, resource) = match Measure::of(key.name()) {
            Measure::Requests(resource) => ("requests", resource),
            Measure::Limits(resource) => ("limits", resource),
            Measure::Pods | Measure::Other => continue,
        };
        let is_required = resource == Resource::CPU || resource == Resource::MEMORY;
        if is_required && !has(list, &resource) && !has("limits", &resource) {
            missing.push(format!("{list}.{}", resource.name()));
        }
    }
    if missing.is_empty() {
        return None;
    }
    let message = format!(
        "ResourceQuota {} requires every container to set {}, but container {} does not.",
        quote(&quota.metadata.name),
        words::list(&words::sorted(missing.iter().map(String::as_str)), "and"),
        quote(container.get("name").text()),
    );
    let span = container
        .key_span("resources")
        .or(container.get("name").span);
    Some(
        Code::QuotaRequires
            .at(span, message)
            .help("Set the missing amounts under the container's `resources`, or ask an admin for a LimitRange with defaults."),
    )
}
