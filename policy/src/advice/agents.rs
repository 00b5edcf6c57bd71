//! Words for tasks and pools on managers that are not Kubernetes.

use crate::pools::AgentPool;
use slotwise_api::{Blocker, Report, Verdict, WaitsFor};
use slotwise_cluster::agents::Holding;
use slotwise_document::words::quote;
use slotwise_document::{Change, Code, Finding, Findings, Span, words};
use slotwise_engine::agents::AgentRules;
use slotwise_engine::agents::placement::{Outcome, Room, Shortfall};

pub const NO_AGENTS: &str = "No agents are loaded for it.";
const HOW_TO_LOAD: &str = "Load the output of `det dev curl /api/v1/agents`.";

/// A task in its pool.
#[derive(Clone, Copy)]
pub struct Asking<'a> {
    pub pool: AgentPool<'a>,
    pub slots: i64,
    /// Where it says how many.
    pub span: Span,
}

fn slots(count: i64) -> String {
    words::count(count as usize, "slot")
}

pub fn not_loaded(manager: &str, span: Span) -> Finding {
    let message = format!("No agents are loaded for {}.", quote(manager));
    Code::NoCluster.at(span, message).help(HOW_TO_LOAD)
}

pub fn unknown_manager(name: &str, managers: &[String]) -> Finding {
    let message = format!("No resource manager is named {}.", quote(name));
    let managers = words::list_of(managers, "and");
    let help = format!("The agent, Slurm and PBS managers are {managers}.");
    Code::UnknownManager.anywhere(message).help(help)
}

pub fn usage_unknown() -> Finding {
    let message = "Use is unknown: `det agent list` does not tell it, so every slot looks free.";
    Code::UsageUnknown.anywhere(message).help(HOW_TO_LOAD)
}

pub fn stray_pools(pools: &[&str]) -> Finding {
    let message = format!(
        "Agents are loaded for {}, but no agent, Slurm or PBS manager of the config has such a pool.",
        words::list(pools, "and")
    );
    let finding = Code::UnknownPool.anywhere(message).warning();
    finding.help("Load the config of the master that they belong to.")
}

pub fn growth(rules: &AgentRules, running: usize) -> Option<String> {
    let provider = rules.provider?;
    let spare = usize::try_from(provider.max_instances - running as i64).ok()?;
    let size = provider.slots.map(|size| format!(" of {}", slots(size)));
    let agents = words::count(spare, "agent");
    (spare > 0).then(|| format!("Its provider can add {agents}{}.", size.unwrap_or_default()))
}

/// The master hides other users' containers, and knows nothing of Slurm's and PBS's own jobs.
pub fn task_name(holding: &Holding) -> &str {
    match holding.task.as_str() {
        "" => "a hidden task",
        name if name.ends_with("placeholder") => "jobs of the queue",
        name => name,
    }
}

/// The counts, and never a promise: the queue, its limits and memory decide.
pub fn queued(asking: Asking<'_>, queue: &str, findings: &mut Findings) -> Report {
    let (label, counts) = (quote(asking.pool.label), asking.pool.slots());
    let mut summary = format!("It is valid, and {queue}'s queue decides when it starts.");
    if let Some(counts) = counts {
        if asking.pool.knows_usage() {
            summary += &format!(
                " {label} has {} free of {}.",
                counts.free,
                slots(counts.total)
            );
        }
        if asking.slots > counts.total {
            let message = format!(
                "It asks for {}, and all of {label} has {}.",
                slots(asking.slots),
                counts.total
            );
            let help = format!("The master passes it on, and {queue} may refuse it or hold it.");
            findings.add(Code::RequestTooLarge.at(asking.span, message).help(help));
        }
    }
    Report {
        summary,
        ..Report::default()
    }
}

