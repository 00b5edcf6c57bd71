//! Which pools share nodes.

use super::site::Site;
use super::tally::Tally;
use crate::platforms::PoolPlan;
use slotwise_api::*;

impl Site {
    pub fn overlap(&mut self) -> Vec<Overlap> {
        self.refresh();
        self.overlaps(&|_| true)
    }

    pub(super) fn overlaps(&self, wanted: &dyn Fn(&PoolPlan) -> bool) -> Vec<Overlap> {
        let mut all = Vec::new();
        for held in self.clusters.known() {
            let pools: Vec<(&PoolPlan, &Tally)> = self
                .layout
                .counted(&self.clusters)
                .filter(|(plan, ..)| plan.manager == held.manager)
                .map(|(plan, tally, _)| (plan, tally))
                .collect();
            let mut pools_on: Vec<Vec<usize>> = vec![Vec::new(); held.cluster.index_bound()];
            for (number, (_, tally)) in pools.iter().enumerate() {
                tally.members.iter().for_each(|member| {
                    pools_on
                        .get_mut(member.index)
                        .into_iter()
                        .for_each(|on| on.push(number))
                });
            }
            for (number, (plan, tally)) in pools
                .iter()
                .enumerate()
                .filter(|(_, (plan, _))| wanted(plan))
            {
                let (mut common, mut own) = (vec![0; pools.len()], 0);
                for (member, on) in tally
                    .members
                    .iter()
                    .filter_map(|member| Some((member, pools_on.get(member.index)?)))
                {
                    own += if on.len() == 1 { member.slots.total } else { 0 };
                    on.iter().for_each(|other| {
                        common
                            .get_mut(*other)
                            .into_iter()
                            .for_each(|slots| *slots += member.slots.total)
                    });
                }
                let others = pools
                    .iter()
                    .zip(common)
                    .enumerate()
                    .filter(|(other, (_, slots))| *other != number && *slots > 0);
                all.push(Overlap {
                    manager: plan.manager.clone(),
                    name: plan.name.clone(),
                    label: self.layout.label(plan),
                    own,
                    shared: tally.slots.total - own,
                    with: others
                        .map(|(_, ((other, _), slots))| Share {
                            name: other.name.clone(),
                            slots,
                        })
                        .collect(),
                });
            }
        }
        all
    }
}
