//! The NodeAffinity plugin: `nodeSelector`, required terms, and the score of preferred ones.

use super::selectors::meets;
use slotwise_cluster::Node;
use slotwise_cluster::constraints::{Constraints, NodeTerm, Requirement};

/// The keys from a pod spec to its required terms.
pub const TERMS: [&str; 4] = [
    "affinity",
    "nodeAffinity",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "nodeSelectorTerms",
];

pub fn admits(constraints: &Constraints, node: &Node) -> bool {
    node.labels.includes(&constraints.node_selector) && required(constraints, node)
}

/// The positions of the `nodeSelector` entries that the node lacks.
pub fn unmatched_selectors(constraints: &Constraints, node: &Node) -> impl Iterator<Item = usize> {
    (0..constraints.node_selector.len())
        .filter(|index| !node.labels.has_label(&constraints.node_selector, *index))
}

pub fn required(constraints: &Constraints, node: &Node) -> bool {
    let selector = constraints.node_affinity.required.as_ref();
    selector.is_none_or(|selector| {
        selector
            .node_selector_terms
            .iter()
            .any(|term| matches(term, node))
    })
}

/// A node must match one of these, if there are any.
pub fn required_terms(constraints: &Constraints) -> &[NodeTerm] {
    let selector = constraints.node_affinity.required.as_ref();
    selector.map_or(&[], |selector| &selector.node_selector_terms)
}

/// An empty term matches no node.
pub fn matches(term: &NodeTerm, node: &Node) -> bool {
    !(term.match_expressions.is_empty() && term.match_fields.is_empty())
        && unmet(term, node).is_none()
}

/// The first requirement of the term that the node fails.
pub fn unmet<'a>(term: &'a NodeTerm, node: &Node) -> Option<&'a Requirement> {
    let label = term
        .match_expressions
        .iter()
        .find(|wanted| !meets(wanted, node.labels.get(&wanted.key)));
    label.or_else(|| {
        term.match_fields
            .iter()
            .find(|wanted| !meets(wanted, Some(&node.name)))
    })
}

/// The nodes with the highest score.
pub fn best<'a>(constraints: &Constraints, nodes: impl Iterator<Item = &'a Node>) -> Vec<&'a Node> {
    let scored: Vec<(i64, &Node)> = nodes.map(|node| (score(constraints, node), node)).collect();
    let highest = scored.iter().map(|(score, _)| *score).max();
    scored
        .into_iter()
        .filter(|(score, _)| Some(*score) == highest)
        .map(|(_, node)| node)
        .collect()
}

pub fn score(constraints: &Constraints, node: &Node) -> i64 {
    let preferred = constraints.node_affinity.preferred.iter();
    let matching = preferred.filter(|wish| {
        wish.preference
            .as_ref()
            .is_some_and(|term| matches(term, node))
    });
    matching.fold(0, |sum: i64, wish| {
        sum.saturating_add(wish.weight.unwrap_or(0))
    })
}
