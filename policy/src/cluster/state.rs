//! One cluster's objects, with a log of what changed so that counts can follow cheaply.

use super::constraints::Taint;
use super::hardware::Hardware;
use super::holdings::{DeviceIndex, Holdings};
use super::interner::Interner;
use super::inventory::Inventory;
use super::label_index::{Domains, LabelIndex};
use super::pod_table::PodTable;
use super::records::Records;
use super::{Host, Kind, Load, Machine, Object, Pod};
use foldhash::HashMap;
use std::sync::Arc;

/// Past this many changes, counting afresh is cheaper than replaying them.
const MAX_TOUCHES: usize = 4096;

/// A change to one host.
#[derive(Clone, Debug)]
pub struct Touch {
    pub host: usize,
    pub change: HostChange,
}

#[derive(Clone, Debug)]
pub enum HostChange {
    /// The node came, went or changed.
    Node,
    Bound(Arc<Pod>),
    Unbound(Arc<Pod>),
}

/// What has happened to a cluster since its counts last followed it.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub touches: Vec<Touch>,
    /// The kinds of which a record came, went or changed.
    pub kinds: Vec<Kind>,
}

impl Changes {
    /// Whether a node, or the devices that nodes offer to claims, may have changed.
    pub fn reach_hardware(&self) -> bool {
        let is_of_devices = |kind: &Kind| matches!(kind, Kind::ResourceSlice | Kind::DeviceClass);
        let is_of_node = |touch: &Touch| matches!(touch.change, HostChange::Node);
        self.kinds.iter().any(is_of_devices) || self.touches.iter().any(is_of_node)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    hosts: Vec<Host>,
    by_name: HashMap<String, usize>,
    /// The hosts that have a node, in the order of their names.
    order: Vec<usize>,
    vacant: Vec<usize>,
    by_label: LabelIndex,
    taints: Interner<[Taint]>,
    hardware: Interner<Hardware>,
    rules: Interner<str>,
    pods: PodTable,
    /// How many bound pods have required anti-affinity.
    repellers: usize,
    /// The Pending pods for which the scheduler is clearing a node.
    nominees: Vec<Arc<Pod>>,
    records: Records,
    devices: DeviceIndex,
    /// `None` once anything may have changed.
    changes: Option<Changes>,
    /// A list of nodes was loaded, even an empty one.
    pub knows_nodes: bool,
    pub knows_pods: bool,
    /// Its pods came from a snapshot of a version that does not say where running pods may run.
    pub lacks_pod_rules: bool,
}

/// Reading.
impl Cluster {
    /// Every node by name, with the index that stays its own.
    pub fn nodes(&self) -> impl Iterator<Item = (usize, &Machine, &Load)> {
        self.order.iter().filter_map(|&index| {
            let (machine, load) = self.node(index)?;
            Some((index, machine, load))
        })
    }

    /// Every node by name.
    pub fn machines(&self) -> impl Iterator<Item = &Machine> {
        self.nodes().map(|(_, machine, _)| machine)
    }

    /// The nodes' indexes, in the order of their names.
    pub fn indexes(&self) -> &[usize] {
        &self.order
    }

    pub fn node(&self, index: usize) -> Option<(&Machine, &Load)> {
        let host = self.hosts.get(index)?;
        Some((host.machine()?, &host.load))
    }

    pub fn machine(&self, index: usize) -> Option<&Machine> {
        self.hosts.get(index)?.machine()
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// By index.
    pub fn hosts(&self) -> &[Host] {
        &self.hosts
    }

    /// The nodes that have a label, by its value.
    pub fn domains(&self, key: &str) -> Arc<Domains> {
        let nodes = self.nodes().map(|(index, machine, _)| (index, machine));
        self.by_label.domains(key, nodes)
    }

    pub fn node_count(&self) -> usize {
        self.order.len()
    }

    pub fn pod_count(&self) -> usize {
        self.pods.len()
    }

    /// In no particular order.
    pub fn pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.pods.iter()
    }

    /// In no particular order.
    pub fn pods_in<'a>(&'a self, namespace: &str) -> impl Iterator<Item = &'a Arc<Pod>> + use<'a> {
        self.pods.within(namespace)
    }

    /// The pods that wait for a node, in no particular order.
    pub fn pending(&self) -> impl Iterator<Item = &Pod> {
        self.pods()
            .map(|pod| &**pod)
            .filter(|pod| pod.constraints.is_some())
    }

    /// Whether some bound pod has required anti-affinity.
    pub fn has_repellers(&self) -> bool {
        self.repellers > 0
    }

    pub fn nominees(&self) -> &[Arc<Pod>] {
        &self.nominees
    }

    pub fn records(&self) -> &Records {
        &self.records
    }

    pub fn inventory(&self) -> Arc<Inventory> {
        self.devices.inventory(self)
    }

    pub fn holdings(&self) -> Arc<Holdings> {
        self.devices.holdings(self)
    }

