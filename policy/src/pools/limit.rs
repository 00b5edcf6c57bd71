//! Where a pool's namespace, and not its nodes, decides how many slots can be taken.

use super::Counted;
use crate::cluster::quota::Measure;
use crate::cluster::records::Catalog;
use crate::placement::quota::{Budget, Ledger};
use crate::scheduling::Candidate;

pub struct Limit<'a> {
    /// How many one-slot tasks start now.
    pub slots: i64,
    pub cause: LimitCause<'a>,
}

pub enum LimitCause<'a> {
    /// The message with which a gate refuses the pool's pod.
    Refused(&'a str),
    Quota(Budget<'a>),
}

pub fn of(pool: Counted<'_>) -> Option<Limit<'_>> {
    if let Some(refusal) = &pool.tally.refusal {
        return Some(Limit {
            slots: 0,
            cause: LimitCause::Refused(refusal),
        });
    }
    let tightest = budgets(pool, &pool.tally.pod)
        .into_iter()
        .min_by_key(Budget::copies_now)?;
    let slots = tightest.copies_now();
    (slots < pool.tally.slots.free).then_some(Limit {
        slots,
        cause: LimitCause::Quota(tightest),
    })
}

/// How many pods of this many slots the namespace lets in now.
pub fn pods_of(pool: Counted<'_>, slots: i64) -> i64 {
    if pool.tally.refusal.is_some() {
        return 0;
    }
    let budgets = budgets(pool, &pool.tally.pod_of(slots));
    budgets
        .iter()
        .map(Budget::copies_now)
        .min()
        .unwrap_or(i64::MAX)
}

/// The most slots of one pod that the namespace lets in now.
pub fn widest_pod(pool: Counted<'_>) -> i64 {
    if pool.tally.refusal.is_some() {
        return 0;
    }
    let slot = &pool.tally.slot;
    let slots = |budget: &Budget<'_>| match &budget.measure {
        _ if budget.copies_now() == 0 => 0,
        Measure::Requests(resource) | Measure::Limits(resource) if *resource == slot.resource => {
            1 + (budget.left() - budget.per_pod) / slot.size
        }
        _ => i64::MAX,
    };
    budgets(pool, &pool.tally.pod)
        .iter()
        .map(slots)
        .min()
        .unwrap_or(i64::MAX)
}

fn budgets<'a>(pool: Counted<'a>, pod: &Candidate) -> Vec<Budget<'a>> {
    Ledger::new(pool.cluster, Catalog::of(Some(pool.cluster.records()))).budgets(pod)
}
