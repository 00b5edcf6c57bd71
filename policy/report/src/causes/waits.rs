//! What a pod set waits for, with the numbers.

use super::{agents, kueue, quota, rollout, scale_up};
use crate::node_reasons::{most_common, since_conflict};
use crate::subject::{Subject, sentence};
use crate::units::{amount, count};
use slotwise_api::WaitsFor;
use slotwise_decide::cause::{Cause, NoRoom, Shortage, Wait};
use slotwise_decide::node_reason::NodeReason;
use slotwise_document::words::{self, quote};
use slotwise_document::{Code, Finding, Span};

/// One or two sentences for each cause. Only the first has the workload's full name.
pub fn summary(subject: Subject<'_>, causes: &[Cause]) -> String {
    let mut sentences = Vec::new();
    for cause in causes {
        let Cause::Waits(wait) = cause else { continue };
        sentences.push(match subject.pool {
            _ if !sentences.is_empty() => describe(wait, &subject.short_name(), subject),
            Some(pool) => format!(
                "in pool {}, {}",
                quote(pool),
                describe(wait, &subject.name(), subject)
            ),
            None => describe(wait, &subject.name(), subject),
        });
    }
    let sentences = sentences.iter().map(|clause| sentence(clause));
    Vec::from_iter(sentences).join(" ")
}

pub fn finding(wait: &Wait, subject: Subject<'_>) -> Finding {
    let (template, size) = (&subject.set.template, subject.set.places.size);
    let (span, help): (Span, &str) = match wait {
        Wait::Kueue(queue, wait) => (queue.span, kueue::waits::help(wait)),
        Wait::Suspended(span) => (*span, "Resume the workload to start its pods."),
        Wait::Rollout(stall) => (rollout::span(subject), rollout::help(*stall)),
        Wait::Quota(shortage) => (
            shortage.span,
            "Wait for other pods in the namespace to end, or ask an admin to raise the quota. \
             A controller retries by itself, but you must create a bare Pod again.",
        ),
        Wait::SchedulingGates => (
            template.spec().key_span("schedulingGates"),
            "The controller that owns a scheduling gate removes it.",
        ),
        Wait::Preemption(_) | Wait::PreemptionNotStarted(_) => (
            template.spec().get("priorityClassName").span.or(size),
            "The evicted pods get their grace period first. The scheduler may pick other pods of lower priority.",
        ),
        Wait::TerminatingVictims { .. } => (
            size,
            "A pod ends within its grace period. If it stays Terminating, check its finalizers and its node.",
        ),
        Wait::NoRoom(no_room) if no_room.waits_for.first() == Some(&WaitsFor::Volume) => (
            no_room.span,
            "The pod starts once its volume is ready, or no longer in use.",
        ),
        Wait::NoRoom(no_room) => (
            no_room.span,
            "Wait for running pods to end or for offline nodes to return, or request less.",
        ),
        Wait::ScaleUp { .. } => (
            size,
            "A new node takes a few minutes, if the cloud provider has one available.",
        ),
        Wait::Agents(_, span) => (*span, "The task stays in the pool's queue until then."),
    };
    Code::Waiting
        .at(span, sentence(&describe(wait, &subject.name(), subject)))
        .help(help)
}

