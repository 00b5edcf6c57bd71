//! A quota that holds a pod set back, in words.

use super::Subject;
use super::obstacle::offer_count;
use slotwise_cluster::quota::Measure;
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding, Span};
use slotwise_engine::placement::quota::QuotaLimit;

/// "the quota `gpus` of `team-a` has 2 of its 4 `requests.nvidia.com/gpu` left".
pub fn standing(quota_limit: &QuotaLimit<'_>, namespace: &str) -> String {
    format!(
        "the quota {} of {} has {} of its {} {} left",
        quote(&quota_limit.quota.metadata.name),
        quote(namespace),
        quota_limit.unit.rounded(quota_limit.left()),
        quota_limit.unit.quantity(quota_limit.hard),
        quote(quota_limit.key),
    )
}

/// Words that fit after "It waits: ".
pub fn clause(subject: Subject<'_>, quota_limit: &QuotaLimit<'_>) -> String {
    let standing = standing(quota_limit, &subject.pod.pod.namespace);
    let starting = match quota_limit.copies_now() {
        copies @ 1.. if subject.set.least.is_some() => {
            format!(", so {copies} of its pods start now")
        }
        _ => String::new(),
    };
    format!(
        "{standing}, and it needs {}{starting}",
        needed(quota_limit, subject.set.count)
    )
}

pub fn exceeded(subject: Subject<'_>, quota_limit: &QuotaLimit<'_>) -> Finding {
    let held = match quota_limit.permanent {
        0 => String::new(),
        permanent => format!(
            ", of which pods that do not end, or that must run with it, hold {}",
            quota_limit.unit.quantity(permanent)
        ),
    };
    let message = format!(
        "It needs {} {}, and the quota {} of {} allows {}{held}.",
        needed(quota_limit, subject.set.least.unwrap_or(subject.set.count)),
        quote(quota_limit.key),
        quote(&quota_limit.quota.metadata.name),
        quote(&subject.pod.pod.namespace),
        quota_limit.unit.quantity(quota_limit.hard),
    );
    let finding = Code::QuotaExceeded
        .at(span_of(subject, quota_limit), message)
        .help("Ask for less, or ask an admin to raise the quota.");
    let fitting = quota_limit
        .copies_at_best()
        .saturating_mul(subject.set.slots.unwrap_or(1));
    offer_count(subject, finding, fitting)
}

pub fn span_of(subject: Subject<'_>, quota_limit: &QuotaLimit<'_>) -> Span {
    let written = match &quota_limit.measure {
        _ if quota_limit.copies_at_best() > 0 && subject.set.count > 1 => None,
        Measure::Requests(resource) => subject.request(resource).map(|written| written.amount.span),
        Measure::Limits(resource) => subject.request(resource).map(|written| written.limit.span),
        Measure::Pods | Measure::Other => None,
    };
    written.unwrap_or(Span::NONE).or(subject.set.places.size)
}

fn needed(quota_limit: &QuotaLimit<'_>, pods: i64) -> String {
    quota_limit
        .unit
        .quantity(quota_limit.per_pod.saturating_mul(pods))
}
