//! Guesses which node the default scheduler would pick: first by preferred node affinity, and then
//! the least allocated node. The real scheduler has more scores, and breaks ties at random.
//!
//! Approximates Kubernetes 1.34,
//! `pkg/scheduler/framework/plugins/noderesources/least_allocated.go`.

use super::{ClusterView, Filters, PodInfo, Rejection, node_affinity};
use slotwise_cluster::{Node, NodeUsage, Resource};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

type Score = (i64, i64);

/// Returns the index of the best node, or `None` if no node passes the filters.
pub fn highest_scoring(
    pod: &PodInfo,
    view: &ClusterView<'_>,
    among: impl IntoIterator<Item = usize>,
) -> Option<usize> {
    let (filters, mut rejections) = (Filters::new(pod, view), Vec::new());
    let mut best = None;
    for (index, node, usage) in view.among(among) {
        let score = score(pod, node, usage);
        // Scoring is cheaper than filtering, so only a node that would win is filtered.
        let would_win = best.is_none_or(|(_, highest)| score > highest);
        if would_win && filters.passes(pod, node, usage, &mut rejections) {
            best = Some((index, score));
        }
    }
    best.map(|(index, _)| index)
}

/// Picks nodes for many copies of one pod, without scoring every node for each copy.
pub struct Ranking {
    pod: PodInfo,
    filters: Filters,
    /// A node's score only falls as copies are bound, so a score here is an upper bound.
    nodes: BinaryHeap<(Score, Reverse<usize>)>,
}

impl Ranking {
    pub fn new(
        pod: PodInfo,
        view: &ClusterView<'_>,
        among: impl IntoIterator<Item = usize>,
    ) -> Ranking {
        let scored = view
            .among(among)
            .map(|(index, node, usage)| (score(&pod, node, usage), Reverse(index)));
        Ranking {
            nodes: scored.collect(),
            filters: Filters::new(&pod, view),
            pod,
        }
    }

    /// The best node for the next copy, which the caller must then bind. Nothing else may change in the view between
    /// calls. Claims are not followed, so a pod that has claims needs a new ranking for each copy.
    pub fn pick(&mut self, view: &ClusterView<'_>) -> Option<usize> {
        let (mut rejections, mut kept, mut best) = (Vec::new(), Vec::new(), None);
        while best.is_none()
            && let Some((bound, Reverse(index))) = self.nodes.pop()
        {
            let (node, usage) = view.node_with_usage(index)?;
            let entry = (score(&self.pod, node, usage), Reverse(index));
            if entry.0 < bound {
                self.nodes.push(entry);
            } else if self.filters.passes(&self.pod, node, usage, &mut rejections) {
                self.filters.add_copy(&self.pod, node);
                kept.push(entry);
                best = Some(index);
            } else if rejections
                .iter()
                .all(|it| matches!(it, Rejection::Spread(_)))
            {
                // The node becomes usable as copies fill the other domains.
                kept.push(entry);
            }
        }
        self.nodes.extend(kept);
        best
    }
}

fn score(pod: &PodInfo, node: &Node, usage: &NodeUsage) -> Score {
    (
        node_affinity::score(&pod.constraints, node),
        least_allocated_score(pod, node, usage),
    )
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
