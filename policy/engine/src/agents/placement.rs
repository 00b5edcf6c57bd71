//! The agent manager's fitting rules. A task takes part of one agent, or all of several.

use super::{AgentRules, Provider};
use slotwise_cluster::agents::{Agent, Holding};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub slots: i64,
    /// An experiment without `is_single_node`.
    pub may_span: bool,
}

/// An agent as some moment has it.
#[derive(Clone, Copy)]
pub struct Room<'a> {
    pub agent: &'a Agent,
    pub free: i64,
    pub is_unused: bool,
    pub is_open: bool,
}

pub enum Outcome<'a> {
    /// On the rooms at these positions.
    Starts(Vec<usize>),
    /// Once these tasks have ended, each on its agent.
    WaitsForTasks(Vec<(&'a Agent, &'a Holding)>),
    /// Once agents or slots are enabled again.
    WaitsForAgents,
    WaitsForInstances(i64),
    /// A provider could add agents, of a size that nothing loaded tells.
    UnknownInstances,
    Never(Shortfall),
    /// The master refuses it when it is submitted.
    Refused(Shortfall),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shortfall {
    /// It needs one agent, and the largest has this many slots.
    LargestAgent(i64),
    WholePool(i64),
    /// Whole agents, of these sizes, do not add up to it.
    Uneven(Vec<i64>),
    NoAgents,
    NoAuxContainers,
}

impl<'a> Room<'a> {
    pub fn now(agent: &'a Agent) -> Room<'a> {
        Room {
            agent,
            free: agent.slots().free,
            is_unused: agent.used == 0,
            is_open: agent.is_enabled(),
        }
    }

    /// Once every task has ended.
    fn idle(agent: &'a Agent) -> Room<'a> {
        let in_service = agent.total - agent.disabled - agent.leaving;
        Room {
            free: if agent.is_enabled() { in_service } else { 0 },
            is_unused: true,
            ..Room::now(agent)
        }
    }

    /// Idle, and with everything enabled.
    fn restored(agent: &'a Agent) -> Room<'a> {
        Room {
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

/// The positions of the rooms that the request would take. Of equals, the earlier ones.
pub fn fit(rooms: &[Room<'_>], request: Request, rules: &AgentRules) -> Option<Vec<usize>> {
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
    if even.is_some() || !rules.mixes_sizes {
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

fn unused_by_size(rooms: &[Room<'_>]) -> BTreeMap<i64, Vec<usize>> {
    let mut groups: BTreeMap<i64, Vec<usize>> = BTreeMap::new();
    for (position, room) in rooms.iter().enumerate() {
        if room.is_unused && room.free > 0 {
            groups.entry(room.free).or_default().push(position);
        }
    }
    groups
}

/// Takes the slots of a task that starts at these positions.
pub fn occupy(rooms: &mut [Room<'_>], positions: &[usize], slots: i64) {
    for position in positions {
        if let Some(room) = rooms.get_mut(*position) {
            room.free -= slots.min(room.free);
            room.is_unused &= slots == 0;
        }
    }
}

/// The most slots with which a task starts on one agent, and on several.
pub fn largest(rooms: &[Room<'_>], rules: &AgentRules) -> (i64, i64) {
    let on_one = rooms.iter().map(|room| room.free).max().unwrap_or(0);
    let groups = unused_by_size(rooms);
    let sums = groups.iter().map(|(size, group)| size * group.len() as i64);
    let on_several = match rules.mixes_sizes {
        true => sums.sum(),
        false => sums.max().unwrap_or(0),
    };
    (on_one, if on_several > on_one { on_several } else { 0 })
}

pub fn place<'a>(rooms: &[Room<'a>], request: Request, rules: &AgentRules) -> Outcome<'a> {
    if request.slots == 0 && rules.aux_per_agent == 0 {
        return Outcome::Never(Shortfall::NoAuxContainers);
    }
    match oversize(rooms, request, rules.provider) {
        Some(why) if !request.may_span || rules.refuses_oversized => return Outcome::Refused(why),
        Some(why) => return Outcome::Never(why),
        None => {}
    }
    if let Some(positions) = fit(rooms, request, rules) {
        return Outcome::Starts(positions);
    }
    if let Some(outcome) = (rules.provider).and_then(|provider| grow(rooms, request, provider)) {
        return outcome;
    }
    let view = |room: fn(&'a Agent) -> Room<'a>| rooms.iter().map(move |now| room(now.agent));
    let mut idle: Vec<Room<'a>> = view(Room::idle).collect();
    idle.sort_by_key(|room| room.agent.used);
    if let Some(positions) = fit(&idle, request, rules) {
        return Outcome::WaitsForTasks(in_the_way(&idle, &positions, request.slots));
    }
    let restored: Vec<Room<'a>> = view(Room::restored).collect();
    if fit(&restored, request, rules).is_some() {
        return Outcome::WaitsForAgents;
    }
    let mut sizes: Vec<i64> = unused_by_size(&restored).into_keys().collect();
    if sizes.is_empty() {
        sizes.extend(rules.provider.and_then(|provider| provider.slots));
    }
    Outcome::Never(match request.slots {
        0 => Shortfall::NoAgents,
        _ => Shortfall::Uneven(sizes),
    })
}

/// The master's own test, which counts disabled slots too.
fn oversize(rooms: &[Room<'_>], request: Request, provider: Option<Provider>) -> Option<Shortfall> {
    let sizes = || rooms.iter().map(|room| room.agent.total);
    let (largest, all) = match provider {
        Some(provider) => (provider.slots?, provider.slots? * provider.max_instances),
        None => (sizes().max().unwrap_or(0), sizes().sum()),
    };
    match request.may_span {
        true => (request.slots > all).then_some(Shortfall::WholePool(all)),
        false => (request.slots > largest).then_some(Shortfall::LargestAgent(largest)),
    }
}

/// `None` if new instances would not start it.
fn grow<'a>(rooms: &[Room<'a>], request: Request, provider: Provider) -> Option<Outcome<'a>> {
    let spare = provider.max_instances - rooms.len() as i64;
    let needed = match (request.slots, provider.slots) {
        (0, _) => 1,
        (_, None) => return Some(Outcome::UnknownInstances),
        (slots, Some(size)) if slots <= size => 1,
        (slots, Some(size)) if size > 0 && slots % size == 0 => {
            let is_whole = |room: &&Room<'_>| room.is_unused && room.free == size;
            slots / size - rooms.iter().filter(is_whole).count() as i64
        }
        _ => return None,
    };
    match (needed <= spare, spare > 0) {
        (true, _) => Some(Outcome::WaitsForInstances(needed)),
        // It takes the last new instances, and some that are busy now.
        (false, true) => Some(Outcome::WaitsForTasks(Vec::new())),
        (false, false) => None,
    }
}

/// All tasks on the agents that it spans, or the fewest on the one that it shares.
fn in_the_way<'a>(
    idle: &[Room<'a>],
    positions: &[usize],
    slots: i64,
) -> Vec<(&'a Agent, &'a Holding)> {
    let agents = positions.iter().filter_map(|position| idle.get(*position));
    let on = |room: &Room<'a>| {
        let agent = room.agent;
        agent.holdings.iter().map(move |holding| (agent, holding))
    };
    let mut tasks: Vec<(&Agent, &Holding)> = agents.flat_map(on).collect();
    if let ([_], Some((agent, _))) = (positions, tasks.first()) {
        // Which of its tasks hold the slots that are leaving is not known.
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
