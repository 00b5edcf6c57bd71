//! Every pool's counts, and each cluster's totals.

use super::{add_site_findings, agents};
use foldhash::HashMap;
use slotwise_api::{ClusterTotal, Count, NodeNames, Pool, Pools, ResourceSlots, SlotUnit, Slots};
use slotwise_cluster::hardware::Hardware;
use slotwise_cluster::{Cluster, Node, Resource};
use slotwise_decide::pools::sizes::SizeCounter;
use slotwise_decide::pools::{
    CountedPool, PoolSource, PoolState, SiteSnapshot, faults, limit, offerings, room,
};
use slotwise_engine::counts::{PoolCounts, gpus};
use slotwise_engine::scheduling::ClusterView;
use slotwise_frontends::platforms::Platform;
use slotwise_report::site::pools as report;
use std::collections::BTreeMap;
use std::sync::Arc;

pub fn pools(site: SiteSnapshot<'_>) -> Pools {
    let mut summaries = Summaries::new(site);
    let pools = site.pool_set.pools.iter().enumerate();
    let pools = pools
        .map(|(index, state)| summaries.of(index, state))
        .collect();
    let mut found = site.settings_findings.clone();
    add_site_findings(site, &mut found);
    Pools {
        pools,
        clusters: site
            .clusters()
            .map(|(manager, cluster)| total(site, manager, cluster))
            .chain(agents::totals(site))
            .collect(),
        diagnostics: site.pool_set.resolve(found),
        source: None,
    }
}

fn total(site: SiteSnapshot<'_>, manager: &str, cluster: &Cluster) -> ClusterTotal {
    let mut slots = Slots::default();
    let mut by_unit: BTreeMap<&str, Slots> = BTreeMap::new();
    // A pool that shows no count adds nothing to the total.
    let pools = site.summed_in(manager);
    let undecided = pools.filter(|pool| !pool.counts.is_decided());
    let undecided: Vec<usize> = undecided.map(|pool| pool.index).collect();
    for (pool, member) in site.best_members(manager, cluster).into_iter().flatten() {
        if undecided.contains(&pool.index) {
            continue;
        }
        slots.add(member.slots, 1);
        by_unit
            .entry(pool.counts.unit())
            .or_default()
            .add(member.slots, 1);
    }
    let inventory = cluster.inventory();
    let gpus = cluster
        .nodes()
        .map(|node| gpus::offered(node, &inventory).min(i32::MAX.into()));
    let divided = cluster.nodes().filter(|node| node.hardware.divides_gpus());
    let parts = divided.map(|node| node.allocatable.gpus().min(i32::MAX.into()));
    let first_pool = site.summed_in(manager).next();
    let (resource, by_resource) = if by_unit.len() > 1 {
        let parts = by_unit.into_iter().map(|(resource, slots)| ResourceSlots {
            resource: resource.to_owned(),
            slots,
        });
        (None, Some(parts.collect()))
    } else {
        let only = by_unit.into_keys().next();
        (only.or(first_pool.map(|pool| pool.counts.unit())), None)
    };
    ClusterTotal {
        manager: manager.to_owned(),
        manager_type: None,
        nodes: cluster.node_count(),
        pods: cluster.pod_count(),
        usage_known: cluster.knows_pods,
        gpus: gpus.sum(),
        gpu_parts: parts.sum(),
        resource: resource.map(str::to_owned),
        by_resource,
        slots,
    }
}

/// Summarises pools, and caches what the pools of one manager have in common.
pub struct Summaries<'a> {
    site: SiteSnapshot<'a>,
    caches: HashMap<&'a str, NodeCache<'a>>,
}

impl<'a> Summaries<'a> {
    pub fn new(site: SiteSnapshot<'a>) -> Summaries<'a> {
        Summaries {
            site,
            caches: HashMap::default(),
        }
    }

    pub fn of(&mut self, index: usize, state: &'a PoolState) -> Pool {
        let PoolState {
            definition,
            label,
            counts,
            ..
        } = state;
        let mut summary = Pool {
            manager: definition.manager.clone(),
            name: definition.name.clone(),
            label: label.clone(),
            description: definition.description.clone(),
            inferred: (state.source == PoolSource::NodeGroups).then_some(true),
            resource: counts.as_ref().map(|counts| counts.unit().to_owned()),
            ..Pool::default()
        };
        if let Some(rules) = &definition.agents {
            summary.manager_type = Some(rules.scheduler.kind().to_owned());
            match self.site.agent_pool(state) {
                Some(pool) => agents::add_counts(pool, &mut summary),
                None => summary.reason = Some(report::NO_AGENTS.to_owned()),
            }
            return summary;
        }
        match (self.site.pool(index), &definition.pod, counts) {
            (Some(pool), ..) if !pool.counts.is_decided() => {
                summary.reason = Some(report::UNKNOWN_SELECTOR.to_owned())
            }
            (Some(pool), ..) => self.add_counts(pool, &mut summary),
            (None, Err(why), _) => summary.reason = Some(why.to_string()),
            (None, Ok(_), None) => summary.reason = Some(report::INVALID_POD_SPEC.to_owned()),
            (None, Ok(_), Some(_)) => summary.reason = Some(report::NO_NODES.to_owned()),
        }
        summary
    }

    fn add_counts(&mut self, pool: CountedPool<'a>, summary: &mut Pool) {
        let cache = self.caches.entry(&pool.definition.manager);
        let cache = cache
            .or_insert_with(|| NodeCache::new(self.site, &pool.definition.manager, pool.cluster));
        summary.nodes = cache.names(pool.counts);
        summary.models = cache.models(pool.counts);
        summary.unit = Some(cache.unit(pool.counts));
        summary.slots = Some(pool.counts.slots);
        summary.usage_known = pool.cluster.knows_pods;
        // A slot of memory is a whole notebook, and nobody asks for several.
        summary.largest =
            (pool.counts.slot.resource != Resource::MEMORY).then(|| room::largest(pool));
        summary.limit = limit::of(pool).map(|limit| report::limit(&limit));
        summary.growth = faults::growth(self.site, pool).map(|it| report::growth(&it));
        if let Some((platform, position)) = self.site.pool_set.platform_of(pool.index)
            && platform.notebooks().is_some()
        {
            summary.sizes = cache.sizes.as_mut().map(|sizes| sizes.counts(position));
        }
        summary.offerings = offerings::counts(self.site, pool);
    }
}

/// A cluster's nodes, with what each of its pools would otherwise work out again.
struct NodeCache<'a> {
    cluster: &'a Cluster,
    /// By a node's index: its place in the order of names.
    ranks: Vec<usize>,
    sizes: Option<SizeCounter<'a>>,
}

