//! One cluster's objects, with a log of changes so that pool counts can be updated incrementally.

mod bulk;

use crate::allocations::{DeviceAllocations, DeviceIndex};
use crate::by_name::ByName;
use crate::constraints::Taint;
use crate::evidence::EvidenceCounts;
use crate::hardware::Hardware;
use crate::interner::Interner;
use crate::inventory::Inventory;
use crate::label_index::{Domains, LabelIndex};
use crate::pod_index::{PodIndex, PodQuery};
use crate::pod_table::PodTable;
use crate::queue_index::{QueueIndex, QueueIndexCache};
use crate::stores::ObjectStores;
use crate::stores::devices::{DeviceClass, ResourceSlice};
use crate::stores::events::Event;
use crate::unreadable::UnreadableObjects;
use crate::version::{Feature, FeatureState, Version};
use crate::{Key, Kind, Node, NodeInfo, NodeUsage, Object, Pod};
use slotwise_api::NodeNames;
use std::any::Any;
use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Past this many changes, counting afresh is cheaper than replaying them.
const MAX_NODE_EVENTS: usize = 4096;

/// A change to one node, or to the pods on the node.
#[derive(Clone, Debug)]
pub struct NodeEvent {
    pub node_index: usize,
    pub change: NodeChange,
    /// The pod has an anti-affinity term whose domain may hold more than this node.
    pub reaches_other_nodes: bool,
}

#[derive(Clone, Debug)]
pub enum NodeChange {
    /// The Node object was added, deleted or modified.
    Node,
    Bound(Arc<Pod>),
    Unbound(Arc<Pod>),
}

/// What has changed in a cluster since the last call of `Cluster::take_changes`.
#[derive(Clone, Debug, Default)]
pub struct Changes {
    pub node_events: Vec<NodeEvent>,
    /// The kinds, other than Node and Pod, of which an object was added, deleted or modified.
    pub kinds: Vec<Kind>,
}

impl Changes {
    /// Whether a node, or the devices that nodes offer to claims, may have changed.
    pub fn may_affect_hardware(&self) -> bool {
        let is_of_devices = |kind: &Kind| matches!(kind, Kind::ResourceSlice | Kind::DeviceClass);
        let is_of_node = |event: &NodeEvent| matches!(event.change, NodeChange::Node);
        self.kinds.iter().any(is_of_devices) || self.node_events.iter().any(is_of_node)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    node_infos: Vec<NodeInfo>,
    by_name: ByName<usize>,
    /// The indexes of the `node_infos` that have a node, in order of node name.
    order: Vec<usize>,
    free_indexes: Vec<usize>,
    by_label: LabelIndex,
    /// Each node's name, by its index.
    names: OnceCell<Arc<Vec<String>>>,
    server_version: Option<Version>,
    /// How many nodes have each `kubeletVersion`.
    kubelet_versions: BTreeMap<Version, usize>,
    taints: Interner<[Taint]>,
    hardware: Interner<Hardware>,
    unparsed_constraints: Interner<str>,
    pods: PodTable,
    pod_index: PodIndex,
    evidence: EvidenceCounts,
    unreadable: UnreadableObjects,
    /// How many bound pods have required anti-affinity.
    pods_with_anti_affinity: usize,
    /// The Pending pods that have a `nominatedNodeName`.
    nominees: Vec<Arc<Pod>>,
    stores: ObjectStores,
    devices: DeviceIndex,
    queues: QueueIndexCache,
    /// This is `None` when the log is incomplete, so that anything may have changed.
    changes: Option<Changes>,
    /// A list of nodes was loaded, even an empty one.
    pub knows_nodes: bool,
    pub knows_pods: bool,
    /// The pods came from an old snapshot, which does not have the constraints of running pods.
    pub lacks_running_pod_constraints: bool,
    /// The objects came from a snapshot that has no `emptyDir` volumes, readiness or Jobs' failure policies.
    pub lacks_drain_details: bool,
}

/// Methods that read the cluster.
impl Cluster {
    /// Every node in order of name, with its index. A node keeps its index for as long as it exists.
    pub fn nodes_with_usage(&self) -> impl Iterator<Item = (usize, &Node, &NodeUsage)> {
        self.order.iter().filter_map(|&index| {
            let (node, usage) = self.node_with_usage(index)?;
            Some((index, node, usage))
        })
    }

    /// Every node, in order of name.
    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes_with_usage().map(|(_, node, _)| node)
    }

    /// The nodes' indexes, in the order of their names.
    pub fn indexes(&self) -> &[usize] {
        &self.order
    }

