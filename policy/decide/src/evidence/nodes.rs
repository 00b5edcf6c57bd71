//! Each node's answer to one pod of a set, by name.

use super::Placed;
use crate::node_reason::NodeReason;
use slotwise_api::NodeNames;
use slotwise_cluster::{Node, NodeUsage};
use slotwise_document::tree::MAX_SAFE;
use slotwise_engine::placement::RejectedNodes;
use slotwise_engine::scheduling::{Rejection, node_affinity, node_resources};

#[derive(Default)]
pub struct NodeResults {
    /// The nodes that pass every filter of the scheduler now.
    pub passed: NodeNames,
    /// Those of `passed` with the highest score for preferred node affinity.
    pub preferred: NodeNames,
    /// All other nodes, the nearest miss first.
    pub rejected: Vec<RejectedGroup>,
    /// How many of the pods would bind now. `None` where that depends on their order.
    pub capacity: Option<i64>,
}

/// The nodes that reject a pod for the very same reasons.
pub struct RejectedGroup {
    pub nodes: NodeNames,
    pub reasons: Vec<(NodeReason, Option<Lacking>)>,
    /// The pod's selectors match these nodes, and it tolerates their taints.
    matches_the_pod: bool,
}

/// In cores, bytes or devices.
pub struct Lacking {
    pub requested: f64,
    /// How much each node of the group lacks.
    pub on_each_node: Vec<f64>,
}

pub fn results(placed: Placed<'_>) -> NodeResults {
    let Placed {
        placement, cluster, ..
    } = placed;
    let bindable = placement.now.bindable(cluster);
    let preferred = node_affinity::best(&placed.pod.constraints, &bindable, cluster);
    let mut rejected = Vec::new();
    for group in placement
        .now
        .rejected
        .iter()
        .filter(|group| !group.is_bindable())
    {
        rejected.push(RejectedGroup::of(group, placed));
    }
    rejected.sort_by_cached_key(|it| (!it.matches_the_pod, it.reasons.len(), it.smallest_gap()));
    let allowed = placement
        .quota_check
        .copies
        .unwrap_or(MAX_SAFE)
        .min(MAX_SAFE);
    NodeResults {
        passed: cluster.names_of(bindable),
        preferred: cluster.names_of(preferred),
        rejected,
        capacity: placement
            .capacity
            .is_exact
            .then(|| placement.capacity.total().min(allowed)),
    }
}

/// The nodes on which a DaemonSet should run a pod and cannot, sorted by name.
pub fn without_room_for_daemon(placed: Placed<'_>) -> Vec<String> {
    let mut names = Vec::new();
    for group in &placed.placement.now.rejected {
        if placed.pod.is_one_per_node && group.matches_the_pod() {
            let nodes = group
                .nodes
                .iter()
                .filter_map(|index| placed.cluster.node(*index));
            names.extend(nodes.map(|node| node.name.clone()));
        }
    }
    names.sort_unstable();
    names
}

impl RejectedGroup {
    fn of(group: &RejectedNodes<'_>, placed: Placed<'_>) -> RejectedGroup {
        let indexes = group.nodes.iter();
        let nodes: Vec<_> = indexes
            .filter_map(|index| placed.cluster.node_with_usage(*index))
            .collect();
        let mut reasons = Vec::new();
        for rejection in &group.causes {
            reasons.push((
                NodeReason::of(rejection, placed.pod),
                lacking(rejection, &nodes, placed),
            ));
        }
        RejectedGroup {
            nodes: placed.cluster.names_of(group.nodes.clone()),
            reasons,
            matches_the_pod: group.matches_the_pod(),
        }
    }

    /// What the nearest node lacks, in percent of the requests. Any other reason counts as 100.
    fn smallest_gap(&self) -> u64 {
        let mut gaps = vec![0; self.nodes.len()];
        for (_, lacking) in &self.reasons {
            for (position, gap) in gaps.iter_mut().enumerate() {
                let share = lacking
                    .as_ref()
                    .and_then(|it| Some(100.0 * it.on_each_node.get(position)? / it.requested));
                *gap += share.map_or(100, |share| (share as u64).min(100));
            }
        }
        gaps.into_iter().min().unwrap_or(0)
    }
}

fn lacking(
    rejection: &Rejection<'_>,
    nodes: &[(&Node, &NodeUsage)],
    placed: Placed<'_>,
) -> Option<Lacking> {
    let Rejection::Resource(index) = rejection else {
        return None;
    };
    let (resource, requested) = placed.pod.needs.get(*index)?;
    let on_each_node = nodes.iter().map(|(node, usage)| {
        let available = node_resources::available(resource, node, &usage.requested);
        resource.number(requested.saturating_sub(available))
    });
    Some(Lacking {
        requested: resource.number(*requested),
        on_each_node: on_each_node.collect(),
    })
}
