//! Proof that pod sets cannot all run at once: together they need more of something than their nodes have.

use super::{Attempt, Replicas};
use crate::scheduling::{ClusterView, matching_anti_affinity_terms, node_resources};
use fixedbitset::FixedBitSet;
use foldhash::HashSet;
use slotwise_cluster::Resource;

/// `alone` is each set's attempt by itself in the view.
pub fn exists(sets: &[Replicas<'_>], alone: &[Attempt<'_>], view: &ClusterView<'_>) -> bool {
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
        let confined: Vec<Replicas<'_>> = confined.map(|(set, _)| *set).collect();
        confined.len() > 1 && is_overbooked(&confined, region, view)
    })
}

/// Groups that each need a topology domain to themselves outnumber the domains that take any of them.
pub fn of_domains(sets: &[Replicas<'_>], alone: &[Attempt<'_>], view: &ClusterView<'_>) -> bool {
    let Some(key) = sets
        .iter()
        .find_map(|set| set.pod.constraints.pod_affinity_terms.first())
        .map(|term| &term.topology_key)
    else {
        return false;
    };
    // Only a pod that is drawn to a domain must have one.
    let needs_one = |set: &Replicas<'_>| {
        let mut terms = set.pod.constraints.pod_affinity_terms.iter();
        set.count > 0 && terms.any(|term| term.topology_key == *key)
    };
    let pod_anti_affinity = |set: &Replicas<'_>, other: &Replicas<'_>| {
        let mut terms = matching_anti_affinity_terms(&set.pod.pod, &other.pod.pod, view.cluster());
        terms.any(|term| term.topology_key == *key)
    };
    let mut apart: Vec<&Replicas<'_>> = Vec::new();
    let mut domains = HashSet::default();
    for (set, alone) in sets.iter().zip(alone) {
        if needs_one(set) && apart.iter().all(|other| pod_anti_affinity(set, other)) {
            apart.push(set);
            let nodes = view.among(alone.diagnosis.passed.iter().copied());
            domains.extend(nodes.filter_map(|(_, node, _)| node.labels.get(key)));
        }
    }
    apart.len() > 1 && apart.len() > domains.len()
}

/// Every node that the set could come to use. Other pods can open nodes to one that goes by their places.
fn reach(set: Replicas<'_>, alone: &Attempt<'_>, view: &ClusterView<'_>) -> FixedBitSet {
    let nodes = if depends_on_others(set) {
        view.cluster().indexes()
    } else {
        &alone.diagnosis.passed
    };
    let mut reach = FixedBitSet::with_capacity(view.cluster().node_infos().len());
    reach.extend(nodes.iter().copied());
    reach
}

pub fn depends_on_others(set: Replicas<'_>) -> bool {
    !set.pod.constraints.pod_affinity_terms.is_empty() || !set.pod.constraints.spread.is_empty()
}

/// Counted in whole units, or in lots the size of some pod's request, the pods need more than there is.
fn is_overbooked(sets: &[Replicas<'_>], region: &FixedBitSet, view: &ClusterView<'_>) -> bool {
    let mut lots: Vec<(&Resource, i64)> = Vec::new();
    for (resource, amount) in sets.iter().flat_map(|set| &set.pod.needs) {
        for lot in [(resource, 1), (resource, *amount)] {
            if !lots.contains(&lot) {
                lots.push(lot);
            }
        }
    }
    lots.into_iter().any(|(resource, size)| {
        let of_set = |set: &Replicas<'_>| {
            let need = set.pod.needs.iter().find(|(needed, _)| needed == resource);
            i128::from(need.map_or(0, |(_, amount)| amount / size)) * i128::from(set.count)
        };
        let nodes = view.among(region.ones());
        let offered = nodes.map(|(_, node, usage)| {
            node_resources::available(resource, node, &usage.requested).max(0) / size
        });
        sets.iter().map(of_set).sum::<i128>() > offered.map(i128::from).sum()
    })
}