    pub fn pod(&self, namespace: &str, name: &str) -> Option<&Arc<Pod>> {
        let namespace = if namespace.is_empty() {
            "default"
        } else {
            namespace
        };
        self.pods.get(namespace, name)
    }
}

/// Changing one object.
impl Cluster {
    /// Adds an object, or replaces the one of its name.
    pub fn put(&mut self, object: Object) {
        match object {
            Object::Node(machine) => self.put_node(machine),
            Object::Pod(mut pod) => {
                pod.rules.iter_mut().for_each(|it| self.rules.share(it));
                self.put_pod(Arc::new(pod));
            }
            Object::Record(record) => {
                let kind = record.kind();
                if self.records.put(record) {
                    self.touch_kind(kind);
                }
            }
        }
    }

    /// Notes a record that is there, but cannot be read. What depends on it is then not known.
    pub fn put_unreadable(&mut self, kind: Kind, namespace: &str, name: &str) {
        if let Some(table) = self.records.of_kind_mut(kind) {
            table.mark_unreadable(namespace, name);
            self.touch_kind(kind);
        }
    }

    /// Takes the objects of a kind to be all that there are, even if there are none.
    pub fn mark_listed(&mut self, kind: Kind) {
        match kind {
            Kind::Node => self.knows_nodes = true,
            Kind::Pod => self.knows_pods = true,
            _ => self.records.mark_listed(kind),
        }
    }

    pub fn delete(&mut self, kind: Kind, namespace: &str, name: &str) {
        match kind {
            Kind::Pod => {
                let namespace = if namespace.is_empty() {
                    "default"
                } else {
                    namespace
                };
                if let Some(old) = self.pods.remove(namespace, name) {
                    self.unbind(old);
                }
            }
            Kind::Node => self.delete_node(name),
            _ => {
                if let Some(table) = self.records.of_kind_mut(kind) {
                    table.remove(namespace, name);
                }
                self.touch_kind(kind);
            }
        }
    }

    /// The changes since the last call, or `None` if anything may have changed.
    pub fn take_changes(&mut self) -> Option<Changes> {
        self.changes.replace(Changes::default())
    }

    fn touch(&mut self, host: usize, change: HostChange) {
        match &mut self.changes {
            Some(Changes { touches, .. }) if touches.len() < MAX_TOUCHES => {
                touches.push(Touch { host, change })
            }
            _ => self.changes = None,
        }
    }

    fn touch_kind(&mut self, kind: Kind) {
        if kind == Kind::NodePool {
            let stale = self
                .machines()
                .filter(|machine| machine.marked_taints(&self.records).is_some());
            for machine in stale.cloned().collect::<Vec<_>>() {
                self.put_node(machine);
            }
        }
        if let Some(Changes { kinds, .. }) = &mut self.changes
            && !kinds.contains(&kind)
        {
            kinds.push(kind);
        }
    }

    fn host_named(&mut self, name: &str) -> usize {
        if let Some(index) = self.index_of(name) {
            return index;
        }
        let index = self.vacant.pop().unwrap_or(self.hosts.len());
        if index == self.hosts.len() {
            self.hosts.push(Host::default());
        }
        self.by_name.insert(name.to_owned(), index);
        index
    }

    fn release_if_unused(&mut self, name: &str, index: usize) {
        let is_unused = |host: &Host| host.machine().is_none() && host.load.pods.is_empty();
        if self.hosts.get(index).is_some_and(is_unused) {
            self.by_name.remove(name);
            self.vacant.push(index);
        }
    }

    /// Where a name stands, or would stand, in `order`.
    fn rank(&self, name: &str) -> usize {
        let comes_before = |other: &usize| self.machine(*other).is_some_and(|it| *it.name < *name);
        self.order.partition_point(comes_before)
    }

    fn put_node(&mut self, mut machine: Machine) {
        self.knows_nodes = true;
        if let Some(marked) = machine.marked_taints(&self.records) {
            machine.taints = marked.into();
        }
        self.taints.share(&mut machine.taints);
        self.hardware.share(&mut machine.hardware);
        let index = self.host_named(&machine.name);
        match self.machine(index) {
            Some(old) if *old == machine => return,
            Some(old) if old.labels == machine.labels => {}
            Some(_) => self.by_label.clear(),
            None => {
                self.order.insert(self.rank(&machine.name), index);
                self.by_label.clear();
            }
        }
        if let Some(host) = self.hosts.get_mut(index) {
            host.set_machine(Some(machine));
        }
        self.touch(index, HostChange::Node);
    }

    fn delete_node(&mut self, name: &str) {
        let Some(index) = self.index_of(name) else {
            return;
        };
        let rank = self.rank(name);
        if self
            .hosts
            .get_mut(index)
            .and_then(|host| host.set_machine(None))
            .is_some()
        {
            self.order.remove(rank);
            self.by_label.clear();
            self.touch(index, HostChange::Node);
            self.release_if_unused(name, index);
        }
    }