pub fn placed(
    asking: Asking<'_>,
    outcome: &Outcome<'_>,
    rooms: &[Room<'_>],
    findings: &mut Findings,
) -> Report {
    let label = quote(asking.pool.label);
    let mut report = Report::default();
    let (waits_for, clause) = match outcome {
        Outcome::Starts(positions) => return starts(asking, positions, rooms),
        Outcome::UnknownInstances => {
            report.summary = "It is valid, but the size of the provider's instances is not known. \
                              Load the output of `det dev curl /api/v1/resource-pools`."
                .to_owned();
            return report;
        }
        Outcome::Refused(why) => {
            findings.add(shortfall(asking, why).error());
            return report;
        }
        Outcome::Never(why) => {
            let finding = shortfall(asking, why);
            report = super::verdict::never(Some(asking.pool.label), &finding);
            findings.add(finding);
            return report;
        }
        Outcome::WaitsForTasks(tasks) => {
            let blockers = tasks.iter().map(|(agent, holding)| Blocker {
                namespace: String::new(),
                name: task_name(holding).to_owned(),
                node: Some(agent.name.clone()),
            });
            report.blockers = blockers.collect();
            (WaitsFor::Capacity, lack_of_room(asking, rooms))
        }
        Outcome::WaitsForAgents => (
            WaitsFor::Node,
            "it needs agents or slots that are disabled or draining".to_owned(),
        ),
        Outcome::WaitsForInstances(count) => {
            let agents = words::count(*count as usize, "agent");
            (
                WaitsFor::ScaleUp,
                format!("its provider must start {agents}"),
            )
        }
    };
    let finding = Code::Waiting.at(asking.span, format!("It waits: {clause}."));
    findings.add(finding.help("It stays in the pool's queue until then."));
    Report {
        verdict: Verdict::Waits,
        summary: format!("It waits in {label}: {clause}."),
        waits_for: vec![waits_for],
        ..report
    }
}

fn starts(asking: Asking<'_>, positions: &[usize], rooms: &[Room<'_>]) -> Report {
    let label = quote(asking.pool.label);
    let name = |room: &Room<'_>| room.agent.name.clone();
    let (nodes, how): (Vec<String>, _) = if let [_] = positions {
        let open = rooms.iter().filter(|room| room.holds(asking.slots));
        let agents = words::count(open.clone().count(), "agent");
        let how = format!("with {agents} to choose from");
        (open.map(name).collect(), how)
    } else {
        let taken = positions.iter().filter_map(|position| rooms.get(*position));
        let how = format!("on {} whole agents", positions.len());
        (taken.map(name).collect(), how)
    };
    Report {
        verdict: Verdict::Fits,
        summary: format!("It starts now in {label}, {how}."),
        nodes,
        ..Report::default()
    }
}

fn lack_of_room(asking: Asking<'_>, rooms: &[Room<'_>]) -> String {
    let free: i64 = rooms.iter().map(|room| room.free).sum();
    let most = rooms.iter().map(|room| room.free).max().unwrap_or(0);
    match asking.slots {
        0 => "every agent runs as many tasks without slots as it may".to_owned(),
        wanted if free < wanted => {
            format!("it needs {}, and the pool has {free} free", slots(wanted))
        }
        _ => format!(
            "{free} slots are free, but at most {most} on one agent, \
             and a task can share no agent with another if it spans several"
        ),
    }
}

fn shortfall(asking: Asking<'_>, why: &Shortfall) -> Finding {
    let wanted = slots(asking.slots);
    let (code, message, options) = match why {
        Shortfall::LargestAgent(most) => (
            Code::RequestTooLarge,
            format!("It needs {wanted} on one agent, and the pool's largest has {most}."),
            vec![*most],
        ),
        Shortfall::WholePool(all) => (
            Code::RequestTooLarge,
            format!("It needs {wanted}, and the whole pool has {all}."),
            Vec::new(),
        ),
        Shortfall::Uneven(sizes) => (
            Code::NotEnoughNodes,
            format!(
                "A task that spans agents takes all of each, and agents of {} slots do not make {}.",
                Vec::from_iter(sizes.iter().map(i64::to_string)).join(" or "),
                asking.slots
            ),
            Vec::from_iter(sizes.last().copied()),
        ),
        Shortfall::NoAgents => (
            Code::NoMatchingNode,
            "The pool has no agent.".to_owned(),
            Vec::new(),
        ),
        Shortfall::NoAuxContainers => (
            Code::NoMatchingNode,
            "The pool's `max_aux_containers_per_agent` is 0, so it runs no task without slots."
                .to_owned(),
            Vec::new(),
        ),
    };
    let finding = code.at(asking.span, message);
    let finding = finding.help("Ask for another number of slots, or choose another pool.");
    let offer = |finding: Finding, slots: i64| {
        let change = Change::Replace(asking.span, slots.into());
        finding.fix(format!("Ask for {slots}"), change)
    };
    let options = options.into_iter().filter(|slots| *slots > 0);
    options.fold(finding, offer)
}
