//! The whole pods that a hub's users pick from, on a pool's cluster.

use super::{Census, Counted};
use crate::admission::gates::Admission;
use crate::placement;
use crate::placement::quota::{Budget, Ledger};
use crate::platforms::Offering;
use crate::scheduling::{Candidate, View, shortlist};
use slotwise_api::OfferingCount;

fn of<'a>(census: Census<'a>, pool: Counted<'_>) -> &'a [Offering] {
    let platform = census.layout.config.platform();
    platform.map_or(&[], |platform| platform.offerings(pool.index))
}

/// `None` if a gate refuses it.
fn admitted(census: Census<'_>, pool: Counted<'_>, offering: &Offering) -> Option<Candidate> {
    let to = census.destination(&pool.definition.manager);
    let admit = || Admission::new(to).admit(&mut offering.template.clone());
    offering.error.is_none().then(admit)?
}

fn budgets<'a>(census: Census<'a>, pool: Counted<'a>, pod: &Candidate) -> Vec<Budget<'a>> {
    let to = census.destination(&pool.definition.manager);
    Ledger::new(pool.cluster, to.catalog).budgets(pod)
}

/// `None` on another platform.
pub fn counts(census: Census<'_>, pool: Counted<'_>) -> Option<Vec<OfferingCount>> {
    let view = View::now(pool.cluster);
    let starting = |pod: Candidate| {
        let among = shortlist(&pod.constraints, pool.cluster);
        let allowed = budgets(census, pool, &pod)
            .into_iter()
            .map(|budget| budget.copies_now());
        allowed.fold(placement::copies(&pod, &view, among, i64::MAX), i64::min)
    };
    let count = |offering: &Offering| OfferingCount {
        name: offering.name.clone(),
        notebooks: admitted(census, pool, offering).map_or(0, starting),
    };
    let all = of(census, pool);
    (!all.is_empty()).then(|| all.iter().map(count).collect())
}

/// Those that are well-formed, and that a gate, a quota or the idle nodes keep out. An autoscaler may yet take them.
pub fn doubtful(census: Census<'_>) -> Vec<&Offering> {
    let mut found = Vec::new();
    for pool in census
        .clusters()
        .flat_map(|(manager, _)| census.counted_in(manager))
    {
        let all = of(census, pool);
        if all.is_empty() {
            continue;
        }
        let idle = View::idle(pool.cluster);
        let has_room = |pod: Candidate| {
            let among = shortlist(&pod.constraints, pool.cluster);
            budgets(census, pool, &pod)
                .iter()
                .all(|budget| budget.copies_at_best() > 0)
                && placement::copies(&pod, &idle, among, 1) > 0
        };
        let sound = all.iter().filter(|offering| offering.error.is_none());
        found.extend(
            sound.filter(|offering| !admitted(census, pool, offering).is_some_and(has_room)),
        );
    }
    found
}
