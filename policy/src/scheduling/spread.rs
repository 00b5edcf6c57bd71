//! The PodTopologySpread plugin, for constraints with `DoNotSchedule`.

use super::selectors::selects;
use super::{Candidate, View, node_affinity, taints};
use crate::cluster::constraints::{LabelSelector, Spread};
use crate::cluster::{Machine, Pod};
use foldhash::HashMap;

/// An empty selector matches the incoming pod, but the scheduler counts no running pod for it.
pub fn counts(constraint: &Spread, candidate: &Candidate, other: &Pod) -> bool {
    let selector = constraint
        .label_selector
        .as_ref()
        .filter(|selector| **selector != LabelSelector::default());
    !other.terminating
        && other.namespace == candidate.pod.namespace
        && selects(selector, &other.labels)
}

/// Whether the node's pods count, and its domain is one to spread over.
fn is_eligible(constraint: &Spread, candidate: &Candidate, machine: &Machine) -> bool {
    let constraints = &candidate.constraints;
    let has_key = |each: &Spread| machine.labels.get(&each.topology_key).is_some();
    let is_tainted = || {
        taints::blocking(&constraints.tolerations, machine)
            .next()
            .is_some()
    };
    constraints.spread.iter().all(has_key)
        && (constraint.node_affinity_policy == "Ignore"
            || node_affinity::admits(constraints, machine))
        && !(constraint.node_taints_policy == "Honor" && is_tainted())
}

/// One constraint's matching pods per domain.
#[derive(Clone)]
pub struct Skew {
    domains: HashMap<String, usize>,
    least: usize,
    at_least: usize,
    selects_itself: bool,
    pub counts_itself: bool,
}

impl Skew {
    pub fn new(constraint: &Spread, candidate: &Candidate, view: &View<'_>) -> Skew {
        let mut domains: HashMap<String, usize> = HashMap::default();
        for (_, machine, load) in view.nodes() {
            if is_eligible(constraint, candidate, machine) {
                let domain = machine
                    .labels
                    .get(&constraint.topology_key)
                    .unwrap_or_default();
                let counted = load
                    .pods
                    .iter()
                    .filter(|pod| counts(constraint, candidate, pod));
                *domains.entry(domain.to_owned()).or_default() += counted.count();
            }
        }
        let selects_itself = selects(constraint.label_selector.as_ref(), &candidate.pod.labels);
        let counts_itself = counts(constraint, candidate, &candidate.pod);
        let mut skew = Skew {
            domains,
            least: 0,
            at_least: 0,
            selects_itself,
            counts_itself,
        };
        skew.find_least();
        skew
    }

    fn find_least(&mut self) {
        self.least = self.domains.values().copied().min().unwrap_or(0);
        self.at_least = self
            .domains
            .values()
            .filter(|count| **count == self.least)
            .count();
    }

    pub fn admits(&self, constraint: &Spread, machine: &Machine) -> bool {
        let Some(domain) = machine.labels.get(&constraint.topology_key) else {
            return false;
        };
        let too_few_domains = (self.domains.len() as i64) < constraint.min_domains.unwrap_or(1);
        let least = if too_few_domains { 0 } else { self.least };
        let after =
            self.domains.get(domain).copied().unwrap_or(0) + usize::from(self.selects_itself);
        after as i64 - least as i64 <= constraint.max_skew.unwrap_or(0)
    }

    /// Accounts for another pod that comes to the node (1), or leaves it (-1).
    pub fn shift(
        &mut self,
        constraint: &Spread,
        candidate: &Candidate,
        other: &Pod,
        machine: &Machine,
        by: isize,
    ) {
        if !counts(constraint, candidate, other) || !is_eligible(constraint, candidate, machine) {
            return;
        }
        let domain = machine.labels.get(&constraint.topology_key);
        if let Some(count) = domain.and_then(|domain| self.domains.get_mut(domain)) {
            *count = count.saturating_add_signed(by);
            self.find_least();
        }
    }

    /// Accounts for a copy of the pod bound to the node.
    pub fn place(&mut self, constraint: &Spread, machine: &Machine) {
        if !self.counts_itself {
            return;
        }
        let domain = machine.labels.get(&constraint.topology_key);
        let Some(count) = domain.and_then(|domain| self.domains.get_mut(domain)) else {
            return;
        };
        *count += 1;
        self.at_least -= usize::from(*count == self.least + 1);
        if self.at_least == 0 {
            self.find_least();
        }
    }
}
