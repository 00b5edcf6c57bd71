//! The state that the filters compute once for a pod, as the scheduler's PreFilter step does.
//!
//! Verdicts and slot counts both come from [`Filters::run`]. The filters are listed in `plugins`.

use super::plugins::dynamic_resources::DeviceFilter;
use super::plugins::inter_pod_affinity::{self, AffinityCounts};
use super::plugins::kubelet::KubeletFilter;
use super::plugins::nominated_pods::NominatedPods;
use super::plugins::pod_topology_spread::{self, SpreadCounts};
use super::plugins::volume_binding::VolumeFilter;
use super::{ClusterView, PodInfo, Rejection, node_resources, plugins};
use slotwise_cluster::{Cluster, Key, Kind, Node, NodeChange, NodeEvent, NodeUsage, Pod};

/// What the filters know about one pod in one view, before they look at any single node.
#[derive(Clone)]
pub struct Filters {
    pub(super) affinity: AffinityCounts,
    /// There is one entry for each of the pod's topology spread constraints.
    pub(super) spread_counts: Vec<SpreadCounts>,
    pub(super) nominated_pods: NominatedPods,
    pub volumes: VolumeFilter,
    pub devices: DeviceFilter,
    pub kubelet: KubeletFilter,
}

/// The nodes on which a change to one node, or to its pods, can change the filters' result.
pub enum AffectedNodes {
    /// The changed node, and the nodes that have the same value as it for any of these labels.
    Domains(Vec<Key>),
    /// Any node may be affected, so the `Filters` must be built again.
    Everywhere,
}

impl Filters {
    pub fn new(pod_info: &PodInfo, view: &ClusterView<'_>) -> Filters {
        let spread = pod_info.constraints.spread.iter();
        let mut filters = Filters {
            affinity: AffinityCounts::default(),
            spread_counts: spread
                .map(|each| SpreadCounts::new(each, pod_info, view))
                .collect(),
            nominated_pods: NominatedPods::default(),
            volumes: VolumeFilter::new(pod_info, view),
            devices: DeviceFilter::default(),
            kubelet: KubeletFilter::new(pod_info, view),
        };
        if !pod_info.skips_scheduler() {
            filters.affinity = AffinityCounts::new(pod_info, view);
            filters.add_nominated_pods(pod_info, view);
        }
        filters.devices = DeviceFilter::new(pod_info, view, &filters);
        filters
    }

    /// Treats nominated pods as if they were already running on their nominated nodes.
    fn add_nominated_pods(&mut self, pod_info: &PodInfo, view: &ClusterView<'_>) {
        let cluster = view.cluster();
        self.nominated_pods = NominatedPods::new(pod_info, view);
        for (name, usage) in self.nominated_pods.by_node() {
            let node = cluster.index_of(name).and_then(|index| cluster.node(index));
            for nominee in &usage.pods {
                self.affinity
                    .add_or_remove_pod(pod_info, nominee, node, 1, cluster);
            }
        }
    }

    /// Whether a change to an object of this kind can change the result for the pod.
    pub fn reads(pod_info: &PodInfo, kind: Kind) -> bool {
        kind == Kind::Namespace
            || VolumeFilter::reads(pod_info, kind)
            || DeviceFilter::reads(pod_info, kind)
            || KubeletFilter::reads(pod_info, kind)
    }

