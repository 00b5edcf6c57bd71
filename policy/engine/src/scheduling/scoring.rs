//! Guesses which node the default scheduler would pick: first by preferred node affinity, and then
//! the least allocated node. The real scheduler has more scores, and breaks ties at random.
//!
//! Approximates Kubernetes 1.34,
//! `pkg/scheduler/framework/plugins/noderesources/least_allocated.go`.

use super::{ClusterView, Filters, PodInfo, node_affinity};
use slotwise_cluster::{Node, NodeUsage, Resource};

/// Returns the index of the best node, or `None` if no node passes the filters.
pub fn highest_scoring(
    pod: &PodInfo,
    view: &ClusterView<'_>,
    among: impl IntoIterator<Item = usize>,
) -> Option<usize> {
    let (filters, mut rejections) = (Filters::new(pod, view), Vec::new());
    let mut best = None;
    for (index, node, usage) in view.among(among) {
        let score = (
            node_affinity::score(&pod.constraints, node),
            least_allocated_score(pod, node, usage),
        );
        // Scoring is cheaper than filtering, so only a node that would win is filtered.
        let would_win = best.is_none_or(|(_, highest)| score > highest);
        if would_win && filters.run(pod, node, usage, &mut rejections) {
            best = Some((index, score));
        }
    }
    best.map(|(index, _)| index)
}

/// Adds up the shares of the node's CPU and memory that the pod would leave free, in thousandths.
fn least_allocated_score(pod: &PodInfo, node: &Node, usage: &NodeUsage) -> i64 {
    let left = |resource: Resource| {
        let taken = usage
            .requested
            .get(&resource)
            .saturating_add(pod.pod.requests.get(&resource));
        (1000.0 * (1.0 - taken as f64 / node.allocatable.get(&resource).max(1) as f64)).max(0.0)
            as i64
    };
    left(Resource::CPU) + left(Resource::MEMORY)
}