    pub fn node_with_usage(&self, index: usize) -> Option<(&Node, &NodeUsage)> {
        let node_info = self.node_infos.get(index)?;
        Some((node_info.node()?, &node_info.usage))
    }

    pub fn node(&self, index: usize) -> Option<&Node> {
        self.node_infos.get(index)?.node()
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    pub fn names_of(&self, indexes: Vec<usize>) -> NodeNames {
        let name = |it: &NodeInfo| it.node().map(|node| node.name.clone()).unwrap_or_default();
        let table = self
            .names
            .get_or_init(|| Arc::new(self.node_infos.iter().map(name).collect()));
        NodeNames {
            table: table.clone(),
            positions: indexes,
        }
    }

    /// The position in this slice is the node's index.
    pub fn node_infos(&self) -> &[NodeInfo] {
        &self.node_infos
    }

    /// The nodes that have a label, grouped by the label's value.
    pub fn domains(&self, key: &str) -> Arc<Domains> {
        let nodes = self
            .nodes_with_usage()
            .map(|(index, node, _)| (index, node));
        self.by_label.domains(key, nodes)
    }

    /// The indexes of the nodes on which such pods may run, possibly repeated.
    pub fn nodes_that_may_run(&self, query: PodQuery<'_>) -> Vec<usize> {
        self.pod_index.nodes(query, &self.node_infos)
    }

    /// The version that the API server itself gave.
    pub fn server_version(&self) -> Option<Version> {
        self.server_version
    }

    /// The cluster's Kubernetes version. A dump lacks the API server's. No kubelet may be newer than the API server,
    /// so the newest kubelet is closest. A pod that uses a newer feature shows that the API server is newer still.
    pub fn version(&self) -> Option<Version> {
        if self.server_version.is_some() {
            return self.server_version;
        }
        let mut in_use = self
            .kubelet_versions
            .iter()
            .filter(|(_, nodes)| **nodes > 0);
        let (of_nodes, _) = in_use.next_back()?;
        let of_pods = self.evidence.gates().filter_map(Version::first_with_gate);
        of_pods.chain([*of_nodes]).max()
    }

    pub fn feature(&self, feature: Feature) -> FeatureState {
        match feature.by_default_in(self.version()) {
            FeatureState::OffByDefault | FeatureState::Unknown if self.shows_gate_of(feature) => {
                FeatureState::On
            }
            by_default => by_default,
        }
    }

    fn shows_gate_of(&self, feature: Feature) -> bool {
        if feature == Feature::DynamicResourceAllocation {
            return self.stores.table::<DeviceClass>().iter().next().is_some()
                || self.stores.table::<ResourceSlice>().iter().next().is_some();
        }
        self.evidence.gates().any(|gate| gate == feature.gate())
    }

    /// Whether some pod requests an extended resource, and lacks the toleration that ExtendedResourceToleration adds.
    pub fn has_pod_without_resource_toleration(&self) -> bool {
        self.evidence.has_pod_without_resource_toleration()
    }

    pub fn unreadable(&self) -> &UnreadableObjects {
        &self.unreadable
    }

    pub fn node_count(&self) -> usize {
        self.order.len()
    }

    pub fn pod_count(&self) -> usize {
        self.pods.len()
    }

    /// Every pod, in no particular order.
    pub fn pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.pods.iter()
    }

    /// The pods of one namespace, in no particular order.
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
    pub fn has_pods_with_anti_affinity(&self) -> bool {
        self.pods_with_anti_affinity > 0
    }

    pub fn nominees(&self) -> &[Arc<Pod>] {
        &self.nominees
    }

    pub fn stores(&self) -> &ObjectStores {
        &self.stores
    }

    pub fn inventory(&self) -> Arc<Inventory> {
        self.devices.inventory(self)
    }

    pub fn allocations(&self) -> Arc<DeviceAllocations> {
        self.devices.allocations(self)
    }

    /// For a copy in which no controller updates the ResourceClaims. Each claim keeps the pods that use it now, so the
    /// scheduler takes its devices as free once those pods have left their node.
    pub fn keep_allocations(&mut self) {
        self.allocations();
        self.devices.keeps_allocations = true;
    }

    pub fn queue_index(&self) -> Arc<QueueIndex> {
        self.queues.get(&self.stores)
    }

    pub fn pod(&self, namespace: &str, name: &str) -> Option<&Arc<Pod>> {
        self.pods.get(namespace_or_default(namespace), name)
    }
}

