//! The NodeUnschedulable filter rejects a cordoned node, unless the pod tolerates the cordon's taint.
//!
//! Follows Kubernetes 1.34, `pkg/scheduler/framework/plugins/nodeunschedulable`.

use super::taint_toleration::tolerates;
use crate::scheduling::{PodInfo, Rejection};
use slotwise_cluster::Node;
use slotwise_cluster::constraints::Toleration;

pub const CORDON_TAINT: &str = "node.kubernetes.io/unschedulable";

pub fn filter(pod_info: &PodInfo, node: &Node, out: &mut Vec<Rejection<'_>>) {
    if rejects(&pod_info.constraints.tolerations, node) {
        out.push(Rejection::Cordoned);
    }
}

pub fn rejects(tolerations: &[Toleration], node: &Node) -> bool {
    node.cordoned && !tolerates_cordon(tolerations)
}

pub fn tolerates_cordon(tolerations: &[Toleration]) -> bool {
    tolerations
        .iter()
        .any(|it| tolerates(it, CORDON_TAINT, "", "NoSchedule"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn rejects_a_cordoned_node_once() {
        let cordoned = node("b").with("spec.unschedulable", true);
        let nodes = [node("a"), cordoned.taint(CORDON_TAINT, "", "NoSchedule")];
        let cases = [
            ("no toleration", json!([]), vec![Rejection::Cordoned]),
            (
                "another key",
                json!([{"key": "team", "operator": "Exists"}]),
                vec![Rejection::Cordoned],
            ),
            (
                "the cordon's key",
                json!([{"key": CORDON_TAINT, "operator": "Exists"}]),
                vec![],
            ),
            ("every key", json!([{"operator": "Exists"}]), vec![]),
        ];
        for (case, tolerations, on_b) in cases {
            let incoming = pod("new").with("spec.tolerations", tolerations);
            assert_rejections(case, &nodes, &incoming, &[vec![], on_b]);
        }
    }
}
