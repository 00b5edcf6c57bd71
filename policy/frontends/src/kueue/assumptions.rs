//! What a workload can ask of Kueue that Slotwise does not follow.

use super::{KueueSettings, Managed, pod_metadata, queue_in};
use crate::assumption::{Assumption, Impact};
use crate::submission::Lifetime;
use slotwise_cluster::conventions::QUEUE_LABEL;
use slotwise_document::words::{self, quote};

/// No pod is created in this cluster for a job that MultiKueue manages.
pub fn assume_multikueue(settings: &KueueSettings) -> Option<Assumption> {
    let managers =
        ["spec.managedBy", "spec.runPolicy.managedBy"].map(|path| settings.job().at(path));
    let manager = managers
        .into_iter()
        .find(|it| it.text() == "kueue.x-k8s.io/multikueue")?;
    let condition = "MultiKueue sends the job to a cluster that has room for it";
    let assumption =
        Assumption::new("operator", Impact::OutcomeUnknown, condition).at(manager.span);
    Some(assumption.help("Remove `managedBy`, and check the job against a worker cluster."))
}

pub(super) fn of(managed: &Managed<'_>) -> Vec<Assumption> {
    let workload = managed.workload;
    let mut found = Vec::new();
    let mut assume = |impact, span, condition: &str, help: &str| {
        found.push(
            Assumption::new("operator", impact, condition)
                .at(span)
                .help(help),
        );
    };
    let queue_span = managed.label(QUEUE_LABEL).span;
    if matches!(managed.kind(), "PyTorchJob" | "TFJob") {
        let condition = format!(
            "Kueue's integration `kubeflow.org/{}` is on",
            managed.kind().to_lowercase()
        );
        let help = "Check `integrations.frameworks` in Kueue's configuration.";
        assume(Impact::MayStartSooner, queue_span, &condition, help);
    }
    let prebuilt = "kueue.x-k8s.io/prebuilt-workload-name";
    for name in [managed.label(prebuilt), managed.annotation(prebuilt)] {
        if !name.is_unset() {
            let condition = format!("Kueue admits the prebuilt Workload {}", quote(name.text()));
            let help = "Slotwise does not follow prebuilt Workloads.";
            assume(Impact::OutcomeUnknown, name.span, &condition, help);
        }
    }
    let gates = managed.annotation("kueue.x-k8s.io/admission-gated-by");
    if !gates.is_unset() {
        let condition = format!(
            "the controller {} removes its admission gate",
            quote(gates.text())
        );
        let help = "Until then, Kueue does not admit the workload.";
        assume(Impact::OutcomeUnknown, gates.span, &condition, help);
    }
    if let Some(group) = &workload.kueue.pod_group
        && group.missing > 0
    {
        let condition = format!(
            "you create the other {} of pod group {}, with the same requests",
            words::count(group.missing as usize, "pod"),
            quote(&group.name)
        );
        let help =
            "Kueue admits no pod of a group until all of its pods exist. Check the pods together.";
        assume(Impact::MayChangeEitherWay, queue_span, &condition, help);
    }
    if workload.lifetime == Lifetime::OnEveryNode {
        let condition =
            "Kueue gives each pod of the DaemonSet a flavor that matches the pod's node";
        let help = "Run a DaemonSet in a namespace that Kueue does not manage.";
        assume(Impact::MayNotStart, queue_span, condition, help);
    }
    for set in &workload.pod_sets {
        if let Some(other) = queue_in(pod_metadata(set))
            && !managed.queues(set)
        {
            let condition = format!(
                "Kueue admits the pods that name LocalQueue {}",
                quote(other)
            );
            let help = "Slotwise follows one queue for each workload.";
            assume(Impact::OutcomeUnknown, set.places.size, &condition, help);
        }
    }
    let mut sets = workload.pod_sets.iter();
    if let Some(set) =
        sets.find(|set| !set.template.spec().get("resourceClaims").items().is_empty())
    {
        let condition = "Kueue's configuration maps the claimed DeviceClass to a resource, and the queue has free quota for that resource";
        let help = "Check `resources.deviceClassMappings` in Kueue's configuration.";
        assume(
            Impact::MayNotStart,
            set.template.spec().key_span("resourceClaims"),
            condition,
            help,
        );
    }
    found
}
