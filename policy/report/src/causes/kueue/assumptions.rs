//! What a verdict assumes about Kueue.

use crate::assumptions::{Stated, assume};
use slotwise_decide::assumption::KueueCondition;
use slotwise_decide::values::Kind;
use slotwise_document::words::{self, quote};

pub fn of(condition: &KueueCondition) -> Stated {
    match condition {
        KueueCondition::ResourceNotExcluded => assume(
            "queue",
            "Kueue's configuration neither excludes nor transforms the resource",
            "Check `resources` in Kueue's configuration.",
        ),
        KueueCondition::NotLoaded(Kind::Workload) => assume(
            "not-loaded",
            "the queue's quota is in use",
            "Load the `workloads.kueue.x-k8s.io` of all namespaces, to see whether Kueue admits the workload now.",
        ),
        KueueCondition::NotLoaded(kind) => assume(
            "not-loaded",
            "the queue has enough quota for the workload, and adds no node selector or toleration",
            format!(
                "Load the cluster's `{}`, with Kueue's other kinds.",
                kind.resource()
            ),
        ),
        KueueCondition::NoCohortQuota => assume(
            "not-loaded",
            "no Cohort object gives the cohort more quota or a parent",
            "Load the cluster's `cohorts.kueue.x-k8s.io` and `workloads.kueue.x-k8s.io`.",
        ),
        KueueCondition::NamespaceSelected => assume(
            "not-loaded",
            "the ClusterQueue's `namespaceSelector` selects the namespace",
            "Load the cluster's `namespaces`.",
        ),
        KueueCondition::GetsFlavor(flavor) => assume(
            "queue",
            format!(
                "Kueue assigns flavor {}, as it does in an empty queue",
                quote(flavor)
            ),
            "To choose a ResourceFlavor, put its node labels in the pod's `nodeSelector`.",
        ),
        KueueCondition::NoFairSharing => assume(
            "queue",
            "Kueue's fair sharing changes neither the order of admission nor who is evicted",
            "Slotwise follows Kueue's classic preemption, and orders a queue by priority and age.",
        ),
        KueueCondition::ChecksPass(checks) => assume(
            "queue",
            format!(
                "the AdmissionCheck {} passes",
                words::list_of(checks, "and")
            ),
            "Slotwise does not follow AdmissionChecks, such as a ProvisioningRequest or MultiKueue.",
        ),
        KueueCondition::GroupFitsTopology => assume(
            "queue",
            "a pod set group, or nested slices, fit wherever each pod set fits alone",
            "Slotwise assigns the topology of each pod set alone, and follows only the outermost slices.",
        ),
    }
}
