//! A site whose counts are up to date. Every question is answered from such a snapshot.

use super::{Clusters, PoolSet, PoolSource, PoolState};
use slotwise_api::Settings;
use slotwise_cluster::Cluster;
use slotwise_cluster::agents::Fleets;
use slotwise_cluster::replies::Database;
use slotwise_document::Findings;
use slotwise_engine::Destination;
use slotwise_engine::counts::{Member, PoolCounts};
use slotwise_frontends::platforms::PoolDefinition;

#[derive(Clone, Copy)]
pub struct SiteSnapshot<'a> {
    pub settings: &'a Settings,
    /// Why the last settings were refused. Every result repeats these findings.
    pub settings_findings: &'a Findings,
    pub pool_set: &'a PoolSet,
    pub clusters: &'a Clusters,
    pub fleets: &'a Fleets,
    pub database: &'a Database,
    /// Answers mask the config's private values.
    pub withholds_config: bool,
}

/// A pool that has a one-slot pod, and nodes to try it on.
#[derive(Clone, Copy)]
pub struct CountedPool<'a> {
    /// Its position among all pools.
    pub index: usize,
    /// Its position among the pools of its platform.
    pub position: usize,
    pub source: PoolSource,
    pub definition: &'a PoolDefinition,
    pub label: &'a str,
    pub counts: &'a PoolCounts,
    /// The message with which an admission plugin refuses its pod.
    pub refusal: Option<&'a str>,
    pub cluster: &'a Cluster,
}

impl CountedPool<'_> {
    /// False if the two pools' slots are different devices, even on one node.
    pub fn competes_with(self, other: CountedPool<'_>) -> bool {
        let (own, theirs) = (&self.counts.slot.resource, &other.counts.slot.resource);
        own.device_name() == theirs.device_name() || !own.is_gpu() || !theirs.is_gpu()
    }
}

impl<'a> SiteSnapshot<'a> {
    /// Each cluster whose nodes are known, with its manager.
    pub fn clusters(self) -> impl Iterator<Item = (&'a str, &'a Cluster)> {
        self.clusters.known(&self.pool_set.managers)
    }

    pub fn cluster_of(self, manager: &str) -> Option<&'a Cluster> {
        self.clusters()
            .find(|(owner, _)| *owner == manager)
            .map(|(_, cluster)| cluster)
    }

    pub fn destination(self, manager: &'a str) -> Destination<'a> {
        Destination::new(self.settings, manager, self.cluster_of(manager))
    }

    pub fn pools_of(self, manager: &str) -> impl Iterator<Item = &'a PoolState> {
        self.pool_set
            .pools
            .iter()
            .filter(move |pool| pool.definition.manager == manager)
    }

    pub fn pool(self, index: usize) -> Option<CountedPool<'a>> {
        let PoolState {
            definition,
            label,
            counts,
            refusal,
            position,
            source,
            ..
        } = self.pool_set.pools.get(index)?;
        Some(CountedPool {
            index,
            position: *position,
            source: *source,
            definition,
            label,
            counts: counts.as_ref()?,
            refusal: refusal.as_deref(),
            cluster: self.cluster_of(&definition.manager)?,
        })
    }

    pub fn counted(self) -> impl Iterator<Item = CountedPool<'a>> {
        (0..self.pool_set.pools.len()).filter_map(move |index| self.pool(index))
    }

    pub fn counted_in(self, manager: &str) -> impl Iterator<Item = CountedPool<'a>> {
        self.counted()
            .filter(move |pool| pool.definition.manager == manager)
    }

    /// The pools whose slots can be added up: the GPU pools, if the manager has both GPU and CPU pools.
    pub fn summed_in(self, manager: &str) -> impl Iterator<Item = CountedPool<'a>> {
        let is_gpu_pool = |pool: CountedPool<'_>| pool.counts.slot.resource.is_gpu();
        let has_gpus = self.counted_in(manager).any(is_gpu_pool);
        self.counted_in(manager)
            .filter(move |pool| is_gpu_pool(*pool) == has_gpus)
    }

    /// By a node's index: for each kind of GPU on the node, the pool that can use the most of them.
    pub fn best_members(
        self,
        manager: &str,
        cluster: &Cluster,
    ) -> Vec<Vec<(CountedPool<'a>, &'a Member)>> {
        let usable = |member: &Member| (member.slots.free, member.slots.stranded);
        let mut best: Vec<Vec<(CountedPool<'a>, &Member)>> =
            vec![Vec::new(); cluster.node_infos().len()];
        for pool in self.summed_in(manager) {
            for member in &pool.counts.members {
                let Some(known) = best.get_mut(member.index) else {
                    continue;
                };
                match known
                    .iter_mut()
                    .find(|(other, _)| other.competes_with(pool))
                {
                    Some(competitor) if usable(competitor.1) < usable(member) => {
                        *competitor = (pool, member)
                    }
                    Some(_) => {}
                    None => known.push((pool, member)),
                }
            }
        }
        best
    }
}
