//! Reads agents and their slots from `/api/v1/agents`, `det slot list --json` or `det agent list --json`.
//!
//! Follows Determined 0.38, `proto/src/determined/agent/v1/agent.proto` and `harness/determined/cli/agent.py`.

use super::{fields, unreadable};
use crate::agents::{Agent, AgentState, Fleet, PoolSummary, TaskAllocation};
use slotwise_document::Finding;
use slotwise_json::read;
use std::collections::BTreeMap;

const MAX_SLOTS: i64 = 1_000_000;

#[derive(Default)]
pub struct FleetBuilder {
    fleet: Fleet,
    /// The agents of the API reply that is being read.
    listed: Vec<Agent>,
    /// The agents that the rows of `det slot list` mention, by name.
    rows: BTreeMap<String, Agent>,
}

/// One slot, from the API or from `det slot list`.
struct Slot<'a> {
    is_offered: bool,
    task: Option<&'a str>,
    kind: &'a str,
    brand: &'a str,
}

impl FleetBuilder {
    pub fn is_empty(&self) -> bool {
        !self.fleet.is_loaded() && self.listed.is_empty() && self.rows.is_empty()
    }

    /// Reads one item of a list. Returns whether the item is an agent or a slot.
    pub fn item(&mut self, json: &[u8]) -> Result<bool, Finding> {
        let keys: fields::DistinguishingKeys<'_> = read(json).unwrap_or_default();
        if keys.of_agent.is_set() {
            self.listed.push(from_api(read(json).map_err(unreadable)?));
        } else if keys.of_slot_row.is_set() {
            self.add_slot_row(read(json).map_err(unreadable)?);
        } else if keys.of_agent_row.is_set() {
            let agent = from_row(read(json).map_err(unreadable)?);
            self.fleet.listed_agents.get_or_insert_default().push(agent);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Ends the API's list of agents, which replaces any earlier `det agent list`. Returns how many agents it had.
    pub fn end_list(&mut self) -> usize {
        let mut agents = std::mem::take(&mut self.listed);
        agents.sort_by(|a, b| a.name.cmp(&b.name));
        self.fleet.listed_agents = Some(Vec::new());
        self.fleet.agents.insert(agents).len()
    }

    pub fn add_pools(&mut self, pools: &[fields::Pool]) {
        let summary = |pool: &fields::Pool| PoolSummary {
            name: pool.name.clone(),
            device: device(&pool.slot_type),
            in_service: pool.in_service.clamp(0, i32::MAX.into()),
            used: pool.used.clamp(0, i32::MAX.into()),
            slots_per_agent: pool.slots_per_agent,
            aux_running: pool.aux_running,
            queued: pool.stats.as_ref().map(|stats| stats.queued),
            is_default_compute: pool.is_default_compute,
            is_default_aux: pool.is_default_aux,
            is_kubernetes: pool.scheduler == "SCHEDULER_TYPE_KUBERNETES",
        };
        self.fleet.pools = pools.iter().map(summary).collect();
    }

    fn add_slot_row(&mut self, row: fields::SlotRow) {
        let agent = self.rows.entry(row.agent.clone()).or_insert_with(|| Agent {
            name: row.agent.clone(),
            pools: split(&row.pools),
            usage_known: true,
            ..Agent::default()
        });
        let task = if row.allocation == "FREE" {
            None
        } else if !row.task.is_empty() {
            Some(row.task.as_str())
        } else if !row.allocation.is_empty() {
            Some(row.allocation.as_str())
        } else {
            None
        };
        let slot = Slot {
            is_offered: row.enabled && !row.draining,
            task,
            kind: &row.kind,
            brand: &row.brand,
        };
        add_slot(agent, slot);
    }

    pub fn finish(mut self) -> Fleet {
        if !self.listed.is_empty() {
            self.end_list();
        }
        // Slot rows do not show the agent's own state. An agent that offers no slot counts as disabled.
        for agent in self.rows.values_mut() {
            if agent.disabled + agent.leaving == agent.total {
                agent.state = AgentState::Disabled;
            }
        }
        if !self.rows.is_empty() {
            self.fleet.agents = Some(self.rows.into_values().collect());
        }
        self.fleet
    }
}

fn from_api(listed: fields::Agent) -> Agent {
    let mut agent = Agent {
        name: listed.id,
        pools: listed.pools,
        state: AgentState::new(listed.enabled, listed.draining),
        usage_known: true,
        ..Agent::default()
    };
    for slot in listed.slots.values() {
        let slot = Slot {
            is_offered: slot.enabled && !slot.draining,
            task: slot
                .container
                .as_ref()
                .map(|container| container.id.as_str()),
            kind: &slot.device.kind,
            brand: &slot.device.brand,
        };
        add_slot(&mut agent, slot);
    }
    if listed.slots.0.is_empty() {
        add_stats(&mut agent, &listed.stats);
    }
    agent
}

/// Counts slots from `slotStats`, which is all that a reply has under `excludeSlots`. The stats do not say whether
/// disabled slots are in use. They are counted as idle, which never overstates the free slots.
fn add_stats(agent: &mut Agent, stats: &fields::Stats) {
    for (kind, stats) in &stats.by_type.0 {
        let total = stats.total.clamp(0, MAX_SLOTS - agent.total);
        let containers = stats.containers.values();
        let used: i64 = containers.map(|count| (*count).clamp(0, total)).sum();
        let used = used.min(total);
        agent.total += total;
        agent.used += used;
        agent.disabled += stats.disabled.clamp(0, total - used);
        agent.device = device(kind);
    }
    if let Some((brand, _)) = stats.by_brand.0.first() {
        agent.model.clone_from(brand);
    }
}

fn from_row(row: fields::AgentRow) -> Agent {
    Agent {
        name: row.id,
        pools: split(&row.pools),
        state: AgentState::new(row.enabled, row.draining),
        total: row.slots.clamp(0, MAX_SLOTS),
        usage_known: row.slots <= 0,
        ..Agent::default()
    }
}

fn add_slot(agent: &mut Agent, slot: Slot<'_>) {
    if agent.total == 0 {
        agent.device = device(slot.kind);
        slot.brand.clone_into(&mut agent.model);
    }
    agent.total += 1;
    let Some(task) = slot.task else {
        agent.disabled += i64::from(!slot.is_offered);
        return;
    };
    agent.used += 1;
    agent.leaving += i64::from(!slot.is_offered);
    match agent
        .allocations
        .iter_mut()
        .find(|known| known.task == task)
    {
        Some(holding) => holding.slots += 1,
        None => agent.allocations.push(TaskAllocation {
            task: task.to_owned(),
            slots: 1,
        }),
    }
}

/// Normalises a slot type, such as `TYPE_CUDA`, to `cuda`, `rocm` or `cpu`. Any other type gives "".
fn device(kind: &str) -> String {
    match kind.trim_start_matches("TYPE_").to_lowercase() {
        known if ["cuda", "rocm", "cpu"].contains(&known.as_str()) => known,
        _ => String::new(),
    }
}

fn split(pools: &str) -> Vec<String> {
    let names = pools.split(", ").filter(|name| !name.is_empty());
    names.map(str::to_owned).collect()
}
