//! An assumption about well-known mutating webhooks that add a sidecar container to a pod.
//!
//! This step is Slotwise's own. Slotwise cannot call a webhook, so it looks for the label or annotation
//! that turns each webhook on.

use super::Admission;
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::stores::admission::Namespace;
use slotwise_engine::scheduling::PodInfo;

/// Each label or annotation key, with the project whose webhook reads it.
const INJECTION_KEYS: [(&str, &str); 9] = [
    ("sidecar.istio.io/inject", "Istio"),
    ("istio-injection", "Istio"),
    ("istio.io/rev", "Istio"),
    ("linkerd.io/inject", "Linkerd"),
    ("vault.hashicorp.com/agent-inject", "Vault"),
    ("consul.hashicorp.com/connect-inject", "Consul"),
    ("dapr.io/enabled", "Dapr"),
    ("gke-gcsfuse/volumes", "Cloud Storage FUSE"),
    ("sidecar.opentelemetry.io/inject", "OpenTelemetry"),
];

pub fn is_injection_key(key: &str) -> bool {
    INJECTION_KEYS.iter().any(|(entry, _)| *entry == key)
}

pub fn validate(template: &Template, _: &PodInfo, admission: &mut Admission<'_>) {
    let namespace = admission
        .destination
        .lister
        .get::<Namespace>("", template.namespace())
        .found();
    let metadata = template.pod.get("metadata");
    // The first key that is set decides for its webhook. The pod's value wins over the namespace's.
    let mut decided = Vec::new();
    for (key, project) in INJECTION_KEYS {
        if decided.contains(&project) {
            continue;
        }
        let on_pod = ["labels", "annotations"].map(|map| metadata.get(map).get(key));
        let on_pod = on_pod
            .iter()
            .find_map(|entry| Some((entry.non_empty()?, entry.span)));
        let on_namespace = || {
            Some((
                namespace?.metadata.labels.value(key)?,
                template.namespace_span(),
            ))
        };
        let Some((value, span)) = on_pod.or_else(on_namespace) else {
            continue;
        };
        decided.push(project);
        if !["false", "disabled"].contains(&value) {
            let condition =
                format!("the node has room for the sidecar container that {project} adds");
            let assumption = Assumption::new("webhook", Impact::MayNotStart, condition).at(span);
            admission.assume(
                assumption
                    .help("Check the pod that `kubectl apply --dry-run=server -o yaml` prints."),
            );
        }
    }
}
