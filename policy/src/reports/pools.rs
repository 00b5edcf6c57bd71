//! Every pool's counts, and each cluster's totals.

use super::clusters::Clusters;
use super::site::{Layout, PoolState, Site};
use super::tally::Tally;
use crate::cluster::{Cluster, Machine, Resource};
use crate::platforms::{Launch, PoolPlan};
use crate::scheduling::{Fit, World};
use foldhash::HashMap;
use slotwise_api::*;

/// Adds up by name, the largest first.
pub(super) fn ranked(amounts: &mut dyn Iterator<Item = (&str, f64)>) -> Vec<Count> {
    let (mut counts, mut places): (Vec<Count>, HashMap<&str, usize>) = Default::default();
    for (name, slots) in amounts {
        let place = *places.entry(name).or_insert(counts.len());
        match counts.get_mut(place) {
            Some(count) => count.slots += slots,
            None => counts.push(Count {
                name: name.to_owned(),
                slots,
            }),
        }
    }
    counts.sort_by(|a, b| {
        b.slots
            .total_cmp(&a.slots)
            .then_with(|| a.name.cmp(&b.name))
    });
    counts
}

/// What a slot of this resource is on the node.
pub(super) fn model_of(machine: &Machine, resource: &Resource) -> String {
    let model = if *resource == Resource::CPU {
        machine.instance_type()
    } else {
        machine.model()
    }
    .unwrap_or("unlabelled");
    match machine.sharing().filter(|_| *resource == Resource::NVIDIA) {
        Some(sharing) => format!("{model} ({sharing})"),
        None => model.to_owned(),
    }
}

/// A cluster's nodes, with what each of its pools would otherwise work out again.
pub(super) struct Roster<'a> {
    cluster: &'a Cluster,
    names: Vec<&'a str>,
    /// By a node's index: its place in the order of names, and its model once that is needed.
    ranks: Vec<usize>,
    models: Vec<std::cell::OnceCell<String>>,
}

impl<'a> Roster<'a> {
    pub fn new(cluster: &'a Cluster) -> Roster<'a> {
        let mut ranks = vec![0; cluster.index_bound()];
        for (rank, (index, ..)) in cluster.nodes().enumerate() {
            ranks
                .get_mut(index)
                .into_iter()
                .for_each(|place| *place = rank);
        }
        let names = cluster
            .nodes()
            .map(|(_, machine, _)| machine.name.as_str())
            .collect();
        Roster {
            cluster,
            names,
            models: vec![std::cell::OnceCell::new(); ranks.len()],
            ranks,
        }
    }

    pub fn names(&self, tally: &Tally) -> Vec<String> {
        let mut ranks: Vec<usize> = tally
            .members
            .iter()
            .filter_map(|member| self.ranks.get(member.index).copied())
            .collect();
        ranks.sort_unstable();
        ranks
            .into_iter()
            .filter_map(|rank| Some((*self.names.get(rank)?).to_owned()))
            .collect()
    }

    fn models(&self, tally: &Tally) -> Vec<Count> {
        ranked(&mut tally.members.iter().filter_map(|member| {
            let (machine, _) = self.cluster.node(member.index)?;
            Some((
                self.models
                    .get(member.index)?
                    .get_or_init(|| model_of(machine, &tally.slot.resource))
                    .as_str(),
                member.slots.total as f64,
            ))
        }))
    }
}

fn largest(plan: &PoolPlan, tally: &Tally, cluster: &Cluster) -> Largest {
    let roomiest = tally
        .members
        .iter()
        .map(|member| member.largest)
        .max()
        .unwrap_or(0);
    let most = plan
        .max_slots_per_pod
        .filter(|most| (1..=roomiest).contains(most));
    let pods = most.map_or(0, |most| tally.pods_of(most, cluster));
    Largest {
        in_one_pod: roomiest.min(plan.max_slots_per_pod.unwrap_or(i64::MAX).max(1)),
        in_several_pods: most
            .filter(|_| pods > 1)
            .map_or(0, |most| most.saturating_mul(pods)),
    }
}

/// How many copies of a pod bind anywhere in the cluster.
pub(super) fn copies(
    launch: Option<Launch>,
    cluster: &Cluster,
    world: World,
    settings: &Settings,
) -> i64 {
    let Some(pod) = launch.and_then(|launch| launch.candidate(settings)) else {
        return 0;
    };
    Fit::new(&pod, cluster, world)
        .capacity(&pod, cluster, &mut (0..cluster.index_bound()), i64::MAX)
        .total()
}

impl Layout {
    pub fn pool(
        &self,
        index: usize,
        PoolState { plan, tally }: &PoolState,
        roster: Option<&Roster<'_>>,
        settings: &Settings,
    ) -> Pool {
        let mut pool = Pool {
            manager: plan.manager.clone(),
            name: plan.name.clone(),
            label: self.label(plan),
            description: plan.description.clone(),
            resource: tally
                .as_ref()
                .map(|tally| tally.slot.resource.name().to_owned()),
            ..Pool::default()
        };
        let (Some(tally), Some(roster)) = (tally, roster) else {
            let other = if tally.is_some() {
                "No nodes are loaded for it."
            } else {
                "Its pod spec is invalid."
            };
            return Pool {
                reason: Some(
                    plan.pod
                        .as_ref()
                        .err()
                        .map_or(other, String::as_str)
                        .to_owned(),
                ),
                ..pool
            };
        };
        let cluster = roster.cluster;
        (pool.nodes, pool.models) = (roster.names(tally), roster.models(tally));
        (pool.slots, pool.usage_known) = (Some(tally.slots), cluster.knows_pods);
        pool.largest = Some(largest(plan, tally, cluster));
        pool.sizes = self.config.hub().map(|hub| {
            let count = |name: Option<String>| {
                let [without_gpu, with_gpu] = [0, 1].map(|gpus| {
                    copies(
                        hub.notebook(index, name.as_deref(), gpus),
                        cluster,
                        World::Now,
                        settings,
                    )
                });
                SizeCount {
                    name,
                    without_gpu,
                    with_gpu,
                }
            };
            std::iter::once(None)
                .chain(hub.size_names().into_iter().map(Some))
                .map(count)
                .collect()
        });
        pool
    }

