//! What draining, removing or adding nodes would do. It is tried on a copy of the cluster.

mod nodes;
mod queue;

use crate::admission::gates::{Destination, extended_tolerations};
use crate::advice::plan as wording;
use crate::cluster::{Changes, Cluster};
use crate::document::{Findings, words};
use crate::pools::{Census, Counted, Tally};
use queue::Queue;
use slotwise_api::{NodeChanges, Plan, PoolChange, PoolSize};

pub fn of(census: Census<'_>, changes: &NodeChanges) -> Result<Plan, Findings> {
    let (manager, before) = nodes::cluster_for(census, changes)?;
    if !before.knows_pods {
        return Err(wording::needs_pods().into());
    }
    let mut after = before.clone();
    // The pools' counts are current, so only the plan's own changes are news to them.
    after.take_changes();
    let added = nodes::add(&changes.add, &mut after)?;
    let evicted = nodes::take_out(changes, &mut after);

    let mut plan = Queue::new(census, manager, before, &mut after, added).run(&evicted);
    let made = after.take_changes();
    let to = Destination::new(census.settings, manager, Some(&after));
    let pools = census
        .counted_in(manager)
        .filter(|pool| pool.tally.is_decided());
    plan.pools = pools
        .map(|pool| change(pool, &after, made.as_ref(), to))
        .collect();
    wording::conclude(&mut plan, changes, before);
    Ok(plan)
}

fn change(
    pool: Counted<'_>,
    cluster: &Cluster,
    made: Option<&Changes>,
    to: Destination<'_>,
) -> PoolChange {
    let mut tally = pool.tally.clone();
    tally.follow(cluster, made, to, extended_tolerations::is_on(to));
    if tally.is_outdated() {
        tally.recount(cluster, to);
    }
    let size = |tally: &Tally| {
        Some(PoolSize {
            nodes: tally.members.len(),
            slots: Some(tally.slots),
        })
    };
    let gained = nodes_only_in(&tally, cluster, pool.tally);
    let lost = nodes_only_in(pool.tally, pool.cluster, &tally);
    PoolChange {
        manager: pool.definition.manager.clone(),
        name: pool.definition.name.clone(),
        label: pool.label.to_owned(),
        changed: size(pool.tally) != size(&tally) || !gained.is_empty() || !lost.is_empty(),
        before: size(pool.tally),
        after: size(&tally),
        gained,
        lost,
    }
}

/// Nodes are added before any is removed, so an index means the same node in both.
fn nodes_only_in(tally: &Tally, cluster: &Cluster, other: &Tally) -> Vec<String> {
    let own = tally
        .indexes()
        .filter(|index| other.member(*index).is_none());
    let names = own.filter_map(|index| Some(cluster.machine(index)?.name.as_str()));
    words::sorted(names)
        .into_iter()
        .map(str::to_owned)
        .collect()
}
