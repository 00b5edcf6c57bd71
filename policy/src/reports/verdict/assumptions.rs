//! What Slotwise does not model, said on the pod that it could affect.

use crate::cluster::Cluster;
use crate::document::{Code, Findings, Node};
use crate::scheduling::Candidate;
use slotwise_api::*;

const FIELDS: [(&str, &str); 5] = [
    (
        "runtimeClassName",
        "A runtime class can add a selector, tolerations and overhead, which are not modelled.",
    ),
    (
        "priorityClassName",
        "Preemption is not modelled: a higher priority could evict other pods.",
    ),
    (
        "resourceClaims",
        "Resource claims are not modelled: the devices that they ask for may be elsewhere or taken.",
    ),
    (
        "schedulingGates",
        "Scheduling gates are not modelled: the pod waits until they are lifted.",
    ),
    (
        "schedulerName",
        "Another scheduler is not modelled: the default scheduler's filters are applied.",
    ),
];
const HELP: &str = "The verdict leaves this out.";

pub fn of_spec(spec: &Node, findings: &mut Findings) {
    for (key, message) in FIELDS
        .into_iter()
        .filter(|(key, _)| !spec.get(key).is_unset() && spec.get(key).text() != "default-scheduler")
    {
        findings.add(Code::NotModelled.at(spec.get(key).span, message).help(HELP));
    }
    let mut claims = spec
        .get("volumes")
        .items()
        .iter()
        .flat_map(|volume| {
            [
                volume.entry("persistentVolumeClaim"),
                volume.entry("ephemeral"),
            ]
        })
        .flatten();
    if let Some(claim) = claims.next() {
        let message = "Volume binding is not modelled: a claim can be missing, or tie the pod to a zone or a node.";
        findings.add(
            Code::NotModelled
                .at(claim.key_span.or(claim.value.span), message)
                .help(HELP),
        );
    }
}

pub fn of_cluster(pod: &Candidate, cluster: &Cluster, verdict: Verdict, findings: &mut Findings) {
    let mut terms = pod.placement.attracted_to.iter().chain(&pod.pod.repels);
    if cluster.namespaces().is_empty()
        && terms.any(|term| {
            term.namespace_selector
                .as_ref()
                .is_some_and(|selector| *selector != Default::default())
        })
    {
        let message = "Namespaces are not loaded, so a `namespaceSelector` sees only their names.";
        findings.add(
            Code::NotModelled
                .anywhere(message)
                .help("Load `kubectl get nodes,pods,namespaces -A -o json`."),
        );
    }
    if verdict != Verdict::Fits
        && cluster
            .nodes()
            .take(100)
            .any(|(_, machine, _)| machine.is_in_node_group())
    {
        findings.add(
            Code::NotModelled
                .anywhere("Autoscaling is not modelled: this cluster may add a node for the pod.")
                .help(HELP),
        );
    }
}
