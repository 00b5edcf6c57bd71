//! A workload that is suspended, or that a Kueue queue holds, in words.

use super::Subject;
use super::waiting::Delay;
use slotwise_api::WaitsFor;
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding};
use slotwise_engine::placement::Placement;
use slotwise_engine::scheduling::queue::{Queue, QueueRejection};
use slotwise_frontends::assumption::{Assumption, Impact};
use slotwise_frontends::submission::Lifetime;

pub fn delay(subject: Subject<'_>) -> Option<Delay> {
    let queue = &subject.set.template.queue;
    let (clause, span, help) = match queue.non_empty() {
        Some(name) => (
            format!("Kueue must admit it from the queue {}", quote(name)),
            queue.span,
            "Kueue starts it once the queue has quota for it.",
        ),
        None => (
            format!("it is {}", word_for_suspended(&subject.workload.kind)),
            subject.workload.suspended?,
            "It starts once it is resumed.",
        ),
    };
    Some(Delay {
        waits_for: vec![WaitsFor::Queue],
        clause,
        span,
        help,
    })
}

fn word_for_suspended(kind: &str) -> &'static str {
    match kind {
        "Deployment" => "paused",
        "Notebook" | "InferenceService" => "stopped",
        _ => "suspended",
    }
}

/// `None` for a pod set that has no queue, or one that is not loaded.
fn queue_of(subject: Subject<'_>) -> Result<Option<Queue<'_>>, QueueRejection<'_>> {
    let Subject { set, pod, .. } = subject;
    let Some(name) = set.template.queue.non_empty().filter(|_| set.count > 0) else {
        return Ok(None);
    };
    let Some(queue) = Queue::find(subject.destination.lister, set.template.namespace(), name)?
    else {
        return Ok(None);
    };
    // Kueue admits a job whole, and a service's pods one by one.
    let admitted = |count: i64| count.min(subject.workload.least_admitted.unwrap_or(count));
    let at_once = match subject.workload.lifetime {
        Lifetime::Ends => admitted(set.count),
        _ => 1,
    };
    let unit: Vec<_> = subject
        .unit
        .iter()
        .map(|set| (set.pod, admitted(set.count)))
        .collect();
    queue
        .fault(pod, at_once, &unit)
        .map_or(Ok(Some(queue)), Err)
}

/// Why its queue never admits it.
pub fn refusal(subject: Subject<'_>) -> Option<Finding> {
    let template = &subject.set.template;
    let namespace = quote(template.namespace());
    let of = |queue| format!("Kueue's ClusterQueue {}", quote(queue));
    let mut span = template.queue.span;
    let message = match queue_of(subject).err()? {
        QueueRejection::NoLocalQueue => format!(
            "The namespace {namespace} has no Kueue queue {}.",
            quote(template.queue.text())
        ),
        QueueRejection::NoClusterQueue(queue) => format!("{} does not exist.", of(queue)),
        QueueRejection::OtherNamespaces(queue) => {
            format!("{} admits nothing from {namespace}.", of(queue))
        }
        QueueRejection::Uncovered(queue, resource) => {
            span = subject
                .request(&resource)
                .map_or(span, |written| written.amount.span);
            format!("{} does not cover {}.", of(queue), quote(resource.name()))
        }
        QueueRejection::NoFlavor(queue, resource) => format!(
            "{} has no flavor of {} that goes with the pod's selector and tolerations.",
            of(queue),
            quote(resource.name())
        ),
        QueueRejection::AboveQuota {
            queue,
            resource,
            asked,
            most,
        } => format!(
            "{} gives at most {} of {}, and it asks for {} at once.",
            of(queue),
            resource.quantity(most),
            quote(resource.name()),
            resource.quantity(asked)
        ),
    };
    let help = "Use another queue, or ask for less. An admin can change the queue.";
    Some(Code::QueueRefuses.at(span, message).help(help))
}

pub fn assumptions(subject: Subject<'_>, _: &Placement<'_>) -> Vec<Assumption> {
    let (impact, condition, help) = match queue_of(subject) {
        Err(QueueRejection::Uncovered(..)) => (
            Impact::MayStartSooner,
            "Kueue's config neither excludes nor transforms that resource",
            "See `resources` in its config.",
        ),
        Ok(Some(queue)) if queue.is_held() => (
            Impact::MayNotStart,
            "an admin lifts the queue's `stopPolicy`",
            "Until then it admits nothing.",
        ),
        Ok(Some(queue)) if queue.borrows() => (
            Impact::MayNotStart,
            "the queue's cohort can lend what its own quota lacks",
            "Slotwise does not add up a cohort.",
        ),
        _ => return Vec::new(),
    };
    let assumption = Assumption::new("queue", impact, condition);
    vec![assumption.at(subject.set.template.queue.span).help(help)]
}
