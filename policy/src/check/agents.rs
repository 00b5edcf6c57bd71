//! Tasks in the pools of agent, Slurm and PBS managers.

use super::judge::{Entry, Ruling};
use crate::advice::agents as wording;
use crate::advice::agents::Asking;
use crate::pools::{AgentPool, SiteSnapshot};
use foldhash::HashMap;
use slotwise_engine::agents::placement::{Outcome, Request, Room, Shortfall};
use slotwise_engine::agents::{AgentRules, placement};
use slotwise_frontends::assumption::{Assumption, Impact};
use slotwise_frontends::platforms::determined::Task;

/// Each pool's agents, less what the tasks before have taken.
pub struct Bench<'a> {
    site: SiteSnapshot<'a>,
    rooms: HashMap<usize, Vec<Room<'a>>>,
}

impl<'a> Bench<'a> {
    pub fn new(site: SiteSnapshot<'a>) -> Bench<'a> {
        Bench {
            site,
            rooms: HashMap::default(),
        }
    }

    /// `index` is the position of the task's pool.
    pub fn judge(&mut self, entry: &mut Entry, index: usize) {
        let (Some(task), Some(state)) = (&entry.task, self.site.pool_set.pools.get(index)) else {
            return;
        };
        if entry.findings.has_errors() {
            return;
        }
        let rules = state.definition.agents.as_ref();
        let queue = rules.and_then(|rules| rules.scheduler.queue());
        let pool = self.site.agent_pool(state);
        let Some(pool) = pool.filter(|pool| pool.knows_agents() || queue.is_some()) else {
            let span = task.config.at("resources.resource_pool").span;
            let finding = wording::not_loaded(&state.definition.manager, span);
            return entry.findings.add(finding);
        };
        let asking = Asking {
            pool,
            slots: task.slots,
            span: task.asked().span,
        };
        if let Some(queue) = queue {
            return entry.rulings.push(Ruling {
                report: wording::queued(asking, queue, &mut entry.findings),
                assumptions: Vec::new(),
            });
        }

        let (rules, rooms) = (pool.rules(), self.rooms.entry(index));
        let rooms = rooms.or_insert_with(|| pool.rooms());
        let request = Request {
            slots: task.slots,
            may_span: task.may_span(),
        };
        let outcome = match placement::place(rooms, request, &rules) {
            Outcome::Starts(_) if task.slots == 0 && is_full_of_aux(pool, &rules) => {
                Outcome::WaitsForTasks(Vec::new())
            }
            outcome => outcome,
        };
        entry.rulings.push(Ruling {
            report: wording::placed(asking, &outcome, rooms, &mut entry.findings),
            assumptions: assumptions(task, pool, &rules, &outcome),
        });
        if let Outcome::Starts(positions) = outcome {
            placement::occupy(rooms, &positions, task.slots);
            entry.submission.unbuilt_pods = positions.len() as i64;
        }
    }
}

fn is_full_of_aux(pool: AgentPool<'_>, rules: &AgentRules) -> bool {
    let agents = pool.agents().count() as i64;
    let running = pool.summary().map_or(0, |summary| summary.aux_running);
    running >= agents * rules.aux_per_agent
}

fn assumptions(
    task: &Task,
    pool: AgentPool<'_>,
    rules: &AgentRules,
    outcome: &Outcome<'_>,
) -> Vec<Assumption> {
    let mut found = Vec::new();
    let mut assume = |code, impact, condition: &str, help: &str| {
        found.push(Assumption::new(code, impact, condition).help(help));
    };
    let load_pools = "Load the output of `det dev curl /api/v1/resource-pools`.";
    let starts = matches!(outcome, Outcome::Starts(_));
    if starts && pool.summary().and_then(|summary| summary.queued) != Some(0) {
        let condition = "no queued task goes before it";
        let help = "A queued task of higher priority holds back the others. See `det job list`.";
        assume("queue", Impact::MayNotStart, condition, help);
    }
    if starts && task.slots == 0 && pool.summary().is_none() {
        let most = rules.aux_per_agent;
        let condition = format!("an agent runs fewer than {most} tasks without slots");
        assume("usage", Impact::MayNotStart, &condition, load_pools);
    }
    if !pool.knows_usage() {
        let help = "Load the output of `det slot list --json` too.";
        assume(
            "usage",
            Impact::MayNotStart,
            "no other tasks are running",
            help,
        );
    }
    if rules.is_fair_share && task.is_above_max_slots() {
        let condition = "the fair-share scheduler lets a trial exceed `max_slots`";
        assume(
            "queue",
            Impact::OutcomeUnknown,
            condition,
            "Raise `max_slots`.",
        );
    }
    if rules.mixes_sizes && matches!(outcome, Outcome::Never(Shortfall::Uneven(_))) {
        let condition = "the scheduler always has the larger agents to start with";
        let help = "It takes the largest unused agents first, and makes no second try.";
        assume("order", Impact::MayStartSooner, condition, help);
    }
    found
}
