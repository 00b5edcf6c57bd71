//! Runs every filter for one pod against one node. Verdicts and slot counts both come from here.

use super::dynamic_resources::DeviceFilter;
use super::inter_pod_affinity::PodAffinity;
use super::kubelet::KubeletFilter;
use super::nominees::Reserved;
use super::pod_topology_spread::Skew;
use super::volume_binding::VolumeFilter;
use super::{
    ClusterView, PodInfo, Rejection, inter_pod_affinity, node_affinity, node_ports, node_resources,
    pod_topology_spread, taint_toleration,
};
use slotwise_cluster::{Cluster, Key, Kind, Node, NodeChange, NodeEvent, NodeUsage, Pod};

/// How many of the `nodeSelector` entries that a node lacks are each a cause of their own.
const LISTED_SELECTORS: usize = 20;

/// What the filters work out once per pod, before they look at any node.
#[derive(Clone)]
pub struct Filters {
    pub(super) affinity: PodAffinity,
    pub(super) skews: Vec<Skew>,
    reserved: Reserved,
    pub volumes: VolumeFilter,
    pub devices: DeviceFilter,
    pub kubelet: KubeletFilter,
}

/// The nodes on which a change to one host can alter the filters' result.
pub enum Reach {
    /// The host, and those that share its value of any of these labels.
    Domains(Vec<Key>),
    /// Any node. The fit must be made again.
    Everywhere,
}

/// The filters that read only the node, and not its pods.
pub fn node_rejections<'a>(pod_info: &PodInfo, node: &'a Node, out: &mut Vec<Rejection<'a>>) {
    let (pod, constraints) = (&pod_info.pod, &pod_info.constraints);
    let is_cordoned = taint_toleration::is_cordoned_off(&constraints.tolerations, node);
    if is_cordoned {
        out.push(Rejection::Cordoned);
    }
    if node.disabled && pod_info.avoids_disabled {
        out.push(Rejection::Disabled);
    }
    if !pod.node_name.is_empty() && pod.node_name != node.name {
        out.push(Rejection::NodeName);
    }
    for taint in taint_toleration::blocking(&constraints.tolerations, node) {
        if !(is_cordoned && taint.key == taint_toleration::CORDON_TAINT) {
            out.push(Rejection::Taint(taint));
        }
    }
    let mut unmatched = node_affinity::unmatched_selectors(constraints, node);
    out.extend(
        unmatched
            .by_ref()
            .take(LISTED_SELECTORS)
            .map(Rejection::Selector),
    );
    if unmatched.next().is_some() {
        out.push(Rejection::MoreSelectors);
    }
    if !node_affinity::required(constraints, node) {
        out.push(Rejection::NodeAffinity);
    }
}

impl Filters {
    pub fn new(pod_info: &PodInfo, view: &ClusterView<'_>) -> Filters {
        let spread = pod_info.constraints.spread.iter();
        let mut filters = Filters {
            affinity: PodAffinity::default(),
            skews: spread.map(|each| Skew::new(each, pod_info, view)).collect(),
            reserved: Reserved::default(),
            volumes: VolumeFilter::new(pod_info, view),
            devices: DeviceFilter::default(),
            kubelet: KubeletFilter::new(pod_info, view),
        };
        if !pod_info.skips_scheduler() {
            filters.affinity = PodAffinity::new(pod_info, view);
            filters.reserve(pod_info, view);
        }
        filters.devices = DeviceFilter::new(pod_info, view, &filters);
        filters
    }

    fn reserve(&mut self, pod_info: &PodInfo, view: &ClusterView<'_>) {
        let (reserved, cluster) = (Reserved::new(pod_info, view), view.cluster());
        for (name, usage) in reserved.usages() {
            let node = cluster.index_of(name).and_then(|index| cluster.node(index));
            for nominee in &usage.pods {
                self.affinity.shift(pod_info, nominee, node, 1, cluster);
            }
        }
        self.reserved = reserved;
    }

    /// Whether a change to a record of this kind can alter the result for the pod.
    pub fn reads(pod_info: &PodInfo, kind: Kind) -> bool {
        kind == Kind::Namespace
            || VolumeFilter::reads(pod_info, kind)
            || DeviceFilter::reads(pod_info, kind)
            || KubeletFilter::reads(pod_info, kind)
    }

