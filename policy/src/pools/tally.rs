//! One pool's slots, node by node.

use super::gpus::{self, ClaimedGpus};
use crate::admission::gates::{self, Admission, Destination};
use crate::cluster::{
    Changes, Cluster, HostChange, Key, Kind, Load, Machine, Pod, Resource, Touch,
};
use crate::platforms::{PoolDefinition, Slot};
use crate::scheduling::devices::DeviceSlot;
use crate::scheduling::{Candidate, Cause, Fit, Interaction, Reach, View, resources, shortlist};
use crate::submission::Template;
use fixedbitset::FixedBitSet;
use slotwise_api::Slots;
use std::sync::Arc;

/// No node runs this many pods. It bounds the work on one that claims to.
const MAX_CLAIMING_COPIES: usize = 4096;

/// A node of the pool.
#[derive(Clone, Copy)]
pub struct Member {
    pub index: usize,
    pub slots: Slots,
    /// The most slots that one pod could take here now.
    pub largest: i64,
}

#[derive(Clone)]
pub struct Tally {
    /// The pool's one-slot pod, as its platform makes it.
    template: Template,
    written: Candidate,
    /// The same pod after the cluster's gates.
    pub pod: Candidate,
    /// Why a gate refuses it.
    pub refusal: Option<String>,
    pub slot: Slot,
    /// Set where the slots are devices that the pod claims, and not `slot`'s resource.
    devices: Option<DeviceSlot>,
    /// Set once a node of the pool has offered its GPUs to claims too.
    claimed: Option<ClaimedGpus>,
    pub slots: Slots,
    /// In the order of the nodes' indexes.
    pub members: Vec<Member>,
    /// The members' indexes. Most events are on other nodes, and this says so quickly.
    is_member: FixedBitSet,
    /// `None` while the counts are out of date.
    fit: Option<Fit>,
}

/// Reading.
impl Tally {
    pub fn is_outdated(&self) -> bool {
        self.fit.is_none()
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

    /// How many slots the node has, whether or not it is in the pool.
    pub fn slots_on(&self, machine: &Machine) -> i64 {
        if let Some(devices) = &self.devices {
            return devices.total(machine);
        }
        // No real node comes near this, and sums of it cannot overflow.
        (machine.allocatable.get(&self.slot.resource) / self.slot.size).min(i32::MAX.into())
    }

    /// A fraction where slots are CPUs.
    pub fn slots_of(&self, pod: &Pod) -> f64 {
        if let Some(devices) = &self.devices {
            return devices.held_by(pod);
        }
        pod.requests.get(&self.slot.resource) as f64 / self.slot.size as f64
    }

    /// The slots that a pod holds, with those that it has taken the other way on a node that offers GPUs twice.
    pub fn slots_held_by(&self, pod: &Pod) -> f64 {
        match (&self.devices, &self.claimed) {
            (Some(devices), _) if devices.are_gpus => {
                devices.held_by(pod) + pod.requests.gpus() as f64
            }
            (None, Some(claimed)) if !pod.device_claims.is_empty() => claimed.held_by(pod) as f64,
            _ => self.slots_of(pod),
        }
    }

    /// Whether the slots are made of this resource.
    pub fn counts(&self, resource: &Resource) -> bool {
        self.devices.is_none() && self.slot.resource == *resource
    }

    /// The name of the resource, or of the device class, that the slots are made of.
    pub fn unit(&self) -> &str {
        self.devices
            .as_ref()
            .map_or(self.slot.resource.name(), DeviceSlot::class)
    }

    /// What a slot is on a node, where the slots are claimed devices.
    pub fn device_model(&self, machine: &Machine) -> Option<&str> {
        self.devices.as_ref()?.model(machine)
    }

    /// False if a selector of the pod's claims is beyond us, and so are the counts.
    pub fn is_decided(&self) -> bool {
        self.fit.as_ref().is_none_or(|fit| fit.devices.is_decided())
    }

    fn counts_whole_gpus(&self) -> bool {
        self.counts(&Resource::NVIDIA) || self.counts(&Resource::AMD)
    }

    pub fn pod_of(&self, slots: i64) -> Candidate {
        let more = self.slot.size.saturating_mul(slots - 1);
        self.pod.with_more(&self.slot.resource, more)
    }

    /// How many pods of this many slots would bind now.
    pub fn pods_of(&self, slots: i64, cluster: &Cluster) -> i64 {
        let Some(fit) = &self.fit else { return 0 };
        let pod = self.pod_of(slots);
        let view = View::now(cluster);
        if fit.interaction() != Interaction::None {
            return fit.capacity(&pod, &view, self.indexes(), i64::MAX).total();
        }
        // These have passed every filter already.
        let roomy = self.members.iter().filter(|member| member.largest >= slots);
        let nodes = view.among(roomy.map(|member| member.index));
        let room = |(index, machine, load)| {
            let idle = self
                .member(index)
                .map_or(0, |member| member.slots.free + member.slots.stranded);
            fit.room(&pod, machine, load).min(idle / slots.max(1))
        };
        nodes.map(room).sum()
    }

    /// The pool's free slots on a node, if it had this load.
    pub fn free_under(&self, index: usize, machine: &Machine, load: &Load) -> i64 {
        let count = |fit| self.count_node(fit, index, machine, load, &mut Vec::new());
        self.fit
            .as_ref()
            .and_then(count)
            .map_or(0, |member| member.slots.free)
    }

    /// What keeps the pool's pods from the node's idle slots, once its free ones are taken.
    pub fn hindrances<'a>(
        &self,
        member: &Member,
        machine: &'a Machine,
        load: &Load,
    ) -> Vec<Cause<'a>> {
        let mut full = Load {
            requested: load.requested.clone(),
            ports: load.ports.clone(),
            claimants: load.claimants.clone(),
            ..Load::default()
        };
        for (resource, amount) in &self.pod.needs {
            full.requested
                .add(resource, amount.saturating_mul(member.slots.free));
        }
        if member.slots.free > 0 {
            full.ports.extend_from_slice(&self.pod.pod.ports);
        }
        if !self.pod.pod.device_claims.is_empty() {
            let copies = usize::try_from(member.slots.free)
                .unwrap_or(0)
                .min(MAX_CLAIMING_COPIES);
            full.claimants
                .extend(std::iter::repeat_n(Arc::new(self.pod.pod.clone()), copies));
        }
        let mut causes = Vec::new();
        if let Some(fit) = &self.fit {
            fit.judge(&self.pod, machine, &full, &mut causes);
        }
        causes.retain(|cause| cause.is_offline() == (member.slots.offline > 0));
        causes
    }
}

