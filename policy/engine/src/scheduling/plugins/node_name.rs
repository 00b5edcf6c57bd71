//! The NodeName filter rejects every node except the node that the pod's `nodeName` names.
//!
//! Follows Kubernetes 1.34, `pkg/scheduler/framework/plugins/nodename`.

use crate::scheduling::{PodInfo, Rejection};
use slotwise_cluster::Node;

pub fn filter(pod_info: &PodInfo, node: &Node, out: &mut Vec<Rejection<'_>>) {
    let wanted = &pod_info.pod.node_name;
    if !wanted.is_empty() && *wanted != node.name {
        out.push(Rejection::NodeName);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn rejects_every_other_node() {
        let cases = [
            ("", [vec![], vec![]]),
            ("a", [vec![], vec![Rejection::NodeName]]),
            (
                "gone",
                [vec![Rejection::NodeName], vec![Rejection::NodeName]],
            ),
        ];
        for (name, expected) in cases {
            assert_rejections(
                name,
                &[node("a"), node("b")],
                &pod("new").on(name),
                &expected,
            );
        }
    }
}
