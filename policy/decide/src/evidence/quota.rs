//! The numbers of a ResourceQuota that holds pods back.

use super::Placed;
use crate::cause::QuotaShortage;
use slotwise_cluster::quota::Measure;
use slotwise_document::Span;
use slotwise_engine::placement::quota::QuotaLimit;

pub fn shortage(limit: &QuotaLimit<'_>, namespace: &str) -> QuotaShortage {
    QuotaShortage {
        name: limit.quota.metadata.name.clone(),
        namespace: namespace.to_owned(),
        key: limit.key.to_owned(),
        unit: limit.unit.clone(),
        hard: limit.hard,
        left: limit.left(),
        held_permanently: limit.permanent,
        per_pod: limit.per_pod,
        pods_now: limit.copies_now(),
        pods_at_best: limit.copies_at_best(),
        span: Span::NONE,
    }
}

/// Points at the number of pods if fewer pods would do, and otherwise at the request.
pub(super) fn shortage_for(placed: Placed<'_>, limit: &QuotaLimit<'_>) -> QuotaShortage {
    let set = placed.set;
    let written = match &limit.measure {
        _ if limit.copies_at_best() > 0 && set.count > 1 => None,
        Measure::Requests(resource) => set.largest_request(resource).map(|it| it.amount.span),
        Measure::Limits(resource) => set.largest_request(resource).map(|it| it.limit.span),
        Measure::Pods | Measure::Other => None,
    };
    QuotaShortage {
        span: written.unwrap_or(Span::NONE).or(set.places.size),
        ..shortage(limit, &placed.pod.pod.namespace)
    }
}
