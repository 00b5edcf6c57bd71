//! Which pools share nodes.

use super::{CountedPool, SiteSnapshot};
use slotwise_api::{Overlap, Share};

/// One manager's pools, and which of them each node is in.
pub struct Sharing<'a> {
    pools: Vec<CountedPool<'a>>,
    /// By a node's index: positions in `pools`.
    pools_on: Vec<Vec<usize>>,
}

pub fn all(site: SiteSnapshot<'_>) -> Vec<Overlap> {
    let mut all = Vec::new();
    for (manager, _) in site.clusters() {
        let sharing = Sharing::new(site, manager);
        all.extend(sharing.pools.iter().map(|pool| sharing.of(*pool)));
    }
    all
}

impl<'a> Sharing<'a> {
    pub fn new(site: SiteSnapshot<'a>, manager: &str) -> Sharing<'a> {
        let pools: Vec<CountedPool<'a>> = site.counted_in(manager).collect();
        let node_infos = pools
            .first()
            .map_or(0, |pool| pool.cluster.node_infos().len());
        let mut pools_on = vec![Vec::new(); node_infos];
        for (position, pool) in pools.iter().enumerate() {
            for index in pool.counts.indexes() {
                if let Some(on) = pools_on.get_mut(index) {
                    on.push(position);
                }
            }
        }
        Sharing { pools, pools_on }
    }

    pub fn of(&self, pool: CountedPool<'_>) -> Overlap {
        let mut own = 0;
        let mut common = vec![0; self.pools.len()];
        for member in &pool.counts.members {
            let Some(on) = self.pools_on.get(member.index) else {
                continue;
            };
            let competes = |position: &&usize| {
                let other = self.pools.get(**position);
                other.is_some_and(|other| other.competes_with(pool))
            };
            if on.iter().filter(competes).nth(1).is_none() {
                own += member.slots.total;
            }
            for position in on.iter().filter(competes) {
                if let Some(slots) = common.get_mut(*position) {
                    *slots += member.slots.total;
                }
            }
        }
        let others = self.pools.iter().zip(common);
        let with = others.filter(|(other, slots)| other.index != pool.index && *slots > 0);
        Overlap {
            manager: pool.definition.manager.clone(),
            name: pool.definition.name.clone(),
            label: pool.label.to_owned(),
            own,
            shared: pool.counts.slots.total - own,
            with: with
                .map(|(other, slots)| Share {
                    name: other.definition.name.clone(),
                    slots,
                })
                .collect(),
        }
    }
}
