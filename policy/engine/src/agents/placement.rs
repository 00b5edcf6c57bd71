//! The fitting rules of Determined's agent resource manager. A task takes part of one agent, or
//! several whole agents.
//!
//! Follows Determined, `findFits` in `master/internal/rm/agentrm/fitting.go`.

use super::{AgentRules, Provider};
use slotwise_cluster::agents::{Agent, TaskAllocation};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub slots: i64,
    /// The task may use several agents. That is true for an experiment without `is_single_node`.
    pub may_span: bool,
}

/// An agent and its free slots, either now or in a simulated future.
#[derive(Clone, Copy)]
pub struct AgentRoom<'a> {
    pub agent: &'a Agent,
    pub free: i64,
    /// No task holds a slot on the agent.
    pub is_unused: bool,
    /// The agent is enabled.
    pub is_open: bool,
}

pub enum Outcome<'a> {
    /// The task starts now, on the agents at these positions.
    Starts(Vec<usize>),
    /// The task starts once these tasks have ended. Each is listed with its agent.
    WaitsForTasks(Vec<(&'a Agent, &'a TaskAllocation)>),
    /// The task starts once agents or slots are enabled again.
    WaitsForAgents,
    /// The task starts once the provider has added this many instances.
    WaitsForInstances(i64),
    /// A provider could add agents, but nothing that is loaded shows their size.
    UnknownInstances,
    Never(SlotShortfall),
    /// The master refuses the task when it is submitted.
    Refused(SlotShortfall),
}

/// Why a pool can never run a task.
#[derive(Clone, Debug, PartialEq)]
pub enum SlotShortfall {
    /// The task must fit on one agent, and the largest agent has this many slots.
    LargestAgent(i64),
    /// The whole pool has only this many slots.
    WholePool(i64),
    /// No set of whole agents, which have these sizes, adds up to the task's slots.
    Uneven(Vec<i64>),
    NoAgents,
    /// The task needs no slots, and the pool allows no such tasks on its agents.
    NoAuxContainers,
}