    /// Returns the shared volume or device claim that forces all copies of the pod onto one node.
    pub fn single_node_rejection(&self) -> Option<Rejection<'static>> {
        let volume = self.volumes.single_node_rejection().map(Rejection::Volume);
        volume.or(self.devices.single_node_rejection().map(Rejection::Device))
    }

    /// Updates the affinity and spread counts for a pod that joins (`delta` is 1) or leaves (-1) a
    /// node.
    pub fn add_or_remove_pod(
        &mut self,
        pod_info: &PodInfo,
        other: &Pod,
        node: &Node,
        delta: isize,
        cluster: &Cluster,
    ) {
        if !pod_info.skips_scheduler() {
            self.affinity
                .add_or_remove_pod(pod_info, other, Some(node), delta, cluster);
        }
        for (counts, constraint) in self
            .spread_counts
            .iter_mut()
            .zip(&pod_info.constraints.spread)
        {
            counts.add_or_remove_pod(constraint, pod_info, other, node, delta);
        }
    }

    /// Updates the affinity and spread counts for a copy of the pod that is bound to the node.
    pub(super) fn add_copy(&mut self, pod_info: &PodInfo, node: &Node) {
        self.affinity.add_copy(pod_info, node);
        for (counts, constraint) in self
            .spread_counts
            .iter_mut()
            .zip(&pod_info.constraints.spread)
        {
            counts.add_copy(constraint, node);
        }
    }

    /// Replaces the contents of `out` with every reason to reject the node. Returns true if there
    /// is no reason.
    pub fn run<'a>(
        &self,
        pod_info: &PodInfo,
        node: &'a Node,
        usage: &NodeUsage,
        out: &mut Vec<Rejection<'a>>,
    ) -> bool {
        out.clear();
        plugins::node_rejections(pod_info, node, out);
        plugins::run_with_other_pods(self, pod_info, node, usage, out);
        out.is_empty()
    }

    /// Like `run`, for a caller that needs only some of the reasons. If a filter that reads only
    /// the node rejects it, the slower filters do not run.
    pub fn passes<'a>(
        &self,
        pod_info: &PodInfo,
        node: &'a Node,
        usage: &NodeUsage,
        out: &mut Vec<Rejection<'a>>,
    ) -> bool {
        out.clear();
        plugins::node_rejections(pod_info, node, out);
        if out.is_empty() {
            plugins::run_with_other_pods(self, pod_info, node, usage, out);
        }
        out.is_empty()
    }

    /// For a node that passes the filters that read only the node: whether it passes the others.
    pub fn passes_beside(&self, pod_info: &PodInfo, node: &Node, usage: &NodeUsage) -> bool {
        let mut rejections = Vec::new();
        plugins::run_with_other_pods(self, pod_info, node, usage, &mut rejections);
        rejections.is_empty()
    }

    /// Returns how many copies fit on a node that passes the filters. Affinity and topology spread
    /// between the copies are left to `capacity`.
    pub fn room(&self, pod_info: &PodInfo, node: &Node, usage: &NodeUsage) -> i64 {
        let beside_nominees = self.nominated_pods.room(pod_info, node, usage);
        let copies = beside_nominees
            .unwrap_or_else(|| {
                node_resources::copies(&pod_info.needs_on(node), node, &usage.requested)
            })
            .min(self.volumes.room(node, usage))
            .min(self.devices.room(node, usage));
        if pod_info.pod.ports.is_empty() && !pod_info.is_one_per_node {
            copies
        } else {
            copies.min(1)
        }
    }

    /// Runs only the filters that read pods on other nodes.
    pub(super) fn filter_by_topology(
        &self,
        pod_info: &PodInfo,
        node: &Node,
        out: &mut Vec<Rejection<'_>>,
    ) {
        self.affinity.reject(pod_info, node, out);
        pod_topology_spread::reject(&self.spread_counts, pod_info, node, out);
    }

    /// Updates the state for an event that `cluster` already includes. Unless `is_watched`, the caller
    /// runs the filters on no node that the event's own anti-affinity can reach.
    pub fn apply_event(
        &mut self,
        pod_info: &PodInfo,
        event: &NodeEvent,
        is_watched: bool,
        cluster: &Cluster,
    ) -> AffectedNodes {
        let (other, delta) = match &event.change {
            NodeChange::Bound(pod) => (pod, 1),
            NodeChange::Unbound(pod) => (pod, -1),
            NodeChange::Node
                if self.reads_pods(pod_info)
                    || pod_info.pod.has_claims()
                    || self.affinity.has_existing_anti_affinity =>
            {
                return AffectedNodes::Everywhere;
            }
            NodeChange::Node => return AffectedNodes::Domains(Vec::new()),
        };
        if pod_info.pod.has_claims() && other.has_claims() {
            return AffectedNodes::Everywhere;
        }
        if pod_info.skips_scheduler()
            || (other.pod_anti_affinity.is_empty() && !self.reads_pods(pod_info))
        {
            return AffectedNodes::Domains(Vec::new());
        }
        let mut spread = pod_info.constraints.spread.iter();
        if inter_pod_affinity::matches_affinity(pod_info, other, cluster)
            || spread.any(|constraint| pod_topology_spread::counts(constraint, pod_info, other))
        {
            return AffectedNodes::Everywhere;
        }
        let is_watched = is_watched || self.reads_pods(pod_info);
        let node = cluster.node(event.node_index).filter(|_| is_watched);
        AffectedNodes::Domains(
            self.affinity
                .add_or_remove_pod(pod_info, other, node, delta, cluster),
        )
    }

    /// Whether the pod has its own affinity, anti-affinity or topology spread constraints.
    fn reads_pods(&self, pod_info: &PodInfo) -> bool {
        !pod_info.constraints.pod_affinity_terms.is_empty()
            || !pod_info.pod.pod_anti_affinity.is_empty()
            || !self.spread_counts.is_empty()
    }
}