    /// What all copies of the pod share, that holds them to one node.
    pub fn single_node_cause(&self) -> Option<Rejection<'static>> {
        let volume = self.volumes.single_node_cause().map(Rejection::Volume);
        volume.or(self.devices.single_node_cause().map(Rejection::Device))
    }

    /// Accounts for a pod that leaves its node (-1) or comes back (1), in the filters that read pods elsewhere.
    pub fn shift(
        &mut self,
        pod_info: &PodInfo,
        other: &Pod,
        node: &Node,
        by: isize,
        cluster: &Cluster,
    ) {
        if !pod_info.skips_scheduler() {
            self.affinity
                .shift(pod_info, other, Some(node), by, cluster);
        }
        for (skew, constraint) in self.skews.iter_mut().zip(&pod_info.constraints.spread) {
            skew.shift(constraint, pod_info, other, node, by);
        }
    }

    /// Fills `out` with every reason to refuse. Returns whether there is none.
    pub fn run<'a>(
        &self,
        pod_info: &PodInfo,
        node: &'a Node,
        usage: &NodeUsage,
        out: &mut Vec<Rejection<'a>>,
    ) -> bool {
        out.clear();
        node_rejections(pod_info, node, out);
        for (index, port) in pod_info.pod.ports.iter().enumerate() {
            if node_ports::is_taken(port, &usage.ports) {
                out.push(Rejection::HostPort(index));
            }
        }
        for (index, (resource, amount)) in pod_info.needs.iter().enumerate() {
            if *amount > node_resources::available(resource, node, &usage.requested) {
                out.push(Rejection::Resource(index));
            }
        }
        if out.is_empty() && self.reserved.room(pod_info, node, usage) == Some(0) {
            out.push(Rejection::Nominated);
        }
        self.topology(pod_info, node, out);
        self.volumes.causes(node, usage, out);
        self.devices.causes(node, usage, out);
        self.kubelet.causes(pod_info, node, out);
        out.is_empty()
    }

    /// How many copies a node that takes one has room for, whatever they do to each other elsewhere.
    pub fn room(&self, pod_info: &PodInfo, node: &Node, usage: &NodeUsage) -> i64 {
        let beside_nominees = self.reserved.room(pod_info, node, usage);
        let copies = beside_nominees
            .unwrap_or_else(|| node_resources::copies(&pod_info.needs, node, &usage.requested))
            .min(self.volumes.room(node, usage))
            .min(self.devices.room(node, usage));
        if pod_info.pod.ports.is_empty() && !pod_info.is_one_per_node {
            copies
        } else {
            copies.min(1)
        }
    }

    /// The filters that depend on pods elsewhere.
    pub(super) fn topology(&self, pod_info: &PodInfo, node: &Node, out: &mut Vec<Rejection<'_>>) {
        self.affinity.causes(pod_info, node, out);
        let constraints = self.skews.iter().zip(&pod_info.constraints.spread);
        for (index, (skew, constraint)) in constraints.enumerate() {
            if !skew.admits(constraint, node) {
                out.push(Rejection::Spread(index));
            }
        }
    }

    /// Takes in a change that the cluster has had already.
    pub fn follow(&mut self, pod_info: &PodInfo, event: &NodeEvent, cluster: &Cluster) -> Reach {
        let (other, by) = match &event.change {
            NodeChange::Bound(pod) => (pod, 1),
            NodeChange::Unbound(pod) => (pod, -1),
            NodeChange::Node
                if self.reads_pods(pod_info)
                    || pod_info.pod.has_claims()
                    || self.affinity.has_existing_anti_affinity =>
            {
                return Reach::Everywhere;
            }
            NodeChange::Node => return Reach::Domains(Vec::new()),
        };
        if pod_info.pod.has_claims() && other.has_claims() {
            return Reach::Everywhere;
        }
        if pod_info.skips_scheduler()
            || (other.pod_anti_affinity.is_empty() && !self.reads_pods(pod_info))
        {
            return Reach::Domains(Vec::new());
        }
        let mut spread = pod_info.constraints.spread.iter();
        if inter_pod_affinity::matches_affinity(pod_info, other, cluster)
            || spread.any(|constraint| pod_topology_spread::counts(constraint, pod_info, other))
        {
            return Reach::Everywhere;
        }
        let node = cluster.node(event.node_index);
        Reach::Domains(self.affinity.shift(pod_info, other, node, by, cluster))
    }

    /// Whether the candidate has constraints of its own on pods elsewhere.
    fn reads_pods(&self, pod_info: &PodInfo) -> bool {
        !pod_info.constraints.pod_affinity_terms.is_empty()
            || !pod_info.pod.pod_anti_affinity.is_empty()
            || !self.skews.is_empty()
    }
}
