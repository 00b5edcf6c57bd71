//! The pools of managers that are not Kubernetes, with their agents.

use super::{PoolState, SiteSnapshot};
use slotwise_api::Slots;
use slotwise_cluster::agents::{Agent, Fleet, Fleets, PoolSummary, TaskAllocation};
use slotwise_engine::agents::placement::AgentRoom;
use slotwise_engine::agents::{AgentRules, Provider};
use slotwise_frontends::platforms::{AgentManager, PoolDefinition};

/// A pool whose manager's replies are loaded.
#[derive(Clone, Copy)]
pub struct AgentPool<'a> {
    pub definition: &'a PoolDefinition,
    pub label: &'a str,
    rules: &'a AgentRules,
    pub fleet: &'a Fleet,
}

impl<'a> SiteSnapshot<'a> {
    pub fn fleet_of(self, manager: &str) -> Option<&'a Fleet> {
        let mut owners = self.pool_set.fleets.iter();
        let (_, position) = owners.find(|(owner, _)| owner == manager)?;
        self.fleets.get(*position)
    }

    pub fn agent_pool(self, pool: &'a PoolState) -> Option<AgentPool<'a>> {
        let definition = &pool.definition;
        Some(AgentPool {
            definition,
            label: &pool.label,
            rules: definition.agents.as_ref()?,
            fleet: self.fleet_of(&definition.manager)?,
        })
    }

    pub fn agent_pools_in(self, manager: &str) -> impl Iterator<Item = AgentPool<'a>> {
        self.pools_of(manager)
            .filter_map(move |pool| self.agent_pool(pool))
    }

    /// The counts of a pool of any manager.
    pub fn slots_of(self, pool: &'a PoolState) -> Option<Slots> {
        pool.slots().or_else(|| self.agent_pool(pool)?.slots())
    }
}

impl<'a> AgentPool<'a> {
    pub fn has(self, agent: &Agent) -> bool {
        let is_own = |name: &String| {
            *name == self.definition.name || Some(name) == self.rules.alias_of.as_ref()
        };
        agent.pools.iter().any(is_own)
    }

    pub fn agents(self) -> impl Iterator<Item = &'a Agent> {
        let all = self.fleet.agents().iter();
        all.filter(move |agent| self.has(agent))
    }

    pub fn rooms(self) -> Vec<AgentRoom<'a>> {
        self.agents().map(AgentRoom::now).collect()
    }

    pub fn knows_agents(self) -> bool {
        self.fleet.agents.is_some()
    }

    pub fn knows_usage(self) -> bool {
        self.agents().all(|agent| agent.usage_known)
    }

    pub fn summary(self) -> Option<&'a PoolSummary> {
        self.fleet.summary(&self.definition.name)
    }

    /// The config's rules, with the size of an instance as the master or a running agent shows it.
    pub fn rules(self) -> AgentRules {
        let reported = self.summary().map(|pool| pool.slots_per_agent);
        let reported = reported.filter(|slots| (0..=1_000_000).contains(slots));
        let seen = self.agents().map(|agent| agent.total).max();
        AgentRules {
            provider: self.rules.provider.map(|provider| Provider {
                slots: reported.or(provider.slots).or(seen),
                ..provider
            }),
            ..self.rules.clone()
        }
    }

    /// Without the agents, the master's summary gives only the slots that are in service.
    pub fn slots(self) -> Option<Slots> {
        if self.knows_agents() {
            return Some(sum(self.agents()));
        }
        let summary = self.summary()?;
        let total = summary.in_service.max(summary.used);
        Some(Slots {
            total,
            used: summary.used,
            free: total - summary.used,
            ..Slots::default()
        })
    }
}

pub fn sum<'a>(agents: impl Iterator<Item = &'a Agent>) -> Slots {
    let mut slots = Slots::default();
    for agent in agents {
        slots.add(agent.slots(), 1);
    }
    slots
}

/// For each manager whose agents are loaded, the position of its fleet. `configured` are the pools of all managers.
pub fn assign(
    managers: &[AgentManager<'_>],
    configured: &[&str],
    fleets: &Fleets,
) -> Vec<(String, usize)> {
    let is_named = |name: Option<&str>| managers.iter().any(|each| Some(each.name) == name);
    let newest_first = fleets.iter().rev();
    let unnamed: Vec<(usize, Vec<&str>)> = newest_first
        .filter(|(_, name, _)| !is_named(*name))
        .map(|(position, _, fleet)| (position, fleet.pool_names()))
        .collect();
    let mut owners: Vec<(String, usize)> = Vec::new();
    let (mut taken, mut are_partitions_taken): (Vec<&str>, bool) = (Vec::new(), false);
    for manager in managers {
        let is_own = |pool: &&str| {
            let is_partition =
                manager.finds_partitions && !are_partitions_taken && !configured.contains(pool);
            (manager.pools.contains(pool) || is_partition) && !taken.contains(pool)
        };
        let named = fleets
            .iter()
            .find(|(_, name, _)| *name == Some(manager.name));
        let by_pools = unnamed.iter().find(|(_, pools)| {
            pools.iter().any(is_own) || (pools.is_empty() && managers.len() == 1)
        });
        if let Some((position, ..)) = named {
            owners.push((manager.name.to_owned(), position));
        } else if let Some((position, _)) = by_pools {
            owners.push((manager.name.to_owned(), *position));
            // Two managers with a pool of one name are two masters, and the reply is the first one's.
            taken.extend(&manager.pools);
            are_partitions_taken |= manager.finds_partitions;
        }
    }
    owners
}

/// The master hides other users' containers, and does not know the names of Slurm's and PBS's own jobs.
pub fn task_name(holding: &TaskAllocation) -> &str {
    match holding.task.as_str() {
        "" => "a hidden task",
        name if name.ends_with("placeholder") => "jobs of the queue",
        name => name,
    }
}
