//! Uses the label index to narrow down the nodes to try for a pod, so that a site with many pools
//! does not try every node for every pool. The filters still decide.

use super::PodInfo;
use fixedbitset::FixedBitSet;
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

/// With more labels than this, indexing each would cost more than reading the nodes.
const MAX_INDEXED_LABELS: usize = 8;

/// The nodes that the label index shows to match a pod's `nodeSelector` and required node affinity.
/// The filters need not read their labels again, which is most of their cost.
pub struct Preselection<'p> {
    pod: &'p PodInfo,
    without_selectors: PodInfo,
    matching: FixedBitSet,
}

impl<'p> Preselection<'p> {
    pub fn new(pod: &'p PodInfo, cluster: &Cluster) -> Preselection<'p> {
        let mut without_selectors = pod.clone();
        without_selectors.constraints.node_selector = Default::default();
        without_selectors.constraints.node_affinity.required = None;
        Preselection {
            pod,
            without_selectors,
            matching: known_matches(&pod.constraints, cluster).unwrap_or_default(),
        }
    }

    /// A pod for which the filters give the same result on this node.
    pub fn pod_for(&self, index: usize) -> &PodInfo {
        if self.matching.contains(index) {
            &self.without_selectors
        } else {
            self.pod
        }
    }
}

/// Leaves out the nodes that match only a term with another operator than `In`.
fn known_matches(constraints: &Constraints, cluster: &Cluster) -> Option<FixedBitSet> {
    let terms = super::node_affinity::required_terms(constraints);
    let expressions = terms.iter().flat_map(|term| &term.match_expressions);
    if constraints.node_selector.len() + expressions.count() > MAX_INDEXED_LABELS {
        return None;
    }
    let none = FixedBitSet::with_capacity(cluster.node_infos().len());
    let mut all = none.clone();
    all.insert_range(..);
    let with_label = |key: &str, values: &mut dyn Iterator<Item = &str>| {
        let (domains, mut nodes) = (cluster.domains(key), none.clone());
        nodes.extend(values.flat_map(|value| domains.nodes(value)).copied());
        nodes
    };
    let mut matching = if constraints.node_affinity.required.is_some() {
        none.clone()
    } else {
        all.clone()
    };
    for term in terms {
        let expressions = &term.match_expressions;
        if term.match_fields.is_empty()
            && !expressions.is_empty()
            && expressions.iter().all(|each| each.operator == "In")
        {
            let mut of_term = all.clone();
            for each in expressions {
                of_term &= with_label(&each.key.text, &mut each.values.iter().map(String::as_str));
            }
            matching |= of_term;
        }
    }
    for (key, value) in constraints.node_selector.iter() {
        matching &= with_label(key, &mut std::iter::once(value));
    }
    Some(matching)
}
