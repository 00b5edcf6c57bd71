//! Finds the part of a pod's `nodeName`, `nodeSelector` or node affinity that no node matches.

use crate::scheduling::{PodInfo, node_affinity, selectors};
use slotwise_cluster::Cluster;

/// A part of the pod that no node matches. Each `usize` is a position in the pod's own list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mismatch {
    /// The cluster has no nodes.
    NoNodes,
    NodeName,
    Selector(usize),
    Requirement {
        term: usize,
        expression: usize,
    },
    /// Each requirement matches some node, but no whole term does.
    Terms,
    /// The `nodeName`, the `nodeSelector` and the affinity each match some node, but no node
    /// matches all of them.
    Together,
    /// There are more mismatches than are listed.
    More,
}

/// At most this many mismatches are listed, because each costs at least one pass over the nodes.
const MAX_LISTED: usize = 20;

/// Returns an empty list if some node matches the pod's `nodeName`, `nodeSelector` and required
/// node affinity together.
pub fn mismatches(pod: &PodInfo, cluster: &Cluster) -> Vec<Mismatch> {
    if cluster.node_count() == 0 {
        return vec![Mismatch::NoNodes];
    }
    let name = &pod.pod.node_name;
    let named = || {
        cluster
            .nodes()
            .filter(|node| name.is_empty() || *name == node.name)
    };
    if named().any(|node| node_affinity::admits(&pod.constraints, node)) {
        return Vec::new();
    }
    let mut found = Vec::new();
    if named().next().is_none() {
        found.push(Mismatch::NodeName);
    }
    found.extend(of_selector(pod, cluster).take(MAX_LISTED + 1));
    found.extend(of_affinity(pod, cluster));
    if found.is_empty() {
        found.push(Mismatch::Together);
    } else if found.len() > MAX_LISTED {
        found.truncate(MAX_LISTED);
        found.push(Mismatch::More);
    }
    found
}

fn of_selector(pod: &PodInfo, cluster: &Cluster) -> impl Iterator<Item = Mismatch> {
    let entries = pod.constraints.node_selector.iter().enumerate();
    entries
        .filter(|(_, (key, value))| cluster.domains(key).nodes(value).is_empty())
        .map(|(index, _)| Mismatch::Selector(index))
}

fn of_affinity(pod: &PodInfo, cluster: &Cluster) -> Vec<Mismatch> {
    let constraints = &pod.constraints;
    if cluster
        .nodes()
        .any(|node| node_affinity::required(constraints, node))
    {
        return Vec::new();
    }
    let mut found = Vec::new();
    for (term, written) in node_affinity::required_terms(constraints)
        .iter()
        .enumerate()
    {
        for (expression, wanted) in written.match_expressions.iter().enumerate() {
            let mut values = cluster.nodes().map(|node| node.labels.get(&wanted.key));
            if found.len() <= MAX_LISTED && !values.any(|value| selectors::meets(wanted, value)) {
                found.push(Mismatch::Requirement { term, expression });
            }
        }
    }
    if found.is_empty() {
        found.push(Mismatch::Terms);
    }
    found
}
