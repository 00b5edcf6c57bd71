//! A cluster as it is now, or as it would be after some pods start or end. A view is cheap, because
//! it copies only the usage of the nodes that it changes.

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use slotwise_cluster::pod_index::PodQuery;
use slotwise_cluster::stores::Lister;
use slotwise_cluster::{Cluster, Node, NodeInfo, NodeUsage, Pod};
use std::sync::{Arc, LazyLock};

static NO_PODS: LazyLock<NodeUsage> = LazyLock::new(NodeUsage::default);

/// The point in time that a view shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    Now,
    /// The time when running pods have ended and offline nodes are back in service.
    Later,
}

#[derive(Clone)]
pub struct ClusterView<'a> {
    cluster: &'a Cluster,
    lister: Lister<'a>,
    moment: Moment,
    node_of: fn(&NodeInfo) -> Option<&Node>,
    usage_of: fn(&NodeInfo) -> &NodeUsage,
    /// The usage of each node that this view has changed, by the node's index. It overrides
    /// `usage_of`.
    changed: HashMap<usize, Arc<NodeUsage>>,
}

impl<'a> ClusterView<'a> {
    pub fn now(cluster: &'a Cluster) -> ClusterView<'a> {
        ClusterView {
            cluster,
            lister: Lister::of(Some(cluster.stores())),
            moment: Moment::Now,
            node_of: NodeInfo::node,
            usage_of: |node_info| &node_info.usage,
            changed: HashMap::default(),
        }
    }

    /// Shows the cluster after running pods have ended and offline nodes are back. DaemonSet pods
    /// and static pods stay.
    pub fn idle(cluster: &'a Cluster) -> ClusterView<'a> {
        ClusterView {
            node_of: NodeInfo::node_in_service,
            moment: Moment::Later,
            usage_of: |node_info| &node_info.permanent,
            ..ClusterView::now(cluster)
        }
    }

    /// Makes the view look up objects in `lister`, which can add a file's objects to the cluster's.
    pub fn with(self, lister: Lister<'a>) -> ClusterView<'a> {
        ClusterView { lister, ..self }
    }

    /// Removes a pod from the node with this index.
    pub fn unbind(&mut self, index: usize, gone: &Pod) {
        if let Some((_, usage)) = self.node_with_usage(index) {
            let rest = usage.with_only(|pod| !std::ptr::eq(pod, gone));
            self.changed.insert(index, Arc::new(rest));
        }
    }

    /// Adds a pod to the node with this index.
    pub fn bind(&mut self, index: usize, pod: Arc<Pod>) {
        let Some(node_info) = self.cluster.node_infos().get(index) else {
            return;
        };
        let before = || Arc::new((self.usage_of)(node_info).clone());
        Arc::make_mut(self.changed.entry(index).or_insert_with(before)).bind(pod);
    }

    pub fn cluster(&self) -> &'a Cluster {
        self.cluster
    }

    pub fn lister(&self) -> Lister<'a> {
        self.lister
    }

    pub fn moment(&self) -> Moment {
        self.moment
    }

    /// Returns the Pending pods that have a nominated node.
    pub(super) fn nominees(&self) -> &'a [Arc<Pod>] {
        match self.moment {
            Moment::Now => self.cluster.nominees(),
            Moment::Later => &[],
        }
    }

    pub fn node_with_usage(&self, index: usize) -> Option<(&'a Node, &NodeUsage)> {
        let node_info = self.cluster.node_infos().get(index)?;
        Some(((self.node_of)(node_info)?, self.usage(index, node_info)))
    }

    /// Returns every node with its index and usage, in the order of the nodes' names.
    pub fn nodes_with_usage(&self) -> impl Iterator<Item = (usize, &'a Node, &NodeUsage)> {
        self.among(self.cluster.indexes().iter().copied())
    }

    /// Like `nodes_with_usage`, for only these indexes.
    pub fn among(
        &self,
        indexes: impl IntoIterator<Item = usize>,
    ) -> impl Iterator<Item = (usize, &'a Node, &NodeUsage)> {
        indexes.into_iter().filter_map(|index| {
            let (node, usage) = self.node_with_usage(index)?;
            Some((index, node, usage))
        })
    }

    /// Returns the usage of each node on which such pods may run, including nodes that pods name but
    /// that are not loaded.
    pub(super) fn where_may_run<'q>(
        &self,
        queries: impl IntoIterator<Item = PodQuery<'q>>,
    ) -> impl Iterator<Item = (Option<&'a Node>, &NodeUsage)> {
        let mut indexes = FixedBitSet::with_capacity(self.cluster.node_infos().len());
        indexes.extend(self.changed.keys().copied());
        for query in queries {
            indexes.extend(self.cluster.nodes_that_may_run(query));
        }
        indexes.into_ones().filter_map(|index| {
            let node_info = self.cluster.node_infos().get(index)?;
            Some(((self.node_of)(node_info), self.usage(index, node_info)))
        })
    }

    /// Returns the pods on a node that can satisfy a pod affinity. Pods that the affinity needs stay
    /// in place while the idle view simulates other pods finishing.
    pub(super) fn pods_for_affinity(&self, index: usize) -> &NodeUsage {
        let running = self
            .cluster
            .node_infos()
            .get(index)
            .map(|node_info| &node_info.usage);
        self.changed
            .get(&index)
            .map(Arc::as_ref)
            .or(running)
            .unwrap_or(&NO_PODS)
    }

    pub(super) fn may_have_anti_affinity(&self) -> bool {
        let has_any = |usage: &Arc<NodeUsage>| !usage.pods_with_anti_affinity.is_empty();
        self.cluster.has_pods_with_anti_affinity() || self.changed.values().any(has_any)
    }

    fn usage<'v>(&'v self, index: usize, node_info: &'v NodeInfo) -> &'v NodeUsage {
        crate::work::step();
        self.changed
            .get(&index)
            .map_or_else(|| (self.usage_of)(node_info), Arc::as_ref)
    }
}
