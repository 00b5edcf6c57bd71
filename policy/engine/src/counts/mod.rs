//! Counts one pool's slots node by node, and keeps the counts up to date as the cluster changes.
//!
//! A slot is free if the filters would bind the pool's one-slot pod to it, so counts and verdicts
//! always agree.

pub mod cards;
pub mod gpus;
pub mod slice_cards;
#[cfg(test)]
mod tests;
mod update;

use crate::scheduling::dynamic_resources::DeviceSlot;
use crate::scheduling::{ClusterView, Filters, Interaction, PodInfo, Rejection};
use fixedbitset::FixedBitSet;
use gpus::ClaimedGpus;
use slotwise_api::{SlotUnit, Slots};
use slotwise_cluster::device_claims::DeviceClaim;
use slotwise_cluster::hardware::accelerators::Unit;
use slotwise_cluster::stores::devices::DeviceTaint;
use slotwise_cluster::{Cluster, Node, NodeUsage, Pod, Resource};
use std::sync::Arc;

/// No real node runs this many pods. The limit bounds the work for a node that reports more.
const MAX_CLAIMING_COPIES: usize = 4096;

/// One slot is `size` of `resource`, such as 1 GPU or 2500 millicores.
#[derive(Clone, Debug, PartialEq)]
pub struct Slot {
    pub resource: Resource,
    pub size: i64,
}

/// A node of the pool.
#[derive(Clone, Copy)]
pub struct Member {
    pub index: usize,
    pub slots: Slots,
    /// The most slots that one pod could take here now.
    pub largest: i64,
}

#[derive(Clone)]
pub struct PoolCounts {
    /// The pool's one-slot pod, after admission.
    pub pod: PodInfo,
    pub slot: Slot,
    /// This is set if the slots are devices from the pod's ResourceClaims, and not `slot`'s
    /// resource.
    devices: Option<DeviceSlot>,
    /// This is set if a DeviceClass serves `slot`'s resource on nodes that have no device plugin.
    class_devices: Option<DeviceSlot>,
    /// This is set if a node of the pool also offers its GPUs to ResourceClaims.
    claimed: Option<ClaimedGpus>,
    pub slots: Slots,
    /// The pool's nodes, in the order of their indexes.
    pub members: Vec<Member>,
    /// The indexes of `members`, as a set. Most events are about other nodes, and the set shows
    /// that quickly.
    is_member: FixedBitSet,
    /// The filters are `None` while the counts are out of date.
    filters: Option<Filters>,
}

impl PoolCounts {
    pub fn is_outdated(&self) -> bool {
        self.filters.is_none()
    }

    pub fn member(&self, index: usize) -> Option<&Member> {
        self.members.get(self.position(index).ok()?)
    }

    fn position(&self, index: usize) -> Result<usize, usize> {
        self.members
            .binary_search_by_key(&index, |member| member.index)
    }

    pub fn indexes(&self) -> impl Iterator<Item = usize> {
        self.members.iter().map(|member| member.index)
    }

    /// Returns the devices that the node's slots are made of, unless its `allocatable` has them.
    fn devices_on(&self, node: &Node) -> Option<&DeviceSlot> {
        match (&self.devices, &self.class_devices) {
            (None, Some(devices)) if node.allocatable.get(&self.slot.resource) == 0 => {
                Some(devices)
            }
            (devices, _) => devices.as_ref(),
        }
    }

    /// Returns how many slots the node has, whether or not it is in the pool.
    pub fn slots_on(&self, node: &Node) -> i64 {
        if let Some(devices) = self.devices_on(node) {
            return devices.total(node);
        }
        // No real node comes near this limit, which keeps sums from overflowing.
        (node.allocatable.get(&self.slot.resource) / self.slot.size).min(i32::MAX.into())
    }

    /// Returns how many slots the pod requests. The number can be a fraction if slots are CPUs.
    pub fn slots_of(&self, pod: &Pod) -> f64 {
        if let Some(devices) = &self.devices {
            return devices.held_by(pod);
        }
        pod.requests.get(&self.slot.resource) as f64 / self.slot.size as f64
    }

    /// Returns the slots that a pod holds. On a node that offers GPUs both as an extended resource
    /// and to claims, both kinds count.
    pub fn slots_held_by(&self, pod: &Pod) -> f64 {
        if let (None, Some(devices)) = (&self.devices, &self.class_devices) {
            let resource = &self.slot.resource;
            let claimed = pod.requests_held_by_claims().get(resource);
            return devices.held_by(pod) + (pod.requests.get(resource) - claimed) as f64;
        }
        match (&self.devices, &self.claimed) {
            (Some(devices), _) if devices.are_gpus => {
                devices.held_by(pod) + pod.unclaimed_gpus() as f64
            }
            (None, Some(claimed)) if !pod.device_claims.is_empty() => claimed.held_by(pod) as f64,
            _ => self.slots_of(pod),
        }
    }

    /// Whether the slots are made of this resource.
    pub fn counts(&self, resource: &Resource) -> bool {
        self.devices.is_none() && self.slot.resource == *resource
    }

    /// Returns the name of the resource or the DeviceClass that the slots are made of.
    pub fn unit(&self) -> &str {
        self.devices
            .as_ref()
            .map_or(self.slot.resource.name(), DeviceSlot::class)
    }