impl<'a> NodeCache<'a> {
    fn new(site: SiteSnapshot<'a>, manager: &'a str, cluster: &'a Cluster) -> NodeCache<'a> {
        let mut ranks = vec![0; cluster.node_infos().len()];
        for (rank, index) in cluster.indexes().iter().enumerate() {
            if let Some(place) = ranks.get_mut(*index) {
                *place = rank;
            }
        }
        let notebooks = site.pool_set.first_with(Platform::notebooks);
        NodeCache {
            cluster,
            ranks,
            sizes: notebooks.map(|(_, notebooks)| {
                SizeCounter::new(
                    notebooks,
                    site.destination(manager),
                    ClusterView::now(cluster),
                )
            }),
        }
    }

    fn names(&self, counts: &PoolCounts) -> NodeNames {
        let ranks = counts.indexes().filter_map(|index| self.ranks.get(index));
        let mut ranks: Vec<usize> = ranks.copied().collect();
        ranks.sort_unstable();
        let indexes = ranks
            .iter()
            .filter_map(|it| self.cluster.indexes().get(*it));
        self.cluster.names_of(indexes.copied().collect())
    }

    fn unit(&self, counts: &PoolCounts) -> SlotUnit {
        let mut seen: Vec<*const Hardware> = Vec::new();
        let mut units = Vec::new();
        for node in counts
            .indexes()
            .filter_map(|index| self.cluster.node(index))
        {
            if !seen.contains(&Arc::as_ptr(&node.hardware)) {
                seen.push(Arc::as_ptr(&node.hardware));
                units.push(counts.unit_on(Some(node)));
            }
        }
        units.dedup();
        match units.as_slice() {
            [] => counts.unit_on(None),
            [unit] => *unit,
            _ => SlotUnit::Mixed,
        }
    }

    fn models(&self, counts: &PoolCounts) -> Vec<Count> {
        // Slots of memory are the same on every node, whichever GPUs the node has.
        if counts.counts(&Resource::MEMORY) && counts.slots.total > 0 {
            return vec![Count {
                name: report::memory_slot(counts.slot.size),
                slots: counts.slots.total as f64,
            }];
        }
        // Nodes that are alike share one `Hardware`, so its address stands for it.
        let mut sums: HashMap<*const Hardware, (&Hardware, i64)> = HashMap::default();
        let mut devices: Vec<(&str, f64)> = Vec::new();
        for member in &counts.members {
            let Some(node @ Node { hardware, .. }) = self.cluster.node(member.index) else {
                continue;
            };
            match counts.device_model(node) {
                Some(model) => devices.push((model, member.slots.total as f64)),
                None => {
                    sums.entry(Arc::as_ptr(hardware)).or_insert((hardware, 0)).1 +=
                        member.slots.total
                }
            }
        }
        let named = sums
            .values()
            .map(|(hardware, slots)| (hardware.slot_name(&counts.slot.resource), *slots as f64));
        let named: Vec<(String, f64)> = named.collect();
        ranked(
            named
                .iter()
                .map(|(name, slots)| (name.as_str(), *slots))
                .chain(devices),
        )
    }
}

/// Adds up by name, the largest first.
pub fn ranked<'a>(amounts: impl Iterator<Item = (&'a str, f64)>) -> Vec<Count> {
    let mut sums: HashMap<&str, f64> = HashMap::default();
    for (name, slots) in amounts {
        *sums.entry(name).or_default() += slots;
    }
    let counts = sums.into_iter().map(|(name, slots)| Count {
        name: name.to_owned(),
        slots,
    });
    let mut counts: Vec<Count> = counts.collect();
    counts.sort_by(|a, b| {
        b.slots
            .total_cmp(&a.slots)
            .then_with(|| a.name.cmp(&b.name))
    });
    counts
}
