//! The agents of one Determined master, with only the fields that counting and fitting read.
//!
//! Snapshots store these structs with serde, so their field names are a stored format.

use serde::{Deserialize, Serialize};
use slotwise_api::Slots;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Fleet {
    /// This is `None` while only the pool summaries are loaded.
    pub agents: Option<Vec<Agent>>,
    pub pools: Vec<PoolSummary>,
    /// The agents from `det agent list`, which shows their states but not their used slots.
    /// A snapshot does not hold them, because their states have been applied to `agents`.
    #[serde(skip_serializing)]
    pub listed_agents: Option<Vec<Agent>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Agent {
    pub name: String,
    pub pools: Vec<String>,
    pub state: AgentState,
    /// The slot type: `cuda`, `rocm` or `cpu`. This is empty if the reply does not say.
    pub device: String,
    pub model: String,
    pub total: i64,
    pub used: i64,
    /// The idle slots that are disabled or draining individually.
    pub disabled: i64,
    /// The used slots that will not be offered again once their task ends.
    pub leaving: i64,
    pub usage_known: bool,
    #[serde(rename = "holdings")]
    pub allocations: Vec<TaskAllocation>,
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
pub struct TaskAllocation {
    pub task: String,
    pub slots: i64,
}

/// The master's totals and settings for one resource pool.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PoolSummary {
    pub name: String,
    pub device: String,
    pub in_service: i64,
    pub used: i64,
    /// The slots of each instance that the pool's provider starts.
    pub slots_per_agent: i64,
    pub aux_running: i64,
    pub queued: Option<i64>,
    pub is_default_compute: bool,
    pub is_default_aux: bool,
    pub is_kubernetes: bool,
}

impl AgentState {
    pub fn new(is_enabled: bool, is_draining: bool) -> AgentState {
        if is_draining {
            AgentState::Draining
        } else if is_enabled {
            AgentState::Enabled
        } else {
            AgentState::Disabled
        }
    }
}

impl Agent {
    pub fn is_enabled(&self) -> bool {
        self.state == AgentState::Enabled
    }

    /// The agent's slot counts. No slot is ever stranded, because an agent has no other resource to run out of.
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

    /// Whether the agent's slot counts add up. In an edited snapshot they may not.
    pub fn is_consistent(&self) -> bool {
        let parts = [self.total, self.used, self.disabled, self.leaving];
        let held = self.allocations.iter().map(|each| each.slots);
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
        self.agents.is_some() || self.listed_agents.is_some() || !self.pools.is_empty()
    }

    /// The sorted pool names, without the pools that the master runs on Kubernetes.
    pub fn pool_names(&self) -> Vec<&str> {
        let agents = self
            .agents()
            .iter()
            .chain(self.listed_agents.iter().flatten());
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

    /// Each list that `newer` has replaces the old list.
    pub fn merge(&mut self, newer: Fleet) {
        if newer.agents.is_some() {
            self.agents = newer.agents;
        }
        if newer.listed_agents.is_some() {
            self.listed_agents = newer.listed_agents;
        }
        if !newer.pools.is_empty() {
            self.pools = newer.pools;
        }
        self.apply_agent_states();
    }

    fn apply_agent_states(&mut self) {
        let Some(listed_agents) = self
            .listed_agents
            .as_ref()
            .filter(|listed_agents| !listed_agents.is_empty())
        else {
            return;
        };
        let known = self.agents.take().unwrap_or_default().into_iter();
        let mut known: foldhash::HashMap<String, Agent> = known
            .filter(|agent| agent.usage_known)
            .map(|agent| (agent.name.clone(), agent))
            .collect();
        let mut agents = Vec::new();
        for listed in listed_agents {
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
