//! One master's agents, with only what counting and fitting read. A snapshot stores them as they are.

use serde::{Deserialize, Serialize};
use slotwise_api::Slots;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Fleet {
    /// `None` while only the pools' summaries are loaded.
    pub agents: Option<Vec<Agent>>,
    pub pools: Vec<PoolSummary>,
    /// From `det agent list`, which tells the agents' states and not their use.
    #[serde(skip)]
    pub roster: Option<Vec<Agent>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Agent {
    pub name: String,
    pub pools: Vec<String>,
    pub state: AgentState,
    /// `cuda`, `rocm` or `cpu`. Empty where the reply does not say.
    pub device: String,
    pub model: String,
    pub total: i64,
    pub used: i64,
    /// Idle slots that are disabled or draining by themselves.
    pub disabled: i64,
    /// Used slots that are not offered again once their task ends.
    pub leaving: i64,
    pub usage_known: bool,
    pub holdings: Vec<Holding>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum AgentState {
    #[default]
    Enabled,
    Draining,
    Disabled,
}

/// One task's slots on one agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Holding {
    pub task: String,
    pub slots: i64,
}

/// What the master says of a pool as a whole.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PoolSummary {
    pub name: String,
    pub device: String,
    pub in_service: i64,
    pub used: i64,
    /// Of each instance that a provider starts.
    pub slots_per_agent: i64,
    pub aux_running: i64,
    pub queued: Option<i64>,
    pub is_default_compute: bool,
    pub is_default_aux: bool,
    pub is_kubernetes: bool,
}

impl AgentState {
    pub fn new(is_enabled: bool, is_draining: bool) -> AgentState {
        match (is_enabled, is_draining) {
            (_, true) => AgentState::Draining,
            (true, false) => AgentState::Enabled,
            (false, false) => AgentState::Disabled,
        }
    }
}

impl Agent {
    pub fn is_enabled(&self) -> bool {
        self.state == AgentState::Enabled
    }

    /// Nothing but slots counts here, so none is ever stranded.
    pub fn slots(&self) -> Slots {
        let idle = self.total - self.used;
        let offline = if self.is_enabled() {
            self.disabled
        } else {
            idle
        };
        Slots {
            total: self.total,
            used: self.used,
            free: idle - offline,
            stranded: 0,
            offline,
        }
    }

    /// Whether its figures add up, which those of an edited snapshot may not.
    pub fn is_sound(&self) -> bool {
        let parts = [self.total, self.used, self.disabled, self.leaving];
        let held = self.holdings.iter().map(|each| each.slots);
        (parts.into_iter().chain(held)).all(|part| (0..=1_000_000).contains(&part))
            && self.used + self.disabled <= self.total
            && self.leaving <= self.used
    }
}

impl Fleet {
    pub fn agents(&self) -> &[Agent] {
        self.agents.as_deref().unwrap_or_default()
    }

    pub fn is_loaded(&self) -> bool {
        self.agents.is_some() || self.roster.is_some() || !self.pools.is_empty()
    }

    /// Sorted, and without those that the master says are on Kubernetes.
    pub fn pool_names(&self) -> Vec<&str> {
        let agents = self.agents().iter().chain(self.roster.iter().flatten());
        let of_agents = agents.flat_map(|agent| &agent.pools);
        let listed = self.pools.iter().map(|pool| &pool.name);
        let mut names =
            slotwise_document::words::sorted(of_agents.chain(listed).map(String::as_str));
        names.retain(|name| !self.summary(name).is_some_and(|pool| pool.is_kubernetes));
        names
    }

    pub fn summary(&self, pool: &str) -> Option<&PoolSummary> {
        self.pools.iter().find(|summary| summary.name == pool)
    }

    /// Each list that `newer` has takes the place of the old one.
    pub fn merge(&mut self, newer: Fleet) {
        if newer.agents.is_some() {
            self.agents = newer.agents;
        }
        if newer.roster.is_some() {
            self.roster = newer.roster;
        }
        if !newer.pools.is_empty() {
            self.pools = newer.pools;
        }
        self.apply_roster();
    }

    fn apply_roster(&mut self) {
        let Some(roster) = self.roster.as_ref().filter(|roster| !roster.is_empty()) else {
            return;
        };
        let known = self.agents.take().unwrap_or_default().into_iter();
        let mut known: foldhash::HashMap<String, Agent> = known
            .filter(|agent| agent.usage_known)
            .map(|agent| (agent.name.clone(), agent))
            .collect();
        let mut agents = Vec::new();
        for listed in roster {
            agents.push(match known.remove(&listed.name) {
                Some(agent) => Agent {
                    state: listed.state,
                    ..agent
                },
                None => listed.clone(),
            });
        }
        agents.extend(known.into_values());
        agents.sort_by(|a, b| a.name.cmp(&b.name));
        self.agents = Some(agents);
    }
}
