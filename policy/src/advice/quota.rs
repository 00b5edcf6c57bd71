//! A quota that holds a pod set back, in words.

use super::Subject;
use super::obstacle::offer_count;
use crate::cluster::quota::Measure;
use crate::document::words::quote;
use crate::document::{Code, Finding, Span};
use crate::placement::quota::Budget;

/// "the quota `gpus` of `team-a` has 2 of its 4 `requests.nvidia.com/gpu` left".
pub fn standing(budget: &Budget<'_>, namespace: &str) -> String {
    format!(
        "the quota {} of {} has {} of its {} {} left",
        quote(&budget.quota.metadata.name),
        quote(namespace),
        budget.unit.rounded(budget.left()),
        budget.unit.quantity(budget.hard),
        quote(budget.key),
    )
}

/// Words that fit after "It waits: ".
pub fn clause(subject: Subject<'_>, budget: &Budget<'_>) -> String {
    let standing = standing(budget, &subject.pod.pod.namespace);
    let starting = match budget.copies_now() {
        copies @ 1.. if subject.set.least.is_some() => {
            format!(", so {copies} of its pods start now")
        }
        _ => String::new(),
    };
    format!(
        "{standing}, and it needs {}{starting}",
        needed(budget, subject.set.count)
    )
}

pub fn exceeded(subject: Subject<'_>, budget: &Budget<'_>) -> Finding {
    let held = match budget.lasting {
        0 => String::new(),
        lasting => format!(
            ", of which pods that do not end, or that must run with it, hold {}",
            budget.unit.quantity(lasting)
        ),
    };
    let message = format!(
        "It needs {} {}, and the quota {} of {} allows {}{held}.",
        needed(budget, subject.set.least.unwrap_or(subject.set.count)),
        quote(budget.key),
        quote(&budget.quota.metadata.name),
        quote(&subject.pod.pod.namespace),
        budget.unit.quantity(budget.hard),
    );
    let finding = Code::QuotaExceeded
        .at(span_of(subject, budget), message)
        .help("Ask for less, or ask an admin to raise the quota.");
    let fitting = budget
        .copies_at_best()
        .saturating_mul(subject.set.slots.unwrap_or(1));
    offer_count(subject, finding, fitting)
}

pub fn span_of(subject: Subject<'_>, budget: &Budget<'_>) -> Span {
    let written = match &budget.measure {
        _ if budget.copies_at_best() > 0 && subject.set.count > 1 => None,
        Measure::Requests(resource) => subject.request(resource).map(|written| written.amount.span),
        Measure::Limits(resource) => subject.request(resource).map(|written| written.limit.span),
        Measure::Pods | Measure::Other => None,
    };
    written.unwrap_or(Span::NONE).or(subject.set.places.size)
}

fn needed(budget: &Budget<'_>, pods: i64) -> String {
    budget.unit.quantity(budget.per_pod.saturating_mul(pods))
}
