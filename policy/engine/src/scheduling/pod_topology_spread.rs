//! The PodTopologySpread plugin, for constraints with `DoNotSchedule`.

use super::selectors::selects;
use super::{ClusterView, PodInfo, node_affinity, taint_toleration};
use foldhash::HashMap;
use slotwise_cluster::constraints::{LabelSelector, Spread};
use slotwise_cluster::{Node, Pod};

/// An empty selector matches the incoming pod, but the scheduler counts no running pod for it.
pub fn counts(constraint: &Spread, pod_info: &PodInfo, other: &Pod) -> bool {
    let selector = constraint
        .label_selector
        .as_ref()
        .filter(|selector| **selector != LabelSelector::default());
    !other.terminating
        && other.namespace == pod_info.pod.namespace
        && selects(selector, &other.labels)
}

/// Whether the node's pods count, and its domain is one to spread over.
fn is_eligible(constraint: &Spread, pod_info: &PodInfo, node: &Node) -> bool {
    let constraints = &pod_info.constraints;
    let has_key = |each: &Spread| node.labels.get(&each.topology_key).is_some();
    let is_tainted = || {
        taint_toleration::blocking(&constraints.tolerations, node)
            .next()
            .is_some()
    };
    constraints.spread.iter().all(has_key)
        && (constraint.node_affinity_policy == "Ignore" || node_affinity::admits(constraints, node))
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
    pub fn new(constraint: &Spread, pod_info: &PodInfo, view: &ClusterView<'_>) -> Skew {
        let mut domains: HashMap<String, usize> = HashMap::default();
        for (_, node, usage) in view.nodes_with_usage() {
            if is_eligible(constraint, pod_info, node) {
                let domain = node
                    .labels
                    .get(&constraint.topology_key)
                    .unwrap_or_default();
                let counted = usage
                    .pods
                    .iter()
                    .filter(|pod| counts(constraint, pod_info, pod));
                *domains.entry(domain.to_owned()).or_default() += counted.count();
            }
        }
        let selects_itself = selects(constraint.label_selector.as_ref(), &pod_info.pod.labels);
        let counts_itself = counts(constraint, pod_info, &pod_info.pod);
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

    pub fn admits(&self, constraint: &Spread, node: &Node) -> bool {
        let Some(domain) = node.labels.get(&constraint.topology_key) else {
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
        pod_info: &PodInfo,
        other: &Pod,
        node: &Node,
        by: isize,
    ) {
        if !counts(constraint, pod_info, other) || !is_eligible(constraint, pod_info, node) {
            return;
        }
        let domain = node.labels.get(&constraint.topology_key);
        if let Some(count) = domain.and_then(|domain| self.domains.get_mut(domain)) {
            *count = count.saturating_add_signed(by);
            self.find_least();
        }
    }

    /// Accounts for a copy of the pod bound to the node.
    pub fn place(&mut self, constraint: &Spread, node: &Node) {
        if !self.counts_itself {
            return;
        }
        let domain = node.labels.get(&constraint.topology_key);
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
