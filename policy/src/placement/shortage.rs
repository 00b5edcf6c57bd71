//! Proof that pod sets cannot all run at once: together they need more of something than their nodes have.

use super::{Attempt, Copies};
use crate::cluster::Resource;
use crate::scheduling::{View, resources};
use fixedbitset::FixedBitSet;

/// `alone` is each set's attempt by itself in the view.
pub fn exists(sets: &[Copies<'_>], alone: &[Attempt<'_>], view: &View<'_>) -> bool {
    let reaches: Vec<FixedBitSet> = sets
        .iter()
        .zip(alone)
        .map(|(set, alone)| reach(*set, alone, view))
        .collect();
    let mut regions = vec![
        reaches
            .iter()
            .fold(FixedBitSet::new(), |all, one| &all | one),
    ];
    for reach in &reaches {
        if !regions.contains(reach) {
            regions.push(reach.clone());
        }
    }
    regions.iter().any(|region| {
        let confined = sets
            .iter()
            .zip(&reaches)
            .filter(|(_, reach)| reach.is_subset(region));
        let confined: Vec<Copies<'_>> = confined.map(|(set, _)| *set).collect();
        confined.len() > 1 && is_overbooked(&confined, region, view)
    })
}

/// Every node that the set could come to use. Other pods can open nodes to one that goes by their places.
fn reach(set: Copies<'_>, alone: &Attempt<'_>, view: &View<'_>) -> FixedBitSet {
    let nodes = if depends_on_others(set) {
        view.cluster().indexes()
    } else {
        &alone.trial.passed
    };
    let mut reach = FixedBitSet::with_capacity(view.cluster().hosts().len());
    reach.extend(nodes.iter().copied());
    reach
}

pub fn depends_on_others(set: Copies<'_>) -> bool {
    !set.pod.constraints.attracted_to.is_empty() || !set.pod.constraints.spread.is_empty()
}

/// Counted in whole units, or in lots the size of some pod's request, the pods need more than there is.
fn is_overbooked(sets: &[Copies<'_>], region: &FixedBitSet, view: &View<'_>) -> bool {
    let mut lots: Vec<(&Resource, i64)> = Vec::new();
    for (resource, amount) in sets.iter().flat_map(|set| &set.pod.needs) {
        for lot in [(resource, 1), (resource, *amount)] {
            if !lots.contains(&lot) {
                lots.push(lot);
            }
        }
    }
    lots.into_iter().any(|(resource, size)| {
        let of_set = |set: &Copies<'_>| {
            let need = set.pod.needs.iter().find(|(needed, _)| needed == resource);
            i128::from(need.map_or(0, |(_, amount)| amount / size)) * i128::from(set.count)
        };
        let nodes = view.among(region.ones());
        let offered = nodes.map(|(_, machine, load)| {
            resources::available(resource, machine, &load.requested).max(0) / size
        });
        sets.iter().map(of_set).sum::<i128>() > offered.map(i128::from).sum()
    })
}
