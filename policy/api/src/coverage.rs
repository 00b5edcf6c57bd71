//! What is not loaded. An empty list is good news only if the objects behind it are loaded, so the
//! page and the terminal ask here before they say that all is well.

use crate::{ClusterTotal, Pools};

/// Why a view of nodes and pods has nothing to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotLoaded {
    Cluster,
    /// Only the agents of a manager that does not run on Kubernetes are loaded.
    Kubernetes,
    Pods,
}

impl NotLoaded {
    pub fn message(self) -> &'static str {
        match self {
            NotLoaded::Cluster => "No cluster is loaded.",
            NotLoaded::Kubernetes => "No Kubernetes cluster is loaded.",
            NotLoaded::Pods => "No pods are loaded.",
        }
    }
}

impl Pools {
    /// `None` if the nodes and pods of some cluster are loaded. With `manager`, only its cluster counts.
    pub fn not_loaded(&self, manager: Option<&str>) -> Option<NotLoaded> {
        let is_meant = |cluster: &&ClusterTotal| manager.is_none_or(|it| it == cluster.manager);
        let mut not_loaded = NotLoaded::Cluster;
        for cluster in self.clusters.iter().filter(is_meant) {
            match cluster.manager_type {
                None if cluster.usage_known => return None,
                None => not_loaded = NotLoaded::Pods,
                Some(_) if not_loaded == NotLoaded::Cluster => not_loaded = NotLoaded::Kubernetes,
                Some(_) => {}
            }
        }
        Some(not_loaded)
    }

    /// Like `not_loaded`, for a view that reads only nodes.
    pub fn no_nodes(&self) -> Option<NotLoaded> {
        self.not_loaded(None).filter(|it| *it != NotLoaded::Pods)
    }

    /// Whether a row must name its cluster. A manager counts even if its cluster is not loaded.
    pub fn has_several_managers(&self) -> bool {
        let of_pools = self.pools.iter().map(|pool| &pool.manager);
        let mut managers = of_pools.chain(self.clusters.iter().map(|it| &it.manager));
        let first = managers.next();
        managers.any(|other| Some(other) != first)
    }

    /// A sentence for each Kubernetes manager whose nodes or pods the views lack. The list is empty
    /// if no Kubernetes cluster is loaded at all, which `not_loaded` says.
    pub fn left_out(&self) -> Vec<String> {
        let loaded = || self.clusters.iter().filter(|it| it.manager_type.is_none());
        let mut sentences = Vec::new();
        if self.no_nodes().is_some() {
            return sentences;
        }
        for cluster in loaded().filter(|cluster| !cluster.usage_known) {
            sentences.push(format!(
                "Usage is unknown for `{}`, because only nodes are loaded. Load the pods too.",
                cluster.manager
            ));
        }
        let mut without_nodes: Vec<&str> = Vec::new();
        for pool in self.pools.iter().filter(|pool| pool.manager_type.is_none()) {
            let manager = pool.manager.as_str();
            if loaded().all(|it| it.manager != manager) && !without_nodes.contains(&manager) {
                without_nodes.push(manager);
            }
        }
        for manager in without_nodes {
            sentences.push(format!(
                "Cluster `{manager}` is left out, because it is not loaded."
            ));
        }
        sentences
    }
}
