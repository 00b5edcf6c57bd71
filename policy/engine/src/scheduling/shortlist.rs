//! Uses the label index to narrow down the nodes to try for a pod, so that a site with many pools
//! does not try every node for every pool. The filters still decide.

use slotwise_cluster::Cluster;
use slotwise_cluster::constraints::{Constraints, NodeSelectorTerm};

/// Returns node indexes in ascending order. They include every node that matches the `nodeSelector`
/// and the required node affinity, and may include other nodes.
pub fn shortlist(constraints: &Constraints, cluster: &Cluster) -> Vec<usize> {
    let mut nodes = by_affinity(constraints, cluster)
        .or_else(|| by_selector(constraints, cluster))
        .unwrap_or_else(|| cluster.indexes().to_vec());
    nodes.sort_unstable();
    nodes.dedup();
    nodes
}

fn by_selector(constraints: &Constraints, cluster: &Cluster) -> Option<Vec<usize>> {
    let (key, value) = constraints.node_selector.iter().last()?;
    Some(cluster.domains(key).nodes(value).to_vec())
}

/// Returns `None` unless every required term has an `In` requirement.
fn by_affinity(constraints: &Constraints, cluster: &Cluster) -> Option<Vec<usize>> {
    let terms = &constraints
        .node_affinity
        .required
        .as_ref()?
        .node_selector_terms;
    let mut nodes = Vec::new();
    for NodeSelectorTerm {
        match_expressions, ..
    } in terms
    {
        let listing = match_expressions
            .iter()
            .find(|each| each.operator == "In")?;
        let domains = cluster.domains(&listing.key.text);
        for value in &listing.values {
            nodes.extend_from_slice(domains.nodes(value));
        }
    }
    Some(nodes)
}
