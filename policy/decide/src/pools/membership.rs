//! Why a node is in a pool, or is not.

use crate::node_reason::NodeReason;
use slotwise_cluster::Node;
use slotwise_cluster::constraints::{Requirement, Taint};
use slotwise_engine::counts::PoolCounts;
use slotwise_engine::scheduling::{PodInfo, node_affinity, node_rejections, taint_toleration};

pub enum MembershipReason {
    HasLabel {
        key: String,
        value: String,
    },
    Meets(Requirement),
    PoolHasNoSelector,
    Tolerates(Taint),
    /// `actual` is the value that the node has for the key, if it has one.
    LacksLabel {
        key: String,
        value: String,
        actual: Option<String>,
    },
    /// For each term of the pool's affinity, a requirement that the node fails, and the node's own value.
    FailsAffinity(Vec<(Requirement, Option<String>)>),
    Rejects(NodeReason),
    /// The node has no whole slot of this resource or DeviceClass.
    NoWholeSlot(String),
}

/// The selectors, affinity terms and tolerations that put the node in the pool.
pub fn why_in(pod: &PodInfo, node: &Node) -> Vec<MembershipReason> {
    let mut reasons = Vec::new();
    for (key, value) in pod.constraints.node_selector.iter() {
        reasons.push(MembershipReason::HasLabel {
            key: key.to_owned(),
            value: value.to_owned(),
        });
    }
    let mut terms = node_affinity::required_terms(&pod.constraints).iter();
    if let Some(term) = terms.find(|term| node_affinity::matches(term, node)) {
        let requirements = term.match_expressions.iter().chain(&term.match_fields);
        reasons.extend(requirements.cloned().map(MembershipReason::Meets));
    }
    if reasons.is_empty() {
        reasons.push(MembershipReason::PoolHasNoSelector);
    }
    let taints = taint_toleration::blocking(&[], node).filter(|taint| !taint.is_temporary());
    reasons.extend(taints.cloned().map(MembershipReason::Tolerates));
    reasons
}

pub fn why_out(counts: &PoolCounts, node: &Node) -> Vec<MembershipReason> {
    let pod = &counts.pod;
    let actual = |key: &str| node.labels.value(key).map(str::to_owned);
    let terms = node_affinity::required_terms(&pod.constraints).iter();
    let unmet: Vec<_> = terms
        .filter_map(|term| node_affinity::unmet(term, node))
        .map(|requirement| (requirement.clone(), actual(&requirement.key.text)))
        .collect();
    let mut rejections = Vec::new();
    node_rejections(pod, node, &mut rejections);
    let mut reasons = Vec::new();
    for rejection in rejections.iter().filter(|it| it.is_mismatch()) {
        reasons.push(match NodeReason::of(rejection, pod) {
            NodeReason::Selector { key, value } => MembershipReason::LacksLabel {
                actual: actual(&key),
                key,
                value,
            },
            NodeReason::NodeAffinity if !unmet.is_empty() => {
                MembershipReason::FailsAffinity(unmet.clone())
            }
            reason => MembershipReason::Rejects(reason),
        });
    }
    if counts.slots_on(node) == 0 {
        reasons.push(MembershipReason::NoWholeSlot(counts.unit().to_owned()));
    }
    reasons
}
