//! Where a pool's namespace, and not its nodes, decides how many slots can be taken.

use super::{Census, Counted};
use crate::cluster::quota::Measure;
use crate::placement::quota::{Budget, Ledger};

pub struct Limit<'a> {
    /// How many one-slot tasks start now.
    pub slots: i64,
    /// The most slots of one task.
    pub largest: i64,
    pub cause: LimitCause<'a>,
}

pub enum LimitCause<'a> {
    /// The message with which a gate refuses the pool's pod.
    Refused(&'a str),
    Quota(Budget<'a>),
}

pub fn of<'a>(census: Census<'a>, pool: Counted<'a>) -> Option<Limit<'a>> {
    let tally = pool.tally;
    if let Some(refusal) = &tally.refusal {
        return Some(Limit {
            slots: 0,
            largest: 0,
            cause: LimitCause::Refused(refusal),
        });
    }
    let catalog = census.destination(&pool.definition.manager).catalog;
    let budgets = Ledger::new(pool.cluster, catalog).budgets(&tally.pod);
    let slots_in_one_task = |budget: &Budget<'_>| match &budget.measure {
        Measure::Requests(resource) | Measure::Limits(resource)
            if *resource == tally.slot.resource =>
        {
            budget.copies_now()
        }
        _ => budget
            .copies_now()
            .saturating_mul(pool.definition.max_slots_per_pod.unwrap_or(i64::MAX).max(1)),
    };
    let largest = budgets.iter().map(slots_in_one_task).min()?;
    let tightest = budgets.into_iter().min_by_key(Budget::copies_now)?;
    let slots = tightest.copies_now();
    (slots < tally.slots.free).then_some(Limit {
        slots,
        largest,
        cause: LimitCause::Quota(tightest),
    })
}
