//! A workload that is suspended, or that a Kueue queue holds, in words.

use super::Subject;
use super::waiting::Delay;
use crate::assumption::Assumption;
use crate::document::Finding;
use crate::document::words::quote;
use crate::placement::Placement;
use slotwise_api::WaitsFor;

pub fn delay(subject: Subject<'_>) -> Option<Delay> {
    let queue = &subject.set.template.queue;
    let (clause, span, help) = match queue.non_empty() {
        Some(name) => (
            format!("Kueue must admit it from the queue {}", quote(name)),
            queue.span,
            "Kueue starts it once the queue has quota for it.",
        ),
        None => (
            "it is suspended".to_owned(),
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

/// Why its queue never admits it.
pub fn refusals(_subject: Subject<'_>) -> Vec<Finding> {
    Vec::new()
}

pub fn assumptions(_subject: Subject<'_>, _placement: &Placement<'_>) -> Vec<Assumption> {
    Vec::new()
}
