//! The NodeAffinity filter rejects a node that does not match the pod's `nodeSelector` or required
//! node affinity. This module also scores nodes by the preferred terms.
//!
//! Follows Kubernetes 1.34, `pkg/scheduler/framework/plugins/nodeaffinity`.

use crate::scheduling::selectors::meets;
use crate::scheduling::{PodInfo, Rejection};
use slotwise_cluster::constraints::{Constraints, NodeSelector, NodeSelectorTerm, Requirement};
use slotwise_cluster::{Cluster, Node};

/// The path from a pod spec to its required node affinity terms.
pub const TERMS: [&str; 4] = [
    "affinity",
    "nodeAffinity",
    "requiredDuringSchedulingIgnoredDuringExecution",
    "nodeSelectorTerms",
];

/// At most this many missing `nodeSelector` labels each get a rejection of their own.
const MAX_LISTED_SELECTORS: usize = 20;

pub fn filter(pod_info: &PodInfo, node: &Node, out: &mut Vec<Rejection<'_>>) {
    let selector = &pod_info.constraints.node_selector;
    let mut listed = 0;
    for position in 0..selector.len() {
        if node.labels.has_label(selector, position) {
            continue;
        }
        if listed == MAX_LISTED_SELECTORS {
            out.push(Rejection::MoreSelectors);
            break;
        }
        out.push(Rejection::Selector(position));
        listed += 1;
    }
    if !required(&pod_info.constraints, node) {
        out.push(Rejection::NodeAffinity);
    }
}

/// Whether the node matches both the `nodeSelector` and the required node affinity.
pub fn admits(constraints: &Constraints, node: &Node) -> bool {
    node.labels.includes(&constraints.node_selector) && required(constraints, node)
}

/// Whether the node matches the required node affinity, or the pod has none.
pub fn required(constraints: &Constraints, node: &Node) -> bool {
    let selector = constraints.node_affinity.required.as_ref();
    selector.is_none_or(|selector| selects(selector, node))
}

/// Whether the node matches at least one term of the selector.
pub fn selects(selector: &NodeSelector, node: &Node) -> bool {
    let mut terms = selector.node_selector_terms.iter();
    terms.any(|term| matches(term, node))
}

/// Returns the required terms. If there are any, a node must match at least one term.
pub fn required_terms(constraints: &Constraints) -> &[NodeSelectorTerm] {
    let selector = constraints.node_affinity.required.as_ref();
    selector.map_or(&[], |selector| &selector.node_selector_terms)
}

/// Whether the node meets every requirement of the term. An empty term matches no node.
pub fn matches(term: &NodeSelectorTerm, node: &Node) -> bool {
    !(term.match_expressions.is_empty() && term.match_fields.is_empty())
        && unmet(term, node).is_none()
}

/// Returns the first requirement of the term that the node does not meet.
pub fn unmet<'a>(term: &'a NodeSelectorTerm, node: &Node) -> Option<&'a Requirement> {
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

/// Returns those of the nodes with these indexes that have the highest score.
pub fn best(constraints: &Constraints, nodes: &[usize], cluster: &Cluster) -> Vec<usize> {
    if constraints.node_affinity.preferred.is_empty() {
        return nodes.to_vec();
    }
    let score_of = |index: &usize| cluster.node(*index).map(|node| score(constraints, node));
    let highest = nodes.iter().filter_map(score_of).max();
    nodes
        .iter()
        .copied()
        .filter(|it| score_of(it) == highest)
        .collect()
}

/// Returns the sum of the weights of the preferred terms that the node matches.
pub fn score(constraints: &Constraints, node: &Node) -> i64 {
    let mut score: i64 = 0;
    for preferred in &constraints.node_affinity.preferred {
        if let Some(term) = &preferred.preference
            && matches(term, node)
        {
            score = score.saturating_add(preferred.weight.unwrap_or(0));
        }
    }
    score
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    fn labelled_node() -> Value {
        node("a").label("zone", "x").label("memory", "80")
    }

    #[test]
    fn rejects_each_missing_selector_label() {
        let many: Value = (0..25)
            .map(|number| (format!("key-{number}"), "x"))
            .collect();
        let listed = (0..20)
            .map(Rejection::Selector)
            .chain([Rejection::MoreSelectors]);
        let cases = [
            (json!({"zone": "x", "memory": "80"}), vec![]),
            (
                json!({"zone": "x", "memory": "40"}),
                vec![Rejection::Selector(1)],
            ),
            (
                json!({"zone": "y", "rack": "1"}),
                vec![Rejection::Selector(0), Rejection::Selector(1)],
            ),
            (many, listed.collect()),
        ];
        for (selector, expected) in cases {
            let incoming = pod("new").with("spec.nodeSelector", selector.clone());
            assert_rejections(
                &selector.to_string(),
                &[labelled_node()],
                &incoming,
                &[expected],
            );
        }
    }

    #[test]
    fn rejects_a_node_that_matches_no_required_term() {
        let term = |key: &str, operator: &str, values: &[&str]| json!({"matchExpressions": [{"key": key, "operator": operator, "values": values}]});
        let named = |name: &str| json!({"matchFields": [{"key": "metadata.name", "operator": "In", "values": [name]}]});
        let cases = [
            (vec![term("zone", "In", &["x", "y"])], true),
            (vec![term("zone", "In", &["y"])], false),
            (vec![term("zone", "NotIn", &["x"])], false),
            (vec![term("rack", "NotIn", &["1"])], true),
            (vec![term("rack", "Exists", &[])], false),
            (vec![term("rack", "DoesNotExist", &[])], true),
            (vec![term("memory", "Gt", &["79"])], true),
            (vec![term("memory", "Gt", &["80"])], false),
            (vec![term("memory", "Lt", &["100"])], true),
            (vec![term("zone", "Lt", &["100"])], false),
            (vec![named("a")], true),
            (vec![named("b")], false),
            (vec![named("b"), term("zone", "In", &["x"])], true),
            (vec![json!({})], false),
        ];
        for (terms, passes) in cases {
            let case = format!("{terms:?}");
            let incoming = pod("new").with(&format!("spec.{}", TERMS.join(".")), terms);
            let expected = if passes {
                vec![]
            } else {
                vec![Rejection::NodeAffinity]
            };
            assert_rejections(&case, &[labelled_node()], &incoming, &[expected]);
        }
    }
}
