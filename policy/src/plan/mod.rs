//! What draining, removing or adding nodes would do. It is tried on a copy of the cluster.

mod nodes;
mod queue;

use crate::advice::plan as wording;
use crate::pools::{CountedPool, PoolState, SiteSnapshot};
use queue::Queue;
use slotwise_api::{NodeChanges, Plan, PoolChange, PoolSize};
use slotwise_cluster::{Changes, Cluster};
use slotwise_document::{Findings, words};
use slotwise_engine::Destination;
use slotwise_engine::counts::PoolCounts;

pub fn of(site: SiteSnapshot<'_>, changes: &NodeChanges) -> Result<Plan, Findings> {
    let (manager, before) = nodes::cluster_for(site, changes)?;
    if !before.knows_pods {
        return Err(wording::needs_pods().into());
    }
    let mut after = before.clone();
    // The pools' counts are current, so only the plan's own changes are news to them.
    after.take_changes();
    let added = nodes::add(&changes.add, &mut after)?;
    let evicted = nodes::take_out(changes, &mut after);

    let mut plan = Queue::new(site, manager, before, &mut after, added).run(&evicted);
    let made = after.take_changes();
    let destination = Destination::new(site.settings, manager, Some(&after));
    let pools = site
        .counted_in(manager)
        .filter(|pool| pool.counts.is_decided());
    plan.pools = pools
        .filter_map(|pool| {
            change(
                pool,
                site.pool_set.pools.get(pool.index)?,
                &after,
                made.as_ref(),
                destination,
            )
        })
        .collect();
    wording::conclude(&mut plan, changes, before);
    Ok(plan)
}

fn change(
    pool: CountedPool<'_>,
    state: &PoolState,
    cluster: &Cluster,
    made: Option<&Changes>,
    destination: Destination<'_>,
) -> Option<PoolChange> {
    let counts = state.counts_after(cluster, made, destination)?;
    let size = |counts: &PoolCounts| {
        Some(PoolSize {
            nodes: counts.members.len(),
            slots: Some(counts.slots),
        })
    };
    let gained = nodes_only_in(&counts, cluster, pool.counts);
    let lost = nodes_only_in(pool.counts, pool.cluster, &counts);
    Some(PoolChange {
        manager: pool.definition.manager.clone(),
        name: pool.definition.name.clone(),
        label: pool.label.to_owned(),
        changed: size(pool.counts) != size(&counts) || !gained.is_empty() || !lost.is_empty(),
        before: size(pool.counts),
        after: size(&counts),
        gained,
        lost,
    })
}

/// Nodes are added before any is removed, so an index means the same node in both.
fn nodes_only_in(counts: &PoolCounts, cluster: &Cluster, other: &PoolCounts) -> Vec<String> {
    let own = counts
        .indexes()
        .filter(|index| other.member(*index).is_none());
    let names = own.filter_map(|index| Some(cluster.node(index)?.name.as_str()));
    words::sorted(names)
        .into_iter()
        .map(str::to_owned)
        .collect()
}
