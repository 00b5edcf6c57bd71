//! Counts a pool's nodes, and counts again only those that a change affects.

use super::gpus::{self, ClaimedGpus};
use super::{Member, PoolCounts, Slot};
use crate::scheduling::{
    AffectedNodes, ClusterView, Filters, Interaction, PodInfo, Preselection, Rejection, hami,
    node_resources, shortlist,
};
use fixedbitset::FixedBitSet;
use slotwise_api::Slots;
use slotwise_cluster::{Changes, Cluster, Key, Kind, Node, NodeChange, NodeEvent, NodeUsage};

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
    pub(super) fn count_node<'a>(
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
