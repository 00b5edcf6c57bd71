//! The PodTopologySpread filter rejects a node on which the pod would exceed the `maxSkew` of a
//! constraint with `whenUnsatisfiable: DoNotSchedule`.
//!
//! Follows Kubernetes 1.34, `pkg/scheduler/framework/plugins/podtopologyspread/filtering.go`.

use super::{node_affinity, taint_toleration};
use crate::scheduling::selectors::selects;
use crate::scheduling::{ClusterView, Filters, PodInfo, Rejection};
use foldhash::HashMap;
use slotwise_cluster::constraints::{LabelSelector, Spread};
use slotwise_cluster::pod_index::PodQuery;
use slotwise_cluster::{Node, NodeUsage, Pod};

pub fn filter(
    filters: &Filters,
    pod_info: &PodInfo,
    node: &Node,
    _usage: &NodeUsage,
    out: &mut Vec<Rejection<'_>>,
) {
    reject(&filters.spread_counts, pod_info, node, out);
}

/// `all_counts` has one entry for each of the pod's constraints.
pub fn reject(
    all_counts: &[SpreadCounts],
    pod_info: &PodInfo,
    node: &Node,
    out: &mut Vec<Rejection<'_>>,
) {
    let constraints = all_counts.iter().zip(&pod_info.constraints.spread);
    for (position, (counts, constraint)) in constraints.enumerate() {
        if !counts.admits(constraint, node) {
            out.push(Rejection::Spread(position));
        }
    }
}

/// Whether the constraint counts `other`. An empty selector matches the incoming pod, but the
/// scheduler counts no running pod for it.
pub fn counts(constraint: &Spread, pod_info: &PodInfo, other: &Pod) -> bool {
    let selector = constraint
        .label_selector
        .as_ref()
        .filter(|selector| **selector != LabelSelector::default());
    !other.terminating
        && other.namespace == pod_info.pod.namespace
        && selects(selector, &other.labels)
}

/// Whether the constraint counts the node's pods, and treats the node's domain as one to spread
/// over.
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

/// The number of pods that one constraint counts in each domain.
#[derive(Clone)]
pub struct SpreadCounts {
    domains: HashMap<String, usize>,
    /// The smallest count of any domain.
    min_count: usize,
    /// How many domains have the smallest count.
    domains_at_min: usize,
    /// The selector matches the incoming pod.
    selects_itself: bool,
    /// A copy of the pod is counted once it is bound.
    pub counts_itself: bool,
}

impl SpreadCounts {
    pub fn new(constraint: &Spread, pod_info: &PodInfo, view: &ClusterView<'_>) -> SpreadCounts {
        let mut domains: HashMap<String, usize> = HashMap::default();
        let domain_of = |node| {
            let is_eligible = is_eligible(constraint, pod_info, node);
            node.labels
                .get(&constraint.topology_key)
                .filter(|_| is_eligible)
        };
        for domain in view
            .nodes_with_usage()
            .filter_map(|(_, node, _)| domain_of(node))
        {
            if !domains.contains_key(domain) {
                domains.insert(domain.to_owned(), 0);
            }
        }
        let selected = constraint.label_selector.as_ref().map(PodQuery::SelectedBy);
        for (node, usage) in view.where_may_run(selected) {
            if let Some(count) = node.and_then(domain_of).and_then(|it| domains.get_mut(it)) {
                let pods = usage.pods.iter();
                *count += pods.filter(|pod| counts(constraint, pod_info, pod)).count();
            }
        }
        let selects_itself = selects(constraint.label_selector.as_ref(), &pod_info.pod.labels);
        let counts_itself = counts(constraint, pod_info, &pod_info.pod);
        let mut spread_counts = SpreadCounts {
            domains,
            min_count: 0,
            domains_at_min: 0,
            selects_itself,
            counts_itself,
        };
        spread_counts.find_min_count();
        spread_counts
    }

    fn find_min_count(&mut self) {
        self.min_count = self.domains.values().copied().min().unwrap_or(0);
        self.domains_at_min = self
            .domains
            .values()
            .filter(|count| **count == self.min_count)
            .count();
    }

    pub fn admits(&self, constraint: &Spread, node: &Node) -> bool {
        let Some(domain) = node.labels.get(&constraint.topology_key) else {
            return false;
        };
        let too_few_domains = (self.domains.len() as i64) < constraint.min_domains.unwrap_or(1);
        let min_count = if too_few_domains { 0 } else { self.min_count };
        let after =
            self.domains.get(domain).copied().unwrap_or(0) + usize::from(self.selects_itself);
        after as i64 - min_count as i64 <= constraint.max_skew.unwrap_or(0)
    }

    /// Updates the counts for another pod that joins (`delta` is 1) or leaves (-1) the node.
    pub fn add_or_remove_pod(
        &mut self,
        constraint: &Spread,
        pod_info: &PodInfo,
        other: &Pod,
        node: &Node,
        delta: isize,
    ) {
        if !counts(constraint, pod_info, other) || !is_eligible(constraint, pod_info, node) {
            return;
        }
        let domain = node.labels.get(&constraint.topology_key);
        if let Some(count) = domain.and_then(|domain| self.domains.get_mut(domain)) {
            self.domains_at_min -= usize::from(*count == self.min_count);
            *count = count.saturating_add_signed(delta);
            if *count < self.min_count {
                (self.min_count, self.domains_at_min) = (*count, 0);
            }
            self.domains_at_min += usize::from(*count == self.min_count);
            if self.domains_at_min == 0 {
                self.find_min_count();
            }
        }
    }

    /// Updates the counts for a copy of the pod that is bound to the node.
    pub fn add_copy(&mut self, constraint: &Spread, node: &Node) {
        if !self.counts_itself {
            return;
        }
        let domain = node.labels.get(&constraint.topology_key);
        let Some(count) = domain.and_then(|domain| self.domains.get_mut(domain)) else {
            return;
        };
        *count += 1;
        self.domains_at_min -= usize::from(*count == self.min_count + 1);
        if self.domains_at_min == 0 {
            self.find_min_count();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn rejects_a_domain_that_would_exceed_the_skew() {
        // Zone `x` has two matching pods and zone `y` has one. Node `c` is in no zone.
        let objects = [
            node("a").label("zone", "x"),
            node("b").label("zone", "y"),
            node("c"),
            pod("web-1").on("a").label("app", "web"),
            pod("web-2").on("a").label("app", "web"),
            pod("web-3").on("b").label("app", "web"),
        ];
        // Each case changes one field of the constraint, and says which nodes are then rejected.
        let cases = [
            ("maxSkew", json!(1), [true, false, true]),
            ("maxSkew", json!(2), [false, false, true]),
            ("minDomains", json!(3), [true, true, true]),
            ("topologyKey", json!(HOSTNAME), [true, true, false]),
            ("labelSelector", json!({}), [false, false, true]),
            (
                "whenUnsatisfiable",
                json!("ScheduleAnyway"),
                [false, false, false],
            ),
        ];
        for (field, value, rejected) in cases {
            let constraint = json!({"maxSkew": 1, "topologyKey": "zone"})
                .with("whenUnsatisfiable", "DoNotSchedule")
                .with("labelSelector.matchLabels.app", "web")
                .with(field, value);
            let incoming = pod("new")
                .label("app", "web")
                .with("spec.topologySpreadConstraints", json!([constraint]));
            let expected = rejected.map(|is_rejected| {
                if is_rejected {
                    vec![Rejection::Spread(0)]
                } else {
                    vec![]
                }
            });
            assert_rejections(&constraint.to_string(), &objects, &incoming, &expected);
        }
    }
}
