//! Finds the node name, selector or affinity that no node matches.

use crate::scheduling::{PodInfo, node_affinity, selectors};
use slotwise_cluster::Cluster;

/// A number is a position in the pod's own list of that thing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mismatch {
    NoNodes,
    NodeName,
    Selector(usize),
    Requirement {
        term: usize,
        expression: usize,
    },
    /// Each requirement of a term matches some node, but no term does as a whole.
    Terms,
    /// Each part matches some node, but no node matches all.
    Together,
    /// There are more than are listed.
    More,
}

/// Each one costs a pass over the nodes, and more for its advice.
const LISTED: usize = 20;

/// Empty if some node passes the pod's node name, selector and required affinity together.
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
    found.extend(of_selector(pod, cluster).take(LISTED + 1));
    found.extend(of_affinity(pod, cluster));
    if found.is_empty() {
        found.push(Mismatch::Together);
    } else if found.len() > LISTED {
        found.truncate(LISTED);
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
            if found.len() <= LISTED && !values.any(|value| selectors::meets(wanted, value)) {
                found.push(Mismatch::Requirement { term, expression });
            }
        }
    }
    if found.is_empty() {
        found.push(Mismatch::Terms);
    }
    found
}