/// Without a capital letter and a last full stop. `name` is what to call the workload.
fn describe(wait: &Wait, name: &str, subject: Subject<'_>) -> String {
    match wait {
        Wait::Kueue(queue, wait) => kueue::waits::describe(queue, wait, name),
        Wait::Suspended(_) => match subject.workload.kind.as_str() {
            "Deployment" => format!("{name} is paused"),
            "Notebook" | "InferenceService" => format!("{name} is stopped"),
            _ => format!("{name} is suspended"),
        },
        Wait::Rollout(stall) => rollout::describe(*stall, name),
        Wait::Quota(shortage) => quota::waits(shortage, name, subject),
        Wait::SchedulingGates => format!("{name} waits until its `schedulingGates` are removed"),
        Wait::Preemption(victims) => format!(
            "{name} makes room by evicting {} of lower priority: {}",
            words::count(victims.len(), "pod"),
            words::list_of(victims, "and")
        ),
        Wait::PreemptionNotStarted(message) => {
            format!("the scheduler has not started that preemption, and said: \"{message}\"")
        }
        Wait::TerminatingVictims { node, victims } => format!(
            "{name} has already preempted on node {}, and waits for {} there to end: {}",
            quote(node),
            words::count(victims.len(), "terminating pod"),
            words::list_of(victims, "and")
        ),
        Wait::NoRoom(no_room) => lack_of_room(no_room, name, subject),
        Wait::ScaleUp {
            additions,
            is_alternative: true,
        } => format!("alternatively, {}", scale_up::additions(additions)),
        Wait::ScaleUp { additions, .. } => format!(
            "{name} waits for an autoscaler: {}",
            scale_up::additions(additions)
        ),
        Wait::Agents(wait, _) => agents::waits(wait, name),
    }
}

fn lack_of_room(no_room: &NoRoom, name: &str, subject: Subject<'_>) -> String {
    let pods = subject.set.count;
    if let Some(shortage) = &no_room.shortage {
        let needs = amount(
            &shortage.resource,
            &shortage.resource.quantity(shortage.requested),
            shortage.has_shares,
        );
        let mut text = format!("{name} needs {needs} on one node");
        if pods > 1 {
            text += &format!(" for each of its {}", count(pods, &subject.pod_noun()));
        } else if subject.has_roles() {
            text += &format!(" for its {}", subject.pod_noun());
        }
        text += &format!(". {}", what_is_free(shortage));
        // Whatever frees the scarce resource also frees the CPU and memory beside it.
        let reasons = no_room.reasons.iter();
        let others =
            most_common(reasons.filter(|it| !matches!(it.reason, NodeReason::Resource(_))));
        if !others.is_empty() {
            text += &format!(". Also, {others}");
        }
        return text;
    }
    let text = match no_room.fitting {
        0 if pods <= 1 && !subject.has_roles() => format!("{name} fits on no node now"),
        0 => format!(
            "{name} needs room for {}, and none fits now",
            count(pods.max(1), &subject.pod_noun())
        ),
        1 => format!(
            "{name} needs room for {}, but only 1 fits now",
            count(pods, &subject.pod_noun())
        ),
        fitting => format!(
            "{name} needs room for {}, but only {fitting} fit now",
            count(pods, &subject.pod_noun())
        ),
    };
    let since = since_conflict(no_room.conflict.as_ref());
    match most_common(&no_room.reasons) {
        others if others.is_empty() => format!("{text}{since}"),
        others if since.is_empty() => format!("{text}: {others}"),
        others => format!("{text}{since}. Also, {others}"),
    }
}

/// "18 H100s are free, but at most 5 on any one node".
fn what_is_free(shortage: &Shortage) -> String {
    let Shortage { resource, free, .. } = shortage;
    let most = resource.rounded(shortage.most_on_one_node);
    let scattered = if *free > shortage.most_on_one_node {
        format!(", but at most {most} on any one node")
    } else {
        String::new()
    };
    let only = if scattered.is_empty() { "Only " } else { "" };
    if let Some(model) = &shortage.model {
        return match free {
            0 => format!("No {model} is free"),
            1 => format!("Only 1 {model} is free"),
            _ => format!("{only}{free} {model}s are free{scattered}"),
        };
    }
    if !resource.is_extended() {
        return format!("No node that the pod can use has more than {most} free");
    }
    let number = amount(resource, &free.to_string(), shortage.has_shares);
    match free {
        0 => "None is free on the nodes that the pod can use".to_owned(),
        1 => format!("Only {number} is free on the nodes that the pod can use"),
        _ => format!("{only}{number} are free on the nodes that the pod can use{scattered}"),
    }
}
