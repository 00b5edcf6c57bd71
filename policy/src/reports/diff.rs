//! What another config would do to the pools, on the same clusters.

use super::site::{Layout, PoolState, Site};
use super::tally::Tally;
use crate::document::Findings;
use crate::scheduling::Shortlist;
use slotwise_api::*;

impl Site {
    /// Leaves the loaded config in place.
    pub fn diff(&mut self, config: &str) -> Diff {
        self.refresh();
        let (new, mut diagnostics) = self.read_layout(config);
        let Some(mut new) = new else {
            return Diff {
                pools: Vec::new(),
                diagnostics,
            };
        };
        for held in self.clusters.known() {
            let (owner, mut shortlist) = (
                self.clusters.owner(held, &new.managers),
                Shortlist::new(&held.cluster),
            );
            let tallies = new
                .pools
                .iter_mut()
                .filter(|pool| pool.plan.manager == owner)
                .filter_map(|pool| pool.tally.as_mut());
            tallies.for_each(|tally| tally.recount(&held.cluster, &mut shortlist));
        }
        if self.clusters.known().next().is_some() {
            let mut findings = Findings::default();
            self.pool_findings(&new, &mut findings);
            let all = diagnostics.into_iter().chain(new.resolve(findings));
            diagnostics = crate::document::diagnostic::by_severity(all);
        }
        let old = &self.layout;
        let kept = new
            .pools
            .iter()
            .map(|pool| (self.counterpart(pool, &new, old), Some(pool)));
        let gone = old
            .pools
            .iter()
            .filter(|pool| self.counterpart(pool, old, &new).is_none())
            .map(|pool| (Some(pool), None));
        Diff {
            pools: kept
                .chain(gone)
                .filter_map(|(before, after)| self.change(before, after, &new))
                .collect(),
            diagnostics,
        }
    }

    /// The pool of the same name on the same cluster, even if its manager was renamed.
    fn counterpart<'a>(
        &self,
        pool: &PoolState,
        own: &Layout,
        other: &'a Layout,
    ) -> Option<&'a PoolState> {
        let cluster = |pool: &PoolState, layout: &Layout| {
            self.clusters
                .get(&pool.plan.manager, &layout.managers)
                .map(std::ptr::from_ref)
        };
        let is_same = |each: &&PoolState| match (cluster(pool, own), cluster(each, other)) {
            (None, None) => each.plan.manager == pool.plan.manager,
            (here, there) => here == there,
        };
        other
            .pools
            .iter()
            .filter(|each| each.plan.name == pool.plan.name)
            .find(is_same)
    }

    fn change(
        &self,
        before: Option<&PoolState>,
        after: Option<&PoolState>,
        new: &Layout,
    ) -> Option<PoolChange> {
        let (layout, plan) = after
            .map(|pool| (new, &pool.plan))
            .or(before.map(|pool| (&self.layout, &pool.plan)))?;
        let cluster = self.clusters.get(&plan.manager, &layout.managers);
        let tallies = [before, after].map(|pool| {
            pool.and_then(|pool| pool.tally.as_ref())
                .filter(|_| cluster.is_some())
        });
        let only = |inside: Option<&Tally>, outside: Option<&Tally>| -> Vec<String> {
            let members = inside
                .iter()
                .flat_map(|tally| &tally.members)
                .filter(|member| outside.is_none_or(|tally| tally.member(member.index).is_none()));
            let names =
                members.filter_map(|member| Some(cluster?.node(member.index)?.0.name.as_str()));
            crate::document::words::sorted(names)
                .into_iter()
                .map(str::to_owned)
                .collect()
        };
        let size = |tally: Option<&Tally>| PoolSize {
            nodes: tally.map_or(0, |tally| tally.members.len()),
            slots: tally.map(|tally| tally.slots),
        };
        let [was, is] = tallies;
        let (before, after, gained, lost) = (
            before.map(|_| size(was)),
            after.map(|_| size(is)),
            only(is, was),
            only(was, is),
        );
        let changed = before != after || !gained.is_empty() || !lost.is_empty();
        Some(PoolChange {
            manager: plan.manager.clone(),
            name: plan.name.clone(),
            label: layout.label(plan),
            changed,
            before,
            after,
            gained,
            lost,
        })
    }
}
