//! What a verdict assumes about the nodes and pods of the cluster that cannot be read.

use crate::assumption::{Assumption, Impact};
use slotwise_cluster::Cluster;
use slotwise_document::words::{count, quote};
use slotwise_engine::scheduling::PodInfo;

const HELP: &str = "The warning from loading the cluster says why the object cannot be read.";

/// `open_nodes` are the indexes of the nodes that accept one of the pod's `replicas` now.
pub fn assumptions(
    pod: &PodInfo,
    replicas: i64,
    open_nodes: &[usize],
    cluster: &Cluster,
) -> impl Iterator<Item = Assumption> + use<> {
    let found = [
        about_pods(replicas, open_nodes, cluster),
        about_nodes(pod, cluster),
    ];
    found.into_iter().flatten()
}

fn about_pods(replicas: i64, open_nodes: &[usize], cluster: &Cluster) -> Option<Assumption> {
    let unreadable = &cluster.unreadable().pods;
    if unreadable.is_empty() {
        return None;
    }
    let open: foldhash::HashSet<usize> = open_nodes.iter().copied().collect();
    let mut certain = open.clone();
    let mut in_the_way = Vec::new();
    for ((namespace, name), node) in unreadable {
        if let Some(index) = cluster.index_of(node)
            && open.contains(&index)
        {
            certain.remove(&index);
            in_the_way.push((namespace, name, node));
        }
    }
    if certain.len() as i64 >= replicas.max(1) {
        return None;
    }
    let ((namespace, name, node), others) = in_the_way.split_first()?;
    let (name, node) = (quote(&format!("{namespace}/{name}")), quote(node));
    let condition = if others.is_empty() {
        format!("Pod {name}, which cannot be read, leaves enough room on node {node}")
    } else {
        format!(
            "Pod {name} on node {node} and {}, which cannot be read, leave enough room",
            count(others.len(), "other pod")
        )
    };
    Some(Assumption::new("unreadable", Impact::MayNotStart, condition).help(HELP))
}

fn about_nodes(pod: &PodInfo, cluster: &Cluster) -> Option<Assumption> {
    let nodes = &cluster.unreadable().nodes;
    let first = quote(nodes.first()?);
    let subject = match nodes.len() - 1 {
        0 => format!("node {first}, which cannot be read, does"),
        others => format!(
            "node {first} and {}, which cannot be read, do",
            count(others, "other node")
        ),
    };
    // A node's labels put its pods in topology domains, where they can keep a pod off other nodes.
    let depends_on_domains =
        !pod.constraints.spread.is_empty() || !pod.pod.pod_anti_affinity.is_empty();
    let impact = if depends_on_domains {
        Impact::MayChangeEitherWay
    } else {
        Impact::MayStartSooner
    };
    let condition = format!("{subject} not change where the pod can run");
    Some(Assumption::new("unreadable", impact, condition).help(HELP))
}
