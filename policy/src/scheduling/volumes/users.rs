//! The other pods that use a claim: the VolumeRestrictions plugin, and the attach controller's one node to a disk.

use super::Fault;
use super::claims::{Access, Claim};
use crate::cluster::{Load, Machine, Pod};
use crate::scheduling::View;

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
    pub fn of(claim: &Claim<'_>, pod: &Pod, view: &View<'_>) -> Option<Users> {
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
        let hosts = view.hosts().filter(|(_, load)| users.are_in(load));
        let name =
            |machine: Option<&Machine>| machine.map(|each| each.name.clone()).unwrap_or_default();
        users.nodes = hosts.map(|(machine, _)| name(machine)).collect();
        Some(users)
    }

    fn are_in(&self, load: &Load) -> bool {
        load.claimants.iter().any(|pod| {
            pod.namespace == self.namespace
                && pod.mounts.iter().any(|mount| mount.claim == self.claim)
                && (pod.name != self.own_name || pod.node_name.is_empty())
        })
    }

    pub fn fault(&self, machine: &Machine, load: &Load) -> Option<Fault> {
        let are_elsewhere = self.nodes.iter().any(|node| *node != machine.name);
        match self.access {
            Access::OnePod if are_elsewhere || self.are_in(load) => Some(Fault::InUse),
            Access::OneNode if are_elsewhere && !self.are_in(load) => {
                Some(Fault::AttachedElsewhere)
            }
            _ => None,
        }
    }
}
