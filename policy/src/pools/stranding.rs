//! The pods that strand a node's slots, by taking the CPU or memory that those need.

use slotwise_cluster::{Node, NodeUsage, Pod, Resource};
use slotwise_engine::counts::{Member, PoolCounts};
use slotwise_engine::scheduling::Rejection;
use std::cmp::Reverse;

/// For each resource that is short, this many pods are named.
const NAMED: usize = 3;

/// The worst first: those that are furthest above what their own slots are due.
pub fn culprits<'a>(
    counts: &PoolCounts,
    member: &Member,
    node: &Node,
    usage: &'a NodeUsage,
) -> Vec<&'a Pod> {
    if member.slots.stranded == 0 {
        return Vec::new();
    }
    let mut found: Vec<&Pod> = Vec::new();
    for cause in counts.rejections(member, node, usage) {
        let Rejection::Resource(index) = cause else {
            continue;
        };
        let Some((resource, _)) = counts
            .pod
            .needs
            .get(index)
            .filter(|(it, _)| *it != Resource::PODS)
        else {
            continue;
        };
        let per_slot = node.allocatable.get(resource) as f64 / member.slots.total as f64;
        let excess = |pod: &Pod| {
            pod.requests
                .get(resource)
                .saturating_sub((counts.slots_held_by(pod) * per_slot) as i64)
        };
        let mut greedy: Vec<&Pod> = usage
            .pods
            .iter()
            .map(|pod| &**pod)
            .filter(|pod| excess(pod) > 0)
            .collect();
        greedy.sort_by_key(|pod| (Reverse(excess(pod)), &pod.name));
        // Beside the worst, one with a tenth of its excess is not to blame.
        let least = greedy.first().map_or(0, |worst| excess(worst) / 10);
        for pod in greedy
            .into_iter()
            .take(NAMED)
            .filter(|pod| excess(pod) > least)
        {
            if !found.iter().any(|known| std::ptr::eq(*known, pod)) {
                found.push(pod);
            }
        }
    }
    found
}