/// Counting.
impl Tally {
    pub fn new(definition: &PoolDefinition, to: Destination<'_>) -> Option<Tally> {
        let (template, slot) = definition.pod.as_ref().ok()?;
        let written = Candidate::written(&template.pod)?;
        Some(Tally {
            pod: gates::as_scheduled(template, written.clone(), to),
            template: template.clone(),
            written,
            refusal: None,
            slot: slot.clone(),
            devices: None,
            claimed: None,
            slots: Slots::default(),
            members: Vec::new(),
            is_member: FixedBitSet::new(),
            fit: None,
        })
    }

    /// Takes the pool's pod through the gates.
    fn admit(&mut self, to: Destination<'_>) {
        if self.template.skips_gates {
            self.pod = gates::as_scheduled(&self.template, self.written.clone(), to);
            return;
        }
        let (mut admission, mut template) = (Admission::new(to), self.template.clone());
        admission.change(&mut template);
        let changed =
            (template.pod != self.template.pod).then(|| Candidate::written(&template.pod));
        let written = changed.flatten().unwrap_or_else(|| self.written.clone());
        self.pod = gates::as_scheduled(&template, written, to);
        admission.check(&template, &self.pod);
        let refusal = admission.findings.iter().find(|finding| finding.is_error());
        self.refusal = refusal.map(|finding| finding.message.clone());
    }

    pub fn recount(&mut self, cluster: &Cluster, to: Destination<'_>) {
        self.admit(to);
        let view = View::now(cluster);
        let fit = Fit::new(&self.pod, &view);
        let nodes = shortlist(&self.pod.constraints, cluster);
        self.devices = fit.devices.slot(self.slot.resource.is_gpu());
        self.claimed = None;
        self.note_claimed_gpus(&nodes, cluster);
        self.members = self.count_nodes(&fit, &view, &nodes);
        self.is_member = self.indexes().collect();
        self.slots = Slots::default();
        for member in &self.members {
            self.slots.add(member.slots, 1);
        }
        self.fit = Some(fit);
    }

    /// Looks up what claims hold, if any of these nodes offers the pool's GPUs to them too.
    fn note_claimed_gpus(&mut self, nodes: &[usize], cluster: &Cluster) {
        if !self.counts_whole_gpus() {
            return;
        }
        let inventory = cluster.inventory();
        let mut machines = nodes.iter().filter_map(|index| cluster.machine(*index));
        if !inventory.devices.is_empty()
            && machines.any(|machine| gpus::is_offered_twice(machine, &inventory))
        {
            self.claimed = Some(ClaimedGpus::of(cluster));
        }
    }

    /// Counts again the nodes that the changes reach, or becomes outdated if that may be all of them.
    pub fn follow(
        &mut self,
        cluster: &Cluster,
        changes: Option<&Changes>,
        to: Destination<'_>,
        runs_plugin: bool,
    ) {
        let changes = changes.filter(|changes| self.outlasts(&changes.kinds, to, runs_plugin));
        match changes.and_then(|changes| self.reached_by(&changes.touches, cluster)) {
            Some(nodes) if nodes.is_empty() => {}
            Some(nodes) => self.update(&nodes, cluster),
            None => self.fit = None,
        }
    }

