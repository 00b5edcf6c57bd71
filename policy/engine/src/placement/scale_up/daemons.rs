//! The DaemonSet pods of a new node that has no sibling to copy.
//!
//! cluster-autoscaler tries each DaemonSet on the new node (`simulator/node_info_utils.go`). Slotwise
//! does not read DaemonSets, so it judges by the pods that the other nodes run.

use super::ScaleUpRequest;
use super::group::Limit;
use super::new_node::{NewNode, ScaleUpUncertainty, Unlikely};
use foldhash::HashSet;
use slotwise_cluster::{Cluster, NodeUsage, Pod, PodLifetime};

/// Returns the namespace and the name of what starts this pod on each node. Of the static pods, only
/// kube-proxy runs on workers, and cluster-autoscaler counts it (`BuildKubeProxy`).
fn owner(pod: &Pod) -> Option<(&str, &str)> {
    let name = match pod.lifetime {
        PodLifetime::Daemon => pod.name.rsplit_once('-').map_or("", |(stem, _)| stem),
        PodLifetime::Static if pod.name.starts_with("kube-proxy-") => "kube-proxy",
        PodLifetime::Static | PodLifetime::Temporary => return None,
    };
    Some((&pod.namespace, name))
}

fn usages(cluster: &Cluster) -> impl Iterator<Item = &NodeUsage> {
    let indexes = cluster.indexes().iter();
    indexes.filter_map(|index| Some(&cluster.node_infos().get(*index)?.permanent))
}

/// Returns one pod of each DaemonSet that runs on every node, and so probably runs on a new node.
pub fn on_every_node(cluster: &Cluster) -> NodeUsage {
    let Some(first) = usages(cluster).next() else {
        return NodeUsage::default();
    };
    first.with_only(|pod| {
        let runs_it = |usage: &NodeUsage| usage.pods.iter().any(|other| owner(other) == owner(pod));
        owner(pod).is_some() && usages(cluster).all(runs_it)
    })
}

/// Returns one pod of each DaemonSet that runs on at least one node.
pub fn on_any_node(cluster: &Cluster) -> NodeUsage {
    let (mut all, mut seen) = (NodeUsage::default(), HashSet::default());
    for pod in usages(cluster).flat_map(|usage| &usage.pods) {
        if owner(pod).is_some_and(|owner| seen.insert(owner)) {
            all.bind(pod.clone());
        }
    }
    all
}

/// Takes a node that runs the pods of [`on_every_node`], and allows for it to run more or fewer.
pub fn allow_for_others(
    mut new_node: NewNode,
    limit: Option<&Limit>,
    request: &ScaleUpRequest<'_>,
) -> Vec<NewNode> {
    if new_node.uncertainties.is_empty() && depends_on_others(&new_node, limit, request) {
        new_node.uncertainties.push(ScaleUpUncertainty::Daemons);
    }
    if new_node.node.taints.is_empty() {
        return vec![new_node];
    }
    let without_daemons = NewNode {
        usage: new_node
            .usage
            .with_only(|pod| pod.lifetime == PodLifetime::Static),
        unlikely: new_node.unlikely.or(Some(Unlikely::NoDaemons)),
        ..new_node.clone()
    };
    vec![new_node, without_daemons]
}

/// Whether the group would hold too few copies if its nodes ran every DaemonSet of the cluster.
fn depends_on_others(
    new_node: &NewNode,
    limit: Option<&Limit>,
    request: &ScaleUpRequest<'_>,
) -> bool {
    let nodes = limit.map_or(i64::MAX, |limit| limit.allows(&new_node.node));
    let copies_beside = |daemons: &NodeUsage| {
        let rooms = request.pod.needs.iter().map(|(resource, amount)| {
            let free = new_node.node.allocatable.get(resource) - daemons.requested.get(resource);
            free.max(0) / amount
        });
        let room = rooms.min().unwrap_or(i64::MAX);
        room.saturating_mul(nodes).min(request.count)
    };
    let all = request
        .all_daemons
        .get_or_init(|| on_any_node(request.cluster));
    copies_beside(all) < copies_beside(&new_node.usage)
}
