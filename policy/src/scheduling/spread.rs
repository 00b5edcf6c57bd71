//! The PodTopologySpread plugin, for constraints with `DoNotSchedule`.

use super::selectors::selects;
use super::{Candidate, World, node_affinity, taints};
use crate::cluster::placement::{LabelSelector, Spread};
use crate::cluster::{Cluster, Machine, Pod};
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
    pub fn new(
        constraint: &Spread,
        candidate: &Candidate,
        cluster: &Cluster,
        world: World,
    ) -> Skew {
        let placement = &candidate.placement;
        let is_eligible = |machine: &Machine| {
            placement
                .spread
                .iter()
                .all(|each| machine.labels.get(&each.topology_key).is_some())
                && (&*constraint.node_affinity_policy == "Ignore"
                    || node_affinity::admits(placement, machine))
                && (&*constraint.node_taints_policy != "Honor"
                    || taints::blocking(&placement.tolerations, machine)
                        .all(|t| world != World::Now && t.is_state()))
        };
        let mut domains: HashMap<String, usize> = HashMap::default();
        for (_, machine, host) in cluster
            .nodes()
            .filter(|(_, machine, _)| is_eligible(machine))
        {
            let running = if world == World::Now {
                host.pods.as_slice()
            } else {
                &[]
            };
            let domain = machine
                .labels
                .get(&constraint.topology_key)
                .unwrap_or_default()
                .to_owned();
            *domains.entry(domain).or_default() += running
                .iter()
                .filter(|pod| counts(constraint, candidate, pod))
                .count();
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

    /// Accounts for a copy of the pod bound to the node.
    pub fn place(&mut self, constraint: &Spread, machine: &Machine) {
        let domain = machine
            .labels
            .get(&constraint.topology_key)
            .filter(|_| self.counts_itself);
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