    /// Returns what one slot is on a node of the pool, or on any node.
    pub fn unit_on(&self, node: Option<&Node>) -> SlotUnit {
        match node.and_then(|node| self.devices_on(node)) {
            Some(devices) if devices.are_gpus => SlotUnit::Gpu,
            Some(_) => SlotUnit::Device,
            None => cards::unit_of(&self.slot.resource, node),
        }
    }

    /// Returns the model of the node's devices, if the slots are devices from claims.
    pub fn device_model(&self, node: &Node) -> Option<&str> {
        self.devices_on(node)?.model(node)
    }

    /// Returns false if a CEL selector of the pod's claims, or of a DeviceTaintRule for their devices,
    /// cannot be evaluated, so that the counts are not known.
    pub fn is_decided(&self) -> bool {
        self.filters
            .as_ref()
            .is_none_or(|filters| filters.devices.is_decided())
    }

    /// Whether a larger task claims more devices. A ResourceClaimTemplate fixes their number.
    fn claims_any_number(&self) -> bool {
        let mut claims = self.pod.pod.device_claims.iter();
        claims.any(DeviceClaim::is_of_inferred_pool)
    }

    /// Returns the taints that keep the pool's claim at this position from the node's idle devices.
    pub fn device_taints(&self, claim: usize, node: &Node, usage: &NodeUsage) -> Vec<DeviceTaint> {
        match &self.filters {
            Some(filters) => filters.devices.untolerated_taints_on(claim, node, usage),
            None => Vec::new(),
        }
    }

    fn counts_whole_gpus(&self) -> bool {
        self.devices.is_none() && self.slot.resource.unit() == Some(Unit::Gpu)
    }

    /// Returns how many slots the pool's own pod takes. That is 1, except in a hub's pool whose
    /// smallest notebook has several GPUs.
    pub fn slots_per_pod(&self) -> i64 {
        let resource = &self.slot.resource;
        let requested = self.pod.pod.requests.get(resource);
        let is_in_one_container = || self.pod.widest.contains(&(resource.clone(), requested));
        if requested > self.slot.size && resource.is_gpu() && is_in_one_container() {
            requested / self.slot.size
        } else {
            1
        }
    }

    /// Returns the pool's pod, resized to this many slots.
    pub fn pod_of(&self, slots: i64) -> PodInfo {
        let more = self.slot.size.saturating_mul(slots - self.slots_per_pod());
        self.pod.with_more(&self.slot.resource, more)
    }

    /// Returns how many pods of this many slots could be bound now.
    pub fn pods_of(&self, slots: i64, cluster: &Cluster) -> i64 {
        let Some(filters) = &self.filters else {
            return 0;
        };
        if slots < self.slots_per_pod() {
            return 0;
        }
        let pod = self.pod_of(slots);
        let view = ClusterView::now(cluster);
        // The filters hold the number of devices that the pod requests from a DeviceClass.
        let resized = self
            .class_devices
            .is_some()
            .then(|| Filters::new(&pod, &view));
        let filters = resized.as_ref().unwrap_or(filters);
        if filters.interaction() != Interaction::None {
            return filters
                .capacity(&pod, &view, self.indexes(), i64::MAX)
                .total();
        }
        // These nodes have already passed every filter.
        let large_enough = self.members.iter().filter(|member| member.largest >= slots);
        let nodes = view.among(large_enough.map(|member| member.index));
        let room = |(index, node, usage)| {
            let mut idle = self
                .member(index)
                .map_or(0, |member| member.slots.free + member.slots.stranded);
            if self.claims_any_number() {
                idle = idle.min(filters.devices.room(node, usage));
            }
            filters.room(&pod, node, usage).min(idle / slots.max(1))
        };
        nodes.map(room).sum()
    }

    /// Returns the pool's free slots on a node, if the node had this usage.
    pub fn free_under(&self, index: usize, node: &Node, usage: &NodeUsage) -> i64 {
        let count =
            |filters| self.count_node(filters, &self.pod, index, node, usage, &mut Vec::new());
        self.filters
            .as_ref()
            .and_then(count)
            .map_or(0, |member| member.slots.free)
    }

    /// Returns why the node's stranded or offline slots cannot be used. The filters run as if the
    /// node's free slots were already taken.
    pub fn rejections<'a>(
        &self,
        member: &Member,
        node: &'a Node,
        usage: &NodeUsage,
    ) -> Vec<Rejection<'a>> {
        let mut full = NodeUsage {
            requested: usage.requested.clone(),
            ports: usage.ports.clone(),
            pods_with_claims: usage.pods_with_claims.clone(),
            ..NodeUsage::default()
        };
        let free_pods = member.slots.free / self.slots_per_pod();
        for (resource, amount) in &self.pod.needs {
            full.requested
                .add(resource, amount.saturating_mul(free_pods));
        }
        if member.slots.free > 0 {
            full.ports.extend_from_slice(&self.pod.pod.ports);
        }
        if !self.pod.pod.device_claims.is_empty() {
            let copies = usize::try_from(member.slots.free)
                .unwrap_or(0)
                .min(MAX_CLAIMING_COPIES);
            full.pods_with_claims
                .extend(std::iter::repeat_n(Arc::new(self.pod.pod.clone()), copies));
        }
        let mut rejections = Vec::new();
        if let Some(filters) = &self.filters {
            filters.run(&self.pod, node, &full, &mut rejections);
        }
        rejections.retain(|rejection| rejection.is_offline() == (member.slots.offline > 0));
        rejections
    }
}
