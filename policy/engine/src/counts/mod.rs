//! Counts one pool's slots node by node, and keeps the counts up to date as the cluster changes.
//!
//! A slot is free if the filters would bind the pool's one-slot pod to it, so counts and verdicts
//! always agree.

pub mod cards;
pub mod gpus;
#[cfg(test)]
mod tests;

use crate::scheduling::dynamic_resources::DeviceSlot;
use crate::scheduling::{
    AffectedNodes, ClusterView, Filters, Interaction, PodInfo, Preselection, Rejection, hami,
    node_resources, shortlist,
};
use fixedbitset::FixedBitSet;
use gpus::ClaimedGpus;
use slotwise_api::{SlotUnit, Slots};
use slotwise_cluster::device_claims::DeviceClaim;
use slotwise_cluster::hardware::accelerators::Unit;
use slotwise_cluster::stores::devices::DeviceTaint;
use slotwise_cluster::{
    Changes, Cluster, Key, Kind, Node, NodeChange, NodeEvent, NodeUsage, Pod, Resource,
};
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

/// These methods read the counts.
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

/// These methods update the counts.
impl PoolCounts {
    /// The counts are outdated until the first `recount`.
    pub fn new(pod: PodInfo, slot: Slot) -> PoolCounts {
        PoolCounts {
            pod,
            slot,
            devices: None,
            class_devices: None,
            claimed: None,
            slots: Slots::default(),
            members: Vec::new(),
            is_member: FixedBitSet::new(),
            filters: None,
        }
    }

    /// Replaces the pool's pod. If the pod differs, the counts become outdated.
    pub fn set_pod(&mut self, pod: PodInfo) {
        if pod != self.pod {
            self.pod = pod;
            self.filters = None;
        }
    }

    pub fn recount(&mut self, cluster: &Cluster) {
        let view = ClusterView::now(cluster);
        let filters = Filters::new(&self.pod, &view);
        let nodes = shortlist(&self.pod.constraints, cluster);
        self.devices = filters.devices.slot(self.slot.resource.is_gpu());
        self.class_devices = filters.devices.slot_for(&self.slot.resource);
        self.claimed = None;
        self.note_claimed_gpus(&nodes, cluster);
        let preselection = Preselection::new(&self.pod, cluster);
        self.members = self.count_nodes(&filters, &view, &nodes, Some(&preselection));
        self.is_member = self.indexes().collect();
        self.slots = Slots::default();
        for member in &self.members {
            self.slots.add(member.slots, 1);
        }
        self.filters = Some(filters);
    }

    /// Looks up which GPUs claims hold, if any of these nodes also offers the pool's GPUs to
    /// claims.
    fn note_claimed_gpus(&mut self, nodes: &[usize], cluster: &Cluster) {
        if !self.counts_whole_gpus() {
            return;
        }
        let inventory = cluster.inventory();
        let mut nodes = nodes.iter().filter_map(|index| cluster.node(*index));
        if !inventory.devices.is_empty()
            && nodes.any(|node| gpus::is_offered_twice(node, &inventory))
        {
            self.claimed = Some(ClaimedGpus::of(cluster));
        }
    }

    /// Recounts the nodes that the changes affect. The counts become outdated if any node may be
    /// affected, or if `changes` is `None`, which means that anything may have changed.
    pub fn follow(&mut self, cluster: &Cluster, changes: Option<&Changes>) {
        let affected = match changes {
            Some(changes) if !changes.kinds.iter().any(|kind| self.reads(*kind)) => {
                self.affected_by(&changes.node_events, cluster)
            }
            _ => None,
        };
        match affected {
            Some(nodes) if nodes.is_empty() => {}
            Some(nodes) => self.update(&nodes, cluster),
            None => self.filters = None,
        }
    }

    /// Whether a change to an object of this kind can change the counts.
    fn reads(&self, kind: Kind) -> bool {
        match kind {
            Kind::ResourceSlice | Kind::DeviceTaintRule if self.counts_whole_gpus() => true,
            Kind::ResourceClaim if self.claimed.is_some() => true,
            _ => Filters::reads(&self.pod, kind),
        }
    }

    /// Applies the events to the filters, and returns the indexes of the affected nodes in
    /// ascending order. `None` stands for all nodes.
    fn affected_by(&mut self, node_events: &[NodeEvent], cluster: &Cluster) -> Option<Vec<usize>> {
        let mut affected = Vec::new();
        for event in node_events {
            // A node joins the pool only by a change to the node, which builds such filters again.
            let is_watched = event.reaches_other_nodes || self.is_member.contains(event.node_index);
            let AffectedNodes::Domains(keys) = self
                .filters
                .as_mut()?
                .apply_event(&self.pod, event, is_watched, cluster)
            else {
                return None;
            };
            for key in &keys {
                self.add_domain(key, event.node_index, cluster, &mut affected);
            }
            if matches!(event.change, NodeChange::Node) || self.is_member.contains(event.node_index)
            {
                affected.push(event.node_index);
            }
        }
        match self.filters.as_ref()?.interaction() {
            Interaction::None => {}
            Interaction::Ordered | Interaction::OneNode if affected.is_empty() => {}
            Interaction::Ordered | Interaction::OneNode => return None,
            Interaction::OnePerDomain(key) => {
                let mut one_of_each = affected.clone();
                let domain = |index: &usize| cluster.node(*index)?.labels.get(key);
                one_of_each.sort_by_key(domain);
                one_of_each.dedup_by_key(|index| domain(index));
                for index in one_of_each {
                    self.add_domain(key, index, cluster, &mut affected);
                }
            }
        }
        affected.sort_unstable();
        affected.dedup();
        Some(affected)
    }