    /// Whether the counts still hold after changes to records of these kinds.
    fn outlasts(&mut self, kinds: &[Kind], to: Destination<'_>, runs_plugin: bool) -> bool {
        // A new node can show whose API server it is.
        if kinds.is_empty() && self.pod.agrees_with_plugin(runs_plugin) {
            return true;
        }
        let before = self.pod.clone();
        self.admit(to);
        let reads = |kind: &Kind| match kind {
            Kind::ResourceSlice if self.counts_whole_gpus() => true,
            Kind::ResourceClaim if self.claimed.is_some() => true,
            _ => Fit::reads(&self.pod, *kind),
        };
        self.pod == before && !kinds.iter().any(reads)
    }

    /// Node indexes in ascending order. `None` stands for all.
    fn reached_by(&mut self, touches: &[Touch], cluster: &Cluster) -> Option<Vec<usize>> {
        let mut reached = Vec::new();
        for touch in touches {
            let Reach::Domains(keys) = self.fit.as_mut()?.follow(&self.pod, touch, cluster) else {
                return None;
            };
            for key in &keys {
                self.add_domain(key, touch.host, cluster, &mut reached);
            }
            if matches!(touch.change, HostChange::Node) || self.is_member.contains(touch.host) {
                reached.push(touch.host);
            }
        }
        match self.fit.as_ref()?.interaction() {
            Interaction::None => {}
            Interaction::Ordered | Interaction::OneNode if reached.is_empty() => {}
            Interaction::Ordered | Interaction::OneNode => return None,
            Interaction::OnePerDomain(key) => {
                let mut one_of_each = reached.clone();
                let domain = |index: &usize| cluster.machine(*index)?.labels.get(key);
                one_of_each.sort_by_key(domain);
                one_of_each.dedup_by_key(|index| domain(index));
                for index in one_of_each {
                    self.add_domain(key, index, cluster, &mut reached);
                }
            }
        }
        reached.sort_unstable();
        reached.dedup();
        Some(reached)
    }

    /// Adds the pool's nodes that share a node's value of a label.
    fn add_domain(&self, key: &Key, index: usize, cluster: &Cluster, out: &mut Vec<usize>) {
        if let Some(value) = cluster
            .machine(index)
            .and_then(|machine| machine.labels.get(key))
        {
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
        let Some(fit) = &self.fit else { return };
        let mut counted = self
            .count_nodes(fit, &View::now(cluster), nodes)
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

    /// Those of the nodes that are in the pool. Nodes whose copies constrain each other must come together.
    fn count_nodes(&self, fit: &Fit, view: &View<'_>, nodes: &[usize]) -> Vec<Member> {
        let mut causes = Vec::new();
        let count =
            |(index, machine, load)| self.count_node(fit, index, machine, load, &mut causes);
        let mut members: Vec<Member> = view
            .among(nodes.iter().copied())
            .filter_map(count)
            .collect();
        if fit.interaction() == Interaction::None {
            return members;
        }
        let indexes = members.iter().map(|member| member.index);
        let capacity = fit.capacity(&self.pod, view, indexes, i64::MAX);
        let mut placed = capacity.placed.into_iter().peekable();
        for Member { index, slots, .. } in &mut members {
            let copies = placed
                .next_if(|(at, _)| at == index)
                .map_or(0, |(_, copies)| copies);
            let idle = slots.free + slots.stranded;
            slots.free = copies.min(idle);
            slots.stranded = idle - slots.free;
        }
        members
    }

    /// The node by itself. `causes` is only room to work in.
    fn count_node<'a>(
        &self,
        fit: &Fit,
        index: usize,
        machine: &'a Machine,
        load: &Load,
        causes: &mut Vec<Cause<'a>>,
    ) -> Option<Member> {
        let total = self.slots_on(machine);
        if total == 0 {
            return None;
        }
        let takes_one = fit.judge(&self.pod, machine, load, causes);
        if causes.iter().any(Cause::is_mismatch) {
            return None;
        }
        let available = resources::available(&self.slot.resource, machine, &load.requested);
        let idle = match (&self.devices, &self.claimed) {
            (Some(devices), _) => devices.idle(machine, load),
            (None, Some(claimed)) => available - claimed.held_on(machine),
            (None, None) => available / self.slot.size,
        }
        .clamp(0, total);
        let mut slots = Slots {
            total,
            used: total - idle,
            ..Slots::default()
        };
        let mut largest = 0;
        if takes_one {
            slots.free = fit.room(&self.pod, machine, load).min(idle);
            let spare = available - self.pod.pod.requests.get(&self.slot.resource);
            let at_once = fit
                .kubelet
                .most_at_once(&self.pod, &self.slot.resource, machine);
            largest = (1 + spare / self.slot.size).min(idle).min(at_once);
        } else if causes.iter().any(Cause::is_offline) {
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
