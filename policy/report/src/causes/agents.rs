//! Why a task does not start on a pool's agents, in words.

use crate::units::{count, plain_list};
use slotwise_decide::cause::{AgentShortage, AgentWait};
use slotwise_decide::values::SlotShortfall;
use slotwise_document::{Change, Code, Finding};

/// `name` is what to call the task.
pub fn waits(wait: &AgentWait, name: &str) -> String {
    match *wait {
        AgentWait::Busy { slots: 0, .. } => format!(
            "{name} waits because every agent already runs its limit of tasks without slots"
        ),
        AgentWait::Busy { slots, free, .. } if free < slots => format!(
            "{name} needs {}, but the pool has {free} free",
            count(slots, "slot")
        ),
        AgentWait::Busy {
            slots,
            free,
            most_on_one_agent,
        } => format!(
            "{name} needs {}. {free} slots are free, but at most {most_on_one_agent} on any one agent. \
             A task that spans several agents needs each of them whole",
            count(slots, "slot")
        ),
        AgentWait::Offline => format!("{name} needs agents or slots that are disabled or draining"),
        AgentWait::NewAgents(agents) => format!(
            "{name} waits for the pool's provider to start {}",
            count(agents, "agent")
        ),
    }
}

pub fn shortage(
    AgentShortage {
        slots,
        shortfall,
        span,
    }: &AgentShortage,
) -> Finding {
    let needs = format!("The task needs {}", count(*slots, "slot"));
    let (code, message, fitting) = match shortfall {
        SlotShortfall::LargestAgent(most) => (Code::RequestTooLarge, format!("{needs} on one agent, but the pool's largest agent has {most}."), *most),
        SlotShortfall::WholePool(all) => (Code::RequestTooLarge, format!("{needs}, but the whole pool has {all}."), 0),
        SlotShortfall::Uneven(sizes) => {
            let all: Vec<String> = sizes.iter().map(i64::to_string).collect();
            let message = format!(
                "A task that spans several agents takes each of them whole, and agents of {} slots do not add up to {slots}.",
                plain_list(&all, "or")
            );
            (Code::NotEnoughNodes, message, sizes.last().copied().unwrap_or(0))
        }
        SlotShortfall::NoAgents => (Code::NoMatchingNode, "The pool has no agents.".to_owned(), 0),
        SlotShortfall::NoAuxContainers => (
            Code::NoMatchingNode,
            "The pool's `max_aux_containers_per_agent` is 0, so the pool runs no task without slots.".to_owned(),
            0,
        ),
    };
    let finding = code
        .at(*span, message)
        .help("Ask for another number of slots, or choose another pool.");
    if fitting <= 0 {
        return finding;
    }
    finding.fix(
        format!("Ask for {}", count(fitting, "slot")),
        Change::Replace(*span, fitting.into()),
    )
}
