//! Pending pods that wait although enough GPUs are idle, and the running pods to move for them.

use crate::cause::{Cause, Wait};
use crate::check::FileDecision;
use crate::moves::MoveAdvice;
use crate::pending::{self, PendingPod};
use crate::pools::SiteSnapshot;
use slotwise_cluster::Cluster;
use slotwise_engine::counts::gpus::{self, PodGpus};
use std::rc::Rc;

/// A search for moves is slow on a large cluster, so only this many different pods get one.
const MAX_SEARCHES: usize = 3;

/// Pending pods that the scheduler treats alike.
pub struct Scattered<'p, 'a> {
    pub oldest: &'p PendingPod<'a>,
    pub pods: usize,
    /// What the pods request together.
    pub gpus: i64,
    /// The moves that make room for one of the pods. `None` if none were found or searched for.
    pub moves: Option<MoveAdvice>,
}

/// The pods whose GPUs are free but spread over nodes, and the pods that a move would start.
pub fn find<'p, 'a>(
    site: SiteSnapshot<'_>,
    manager: &str,
    cluster: &Cluster,
    pending: &'p [PendingPod<'a>],
) -> Vec<Scattered<'p, 'a>> {
    let mut candidates = waiting_beside_idle_gpus(cluster, pending);
    candidates.sort_by_key(|it| (!has_enough_free_gpus(it.oldest), it.oldest.since()));
    for candidate in candidates.iter_mut().take(MAX_SEARCHES) {
        let check = pending::check_in_full(site, manager, candidate.oldest.pod);
        candidate.moves = moves_of(check);
    }
    candidates.retain(|it| has_enough_free_gpus(it.oldest) || it.moves.is_some());
    candidates
}

/// No move can help a pod that requests more GPUs than the whole cluster has idle.
fn waiting_beside_idle_gpus<'p, 'a>(
    cluster: &Cluster,
    pending: &'p [PendingPod<'a>],
) -> Vec<Scattered<'p, 'a>> {
    let mut groups: Vec<Scattered<'p, 'a>> = Vec::new();
    let mut idle = None;
    for found in pending {
        let gpus = PodGpus::of(found.pod, cluster).total();
        let waits_for_room = matches!(found.decision.causes(), [Cause::Waits(Wait::NoRoom(_)), ..]);
        if !waits_for_room || gpus == 0 || gpus > *idle.get_or_insert_with(|| idle_gpus(cluster)) {
            continue;
        }
        let check = found.check.as_ref().map(Rc::as_ptr);
        let is_alike =
            |group: &&mut Scattered<'_, '_>| group.oldest.check.as_ref().map(Rc::as_ptr) == check;
        match groups.iter_mut().find(is_alike) {
            Some(group) => {
                group.pods += 1;
                group.gpus += gpus;
                if found.since() < group.oldest.since() {
                    group.oldest = found;
                }
            }
            None => groups.push(Scattered {
                oldest: found,
                pods: 1,
                gpus,
                moves: None,
            }),
        }
    }
    groups
}

/// The GPUs and parts of GPUs that no pod holds, on any node.
fn idle_gpus(cluster: &Cluster) -> i64 {
    let (inventory, claimed) = (cluster.inventory(), gpus::ClaimedGpus::of(cluster));
    let mut idle: i64 = 0;
    for (_, node, usage) in cluster.nodes_with_usage() {
        let offered = node
            .allocatable
            .gpu_devices()
            .max(gpus::offered(node, &inventory));
        let held = usage
            .requested
            .gpu_devices()
            .saturating_add(claimed.held_on(node));
        idle = idle.saturating_add((offered - held).max(0));
    }
    idle
}

/// Whether the nodes that the pod can use have its GPUs free together, though no one node has.
fn has_enough_free_gpus(found: &PendingPod<'_>) -> bool {
    let [Cause::Waits(Wait::NoRoom(no_room)), ..] = found.decision.causes() else {
        return false;
    };
    let shortage = no_room.shortage.as_ref();
    shortage.is_some_and(|it| it.resource.is_gpu() && it.free >= it.requested)
}

fn moves_of(mut check: FileDecision) -> Option<MoveAdvice> {
    let advice = check.workloads.pop()?.pod_sets.pop()?.moves?.ok()?;
    (!advice.moves.is_empty()).then_some(advice)
}
