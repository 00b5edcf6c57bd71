//! Whether a LocalQueue and its ClusterQueue admit anything at all.
//!
//! Follows `updateQueueStatus` in Kueue 0.19.2, `pkg/cache/scheduler/clusterqueue.go`, and `nominate` in
//! `pkg/scheduler/scheduler.go`.

use super::{NodeId, QuotaTree};
use crate::scheduling::selectors::selects;
use slotwise_cluster::stores::admission::Namespace;
use slotwise_cluster::stores::queues::{ClusterQueue, LocalQueue, ResourceFlavor, Topology};
use slotwise_cluster::stores::{Lister, Lookup};
use slotwise_cluster::{Kind, Labels};

/// Why a ClusterQueue admits nothing. Each text is the name of the object at fault.
#[derive(Clone, Debug, PartialEq)]
pub enum InactiveQueue {
    Terminating,
    MissingFlavor(String),
    MissingTopology {
        flavor: String,
        topology: String,
    },
    CohortCycle(String),
    /// An AdmissionCheck of the queue is missing, inactive or not allowed. This is the reason in the queue's status.
    AdmissionCheck(String),
    /// Slotwise cannot tell, because this kind is not loaded.
    NotLoaded(Kind),
    Stopped,
}

pub enum LocalQueueState<'a> {
    NotLoaded(Kind),
    Missing,
    /// The LocalQueue names this ClusterQueue, which does not exist.
    NoClusterQueue(&'a str),
    Found {
        queue: &'a ClusterQueue,
        is_stopped: bool,
        /// Whether the ClusterQueue's `namespaceSelector` selects the namespace. `None` if its labels are not known.
        is_selected: Option<bool>,
    },
}

pub fn find_queue<'a>(lister: Lister<'a>, namespace: &str, name: &str) -> LocalQueueState<'a> {
    let local = match lister.get::<LocalQueue>(namespace, name) {
        Lookup::Found(local) => &local.spec,
        Lookup::Missing => return LocalQueueState::Missing,
        Lookup::Unknown => return LocalQueueState::NotLoaded(Kind::LocalQueue),
    };
    match lister.get::<ClusterQueue>("", &local.cluster_queue) {
        Lookup::Found(queue) => LocalQueueState::Found {
            queue,
            is_stopped: local.is_stopped(),
            is_selected: selects_namespace(lister, queue, namespace),
        },
        Lookup::Missing => LocalQueueState::NoClusterQueue(&local.cluster_queue),
        Lookup::Unknown => LocalQueueState::NotLoaded(Kind::ClusterQueue),
    }
}

pub(super) fn selects_namespace(
    lister: Lister<'_>,
    queue: &ClusterQueue,
    name: &str,
) -> Option<bool> {
    const NAME_LABEL: &str = "kubernetes.io/metadata.name";
    let Some(selector) = &queue.spec.namespaces else {
        return Some(false);
    };
    let namespace = lister.get::<Namespace>("", name).found();
    let mut labels = namespace.map_or_else(Labels::default, |it| it.metadata.labels.clone());
    if labels.value(NAME_LABEL).is_none() {
        labels.push(NAME_LABEL, name);
    }
    let expressions = selector
        .match_expressions
        .iter()
        .map(|it| it.key.text.as_str());
    let mut keys = selector
        .match_labels
        .iter()
        .map(|(key, _)| key)
        .chain(expressions);
    let is_known = namespace.is_some() || keys.all(|key| key == NAME_LABEL);
    is_known.then(|| selects(Some(selector), &labels))
}

/// A fault comes before a `stopPolicy`, because the fault stays when the queue is started again.
pub(super) fn why_inactive(
    lister: Lister<'_>,
    tree: &QuotaTree<'_>,
    id: NodeId,
) -> Option<InactiveQueue> {
    let queue = tree.queue_of(id)?;
    if !queue.metadata.deleted_at.is_empty() {
        return Some(InactiveQueue::Terminating);
    }
    if let Some(cohort) = tree.cycle_above(id) {
        return Some(InactiveQueue::CohortCycle(cohort.to_owned()));
    }
    for name in queue.spec.flavors() {
        let topology = match lister.get::<ResourceFlavor>("", name) {
            Lookup::Found(flavor) => &flavor.spec.topology,
            Lookup::Missing => return Some(InactiveQueue::MissingFlavor(name.to_owned())),
            Lookup::Unknown => return Some(InactiveQueue::NotLoaded(Kind::ResourceFlavor)),
        };
        match lister.get::<Topology>("", topology) {
            _ if topology.is_empty() => {}
            Lookup::Found(_) => {}
            Lookup::Unknown if !has_inactive_reason(queue, "TopologyNotFound") => {
                return Some(InactiveQueue::NotLoaded(Kind::Topology));
            }
            Lookup::Missing | Lookup::Unknown => {
                let (flavor, topology) = (name.to_owned(), topology.clone());
                return Some(InactiveQueue::MissingTopology { flavor, topology });
            }
        }
    }
    let mut about_checks = ADMISSION_CHECK_REASONS.into_iter();
    if let Some(reason) = about_checks.find(|reason| has_inactive_reason(queue, reason)) {
        return Some(InactiveQueue::AdmissionCheck(reason.to_owned()));
    }
    let is_stopped = queue.spec.stop_policy.starts_with("Hold");
    is_stopped.then_some(InactiveQueue::Stopped)
}

const ADMISSION_CHECK_REASONS: [&str; 5] = [
    "AdmissionCheckNotFound",
    "AdmissionCheckInactive",
    "MultipleMultiKueueAdmissionChecks",
    "MultiKueueAdmissionCheckAppliedPerFlavor",
    "MultiKueueWithProvisioningRequest",
];

fn has_inactive_reason(queue: &ClusterQueue, reason: &str) -> bool {
    let mut conditions = queue.status.conditions.iter();
    conditions.any(|it| it.kind == "Active" && it.status == "False" && it.reason == reason)
}
