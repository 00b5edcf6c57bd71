//! Simulates the allocation of one node's devices: first for the pods that a view or a plan has added to the node, and
//! then for copies of the pod.

use super::DeviceState;
use super::allocation::{AllocationError, CandidateDevice, allocate};
use super::counters::ConsumedCounters;
use super::demand::{Claim, DeviceDemand};
use crate::scheduling::Moment;
use crate::scheduling::node_affinity::selects;
use slotwise_cluster::allocations::AllocatedClaim;
use slotwise_cluster::inventory::{Answer, SliceDevices};
use slotwise_cluster::{Node, NodeUsage, Pod, Resource, Resources};
use std::sync::Arc;

/// The devices that a node can reach, during a simulated allocation.
pub(super) struct NodeDevices<'a> {
    pub candidates: Vec<CandidateDevice<'a>>,
    pub consumed: ConsumedCounters,
    /// The names of the shared claims that the simulation has already allocated on this node.
    allocated_shared_claims: Vec<&'a str>,
}

impl DeviceState {
    /// Tries to allocate devices on the node for one copy of the pod.
    pub(super) fn try_one(&self, node: &Node, usage: &NodeUsage) -> Result<(), AllocationError> {
        match self.count_without_search(node, usage) {
            Some((0, error)) => Err(error),
            Some(_) => Ok(()),
            None => self.allocate_claims(&self.demand, node, &mut self.node_devices(node, usage)),
        }
    }

    /// Handles the common request for a number of devices of one kind. Returns how many copies fit
    /// and what stops the next copy, or `None` if a search is needed.
    fn count_without_search(
        &self,
        node: &Node,
        usage: &NodeUsage,
    ) -> Option<(i64, AllocationError)> {
        let (claim, choice) = self.demand.single_simple_request(node)?;
        if self.inventory.has_invalid_pool || simulated_pods(usage).next().is_some() {
            return None;
        }
        let mut free = 0;
        for batch in self.batches(node) {
            for number in batch.devices.clone() {
                let device = self.inventory.devices.get(number)?;
                match choice.answer(device) {
                    Answer::Yes if !device.consumes.is_empty() => return None,
                    Answer::Yes if !choice.tolerates(self.rule_taints.of(number, device)) => {}
                    Answer::Yes => free += usize::from(!self.is_taken(number, node, usage)),
                    Answer::No => {}
                    Answer::Error | Answer::Unknown => return None,
                }
            }
        }
        Some(((free / choice.count?) as i64, AllocationError::Unmet(claim)))
    }

