//! What Kueue's decision on a workload means for one of its pod sets.

use super::Placed;
use crate::cause::{Never, Wait};
use crate::kueue::{KueueWait, QueueOutcome};
use slotwise_engine::kueue::AssignedDomain;
use slotwise_engine::placement::{self, Outcome};
use slotwise_engine::scheduling::ClusterView;

pub fn refusal(placed: Placed<'_>) -> Option<Never> {
    let decision = placed.queue?;
    match &decision.outcome {
        QueueOutcome::Never(why) => Some(Never::Kueue(decision.queue.clone(), why.clone())),
        _ => None,
    }
}

pub fn wait(placed: Placed<'_>) -> Option<Wait> {
    let decision = placed.queue?;
    let wait = match &decision.outcome {
        QueueOutcome::Waits(wait) => wait.clone(),
        QueueOutcome::Admitted if matches!(placed.placement.outcome, Outcome::Starts) => {
            full_domain(placed)?
        }
        _ => return None,
    };
    Some(Wait::Kueue(decision.queue.clone(), wait))
}

/// Kueue pins each pod to a domain, but knows less than the scheduler. It ignores pod affinity and volumes, and above
/// the level of a host it ignores taints and adds the nodes' room up.
fn full_domain(placed: Placed<'_>) -> Option<KueueWait> {
    let mut view = ClusterView::now(placed.cluster).with(placed.destination.lister);
    for pod in placed.leaving {
        if let Some(index) = placed.cluster.index_of(&pod.node_name) {
            view.unbind(index, pod);
        }
    }
    let mut domains: Vec<&AssignedDomain> = placed.domains.iter().collect();
    domains.sort_by_key(|domain| domain.nodes.first());
    for same in domains.chunk_by(|a, b| a.nodes == b.nodes) {
        let nodes = &same.first()?.nodes;
        let assigned = same.iter().map(|domain| domain.usage.pods).sum();
        let fitting = placement::copies(placed.pod, &view, nodes.iter().copied(), assigned);
        if fitting < assigned {
            let first_node = placed.cluster.node(*nodes.first()?)?.name.clone();
            return Some(KueueWait::DomainFull {
                assigned,
                fitting,
                first_node,
            });
        }
    }
    None
}
