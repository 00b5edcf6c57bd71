//! What a ResourceQuota asks of a pod, however much of it is left. `placement` weighs the amounts.

use super::Admission;
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::Resource;
use slotwise_cluster::quota::Measure;
use slotwise_cluster::records::rules::ResourceQuota;
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding, YamlNode, words};
use slotwise_engine::scheduling::PodInfo;

pub fn check(template: &Template, pod_info: &PodInfo, admission: &mut Admission<'_>) {
    let (lister, namespace) = (admission.destination.lister, template.namespace());
    let assumption = |code, condition: String, help| {
        Assumption::new(code, Impact::MayNotStart, condition)
            .at(template.namespace_span())
            .help(help)
    };
    for name in lister.unreadable_in::<ResourceQuota>(namespace) {
        let condition = format!(
            "the quota {}, which cannot be read, has room for it",
            quote(name)
        );
        admission.assume(assumption(
            "unreadable",
            condition,
            "Mend it, and load it again.",
        ));
    }
    let spec = template.spec();
    let has_own_resources = ["requests", "limits"]
        .iter()
        .any(|list| !spec.get("resources").get(list).entries().is_empty());
    for quota in lister
        .within::<ResourceQuota>(namespace)
        .filter(|quota| quota.covers(&pod_info.pod))
    {
        // A pod that sets its resources as a whole need not set its containers'.
        if !has_own_resources {
            let findings =
                super::containers(spec).filter_map(|container| unspecified(container, quota));
            findings.for_each(|finding| admission.findings.add(finding));
        }
        if let Some(key) = template.counted_as.filter(|key| is_used_up(quota, key)) {
            let condition = format!(
                "it replaces an object that is there, since the quota {} has no {} left",
                quote(&quota.metadata.name),
                quote(key)
            );
            admission.assume(assumption(
                "object-count",
                condition,
                "Delete another, or ask an admin to raise the quota.",
            ));
        }
    }
}

fn is_used_up(quota: &ResourceQuota, key: &str) -> bool {
    let key = Resource::new(key);
    let used = quota.status.used.get(&key).unwrap_or_default();
    quota.spec.hard.get(&key).is_some_and(|hard| used >= hard)
}

/// A quota of CPU or memory takes no container that leaves its amount open.
fn unspecified(container: &YamlNode, quota: &ResourceQuota) -> Option<Finding> {
    let resources = container.get("resources");
    let has = |list, resource: &Resource| resources.get(list).entry(resource.name()).is_some();
    let lacking = quota.spec.hard.0.iter().filter_map(|(key, _)| {
        let (list, resource) = match Measure::of(key.name()) {
            Measure::Requests(resource) => ("requests", resource),
            Measure::Limits(resource) => ("limits", resource),
            Measure::Pods | Measure::Other => return None,
        };
        let is_required = resource == Resource::CPU || resource == Resource::MEMORY;
        (is_required && !has(list, &resource) && !has("limits", &resource))
            .then(|| format!("{list}.{}", resource.name()))
    });
    let lacking: Vec<String> = lacking.collect();
    if lacking.is_empty() {
        return None;
    }
    let message = format!(
        "The quota {} makes every container set {}, and {} does not.",
        quote(&quota.metadata.name),
        words::list(&words::sorted(lacking.iter().map(String::as_str)), "and"),
        quote(container.get("name").text()),
    );
    let span = container
        .key_span("resources")
        .or(container.get("name").span);
    Some(
        Code::QuotaRequires
            .at(span, message)
            .help("Set that under `resources`, or ask an admin for a LimitRange with defaults."),
    )
}