    /// Allocates devices to one copy after another. Returns how many copies got devices, and what
    /// stopped the next copy.
    pub(super) fn allocate_copies(
        &self,
        node: &Node,
        usage: &NodeUsage,
    ) -> (i64, Option<AllocationError>) {
        if let Some((copies, error)) = self.count_without_search(node, usage) {
            return (copies, Some(error));
        }
        let mut node_devices = self.node_devices(node, usage);
        let free = |node_devices: &NodeDevices<'_>| {
            node_devices
                .candidates
                .iter()
                .filter(|candidate| !candidate.is_taken)
                .count()
        };
        let mut copies = 0;
        loop {
            let before = free(&node_devices);
            match self.allocate_claims(&self.demand, node, &mut node_devices) {
                Ok(()) if free(&node_devices) == before => return (i64::MAX, None),
                Ok(()) => copies += 1,
                Err(error @ AllocationError::Unmet(_)) => return (copies, Some(error)),
                Err(error @ AllocationError::Aborted(..)) => return (copies.max(1), Some(error)),
                Err(error) => return (i64::MAX, Some(error)),
            }
        }
    }

    pub(super) fn allocate_claims<'a>(
        &self,
        demand: &'a DeviceDemand,
        node: &Node,
        node_devices: &mut NodeDevices<'a>,
    ) -> Result<(), AllocationError> {
        let is_allocated = |claim: &Claim| {
            claim
                .shared_as
                .as_deref()
                .is_some_and(|name| node_devices.allocated_shared_claims.contains(&name))
        };
        let claims: Vec<&Claim> = demand
            .unallocated
            .iter()
            .filter(|claim| claim.is_needed_on(node) && !is_allocated(claim))
            .collect();
        allocate(
            &claims,
            &mut node_devices.candidates,
            &mut node_devices.consumed,
            &self.inventory,
        )?;
        node_devices
            .allocated_shared_claims
            .extend(claims.iter().filter_map(|claim| claim.shared_as.as_deref()));
        Ok(())
    }

    /// Returns the ResourceSlices whose devices the node can reach.
    pub(super) fn batches(&self, node: &Node) -> impl Iterator<Item = &SliceDevices> {
        let networked = self.inventory.networked.iter();
        let reached =
            networked.filter(|(nodes, _)| nodes.as_ref().is_none_or(|nodes| selects(nodes, node)));
        self.inventory
            .slices_on(&node.name)
            .iter()
            .chain(reached.map(|(_, batch)| batch))
    }

    /// Lists the node's devices, after allocating for the pods that the view has added to the node.
    pub(super) fn node_devices(&self, node: &Node, usage: &NodeUsage) -> NodeDevices<'_> {
        let mut node_devices = NodeDevices {
            candidates: Vec::new(),
            consumed: ConsumedCounters::default(),
            allocated_shared_claims: Vec::new(),
        };
        for batch in self.batches(node) {
            for number in batch.devices.clone() {
                if let Some(device) = self.inventory.devices.get(number) {
                    let is_taken = self.is_taken(number, node, usage);
                    node_devices.candidates.push(CandidateDevice {
                        device,
                        batch,
                        is_taken,
                        taints: self.rule_taints.of(number, device),
                    });
                }
            }
        }
        let devices = node_devices.candidates.iter().map(|it| it.device);
        let is_taken = |number| self.is_taken(number, node, usage);
        node_devices.consumed = ConsumedCounters::new(devices, &self.inventory, is_taken);
        for pod in simulated_pods(usage) {
            if let Some(demand) = self
                .earlier
                .iter()
                .chain([&self.demand])
                .find(|demand| demand.is_of(pod))
            {
                // The pod was placed here because its allocation succeeded or could not be decided,
                // so an error is ignored.
                let _ = self.allocate_claims(demand, node, &mut node_devices);
            }
        }
        node_devices
    }

    /// Whether the device with this number in the inventory is allocated at the view's moment.
    pub(super) fn is_taken(&self, number: usize, node: &Node, usage: &NodeUsage) -> bool {
        let is_kept = |hold: &AllocatedClaim| {
            let stays = |user: &Arc<Pod>| match self.moment {
                _ if user.node_name == node.name => usage
                    .pods_with_claims
                    .iter()
                    .any(|pod| Arc::ptr_eq(pod, user)),
                Moment::Now => true,
                Moment::Later => user.is_permanent(),
            };
            hold.is_pinned
                || (hold.has_absent_user && self.moment == Moment::Now)
                || hold.users.iter().any(stays)
        };
        self.allocations.of_device(number).is_some_and(is_kept)
    }
}

/// Returns the node's pods whose devices no ResourceClaim records, in order. A view adds such pods
/// without a `nodeName`, and a plan binds pods whose claims the scheduler has yet to create.
pub(super) fn simulated_pods(usage: &NodeUsage) -> impl Iterator<Item = &Arc<Pod>> {
    usage.pods_with_claims.iter().filter(|pod| {
        let mut claims = pod.device_claims.iter();
        claims.any(|claim| pod.node_name.is_empty() || pod.is_planned || claim.is_implied())
    })
}

/// Returns the whole GPUs that a node's pods hold as a resource, and not through a ResourceClaim.
pub(super) fn unclaimed_gpus(node: &Node, usage: &NodeUsage) -> i64 {
    let mut claimed = Resources::default();
    for pod in &usage.pods_with_claims {
        for claim in pod
            .device_claims
            .iter()
            .filter(|it| !it.extended_resource.is_empty())
        {
            let resource = Resource::new(&claim.extended_resource);
            if !claim.is_implied() || pod.gets_from_class(&resource, node) {
                claimed.add(&resource, pod.requests.get(&resource));
            }
        }
    }
    usage.requested.gpus() - claimed.gpus()
}
