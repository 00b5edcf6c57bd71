//! The TaintToleration filter rejects a node with a `NoSchedule` or `NoExecute` taint that the pod
//! does not tolerate.
//!
//! Follows Kubernetes 1.34, `pkg/scheduler/framework/plugins/tainttoleration`.

use super::node_unschedulable;
use crate::scheduling::{PodInfo, Rejection};
use slotwise_cluster::Node;
use slotwise_cluster::constraints::{Taint, Toleration};
use slotwise_document::YamlNode;

pub fn filter<'a>(pod_info: &PodInfo, node: &'a Node, out: &mut Vec<Rejection<'a>>) {
    let tolerations = &pod_info.constraints.tolerations;
    for taint in blocking(tolerations, node) {
        // A cordoned node also has a taint, which would report the cordon a second time.
        let repeats_cordon = node_unschedulable::rejects(tolerations, node)
            && taint.key == node_unschedulable::CORDON_TAINT;
        if !repeats_cordon {
            out.push(Rejection::Taint(taint));
        }
    }
}

pub(super) fn tolerates(toleration: &Toleration, key: &str, value: &str, effect: &str) -> bool {
    (toleration.key.is_empty()
        || slotwise_json::bytes_equal(toleration.key.as_bytes(), key.as_bytes()))
        && (toleration.effect.is_empty() || *toleration.effect == *effect)
        && matches_value(toleration, value)
}

/// Follows Kubernetes 1.37, `ToleratesTaint` in `k8s.io/api/core/v1/toleration.go`.
fn matches_value(toleration: &Toleration, taint_value: &str) -> bool {
    let numbers = || decimal_integer(taint_value).zip(decimal_integer(&toleration.value));
    match toleration.operator.as_str() {
        "Exists" => true,
        "Gt" => numbers().is_some_and(|(taint, bound)| taint > bound),
        "Lt" => numbers().is_some_and(|(taint, bound)| taint < bound),
        _ => toleration.value == taint_value,
    }
}

/// Reads a value that `Gt` and `Lt` can compare: a whole number without a plus sign or leading zeros.
pub fn decimal_integer(text: &str) -> Option<i64> {
    let number: i64 = text.parse().ok()?;
    (number.to_string() == text).then_some(number)
}

pub fn is_tolerated(tolerations: &[Toleration], taint: &Taint) -> bool {
    tolerations
        .iter()
        .any(|toleration| tolerates(toleration, &taint.key, &taint.value, &taint.effect))
}

/// Returns the taints that keep the pod off the node. `PreferNoSchedule` only lowers a node's
/// score.
pub fn blocking<'a>(tolerations: &[Toleration], node: &'a Node) -> impl Iterator<Item = &'a Taint> {
    let hard = node
        .taints
        .iter()
        .filter(|taint| matches!(&*taint.effect, "NoSchedule" | "NoExecute"));
    hard.filter(|taint| !is_tolerated(tolerations, taint))
}

/// Returns the toleration for exactly this taint, as a user would write it.
pub fn toleration_for(taint: &Taint) -> YamlNode {
    let mut toleration = YamlNode::map([("key", taint.key.as_str().into())]);
    if taint.value.is_empty() {
        toleration.set("operator", "Exists".into());
    } else {
        toleration.set("value", taint.value.as_str().into());
    }
    toleration.set("effect", taint.effect.as_str().into());
    toleration
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn rejects_a_taint_that_no_toleration_matches() {
        // Each case has the effect of the taint `team=vision`, a toleration, and whether the node is rejected.
        let cases = [
            (
                "NoSchedule",
                json!({"key": "other", "operator": "Exists"}),
                true,
            ),
            (
                "NoExecute",
                json!({"key": "other", "operator": "Exists"}),
                true,
            ),
            ("PreferNoSchedule", json!({"key": "other"}), false),
            (
                "NoSchedule",
                json!({"key": "team", "value": "vision"}),
                false,
            ),
            (
                "NoSchedule",
                json!({"key": "team", "value": "speech"}),
                true,
            ),
            ("NoSchedule", json!({"key": "team"}), true),
            (
                "NoSchedule",
                json!({"key": "team", "operator": "Exists"}),
                false,
            ),
            ("NoSchedule", json!({"operator": "Exists"}), false),
            (
                "NoExecute",
                json!({"operator": "Exists", "effect": "NoSchedule"}),
                true,
            ),
        ];
        for (effect, toleration, is_rejected) in cases {
            let taint = Taint {
                key: "team".into(),
                value: "vision".into(),
                effect: effect.into(),
                ..Taint::default()
            };
            let expected = if is_rejected {
                vec![Rejection::Taint(&taint)]
            } else {
                vec![]
            };
            let nodes = [node("a").taint("team", "vision", effect)];
            let incoming = pod("new").with("spec.tolerations", json!([toleration]));
            assert_rejections(
                &format!("{effect} {toleration}"),
                &nodes,
                &incoming,
                &[expected],
            );
        }
    }
}
