//! The NodeAffinity plugin: `nodeSelector`, required terms, and the score of preferred ones.

use super::selectors::meets;
use crate::cluster::Machine;
use crate::cluster::constraints::{Constraints, NodeTerm, Requirement};

/// The keys from a pod spec to its required terms.
pub const TERMS: [&str; 4] = [
    "affinity",
    "nodeAffinity",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "nodeSelectorTerms",
];

pub fn admits(constraints: &Constraints, machine: &Machine) -> bool {
    machine.labels.includes(&constraints.node_selector) && required(constraints, machine)
}

/// The positions of the `nodeSelector` entries that the node lacks.
pub fn unmatched_selectors(
    constraints: &Constraints,
    machine: &Machine,
) -> impl Iterator<Item = usize> {
    (0..constraints.node_selector.len())
        .filter(|index| !machine.labels.has_label(&constraints.node_selector, *index))
}

pub fn required(constraints: &Constraints, machine: &Machine) -> bool {
    let selector = constraints.node_affinity.required.as_ref();
    selector.is_none_or(|selector| {
        selector
            .node_selector_terms
            .iter()
            .any(|term| matches(term, machine))
    })
}

/// A node must match one of these, if there are any.
pub fn required_terms(constraints: &Constraints) -> &[NodeTerm] {
    let selector = constraints.node_affinity.required.as_ref();
    selector.map_or(&[], |selector| &selector.node_selector_terms)
}

/// An empty term matches no node.
pub fn matches(term: &NodeTerm, machine: &Machine) -> bool {
    !(term.match_expressions.is_empty() && term.match_fields.is_empty())
        && unmet(term, machine).is_none()
}

/// The first requirement of the term that the node fails.
pub fn unmet<'a>(term: &'a NodeTerm, machine: &Machine) -> Option<&'a Requirement> {
    let label = term
        .match_expressions
        .iter()
        .find(|wanted| !meets(wanted, machine.labels.get(&wanted.key)));
    label.or_else(|| {
        term.match_fields
            .iter()
            .find(|wanted| !meets(wanted, Some(&machine.name)))
    })
}

/// The nodes with the highest score.
pub fn best<'a>(
    constraints: &Constraints,
    machines: impl Iterator<Item = &'a Machine>,
) -> Vec<&'a Machine> {
    let scored: Vec<(i64, &Machine)> = machines
        .map(|machine| (score(constraints, machine), machine))
        .collect();
    let highest = scored.iter().map(|(score, _)| *score).max();
    scored
        .into_iter()
        .filter(|(score, _)| Some(*score) == highest)
        .map(|(_, machine)| machine)
        .collect()
}

pub fn score(constraints: &Constraints, machine: &Machine) -> i64 {
    let preferred = constraints.node_affinity.preferred.iter();
    let matching = preferred.filter(|wish| {
        wish.preference
            .as_ref()
            .is_some_and(|term| matches(term, machine))
    });
    matching.fold(0, |sum: i64, wish| {
        sum.saturating_add(wish.weight.unwrap_or(0))
    })
}
