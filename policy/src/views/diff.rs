//! What another config would do to the pools, on the same clusters.

use super::add_site_findings;
use slotwise_api::{Diff, PoolChange, PoolSize};
use slotwise_decide::pools::{CountedPool, PoolSet, PoolState, SiteSnapshot};
use slotwise_document::diagnostic::by_severity;
use slotwise_document::{Findings, words};
use slotwise_frontends::platforms::Config;

pub fn diff(old: SiteSnapshot<'_>, text: &str) -> Diff {
    let mut found = Findings::default();
    let mut pool_set = PoolSet::new(Config::read(text, old.settings, &mut found), old.settings);
    let mut diagnostics = pool_set.resolve(found);
    if !pool_set.config.is_loaded() {
        return Diff {
            pools: Vec::new(),
            diagnostics,
        };
    }
    pool_set.assign_agents(old.fleets);
    pool_set.count_once(old.clusters);
    let new = SiteSnapshot {
        pool_set: &pool_set,
        ..old
    };
    if new.clusters().next().is_some() || !pool_set.fleets.is_empty() {
        let mut found = Findings::default();
        add_site_findings(new, &mut found);
        diagnostics = by_severity(diagnostics.into_iter().chain(pool_set.resolve(found)));
    }

    let mut pools = Vec::new();
    for after in sides(new) {
        pools.push(change(after.state, after.counterpart(old), Some(after)));
    }
    for before in sides(old).filter(|before| before.counterpart(new).is_none()) {
        pools.push(change(before.state, Some(before), None));
    }
    Diff { pools, diagnostics }
}

/// A pool under one of the two configs.
#[derive(Clone, Copy)]
struct Side<'a> {
    site: SiteSnapshot<'a>,
    index: usize,
    state: &'a PoolState,
}

fn sides(site: SiteSnapshot<'_>) -> impl Iterator<Item = Side<'_>> {
    let pools = site.pool_set.pools.iter().enumerate();
    pools.map(move |(index, state)| Side { site, index, state })
}

impl<'a> Side<'a> {
    /// The pool of the same name on the same cluster, even if its manager was renamed.
    fn counterpart(self, other: SiteSnapshot<'a>) -> Option<Side<'a>> {
        let manager = |side: Side<'a>| &side.state.definition.manager;
        let cluster = |side: Side<'a>| side.site.cluster_of(manager(side));
        let mut same_name =
            sides(other).filter(|each| each.state.definition.name == self.state.definition.name);
        same_name.find(|each| match (cluster(self), cluster(*each)) {
            (Some(here), Some(there)) => std::ptr::eq(here, there),
            (None, None) => manager(self) == manager(*each),
            _ => false,
        })
    }

    fn counted(self) -> Option<CountedPool<'a>> {
        self.site.pool(self.index)
    }

    fn size(self) -> PoolSize {
        if let Some(pool) = self.site.agent_pool(self.state) {
            return PoolSize {
                nodes: pool.agents().count(),
                slots: pool.slots(),
            };
        }
        PoolSize {
            nodes: self.counted().map_or(0, |pool| pool.counts.members.len()),
            slots: self.counted().map(|pool| pool.counts.slots),
        }
    }
}

fn change(state: &PoolState, before: Option<Side<'_>>, after: Option<Side<'_>>) -> PoolChange {
    let (was, is) = (
        before.and_then(Side::counted),
        after.and_then(Side::counted),
    );
    let (gained, lost) = (nodes_only_in(is, was), nodes_only_in(was, is));
    let (before, after) = (before.map(Side::size), after.map(Side::size));
    PoolChange {
        manager: state.definition.manager.clone(),
        name: state.definition.name.clone(),
        label: state.label.clone(),
        changed: before != after || !gained.is_empty() || !lost.is_empty(),
        before,
        after,
        gained,
        lost,
    }
}

fn nodes_only_in(pool: Option<CountedPool<'_>>, other: Option<CountedPool<'_>>) -> Vec<String> {
    let Some(pool) = pool else { return Vec::new() };
    let is_own = |index: &usize| other.is_none_or(|other| other.counts.member(*index).is_none());
    let nodes = pool
        .counts
        .indexes()
        .filter(is_own)
        .filter_map(|index| pool.cluster.node(index));
    words::sorted(nodes.map(|node| node.name.as_str()))
        .into_iter()
        .map(str::to_owned)
        .collect()
}
