//! Rejects a node that an admin has disabled in Determined. This is not a scheduler plugin:
//! Determined labels the node, and gives its own pods a node affinity against that label.
//!
//! Follows Determined, `addNodeDisabledAffinityToPodSpec` in
//! `master/internal/rm/kubernetesrm/spec.go`.

use crate::scheduling::{PodInfo, Rejection};
use slotwise_cluster::Node;

pub fn filter(pod_info: &PodInfo, node: &Node, out: &mut Vec<Rejection<'_>>) {
    if node.disabled && pod_info.avoids_disabled {
        out.push(Rejection::Disabled);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn rejects_a_disabled_node_only_for_determined_pods() {
        let disabled = node("b").label("determined.ai/cluster-id-1234", "no-schedule");
        let cluster = cluster(&[node("a"), disabled]);
        for (avoids_disabled, on_b) in [(false, vec![]), (true, vec![Rejection::Disabled])] {
            let mut pod_info = submit(&pod("new"));
            pod_info.avoids_disabled = avoids_disabled;
            assert_eq!(rejections(&cluster, &pod_info), [vec![], on_b]);
        }
    }
}
