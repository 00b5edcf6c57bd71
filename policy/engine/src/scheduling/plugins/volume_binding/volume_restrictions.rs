//! The VolumeRestrictions filter rejects every node while another pod uses a ReadWriteOncePod
//! claim. This module also checks that a ReadWriteOnce volume is not attached to another node.
//!
//! Follows Kubernetes 1.34, `pkg/scheduler/framework/plugins/volumerestrictions` and
//! `pkg/controller/volume/attachdetach/reconciler`.

use super::VolumeReason;
use super::claims::{Access, Claim};
use crate::scheduling::ClusterView;
use slotwise_cluster::pod_index::PodQuery;
use slotwise_cluster::{Node, NodeUsage, Pod};

/// The other pods that use one of the pod's claims.
pub struct ClaimUsers {
    pub access: Access,
    namespace: String,
    claim: String,
    /// The pod's own name. A running pod with that name is being replaced, and does not count.
    own_name: String,
    /// The names of the nodes on which a pod uses the claim. The name is empty for a node that is
    /// not loaded.
    nodes: Vec<String>,
}

impl ClaimUsers {
    /// Returns `None` if other pods cannot stop this pod from using the claim.
    pub fn of(claim: &Claim<'_>, pod: &Pod, view: &ClusterView<'_>) -> Option<ClaimUsers> {
        let access = claim.access();
        if !claim.is_shared() || access == Access::Many {
            return None;
        }
        let mut users = ClaimUsers {
            access,
            namespace: pod.namespace.clone(),
            claim: claim.name.clone(),
            own_name: pod.name.clone(),
            nodes: Vec::new(),
        };
        let mounting = PodQuery::Mounting {
            namespace: &pod.namespace,
            claim: &claim.name,
        };
        let node_infos = view
            .where_may_run([mounting])
            .filter(|(_, usage)| users.are_in(usage));
        let name = |node: Option<&Node>| node.map(|each| each.name.clone()).unwrap_or_default();
        users.nodes = node_infos.map(|(node, _)| name(node)).collect();
        Some(users)
    }

    fn are_in(&self, usage: &NodeUsage) -> bool {
        usage.pods_with_claims.iter().any(|pod| {
            pod.namespace == self.namespace
                && pod.mounts.iter().any(|mount| mount.claim == self.claim)
                && (pod.name != self.own_name || pod.node_name.is_empty())
        })
    }

    pub fn reason(&self, node: &Node, usage: &NodeUsage) -> Option<VolumeReason> {
        let are_elsewhere = self.nodes.iter().any(|name| *name != node.name);
        match self.access {
            Access::OnePod if are_elsewhere || self.are_in(usage) => Some(VolumeReason::InUse),
            Access::OneNode if are_elsewhere && !self.are_in(usage) => {
                Some(VolumeReason::AttachedElsewhere)
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;
    use VolumeReason::{AttachedElsewhere, InUse};

    #[test]
    fn rejects_by_access_mode_while_a_pod_uses_the_claim() {
        let cases = [
            ("ReadWriteMany", [None, None]),
            ("ReadWriteOnce", [None, Some(AttachedElsewhere)]),
            ("ReadWriteOncePod", [Some(InUse); 2]),
        ];
        for (mode, expected) in cases {
            let (volume, claim) = bound_volume("data", mode);
            let user = pod_with_volume("user", "data").on("a");
            assert_volume_reasons(
                mode,
                &[node("a"), node("b"), volume, claim, user],
                &expected,
            );
        }
    }
}
