//! A cluster as it is or as it would be. A view copies only the nodes whose load it changes.

use crate::cluster::records::Catalog;
use crate::cluster::{Cluster, Host, Load, Machine, Pod};
use foldhash::HashMap;
use std::sync::{Arc, LazyLock};

static NOTHING: LazyLock<Load> = LazyLock::new(Load::default);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    Now,
    /// Once all has happened that happens by itself.
    Later,
}

#[derive(Clone)]
pub struct View<'a> {
    cluster: &'a Cluster,
    catalog: Catalog<'a>,
    moment: Moment,
    machine_of: fn(&Host) -> Option<&Machine>,
    load_of: fn(&Host) -> &Load,
    /// By a node's index: the load that it has in place of `load_of`'s.
    changed: HashMap<usize, Arc<Load>>,
}

impl<'a> View<'a> {
    pub fn now(cluster: &'a Cluster) -> View<'a> {
        View {
            cluster,
            catalog: Catalog::of(Some(cluster.records())),
            moment: Moment::Now,
            machine_of: Host::machine,
            load_of: |host| &host.load,
            changed: HashMap::default(),
        }
    }

    /// Once running pods have ended, and offline nodes are back. Pods that belong to their node stay.
    pub fn idle(cluster: &'a Cluster) -> View<'a> {
        View {
            machine_of: Host::machine_in_service,
            moment: Moment::Later,
            load_of: |host| &host.lasting,
            ..View::now(cluster)
        }
    }

    /// With a file's own objects over the cluster's.
    pub fn with(self, catalog: Catalog<'a>) -> View<'a> {
        View { catalog, ..self }
    }

    /// Takes a pod off its node.
    pub fn unbind(&mut self, index: usize, gone: &Pod) {
        if let Some((_, load)) = self.node(index) {
            let rest = load.with_only(|pod| !std::ptr::eq(pod, gone));
            self.changed.insert(index, Arc::new(rest));
        }
    }

    /// Puts one more pod on a node.
    pub fn bind(&mut self, index: usize, pod: Arc<Pod>) {
        let Some(host) = self.cluster.hosts().get(index) else {
            return;
        };
        let before = || Arc::new((self.load_of)(host).clone());
        Arc::make_mut(self.changed.entry(index).or_insert_with(before)).bind(pod);
    }

    pub fn cluster(&self) -> &'a Cluster {
        self.cluster
    }

    pub fn catalog(&self) -> Catalog<'a> {
        self.catalog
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
        self.changed
            .get(&index)
            .map(Arc::as_ref)
            .or(running)
            .unwrap_or(&NOTHING)
    }

    pub(super) fn may_have_repellers(&self) -> bool {
        let repels = |load: &Arc<Load>| !load.repellers.is_empty();
        self.cluster.has_repellers() || self.changed.values().any(repels)
    }

    fn load<'v>(&'v self, index: usize, host: &'v Host) -> &'v Load {
        self.changed
            .get(&index)
            .map_or_else(|| (self.load_of)(host), Arc::as_ref)
    }
}
