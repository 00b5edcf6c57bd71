//! The parts of Kueue that Slotwise does not model, where a queue uses them.

use super::{KueueRefusal, KueueWait, QueueOutcome};
use crate::assumption::KueueCondition;
use slotwise_cluster::stores::queued_workloads::Workload;
use slotwise_cluster::stores::queues::{ClusterQueue, Cohort};
use slotwise_engine::kueue::{FlavorRejection, NodeId, Snapshot, Unassignable};
use slotwise_frontends::kueue::Queueing;

pub fn of(
    snapshot: &Snapshot<'_>,
    id: NodeId,
    queueing: &Queueing,
    outcome: &QueueOutcome,
) -> Vec<KueueCondition> {
    let (tree, lister) = (&snapshot.tree, snapshot.view().lister());
    let mut conditions = Vec::new();
    match outcome {
        QueueOutcome::Never(KueueRefusal::Unassignable(_, Unassignable::Uncovered(_))) => {
            conditions.push(KueueCondition::ResourceNotExcluded);
        }
        QueueOutcome::Never(
            KueueRefusal::NoFlavor(rejections) | KueueRefusal::TooFewPods { rejections, .. },
        ) => {
            let lacks_quota = |why: &FlavorRejection| {
                matches!(
                    why,
                    FlavorRejection::AboveMaximum { .. } | FlavorRejection::InUse { .. }
                )
            };
            // A dump that has the Workloads also has the Cohorts, if the cluster has any.
            if tree.parent(id).is_some()
                && !lister.knows::<Cohort>()
                && !lister.knows::<Workload>()
                && rejections.iter().any(|it| lacks_quota(&it.why))
            {
                conditions.push(KueueCondition::NoCohortQuota);
            }
        }
        QueueOutcome::Never(_) | QueueOutcome::Waits(KueueWait::NotKnown) => {}
        QueueOutcome::Admitted | QueueOutcome::Waits(_) => {
            let mut in_cohort = tree
                .queues()
                .filter(|(other, _)| tree.root(*other) == tree.root(id));
            let shares_cohort =
                tree.parent(id).is_some() && in_cohort.any(|(_, queue)| shows_fair_sharing(queue));
            let orders_by_usage = tree
                .queue_of(id)
                .is_some_and(|it| it.spec.admission_scope.mode == "UsageBasedAdmissionFairSharing");
            if shares_cohort || orders_by_usage {
                conditions.push(KueueCondition::NoFairSharing);
            }
        }
    }
    let mut pod_sets = queueing
        .units
        .iter()
        .flat_map(|unit| &unit.workload.pod_sets);
    if pod_sets.any(|set| !set.topology.group.is_empty() || set.topology.slice_layers.len() > 1) {
        conditions.push(KueueCondition::GroupFitsTopology);
    }
    conditions
}

/// A queue's weight does nothing while fair sharing is off. Only the status shows whether fair sharing is on.
fn shows_fair_sharing(queue: &ClusterQueue) -> bool {
    let status = &queue.status;
    status.fair_sharing.is_some()
        || (status.conditions.is_empty() && queue.spec.fair_sharing.is_some())
}
