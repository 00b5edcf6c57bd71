//! The NodeAffinity plugin: `nodeSelector`, required terms, and the score of preferred ones.

use super::selectors::meets;
use crate::cluster::Machine;
use crate::cluster::placement::{NodeTerm, Placement, Requirement};

pub fn admits(placement: &Placement, machine: &Machine) -> bool {
    machine.labels.includes(&placement.node_selector) && required(placement, machine)
}

/// The positions of the `nodeSelector` entries that the node lacks.
pub fn unmatched_selectors(
    placement: &Placement,
    machine: &Machine,
) -> impl Iterator<Item = usize> {
    (0..placement.node_selector.len())
        .filter(|index| !machine.labels.has_label(&placement.node_selector, *index))
}

pub fn required(placement: &Placement, machine: &Machine) -> bool {
    let selector = placement.node_affinity.required.as_ref();
    selector.is_none_or(|selector| {
        selector
            .node_selector_terms
            .iter()
            .any(|term| matches(term, machine))
    })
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
    placement: &Placement,
    machines: &mut dyn Iterator<Item = &'a Machine>,
) -> Vec<&'a Machine> {
    let scored: Vec<(i64, &Machine)> = machines
        .map(|machine| (score(placement, machine), machine))
        .collect();
    let highest = scored.iter().map(|(score, _)| *score).max();
    scored
        .into_iter()
        .filter(|(score, _)| Some(*score) == highest)
        .map(|(_, machine)| machine)
        .collect()
}

fn score(placement: &Placement, machine: &Machine) -> i64 {
    let preferred = placement.node_affinity.preferred.iter();
    let matching = preferred.filter(|wish| {
        wish.preference
            .as_ref()
            .is_some_and(|term| matches(term, machine))
    });
    matching.fold(0, |sum: i64, wish| {
        sum.saturating_add(wish.weight.unwrap_or(0))
    })
}
