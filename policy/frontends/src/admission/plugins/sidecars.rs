//! Webhooks that add containers to a pod, where the pod or its namespace asks for one.

use super::Admission;
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::records::rules::Namespace;
use slotwise_engine::scheduling::PodInfo;

/// A label or an annotation, and whose webhook acts on it.
const MARKS: [(&str, &str); 9] = [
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

pub fn is_mark(key: &str) -> bool {
    MARKS.iter().any(|(mark, _)| *mark == key)
}

pub fn check(template: &Template, _: &PodInfo, admission: &mut Admission<'_>) {
    let namespace = admission
        .destination
        .lister
        .get::<Namespace>("", template.namespace())
        .found();
    let metadata = template.pod.get("metadata");
    // The first mark of each webhook decides, and the pod's own comes before its namespace's.
    let mut decided = Vec::new();
    for (key, whose) in MARKS {
        let own = ["labels", "annotations"].map(|map| metadata.get(map).get(key));
        let own = own
            .iter()
            .find_map(|mark| Some((mark.non_empty()?, mark.span)));
        let inherited = || {
            Some((
                namespace?.metadata.labels.value(key)?,
                template.namespace_span(),
            ))
        };
        let Some((value, span)) = own.or_else(inherited).filter(|_| !decided.contains(&whose))
        else {
            continue;
        };
        decided.push(whose);
        if !["false", "disabled"].contains(&value) {
            let condition = format!("there is room for the sidecar that {whose} adds");
            let assumption = Assumption::new("webhook", Impact::MayNotStart, condition).at(span);
            admission.assume(
                assumption
                    .help("Check the pod that `kubectl apply --dry-run=server -o yaml` prints."),
            );
        }
    }
}
