//! Why a ClusterQueue starts no new job, however much quota is free.

use super::WorkloadName;
use slotwise_cluster::Kind;
use slotwise_cluster::stores::queues::LocalQueue;
use slotwise_engine::kueue::{
    InactiveQueue, LocalQueueState, NodeId, QueuedWorkload, Snapshot, find_queue,
};

#[derive(Clone, Debug)]
pub enum Blocked {
    Inactive(InactiveQueue),
    NoLocalQueue,
    /// Each LocalQueue is stopped, or is in a namespace that the ClusterQueue does not select.
    NoOpenLocalQueue,
    /// The queue is StrictFIFO, and this Workload comes before a job of priority 0.
    BehindHead(WorkloadName),
    AdmissionChecks(Vec<String>),
}

impl Blocked {
    /// `local_queues` are the LocalQueues that point to the ClusterQueue.
    pub fn of(
        snapshot: &Snapshot<'_>,
        id: NodeId,
        flavor: &str,
        local_queues: &[&LocalQueue],
    ) -> Option<Blocked> {
        let (queue, lister) = (snapshot.tree.queue_of(id)?, snapshot.view().lister());
        if let Some(why) = snapshot.why_inactive(id) {
            return Some(Blocked::Inactive(why));
        }
        if !lister.knows::<LocalQueue>() {
            return Some(Blocked::Inactive(InactiveQueue::NotLoaded(
                Kind::LocalQueue,
            )));
        }
        if local_queues.is_empty() {
            return Some(Blocked::NoLocalQueue);
        }
        let is_open = |local: &&LocalQueue| {
            matches!(
                find_queue(lister, &local.metadata.namespace, &local.metadata.name),
                LocalQueueState::Found {
                    is_stopped: false,
                    is_selected: None | Some(true),
                    ..
                }
            )
        };
        if !local_queues.iter().any(is_open) {
            return Some(Blocked::NoOpenLocalQueue);
        }
        if queue.spec.is_strict_fifo()
            && let Some(head) = snapshot.ahead_of(id, &QueuedWorkload::default()).first()
        {
            return Some(Blocked::BehindHead(WorkloadName::of(head)));
        }
        let checks: Vec<String> = queue.spec.admission_checks_for(flavor).cloned().collect();
        (!checks.is_empty()).then_some(Blocked::AdmissionChecks(checks))
    }
}
