//! A cluster as it is or as it would be. A view copies only the nodes whose load it changes.

use foldhash::HashMap;
use slotwise_cluster::records::Lister;
use slotwise_cluster::{Cluster, Node, NodeInfo, NodeUsage, Pod};
use std::sync::{Arc, LazyLock};

static NOTHING: LazyLock<NodeUsage> = LazyLock::new(NodeUsage::default);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    Now,
    /// Once all has happened that happens by itself.
    Later,
}

#[derive(Clone)]
pub struct ClusterView<'a> {
    cluster: &'a Cluster,
    lister: Lister<'a>,
    moment: Moment,
    node_of: fn(&NodeInfo) -> Option<&Node>,
    usage_of: fn(&NodeInfo) -> &NodeUsage,
    /// By a node's index: the load that it has in place of `usage_of`'s.
    changed: HashMap<usize, Arc<NodeUsage>>,
}

impl<'a> ClusterView<'a> {
    pub fn now(cluster: &'a Cluster) -> ClusterView<'a> {
        ClusterView {
            cluster,
            lister: Lister::of(Some(cluster.records())),
            moment: Moment::Now,
            node_of: NodeInfo::node,
            usage_of: |node_info| &node_info.usage,
            changed: HashMap::default(),
        }
    }

    /// Once running pods have ended, and offline nodes are back. Pods that belong to their node stay.
    pub fn idle(cluster: &'a Cluster) -> ClusterView<'a> {
        ClusterView {
            node_of: NodeInfo::node_in_service,
            moment: Moment::Later,
            usage_of: |node_info| &node_info.permanent,
            ..ClusterView::now(cluster)
        }
    }

    /// With a file's own objects over the cluster's.
    pub fn with(self, lister: Lister<'a>) -> ClusterView<'a> {
        ClusterView { lister, ..self }
    }

    /// Takes a pod off its node.
    pub fn unbind(&mut self, index: usize, gone: &Pod) {
        if let Some((_, usage)) = self.node_with_usage(index) {
            let rest = usage.with_only(|pod| !std::ptr::eq(pod, gone));
            self.changed.insert(index, Arc::new(rest));
        }
    }

    /// Puts one more pod on a node.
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

    /// The Pending pods for which a node is kept.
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

    /// Every node by name, with its index.
    pub fn nodes_with_usage(&self) -> impl Iterator<Item = (usize, &'a Node, &NodeUsage)> {
        self.among(self.cluster.indexes().iter().copied())
    }

    pub fn among(
        &self,
        indexes: impl IntoIterator<Item = usize>,
    ) -> impl Iterator<Item = (usize, &'a Node, &NodeUsage)> {
        indexes.into_iter().filter_map(|index| {
            let (node, usage) = self.node_with_usage(index)?;
            Some((index, node, usage))
        })
    }

    /// Every load, also those whose node is not loaded.
    pub(super) fn node_infos(&self) -> impl Iterator<Item = (Option<&'a Node>, &NodeUsage)> {
        let node_infos = self.cluster.node_infos().iter().enumerate();
        node_infos
            .map(|(index, node_info)| ((self.node_of)(node_info), self.usage(index, node_info)))
    }

    /// The pods that a pod can count on being near. To wait for pods to end is not to lose those.
    pub(super) fn matching_pods(&self, index: usize) -> &NodeUsage {
        let running = self
            .cluster
            .node_infos()
            .get(index)
            .map(|node_info| &node_info.usage);
        self.changed
            .get(&index)
            .map(Arc::as_ref)
            .or(running)
            .unwrap_or(&NOTHING)
    }

    pub(super) fn may_have_anti_affinity(&self) -> bool {
        let pod_anti_affinity = |usage: &Arc<NodeUsage>| !usage.pods_with_anti_affinity.is_empty();
        self.cluster.has_pods_with_anti_affinity() || self.changed.values().any(pod_anti_affinity)
    }

    fn usage<'v>(&'v self, index: usize, node_info: &'v NodeInfo) -> &'v NodeUsage {
        self.changed
            .get(&index)
            .map_or_else(|| (self.usage_of)(node_info), Arc::as_ref)
    }
}
