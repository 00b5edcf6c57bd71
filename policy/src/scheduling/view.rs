//! A cluster as it is or as it would be. A view copies only the nodes whose load it changes.

use crate::cluster::{Cluster, Host, Load, Machine, Pod};
use foldhash::HashMap;
use std::sync::{Arc, LazyLock};

static NOTHING: LazyLock<Load> = LazyLock::new(Load::default);

#[derive(Clone)]
pub struct View<'a> {
    cluster: &'a Cluster,
    machine_of: fn(&Host) -> Option<&Machine>,
    load_of: fn(&Host) -> &Load,
    /// By a node's index: the load that it has in place of `load_of`'s.
    changed: HashMap<usize, Load>,
}

impl<'a> View<'a> {
    pub fn now(cluster: &'a Cluster) -> View<'a> {
        View {
            cluster,
            machine_of: Host::machine,
            load_of: |host| &host.load,
            changed: HashMap::default(),
        }
    }

    /// Once running pods have ended, and offline nodes are back.
    pub fn idle(cluster: &'a Cluster) -> View<'a> {
        View {
            machine_of: Host::machine_in_service,
            load_of: |_| &NOTHING,
            ..View::now(cluster)
        }
    }

    /// Puts one more pod on a node.
    pub fn bind(&mut self, index: usize, pod: Arc<Pod>) {
        let Some(host) = self.cluster.hosts().get(index) else {
            return;
        };
        let before = || (self.load_of)(host).clone();
        self.changed.entry(index).or_insert_with(before).bind(pod);
    }

    pub fn cluster(&self) -> &'a Cluster {
        self.cluster
    }

    pub fn node(&self, index: usize) -> Option<(&'a Machine, &Load)> {
        let host = self.cluster.hosts().get(index)?;
        Some(((self.machine_of)(host)?, self.load(index, host)))
    }

    /// Every node by name, with its index.
    pub fn nodes(&self) -> impl Iterator<Item = (usize, &'a Machine, &Load)> {
        self.among(self.cluster.indexes().iter().copied())
    }

    pub fn among(
        &self,
        indexes: impl IntoIterator<Item = usize>,
    ) -> impl Iterator<Item = (usize, &'a Machine, &Load)> {
        indexes.into_iter().filter_map(|index| {
            let (machine, load) = self.node(index)?;
            Some((index, machine, load))
        })
    }

    /// Every load, also those whose node is not loaded.
    pub(super) fn hosts(&self) -> impl Iterator<Item = (Option<&'a Machine>, &Load)> {
        let hosts = self.cluster.hosts().iter().enumerate();
        hosts.map(|(index, host)| ((self.machine_of)(host), self.load(index, host)))
    }

    /// The pods that a pod can count on being near. To wait for pods to end is not to lose those.
    pub(super) fn company(&self, index: usize) -> &Load {
        let running = self.cluster.hosts().get(index).map(|host| &host.load);
        self.changed.get(&index).or(running).unwrap_or(&NOTHING)
    }

    pub(super) fn may_have_repellers(&self) -> bool {
        let repels = |load: &Load| !load.repellers.is_empty();
        self.cluster.has_repellers() || self.changed.values().any(repels)
    }

    fn load<'v>(&'v self, index: usize, host: &'v Host) -> &'v Load {
        self.changed
            .get(&index)
            .unwrap_or_else(|| (self.load_of)(host))
    }
}
