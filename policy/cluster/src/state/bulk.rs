//! Changes many objects of a cluster at once.

use super::Cluster;
use crate::{Kind, Node};

impl Cluster {
    /// Adds or replaces every object of `newer`. The cost is proportional to the smaller cluster.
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
        if other.server_version.is_some() && (replaces || self.server_version.is_none()) {
            self.set_server_version(other.server_version);
        }
        self.knows_nodes |= other.knows_nodes;
        self.knows_pods |= other.knows_pods;
        self.lacks_running_pod_constraints |= other.lacks_running_pod_constraints;
        self.lacks_drain_details |= other.lacks_drain_details;
        for node in other.take_nodes() {
            if replaces
                || !(self.has_node(&node.name) || self.unreadable.nodes.contains(&node.name))
            {
                self.put_node(node);
            }
        }
        for pod in other.pods() {
            let is_known = self.pods.get(&pod.namespace, &pod.name).is_some()
                || self.unreadable.has_pod(&pod.namespace, &pod.name);
            if replaces || !is_known {
                self.put_pod(pod.clone());
            }
        }
        for name in &other.unreadable.nodes {
            if replaces || !self.has_node(name) {
                self.put_unreadable(Kind::Node, "", name, "");
            }
        }
        for ((namespace, name), node_name) in &other.unreadable.pods {
            if replaces || self.pods.get(namespace, name).is_none() {
                self.put_unreadable(Kind::Pod, namespace, name, node_name);
            }
        }
        let kinds = Kind::ALL.map(|kind| other.stores.knows(kind).then_some(kind));
        self.stores.absorb(other.stores, replaces);
        for kind in kinds.into_iter().flatten() {
            self.record_kind_change(kind);
        }
    }

    /// Replaces all objects of one kind with a complete list. Returns the leftovers, for the caller to free.
    pub fn replace(&mut self, kind: Kind, mut listed: Cluster) -> Cluster {
        match kind {
            Kind::Node => {
                self.replace_nodes(&mut listed);
                self.changes = None;
            }
            Kind::Pod => {
                // There are far fewer nodes than pods, so the new list becomes the cluster, and the nodes move into it.
                std::mem::swap(self, &mut listed);
                self.stores = std::mem::take(&mut listed.stores);
                self.replace_nodes(&mut listed);
                self.knows_nodes = listed.knows_nodes;
                self.server_version = listed.server_version;
                self.changes = None;
            }
            _ => {
                self.stores.swap(kind, &mut listed.stores);
                self.record_kind_change(kind);
            }
        }
        self.mark_listed(kind);
        listed
    }

    fn replace_nodes(&mut self, listed: &mut Cluster) {
        let gone = self.nodes().filter(|node| !listed.has_node(&node.name));
        for name in gone.map(|node| node.name.clone()).collect::<Vec<_>>() {
            self.delete_node(&name);
        }
        for node in listed.take_nodes() {
            self.put_node(node);
        }
        self.unreadable.nodes = std::mem::take(&mut listed.unreadable.nodes);
    }

    pub fn has_node(&self, name: &str) -> bool {
        self.index_of(name)
            .is_some_and(|index| self.node(index).is_some())
    }

    fn take_nodes(&mut self) -> Vec<Node> {
        self.order.clear();
        self.kubelet_versions.clear();
        self.node_infos
            .iter_mut()
            .filter_map(|node_info| node_info.set_node(None))
            .collect()
    }

    /// Frees one part of a cluster that is no longer needed, so that no call blocks for long. Returns whether more is
    /// left.
    pub fn free_incrementally(&mut self) -> bool {
        self.node_infos
            .truncate(self.node_infos.len().saturating_sub(1000));
        if self.node_infos.is_empty() {
            self.pods.drop_some(10_000);
        }
        !self.node_infos.is_empty() || self.pod_count() > 0
    }
}
