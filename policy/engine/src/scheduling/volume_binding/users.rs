//! The other pods that use a claim: the VolumeRestrictions plugin, and the attach controller's one node to a disk.

use super::VolumeReason;
use super::claims::{Access, Claim};
use crate::scheduling::ClusterView;
use slotwise_cluster::{Node, NodeUsage, Pod};

pub struct Users {
    pub access: Access,
    namespace: String,
    claim: String,
    /// A running pod of the candidate's own name is the one that it replaces.
    own_name: String,
    /// One entry for each node with a user. A node that is not loaded has no name.
    nodes: Vec<String>,
}

impl Users {
    /// `None` for a claim that no other pod can keep from this one.
    pub fn of(claim: &Claim<'_>, pod: &Pod, view: &ClusterView<'_>) -> Option<Users> {
        let access = claim.access();
        if !claim.is_shared() || access == Access::Many {
            return None;
        }
        let mut users = Users {
            access,
            namespace: pod.namespace.clone(),
            claim: claim.name.clone(),
            own_name: pod.name.clone(),
            nodes: Vec::new(),
        };
        let node_infos = view.node_infos().filter(|(_, usage)| users.are_in(usage));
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

    pub fn fault(&self, node: &Node, usage: &NodeUsage) -> Option<VolumeReason> {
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