impl<'a> AgentRoom<'a> {
    pub fn now(agent: &'a Agent) -> AgentRoom<'a> {
        AgentRoom {
            agent,
            free: agent.slots().free,
            is_unused: agent.used == 0,
            is_open: agent.is_enabled(),
        }
    }

    /// Shows the agent after every task has ended.
    fn idle(agent: &'a Agent) -> AgentRoom<'a> {
        let in_service = agent.total - agent.disabled - agent.leaving;
        AgentRoom {
            free: if agent.is_enabled() { in_service } else { 0 },
            is_unused: true,
            ..AgentRoom::now(agent)
        }
    }

    /// Shows the agent after every task has ended, and with all of its slots enabled.
    fn restored(agent: &'a Agent) -> AgentRoom<'a> {
        AgentRoom {
            agent,
            free: agent.total,
            is_unused: true,
            is_open: true,
        }
    }

    pub fn holds(&self, slots: i64) -> bool {
        self.is_open && self.free >= slots
    }
}

/// Returns the positions of the agents that the request would take. Among equal agents, the earlier
/// agents are taken.
pub fn fit(rooms: &[AgentRoom<'_>], request: Request, rules: &AgentRules) -> Option<Vec<usize>> {
    let holding = rooms.iter().enumerate();
    let holding = holding.filter(|(_, room)| room.holds(request.slots));
    if let Some((position, _)) = holding.min_by_key(|(_, room)| room.free) {
        return Some(vec![position]);
    }
    if !request.may_span || request.slots < 2 {
        return None;
    }
    let groups = unused_by_size(rooms);
    let largest_first = || groups.iter().rev();
    let even = largest_first().find_map(|(size, group)| {
        let needed = group.get(..(request.slots / size) as usize)?;
        (request.slots % size == 0).then(|| needed.to_vec())
    });
    if even.is_some() || !rules.allows_heterogeneous_fits {
        return even;
    }
    let (mut taken, mut left) = (Vec::new(), request.slots);
    for (size, group) in largest_first() {
        let count = group.len().min((left / size) as usize);
        taken.extend(group.iter().take(count));
        left -= size * count as i64;
    }
    (left == 0).then_some(taken)
}

fn unused_by_size(rooms: &[AgentRoom<'_>]) -> BTreeMap<i64, Vec<usize>> {
    let mut groups: BTreeMap<i64, Vec<usize>> = BTreeMap::new();
    for (position, room) in rooms.iter().enumerate() {
        if room.is_unused && room.free > 0 {
            groups.entry(room.free).or_default().push(position);
        }
    }
    groups
}

/// Marks the slots as used for a task that starts on the agents at these positions.
pub fn occupy(rooms: &mut [AgentRoom<'_>], positions: &[usize], slots: i64) {
    for position in positions {
        if let Some(room) = rooms.get_mut(*position) {
            room.free -= slots.min(room.free);
            room.is_unused &= slots == 0;
        }
    }
}

/// Returns the most slots with which a task starts on one agent, and the most on several agents.
/// The second number is 0 unless it is larger.
pub fn largest(rooms: &[AgentRoom<'_>], rules: &AgentRules) -> (i64, i64) {
    let on_one = rooms.iter().map(|room| room.free).max().unwrap_or(0);
    let groups = unused_by_size(rooms);
    let sums = groups.iter().map(|(size, group)| size * group.len() as i64);
    let on_several = if rules.allows_heterogeneous_fits {
        sums.sum()
    } else {
        sums.max().unwrap_or(0)
    };
    (on_one, if on_several > on_one { on_several } else { 0 })
}

pub fn place<'a>(rooms: &[AgentRoom<'a>], request: Request, rules: &AgentRules) -> Outcome<'a> {
    if request.slots == 0 && rules.aux_per_agent == 0 {
        return Outcome::Never(SlotShortfall::NoAuxContainers);
    }
    match check_size(rooms, request, rules.provider) {
        Some(shortage) if !request.may_span || rules.refuses_oversized => {
            return Outcome::Refused(shortage);
        }
        Some(shortage) => return Outcome::Never(shortage),
        None => {}
    }
    if let Some(positions) = fit(rooms, request, rules) {
        return Outcome::Starts(positions);
    }
    if let Some(outcome) = (rules.provider).and_then(|provider| grow(rooms, request, provider)) {
        return outcome;
    }
    let view = |room: fn(&'a Agent) -> AgentRoom<'a>| rooms.iter().map(move |now| room(now.agent));
    let mut idle: Vec<AgentRoom<'a>> = view(AgentRoom::idle).collect();
    idle.sort_by_key(|room| room.agent.used);
    if let Some(positions) = fit(&idle, request, rules) {
        return Outcome::WaitsForTasks(blocking_tasks(&idle, &positions, request.slots));
    }
    let restored: Vec<AgentRoom<'a>> = view(AgentRoom::restored).collect();
    if fit(&restored, request, rules).is_some() {
        return Outcome::WaitsForAgents;
    }
    let mut sizes: Vec<i64> = unused_by_size(&restored).into_keys().collect();
    if sizes.is_empty() {
        sizes.extend(rules.provider.and_then(|provider| provider.slots));
    }
    Outcome::Never(match request.slots {
        0 => SlotShortfall::NoAgents,
        _ => SlotShortfall::Uneven(sizes),
    })
}

/// Applies the master's own size check, which also counts disabled slots.
fn check_size(
    rooms: &[AgentRoom<'_>],
    request: Request,
    provider: Option<Provider>,
) -> Option<SlotShortfall> {
    let sizes = || rooms.iter().map(|room| room.agent.total);
    let (largest, all) = match provider {
        Some(provider) => (provider.slots?, provider.slots? * provider.max_instances),
        None => (sizes().max().unwrap_or(0), sizes().sum()),
    };
    if request.may_span {
        (request.slots > all).then_some(SlotShortfall::WholePool(all))
    } else {
        (request.slots > largest).then_some(SlotShortfall::LargestAgent(largest))
    }
}

/// Returns what the task waits for if the provider adds instances, or `None` if new instances would
/// not help.
fn grow<'a>(rooms: &[AgentRoom<'a>], request: Request, provider: Provider) -> Option<Outcome<'a>> {
    let spare = provider.max_instances - rooms.len() as i64;
    let needed = match (request.slots, provider.slots) {
        (0, _) => 1,
        (_, None) => return Some(Outcome::UnknownInstances),
        (slots, Some(size)) if slots <= size => 1,
        (slots, Some(size)) if size > 0 && slots % size == 0 => {
            let is_whole = |room: &&AgentRoom<'_>| room.is_unused && room.free == size;
            slots / size - rooms.iter().filter(is_whole).count() as i64
        }
        _ => return None,
    };
    if needed <= spare {
        Some(Outcome::WaitsForInstances(needed))
    } else if spare > 0 {
        // The task needs all remaining new instances, and also some instances that are busy now.
        Some(Outcome::WaitsForTasks(Vec::new()))
    } else {
        None
    }
}

/// Returns the tasks that must end first: all tasks if the request spans several agents, or else
/// the fewest tasks on its one agent.
fn blocking_tasks<'a>(
    idle: &[AgentRoom<'a>],
    positions: &[usize],
    slots: i64,
) -> Vec<(&'a Agent, &'a TaskAllocation)> {
    let agents = positions.iter().filter_map(|position| idle.get(*position));
    let on = |room: &AgentRoom<'a>| {
        let agent = room.agent;
        agent
            .allocations
            .iter()
            .map(move |holding| (agent, holding))
    };
    let mut tasks: Vec<(&Agent, &TaskAllocation)> = agents.flat_map(on).collect();
    if let ([_], Some((agent, _))) = (positions, tasks.first()) {
        // It is not known which tasks hold the slots that are being drained, so the worst case is
        // assumed.
        let mut lacking = slots - agent.slots().free + agent.leaving;
        tasks.sort_by_key(|(_, holding)| -holding.slots);
        tasks.retain(|(_, holding)| {
            let is_needed = lacking > 0;
            lacking -= holding.slots;
            is_needed
        });
    }
    tasks
}
