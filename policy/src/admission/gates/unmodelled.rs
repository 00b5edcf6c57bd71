//! What Slotwise does not model, said on the field that could change the verdict.

use super::Admission;
use crate::document::{Code, Entry, Node};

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
const VOLUMES: &str =
    "Volume binding is not modelled: a claim can be missing, or tie the pod to a zone or a node.";
const HELP: &str = "The verdict leaves this out.";

pub fn gate(
    Admission {
        template, findings, ..
    }: &mut Admission<'_>,
) {
    if findings.has_errors() {
        return;
    }
    let spec = template.spec();
    for (key, message) in FIELDS {
        let value = spec.get(key);
        if !value.is_unset() && value.text() != "default-scheduler" {
            findings.add(Code::NotModelled.at(value.span, message).help(HELP));
        }
    }
    if let Some(claim) = spec.get("volumes").items().iter().find_map(claim_of) {
        let span = claim.key_span.or(claim.value.span);
        findings.add(Code::NotModelled.at(span, VOLUMES).help(HELP));
    }
}

fn claim_of(volume: &Node) -> Option<&Entry> {
    volume
        .entry("persistentVolumeClaim")
        .or(volume.entry("ephemeral"))
}