    fn put_pod(&mut self, pod: Arc<Pod>) {
        self.knows_pods = true;
        if self.pods.get(&pod.namespace, &pod.name) == Some(&pod) {
            return;
        }
        let old = self.pods.insert(pod.clone());
        self.bind(pod);
        if let Some(old) = old {
            self.unbind(old);
        }
    }

    fn bind(&mut self, pod: Arc<Pod>) {
        self.devices.follow(&pod);
        if !pod.nominated_node.is_empty() {
            self.nominees.push(pod.clone());
            self.changes = None;
        }
        if !holds_its_node(&pod) {
            return;
        }
        let index = self.host_named(&pod.node_name);
        if let Some(host) = self.hosts.get_mut(index) {
            host.bind(pod.clone());
        }
        self.repellers += usize::from(!pod.repels.is_empty());
        self.touch(index, HostChange::Bound(pod));
    }

    fn unbind(&mut self, pod: Arc<Pod>) {
        self.devices.follow(&pod);
        if !pod.nominated_node.is_empty() {
            self.nominees.retain(|nominee| !Arc::ptr_eq(nominee, &pod));
            self.changes = None;
        }
        if !holds_its_node(&pod) {
            return;
        }
        let Some(index) = self.index_of(&pod.node_name) else {
            return;
        };
        if let Some(host) = self.hosts.get_mut(index) {
            host.unbind(&pod);
        }
        self.repellers -= usize::from(!pod.repels.is_empty());
        self.release_if_unused(&pod.node_name, index);
        self.touch(index, HostChange::Unbound(pod));
    }
}

fn holds_its_node(pod: &Pod) -> bool {
    !pod.ended && !pod.node_name.is_empty()
}

/// Changing many objects.
impl Cluster {
    /// Adds or replaces every object of `newer`. The cost follows the smaller of the two.
    pub fn merge(&mut self, mut newer: Cluster) {
        let size = |cluster: &Cluster| cluster.pod_count() + cluster.node_count();
        if size(&newer) > size(self) {
            newer.changes = None;
            let older = std::mem::replace(self, newer);
            self.absorb(older, false);
        } else {
            self.absorb(newer, true);
        }
    }

    /// With `replaces`, the other cluster's objects take the place of those of the same name.
    fn absorb(&mut self, mut other: Cluster, replaces: bool) {
        self.knows_nodes |= other.knows_nodes;
        self.knows_pods |= other.knows_pods;
        self.lacks_pod_rules |= other.lacks_pod_rules;
        for machine in other.take_machines() {
            if replaces || !self.has_node(&machine.name) {
                self.put_node(machine);
            }
        }
        for pod in other.pods() {
            if replaces || self.pods.get(&pod.namespace, &pod.name).is_none() {
                self.put_pod(pod.clone());
            }
        }
        let kinds = Kind::ALL.map(|kind| other.records.knows(kind).then_some(kind));
        self.records.absorb(other.records, replaces);
        kinds
            .into_iter()
            .flatten()
            .for_each(|kind| self.touch_kind(kind));
    }

    /// Swaps in a complete list of one kind, and returns what is left over.
    pub fn replace(&mut self, kind: Kind, mut listed: Cluster) -> Cluster {
        match kind {
            Kind::Node => {
                self.replace_nodes(&mut listed);
                self.changes = None;
            }
            Kind::Pod => {
                // Nodes are far fewer, so they are the ones to move.
                std::mem::swap(self, &mut listed);
                self.records = std::mem::take(&mut listed.records);
                self.replace_nodes(&mut listed);
                self.knows_nodes = listed.knows_nodes;
                self.changes = None;
            }
            _ => {
                self.records.swap(kind, &mut listed.records);
                self.touch_kind(kind);
            }
        }
        self.mark_listed(kind);
        listed
    }

    fn replace_nodes(&mut self, listed: &mut Cluster) {
        let gone = self
            .machines()
            .filter(|machine| !listed.has_node(&machine.name));
        for name in gone.map(|machine| machine.name.clone()).collect::<Vec<_>>() {
            self.delete_node(&name);
        }
        for machine in listed.take_machines() {
            self.put_node(machine);
        }
    }

    pub fn has_node(&self, name: &str) -> bool {
        self.index_of(name)
            .is_some_and(|index| self.machine(index).is_some())
    }

    fn take_machines(&mut self) -> Vec<Machine> {
        self.order.clear();
        self.hosts
            .iter_mut()
            .filter_map(|host| host.set_machine(None))
            .collect()
    }

    /// Frees a slice of a cluster that is no longer needed. Returns whether more is left.
    pub fn dismantle(&mut self) -> bool {
        self.hosts.truncate(self.hosts.len().saturating_sub(1000));
        if self.hosts.is_empty() {
            self.pods.drop_some(10_000);
        }
        !self.hosts.is_empty() || self.pod_count() > 0
    }
}