    /// Adds to `out` the pool's nodes that have the same value for a label as the node with this
    /// index.
    fn add_domain(&self, key: &Key, index: usize, cluster: &Cluster, out: &mut Vec<usize>) {
        if let Some(value) = cluster.node(index).and_then(|node| node.labels.get(key)) {
            let domains = cluster.domains(&key.text);
            out.extend(
                domains
                    .nodes(value)
                    .iter()
                    .filter(|node| self.is_member.contains(**node)),
            );
        }
    }

    fn update(&mut self, nodes: &[usize], cluster: &Cluster) {
        self.note_claimed_gpus(nodes, cluster);
        let Some(filters) = &self.filters else { return };
        let mut counted = self
            .count_nodes(filters, &ClusterView::now(cluster), nodes, None)
            .into_iter()
            .peekable();
        for &index in nodes {
            let new = counted.next_if(|member| member.index == index);
            let place = match self.position(index) {
                Ok(at) => at..at + 1,
                Err(at) => at..at,
            };
            for old in self.members.splice(place, new) {
                self.slots.add(old.slots, -1);
            }
            self.is_member.grow(index + 1);
            self.is_member.set(index, new.is_some());
            if let Some(new) = new {
                self.slots.add(new.slots, 1);
            }
        }
    }

    /// Counts the nodes in `nodes` that belong to the pool. Nodes whose copies restrict each other
    /// must be counted in the same call.
    fn count_nodes(
        &self,
        filters: &Filters,
        view: &ClusterView<'_>,
        nodes: &[usize],
        preselection: Option<&Preselection<'_>>,
    ) -> Vec<Member> {
        let mut rejections = Vec::new();
        let count = |(index, node, usage)| {
            let pod = preselection.map_or(&self.pod, |it| it.pod_for(index));
            self.count_node(filters, pod, index, node, usage, &mut rejections)
        };
        let mut members: Vec<Member> = view
            .among(nodes.iter().copied())
            .filter_map(count)
            .collect();
        if filters.interaction() == Interaction::None {
            return members;
        }
        let indexes = members.iter().map(|member| member.index);
        let capacity = filters.capacity(&self.pod, view, indexes, i64::MAX);
        let mut placed = capacity.placed.into_iter().peekable();
        for Member { index, slots, .. } in &mut members {
            let copies = placed
                .next_if(|(at, _)| at == index)
                .map_or(0, |(_, copies)| copies);
            let idle = slots.free + slots.stranded;
            slots.free = self.in_whole_pods(copies, idle);
            slots.stranded = idle - slots.free;
        }
        members
    }

    /// Returns the slots that these copies of the pool's pod take, out of the `idle` slots.
    fn in_whole_pods(&self, copies: i64, idle: i64) -> i64 {
        match self.slots_per_pod() {
            1 => copies.min(idle),
            per_pod => copies.min(idle / per_pod) * per_pod,
        }
    }

    /// Counts one node by itself, or returns `None` if the node is not in the pool. `rejections` is
    /// only a buffer to reuse.
    fn count_node<'a>(
        &self,
        filters: &Filters,
        pod: &PodInfo,
        index: usize,
        node: &'a Node,
        usage: &NodeUsage,
        rejections: &mut Vec<Rejection<'a>>,
    ) -> Option<Member> {
        let total = self.slots_on(node);
        if total == 0 {
            return None;
        }
        let takes_one = filters.run(pod, node, usage, rejections);
        if rejections.iter().any(Rejection::is_mismatch) {
            return None;
        }
        let available = node_resources::available(&self.slot.resource, node, &usage.requested);
        let idle = match (self.devices_on(node), &self.claimed) {
            (Some(devices), _) => devices.idle(node, usage),
            (None, Some(claimed)) => available - claimed.held_on(node),
            (None, None) => {
                let taken = node.taken_under_other_names(&self.slot.resource, &usage.requested);
                available.saturating_sub(taken) / self.slot.size
            }
        }
        .clamp(0, total);
        let mut slots = Slots {
            total,
            used: total - idle,
            ..Slots::default()
        };
        let mut largest = 0;
        if takes_one {
            slots.free = self.in_whole_pods(filters.room(&self.pod, node, usage), idle);
            let spare = available - self.pod.pod.requests.get(&self.slot.resource);
            let at_once = filters
                .kubelet
                .most_at_once(&self.pod, &self.slot.resource, node)
                .min(hami::most_at_once(&self.slot.resource, node));
            let most = if self.claims_any_number()
                || self.pod.pod.gets_from_class(&self.slot.resource, node)
            {
                let copies = filters.devices.room(node, usage);
                copies.saturating_mul(self.slots_per_pod())
            } else {
                self.slots_per_pod() + spare.max(0) / self.slot.size
            };
            largest = most.min(idle).min(at_once);
        } else if rejections.iter().any(Rejection::is_offline) {
            slots.offline = idle;
        }
        slots.stranded = idle - slots.free - slots.offline;
        Some(Member {
            index,
            slots,
            largest,
        })
    }
}
