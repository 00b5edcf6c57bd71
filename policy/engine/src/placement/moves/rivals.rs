//! Finds the Pending pods that would take the room that moves have made.
//!
//! The order is that of Kubernetes 1.34, `pkg/scheduler/framework/plugins/queuesort/priority_sort.go`.

use super::Move;
use crate::Destination;
use crate::placement::{Replicas, search};
use crate::scheduling::{ClusterView, scoring};
use foldhash::HashSet;
use slotwise_cluster::Pod;
use slotwise_cluster::equivalence::EquivalenceKeys;
use std::cmp::Reverse;
use std::sync::Arc;

/// Empty if the set still has room after the pods that are ahead of it have taken theirs.
pub fn of(
    set: Replicas<'_>,
    moves: &[Move],
    before: &ClusterView<'_>,
    destination: Destination<'_>,
) -> Vec<Arc<Pod>> {
    let cluster = before.cluster();
    let mut ahead: Vec<&Pod> = cluster
        .pending()
        .filter(|pod| pod.is_in_scheduling_queue() && rank(pod) < rank(&set.pod.pod))
        .collect();
    if ahead.is_empty() {
        return Vec::new();
    }
    ahead.sort_by_key(|pod| (rank(pod), &pod.namespace, &pod.name));

    let (mut view, mut freed) = (before.clone(), Vec::new());
    for Move { pod, to } in moves {
        if let (Some(from), Some(next)) = (cluster.index_of(&pod.node_name), pod.replacement()) {
            view.unbind(from, pod);
            let next = destination.stored_pod(next);
            search::bind(Replicas::of(&next, 1), &[(*to, 1)], &mut view);
            freed.push(from);
        }
    }
    freed.dedup();

    let keys = EquivalenceKeys::new(cluster);
    let (mut rivals, mut harmless) = (Vec::new(), HashSet::default());
    for pod in ahead {
        let key = keys.group_of(pod);
        if harmless.contains(&key) {
            continue;
        }
        let rival = destination.stored_pod(pod.clone());
        // A pod that had room before the moves is held back by something else, or goes elsewhere.
        let had_room = || {
            scoring::highest_scoring(&rival, before, cluster.indexes().iter().copied()).is_some()
        };
        match scoring::highest_scoring(&rival, &view, freed.iter().copied()) {
            Some(index) if !had_room() => {
                search::bind(Replicas::of(&rival, 1), &[(index, 1)], &mut view);
                rivals.push(Arc::new(pod.clone()));
            }
            _ => {
                harmless.insert(key);
            }
        }
    }
    if !rivals.is_empty() && search::total(&search::best_fit(set, &view)) >= set.count {
        rivals.clear();
    }
    rivals
}

/// By priority, and then by age. A pod that does not exist yet is the youngest.
fn rank(pod: &Pod) -> (Reverse<i64>, bool, Option<&str>) {
    let created_at = pod.pending_info.as_ref().map(|it| it.created_at.as_str());
    (Reverse(pod.priority), created_at.is_none(), created_at)
}
