//! The node that the default scheduler would most likely pick: by preferred affinity, and then the emptiest.
//! It has further scores, and breaks ties by chance.

use super::{ClusterView, Filters, PodInfo, node_affinity};
use slotwise_cluster::{Node, NodeUsage, Resource};

/// `None` if no node takes the pod.
pub fn highest_scoring(
    pod: &PodInfo,
    view: &ClusterView<'_>,
    among: impl IntoIterator<Item = usize>,
) -> Option<usize> {
    let (filters, mut causes) = (Filters::new(pod, view), Vec::new());
    let mut best = None;
    for (index, node, usage) in view.among(among) {
        let score = (
            node_affinity::score(&pod.constraints, node),
            emptiness(pod, node, usage),
        );
        // Scores cost less than filters, so only a node that would win is judged.
        let would_win = best.is_none_or(|(_, highest)| score > highest);
        if would_win && filters.run(pod, node, usage, &mut causes) {
            best = Some((index, score));
        }
    }
    best.map(|(index, _)| index)
}

/// The share of its CPU and of its memory that the pod would leave, each in thousandths.
fn emptiness(pod: &PodInfo, node: &Node, usage: &NodeUsage) -> i64 {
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