/// Methods that change one object.
impl Cluster {
    /// Adds an object, or replaces the one of its name.
    pub fn put(&mut self, object: Object) {
        match object {
            Object::Node(node) => self.put_node(node),
            Object::Pod(mut pod) => {
                if let Some(constraints) = &mut pod.unparsed_constraints {
                    self.unparsed_constraints.share(constraints);
                }
                self.put_pod(Arc::new(pod));
            }
            Object::Other(object) => {
                let kind = object.kind();
                let event = (&*object as &dyn Any).downcast_ref::<Event>();
                if event.is_some_and(|event| !event.is_warning()) {
                    return self.mark_listed(kind);
                }
                if self.stores.put(object) {
                    self.record_kind_change(kind);
                }
            }
        }
    }

    /// Puts back a pod that this cluster had before.
    pub fn restore_pod(&mut self, pod: Arc<Pod>) {
        self.put_pod(pod);
    }

    /// Notes an object that exists but cannot be read. Answers that depend on the object become unknown.
    /// `node_name` is the node that a pod occupies, if any.
    pub fn put_unreadable(&mut self, kind: Kind, namespace: &str, name: &str, node_name: &str) {
        if let Some(store) = self.stores.of_kind_mut(kind) {
            store.mark_unreadable(namespace, name);
            self.record_kind_change(kind);
            return;
        }
        self.delete(kind, namespace, name);
        if kind == Kind::Node {
            self.unreadable.nodes.insert(name.to_owned());
        } else if !node_name.is_empty() {
            let key = (namespace_or_default(namespace).to_owned(), name.to_owned());
            self.unreadable.pods.insert(key, node_name.to_owned());
        }
    }

    pub fn set_server_version(&mut self, version: Option<Version>) {
        if version != self.server_version {
            (self.server_version, self.changes) = (version, None);
        }
    }

    /// Notes that a complete list of this kind was loaded, even if the list was empty.
    pub fn mark_listed(&mut self, kind: Kind) {
        match kind {
            Kind::Node => self.knows_nodes = true,
            Kind::Pod => self.knows_pods = true,
            _ => self.stores.mark_listed(kind),
        }
    }

    pub fn delete(&mut self, kind: Kind, namespace: &str, name: &str) {
        match kind {
            Kind::Pod => {
                let namespace = namespace_or_default(namespace);
                self.unreadable.remove_pod(namespace, name);
                if let Some(old) = self.pods.remove(namespace, name) {
                    self.unbind(old);
                }
            }
            Kind::Node => self.delete_node(name),
            _ => {
                if let Some(store) = self.stores.of_kind_mut(kind) {
                    store.remove(namespace, name);
                }
                self.record_kind_change(kind);
            }
        }
    }

    /// The changes since the last call, or `None` if anything may have changed.
    pub fn take_changes(&mut self) -> Option<Changes> {
        let mut changes = self.changes.replace(Changes::default())?;
        for event in &mut changes.node_events {
            if let NodeChange::Bound(pod) | NodeChange::Unbound(pod) = &event.change {
                let mut terms = pod.pod_anti_affinity.iter();
                event.reaches_other_nodes =
                    terms.any(|term| self.shares_domain(event.node_index, &term.topology_key));
            }
        }
        Some(changes)
    }

    fn shares_domain(&self, index: usize, key: &Key) -> bool {
        let value = self.node(index).and_then(|node| node.labels.get(key));
        value.is_some_and(|value| self.domains(&key.text).nodes(value).len() > 1)
    }

    fn record_event(&mut self, node_index: usize, change: NodeChange) {
        match &mut self.changes {
            Some(Changes { node_events, .. }) if node_events.len() < MAX_NODE_EVENTS => node_events
                .push(NodeEvent {
                    node_index,
                    change,
                    reaches_other_nodes: false,
                }),
            _ => self.changes = None,
        }
    }

    fn record_kind_change(&mut self, kind: Kind) {
        if kind == Kind::NodePool {
            let stale = self
                .nodes()
                .filter(|node| node.taints_with_startup_flags(&self.stores).is_some());
            for node in stale.cloned().collect::<Vec<_>>() {
                self.put_node(node);
            }
        }
        if let Some(Changes { kinds, .. }) = &mut self.changes
            && kind.affects_scheduling()
            && !kinds.contains(&kind)
        {
            kinds.push(kind);
        }
    }

    fn index_or_insert(&mut self, name: &str) -> usize {
        if let Some(index) = self.index_of(name) {
            return index;
        }
        let index = self.free_indexes.pop().unwrap_or(self.node_infos.len());
        if index == self.node_infos.len() {
            self.node_infos.push(NodeInfo::default());
        }
        *self.by_name.get_or_default(name) = index;
        index
    }

