//! Tasks in the pools of agent, Slurm and PBS managers.

use super::PodSetDecision;
use super::entry::Entry;
use crate::Decision;
use crate::assumption::{AgentCondition, Assumption, Condition};
use crate::cause::{AgentShortage, AgentWait, Cause, Never, Unknown, Wait};
use crate::note::WorkloadNote;
use crate::pools::agent_pool::task_name;
use crate::pools::{AgentPool, SiteSnapshot};
use foldhash::HashMap;
use slotwise_api::Blocker;
use slotwise_engine::agents::AgentRules;
use slotwise_engine::agents::placement::{self, AgentRoom, Outcome, Request, SlotShortfall};
use slotwise_frontends::platforms::determined::Task;

/// Each pool's agents, less what the file's earlier tasks have taken.
pub struct AgentPlacer<'a> {
    site: SiteSnapshot<'a>,
    rooms_by_pool: HashMap<usize, Vec<AgentRoom<'a>>>,
}

impl<'a> AgentPlacer<'a> {
    pub fn new(site: SiteSnapshot<'a>) -> AgentPlacer<'a> {
        AgentPlacer {
            site,
            rooms_by_pool: HashMap::default(),
        }
    }

    /// `index` is that of the task's pool.
    pub fn place(&mut self, entry: &mut Entry, index: usize) {
        let (Some(task), Some(state)) = (&entry.task, self.site.pool_set.pools.get(index)) else {
            return;
        };
        if entry.findings.has_errors() {
            return;
        }
        let batch_scheduler = state
            .definition
            .agents
            .as_ref()
            .and_then(|it| it.scheduler.queue());
        let decided = match (self.site.agent_pool(state), batch_scheduler) {
            (Some(pool), Some(scheduler)) => {
                in_batch_queue(task, pool, scheduler, &mut entry.notes)
            }
            (Some(pool), None) if pool.knows_agents() => {
                let rooms = self
                    .rooms_by_pool
                    .entry(index)
                    .or_insert_with(|| pool.rooms());
                let outcome = outcome_of(task, pool, rooms);
                let decided = decide(task, pool, rooms, &outcome, &mut entry.notes);
                if let Outcome::Starts(positions) = outcome {
                    placement::occupy(rooms, &positions, task.slots);
                    entry.submission.unbuilt_pods = positions.len() as i64;
                }
                decided
            }
            _ => {
                return entry.notes.push(WorkloadNote::NoAgentsLoaded {
                    manager: state.definition.manager.clone(),
                    span: task.config.at("resources.resource_pool").span,
                });
            }
        };
        entry.pod_sets.push(decided);
    }
}

/// Slurm and PBS have queues, limits and memory rules that Slotwise cannot see, so only the counts are known.
fn in_batch_queue(
    task: &Task,
    pool: AgentPool<'_>,
    scheduler: &'static str,
    notes: &mut Vec<WorkloadNote>,
) -> PodSetDecision {
    let mut slots = None;
    if let Some(counts) = pool.slots() {
        slots = pool.knows_usage().then_some((counts.free, counts.total));
        if task.slots > counts.total {
            notes.push(WorkloadNote::LargerThanPartition {
                scheduler,
                slots: task.slots,
                total: counts.total,
                span: task.asked().span,
            });
        }
    }
    PodSetDecision::new(Decision::because(Cause::Unknown(Unknown::BatchQueue {
        scheduler,
        slots,
    })))
}

fn outcome_of<'a>(task: &Task, pool: AgentPool<'a>, rooms: &[AgentRoom<'a>]) -> Outcome<'a> {
    let rules = pool.rules();
    let request = Request {
        slots: task.slots,
        may_span: task.may_span(),
    };
    let aux_running = pool.summary().map_or(0, |summary| summary.aux_running);
    let is_full_of_aux = aux_running >= pool.agents().count() as i64 * rules.aux_per_agent;
    match placement::place(rooms, request, &rules) {
        Outcome::Starts(_) if task.slots == 0 && is_full_of_aux => {
            Outcome::WaitsForTasks(Vec::new())
        }
        outcome => outcome,
    }
}

fn decide(
    task: &Task,
    pool: AgentPool<'_>,
    rooms: &[AgentRoom<'_>],
    outcome: &Outcome<'_>,
    notes: &mut Vec<WorkloadNote>,
) -> PodSetDecision {
    let span = task.asked().span;
    let shortage = |shortfall: &SlotShortfall| AgentShortage {
        slots: task.slots,
        shortfall: shortfall.clone(),
        span,
    };
    let waits = |wait| Some(Cause::Waits(Wait::Agents(wait, span)));
    let mut blockers = Vec::new();
    let cause = match outcome {
        Outcome::Starts(_) => None,
        Outcome::UnknownInstances => Some(Cause::Unknown(Unknown::InstanceSize)),
        Outcome::Refused(shortfall) => {
            notes.push(WorkloadNote::AgentsRefuse(shortage(shortfall)));
            Some(Cause::Refused)
        }
        Outcome::Never(shortfall) => Some(Cause::Never(Never::Agents(shortage(shortfall)))),
        Outcome::WaitsForTasks(tasks) => {
            for (agent, holding) in tasks {
                blockers.push(Blocker {
                    namespace: String::new(),
                    name: task_name(holding).to_owned(),
                    node: Some(agent.name.clone()),
                });
            }
            waits(AgentWait::Busy {
                slots: task.slots,
                free: rooms.iter().map(|room| room.free).sum(),
                most_on_one_agent: rooms.iter().map(|room| room.free).max().unwrap_or(0),
            })
        }
        Outcome::WaitsForAgents => waits(AgentWait::Offline),
        Outcome::WaitsForInstances(count) => waits(AgentWait::NewAgents(*count)),
    };
    let assumptions = assumptions(task, pool, &pool.rules(), outcome);
    let mut decided =
        PodSetDecision::new(Decision::new(Vec::from_iter(cause), blockers, assumptions));
    if let Outcome::Starts(positions) = outcome {
        let agents: Vec<&AgentRoom<'_>> = if positions.len() == 1 {
            rooms.iter().filter(|room| room.holds(task.slots)).collect()
        } else {
            decided.whole_agents = positions.len();
            positions
                .iter()
                .filter_map(|position| rooms.get(*position))
                .collect()
        };
        decided.open_nodes = agents.len();
        decided.nodes.passed = agents.iter().map(|room| room.agent.name.clone()).collect();
    }
    decided
}

fn assumptions(
    task: &Task,
    pool: AgentPool<'_>,
    rules: &AgentRules,
    outcome: &Outcome<'_>,
) -> Vec<Assumption> {
    let mut found = Vec::new();
    let mut assume = |condition| found.push(Condition::Agents(condition).anywhere());
    let starts = matches!(outcome, Outcome::Starts(_));
    if starts && pool.summary().and_then(|summary| summary.queued) != Some(0) {
        assume(AgentCondition::NoTaskAhead);
    }
    if starts && task.slots == 0 && pool.summary().is_none() {
        assume(AgentCondition::RoomForAuxTask(rules.aux_per_agent));
    }
    if !pool.knows_usage() {
        assume(AgentCondition::NoOtherTasks);
    }
    if rules.is_fair_share && task.is_above_max_slots() {
        assume(AgentCondition::MayExceedMaxSlots);
    }
    if rules.allows_heterogeneous_fits
        && matches!(outcome, Outcome::Never(SlotShortfall::Uneven(_)))
    {
        assume(AgentCondition::LargerAgentsFirst);
    }
    found
}
