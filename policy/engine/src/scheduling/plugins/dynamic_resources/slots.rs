//! Counts devices as a pool's slots, for a pool whose pods get their devices through a
//! ResourceClaimTemplate, or as an extended resource that a DeviceClass serves.

use super::counters::ConsumedCounters;
use super::demand::{Choice, Claim};
use super::node_devices::{NodeDevices, unclaimed_gpus};
use super::{DeviceFilter, DeviceState};
use slotwise_cluster::inventory::{Answer, Device, DeviceKind};
use slotwise_cluster::{Node, NodeUsage, Pod, Resource};
use std::sync::Arc;

/// The device request that defines a slot. One slot is the set of devices that satisfies the
/// request once.
#[derive(Clone)]
pub struct DeviceSlot {
    state: Arc<DeviceState>,
    claim: usize,
    request: usize,
    pub are_gpus: bool,
}

impl DeviceFilter {
    /// Returns the request that stands for this extended resource, if a DeviceClass serves it.
    pub fn slot_for(&self, resource: &Resource) -> Option<DeviceSlot> {
        let state = self.0.as_ref()?;
        let serves =
            |claim: &Claim| matches!(&claim.extended_resource, Some((own, _)) if own == resource);
        Some(DeviceSlot {
            state: state.clone(),
            claim: state.demand.unallocated.iter().position(serves)?,
            request: 0,
            are_gpus: resource.is_gpu(),
        })
    }

    /// Returns the pod's first request for GPUs. If there is none and `only_gpus` is false, returns
    /// its first request for any other device.
    pub fn slot(&self, only_gpus: bool) -> Option<DeviceSlot> {
        let state = self.0.as_ref()?;
        let mut first_other = None;
        for (claim, resource_claim) in state.demand.unallocated.iter().enumerate() {
            if resource_claim.shared_as.is_some() || resource_claim.extended_resource.is_some() {
                continue;
            }
            for (request, choices) in resource_claim.requests.iter().enumerate() {
                // Admin access holds no device, and a networked device belongs to no single node.
                if choices
                    .iter()
                    .any(|choice| choice.is_admin || state.matches_networked(choice))
                {
                    continue;
                }
                let mut slot = DeviceSlot {
                    state: state.clone(),
                    claim,
                    request,
                    are_gpus: false,
                };
                let mut devices = state.inventory.devices.iter();
                slot.are_gpus = devices.any(|device| {
                    device.form != DeviceKind::Other && slot.choice_for(device).is_some()
                });
                if slot.are_gpus {
                    return Some(slot);
                }
                if !only_gpus && first_other.is_none() {
                    first_other = Some(slot);
                }
            }
        }
        first_other
    }
}

impl DeviceSlot {
    fn choices(&self) -> &[Choice] {
        let claim = self.state.demand.unallocated.get(self.claim);
        claim
            .and_then(|claim| claim.requests.get(self.request))
            .map_or(&[], Vec::as_slice)
    }

    fn choice_for(&self, device: &Device) -> Option<&Choice> {
        self.choices()
            .iter()
            .find(|choice| choice.answer(device) == Answer::Yes)
    }

    fn is_first_choice(&self, choice: &Choice, device: &Device) -> bool {
        self.choice_for(device)
            .is_some_and(|first| std::ptr::eq(first, choice))
    }

    /// Returns the node's devices whose first matching choice is `choice`.
    fn devices_of(&self, choice: &Choice, node: &str) -> impl Iterator<Item = &Device> {
        let own = self.state.inventory.on(node).map(|(_, device)| device);
        own.filter(move |device| self.is_first_choice(choice, device))
    }

    /// Returns how many devices make one slot.
    fn size(&self, choice: &Choice, node: &str) -> usize {
        choice
            .count
            .unwrap_or_else(|| self.devices_of(choice, node).count().max(1))
    }

    pub fn class(&self) -> &str {
        self.choices().first().map_or("", |choice| &choice.class)
    }

    /// Partitions that overlap count only as far as they can be allocated together.
    pub fn total(&self, node: &Node) -> i64 {
        let mut consumed = ConsumedCounters::default();
        let mut total = 0;
        for choice in self.choices() {
            let devices = self.devices_of(choice, &node.name);
            total += consumed.pack(devices.collect(), &self.state.inventory)
                / self.size(choice, &node.name);
        }
        total as i64
    }

    /// Returns the node's idle slots. A GPU that a pod holds through a device plugin is not idle,
    /// and neither is a device that overlaps an allocated partition.
    pub fn idle(&self, node: &Node, usage: &NodeUsage) -> i64 {
        let inventory = &*self.state.inventory;
        let NodeDevices {
            candidates,
            mut consumed,
            ..
        } = self.state.node_devices(node, usage);
        let mut as_resource = unclaimed_gpus(node, usage);
        let mut idle = 0;
        for choice in self.choices() {
            let mut free = Vec::new();
            for candidate in candidates.iter().filter(|it| !it.is_taken) {
                let device = candidate.device;
                if !self.is_first_choice(choice, device) {
                    continue;
                }
                if device.form == DeviceKind::Gpu && as_resource > 0 {
                    as_resource -= 1;
                } else {
                    free.push(device);
                }
            }
            idle += consumed.pack(free, inventory) / self.size(choice, &node.name);
        }
        idle as i64
    }

    /// Returns the slots that a running pod holds. A device that several pods use is divided
    /// between them.
    pub fn held_by(&self, pod: &Pod) -> f64 {
        let share = |number: &usize| {
            let choice = self.choice_for(self.state.inventory.devices.get(*number)?)?;
            let users = self.state.allocations.of_device(*number)?.users.len();
            Some(1.0 / (users * self.size(choice, &pod.node_name)) as f64)
        };
        self.state
            .allocations
            .of_pod(pod)
            .iter()
            .filter_map(share)
            .fold(0.0, |sum, share| sum + share)
    }

    /// Returns the model of the devices that are slots on this node.
    pub fn model(&self, node: &Node) -> Option<&str> {
        let mut own = self.state.inventory.on(&node.name);
        let (_, device) = own.find(|(_, device)| self.choice_for(device).is_some())?;
        Some(self.state.inventory.model(device))
    }
}