    fn release_if_unused(&mut self, name: &str, index: usize) {
        let is_unused =
            |node_info: &NodeInfo| node_info.node().is_none() && node_info.usage.pods.is_empty();
        if self.node_infos.get(index).is_some_and(is_unused) {
            self.by_name.remove(name);
            self.free_indexes.push(index);
        }
    }

    /// The position that a node of this name has, or would have, in `order`.
    fn sorted_position(&self, name: &str) -> usize {
        let comes_before = |other: &usize| self.node(*other).is_some_and(|node| *node.name < *name);
        self.order.partition_point(comes_before)
    }

    fn put_node(&mut self, mut node: Node) {
        self.knows_nodes = true;
        self.unreadable.nodes.remove(&node.name);
        if let Some(marked) = node.taints_with_startup_flags(&self.stores) {
            node.taints = marked.into();
        }
        self.taints.share(&mut node.taints);
        self.hardware.share(&mut node.hardware);
        let index = self.index_or_insert(&node.name);
        match self.node(index) {
            Some(old) if *old == node => return,
            Some(old) if old.labels == node.labels => {}
            Some(_) => self.by_label.clear(),
            None => {
                self.order.insert(self.sorted_position(&node.name), index);
                self.names.take();
                self.by_label.clear();
            }
        }
        self.set_node(index, Some(node));
        self.record_event(index, NodeChange::Node);
    }

    /// Returns the previous node.
    fn set_node(&mut self, index: usize, node: Option<Node>) -> Option<Node> {
        let node_info = self.node_infos.get_mut(index)?;
        if let Some(version) = node.as_ref().and_then(|node| node.kubelet_version) {
            *self.kubelet_versions.entry(version).or_default() += 1;
        }
        let old = node_info.set_node(node)?;
        if let Some(version) = old.kubelet_version {
            let nodes = self.kubelet_versions.entry(version);
            nodes.and_modify(|nodes| *nodes -= 1);
        }
        Some(old)
    }

    fn delete_node(&mut self, name: &str) {
        self.unreadable.nodes.remove(name);
        let Some(index) = self.index_of(name) else {
            return;
        };
        let sorted_position = self.sorted_position(name);
        if self.set_node(index, None).is_some() {
            self.order.remove(sorted_position);
            self.by_label.clear();
            self.record_event(index, NodeChange::Node);
            self.release_if_unused(name, index);
        }
    }

    fn put_pod(&mut self, pod: Arc<Pod>) {
        self.knows_pods = true;
        self.unreadable.remove_pod(&pod.namespace, &pod.name);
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
        self.evidence.count(&pod.evidence, 1);
        self.devices.pod_changed(&pod);
        if !pod.nominated_node.is_empty() {
            self.nominees.push(pod.clone());
            self.changes = None;
        }
        if !occupies_a_node(&pod) {
            return;
        }
        let index = self.index_or_insert(&pod.node_name);
        if let Some(node_info) = self.node_infos.get_mut(index) {
            node_info.bind(pod.clone());
        }
        self.pod_index.follow(&pod, index, 1);
        self.pods_with_anti_affinity += usize::from(!pod.pod_anti_affinity.is_empty());
        self.record_event(index, NodeChange::Bound(pod));
    }

    fn unbind(&mut self, pod: Arc<Pod>) {
        self.evidence.count(&pod.evidence, -1);
        self.devices.pod_changed(&pod);
        if !pod.nominated_node.is_empty() {
            self.nominees.retain(|nominee| !Arc::ptr_eq(nominee, &pod));
            self.changes = None;
        }
        if !occupies_a_node(&pod) {
            return;
        }
        let Some(index) = self.index_of(&pod.node_name) else {
            return;
        };
        if let Some(node_info) = self.node_infos.get_mut(index) {
            node_info.unbind(&pod);
        }
        self.pod_index.follow(&pod, index, -1);
        self.pods_with_anti_affinity -= usize::from(!pod.pod_anti_affinity.is_empty());
        self.release_if_unused(&pod.node_name, index);
        self.record_event(index, NodeChange::Unbound(pod));
    }
}

fn namespace_or_default(namespace: &str) -> &str {
    if namespace.is_empty() {
        "default"
    } else {
        namespace
    }
}

fn occupies_a_node(pod: &Pod) -> bool {
    !pod.ended && !pod.node_name.is_empty()
}