    /// By a node's index: its slots under the pool that can use it best.
    pub fn best_slots(&self, clusters: &Clusters, cluster: &Cluster) -> Vec<Option<Slots>> {
        let mut best: Vec<Option<Slots>> = vec![None; cluster.index_bound()];
        for (_, tally, _) in self
            .counted(clusters)
            .filter(|(.., own)| std::ptr::eq(*own, cluster))
        {
            for member in &tally.members {
                let worth = |slots: &Slots| (slots.free, slots.stranded);
                if let Some(known) = best
                    .get_mut(member.index)
                    .filter(|known| known.is_none_or(|known| worth(&known) < worth(&member.slots)))
                {
                    *known = Some(member.slots);
                }
            }
        }
        best
    }
}

impl Site {
    pub fn pools(&mut self) -> Pools {
        self.refresh();
        let rosters: Vec<(&str, Roster<'_>)> = self
            .clusters
            .known()
            .map(|held| (held.manager.as_str(), Roster::new(&held.cluster)))
            .collect();
        let pool = |(index, state): (usize, &PoolState)| {
            let roster = rosters
                .iter()
                .find(|(manager, _)| *manager == state.plan.manager)
                .map(|(_, roster)| roster);
            self.layout.pool(index, state, roster, &self.settings)
        };
        let total = |(manager, Roster { cluster, .. }): &(&str, Roster<'_>)| {
            let mut slots = Slots::default();
            self.layout
                .best_slots(&self.clusters, cluster)
                .into_iter()
                .flatten()
                .for_each(|node| slots.add(node, 1));
            let pool = self
                .layout
                .counted(&self.clusters)
                .find(|(plan, ..)| plan.manager == *manager);
            ClusterTotal {
                manager: (*manager).to_owned(),
                nodes: cluster.node_count(),
                pods: cluster.pod_count(),
                usage_known: cluster.knows_pods,
                gpus: cluster
                    .nodes()
                    .map(|(_, machine, _)| machine.allocatable.gpus().min(i32::MAX.into()))
                    .sum(),
                resource: pool.map(|(_, tally, _)| tally.slot.resource.name().to_owned()),
                slots,
            }
        };
        let mut findings = self.settings_findings.clone();
        self.pool_findings(&self.layout, &mut findings);
        Pools {
            pools: self.layout.pools.iter().enumerate().map(pool).collect(),
            clusters: rosters.iter().map(total).collect(),
            diagnostics: self.layout.resolve(findings),
        }
    }

    /// Only the slots, in the order of `pools`. After a watch event, the cost follows the change and not the cluster.
    pub fn counts(&mut self) -> Vec<Option<Slots>> {
        self.refresh();
        self.layout
            .pools
            .iter()
            .map(|pool| {
                pool.tally
                    .as_ref()
                    .filter(|tally| !tally.is_outdated())
                    .map(|tally| tally.slots)
            })
            .collect()
    }
}
