//! The TaintToleration and NodeUnschedulable plugins.

use slotwise_cluster::Node;
use slotwise_cluster::constraints::{Taint, Toleration};
use slotwise_document::YamlNode;

fn tolerates(toleration: &Toleration, key: &str, value: &str, effect: &str) -> bool {
    (toleration.key.is_empty() || slotwise_json::same(toleration.key.as_bytes(), key.as_bytes()))
        && (toleration.effect.is_empty() || *toleration.effect == *effect)
        && (&*toleration.operator == "Exists" || *toleration.value == *value)
}

pub fn is_tolerated(tolerations: &[Toleration], taint: &Taint) -> bool {
    tolerations
        .iter()
        .any(|toleration| tolerates(toleration, &taint.key, &taint.value, &taint.effect))
}

/// The taints that keep the pod off the node. `PreferNoSchedule` only lowers a score.
pub fn blocking<'a>(tolerations: &[Toleration], node: &'a Node) -> impl Iterator<Item = &'a Taint> {
    let hard = node
        .taints
        .iter()
        .filter(|taint| matches!(&*taint.effect, "NoSchedule" | "NoExecute"));
    hard.filter(|taint| !is_tolerated(tolerations, taint))
}

/// The toleration for exactly this taint, as a user would write it.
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

pub const CORDON_TAINT: &str = "node.kubernetes.io/unschedulable";

pub fn is_cordoned_off(tolerations: &[Toleration], node: &Node) -> bool {
    node.cordoned
        && !tolerations
            .iter()
            .any(|toleration| tolerates(toleration, CORDON_TAINT, "", "NoSchedule"))
}
