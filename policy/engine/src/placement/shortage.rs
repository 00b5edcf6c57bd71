//! Quick proofs that pod sets cannot all run at once, because together they need more of something
//! than their nodes have.

use super::{Attempt, Replicas};
use crate::scheduling::{ClusterView, matching_anti_affinity_terms, node_resources};
use fixedbitset::FixedBitSet;
use foldhash::HashSet;
use slotwise_cluster::Resource;

/// Whether some of the sets need more of a resource than the nodes that they can use have. `alone`
/// holds each set's attempt by itself in the view.
pub fn exists(sets: &[Replicas<'_>], alone: &[Attempt<'_>], view: &ClusterView<'_>) -> bool {
    let usable_by_set: Vec<FixedBitSet> = sets
        .iter()
        .zip(alone)
        .map(|(set, alone)| usable_nodes(*set, alone, view))
        .collect();
    let mut regions = vec![
        usable_by_set
            .iter()
            .fold(FixedBitSet::new(), |all, one| &all | one),
    ];
    for usable_nodes in &usable_by_set {
        if !regions.contains(usable_nodes) {
            regions.push(usable_nodes.clone());
        }
    }
    regions.iter().any(|region| {
        let confined = sets
            .iter()
            .zip(&usable_by_set)
            .filter(|(_, usable_nodes)| usable_nodes.is_subset(region));
        let confined: Vec<Replicas<'_>> = confined.map(|(set, _)| *set).collect();
        confined.len() > 1 && is_overbooked(&confined, region, view)
    })
}

/// Whether there are more groups that each need their own topology domain than there are domains
/// that accept any of them.
pub fn of_domains(sets: &[Replicas<'_>], alone: &[Attempt<'_>], view: &ClusterView<'_>) -> bool {
    let Some(key) = sets
        .iter()
        .find_map(|set| set.pod.constraints.pod_affinity_terms.first())
        .map(|term| &term.topology_key)
    else {
        return false;
    };
    // Only a pod with affinity over this key needs a domain.
    let needs_one = |set: &Replicas<'_>| {
        let mut terms = set.pod.constraints.pod_affinity_terms.iter();
        set.count > 0 && terms.any(|term| term.topology_key == *key)
    };
    let avoids = |set: &Replicas<'_>, other: &Replicas<'_>| {
        let mut terms = matching_anti_affinity_terms(&set.pod.pod, &other.pod.pod, view.cluster());
        terms.any(|term| term.topology_key == *key)
    };
    let mut apart: Vec<&Replicas<'_>> = Vec::new();
    let mut domains = HashSet::default();
    for (set, alone) in sets.iter().zip(alone) {
        if needs_one(set) && apart.iter().all(|other| avoids(set, other)) {
            apart.push(set);
            let nodes = view.among(alone.diagnosis.passed.iter().copied());
            domains.extend(nodes.filter_map(|(_, node, _)| node.labels.get(key)));
        }
    }
    apart.len() > 1 && apart.len() > domains.len()
}

/// Returns every node that the set might use. For a set with pod affinity or topology spread that
/// is every node, because other pods can change the filters' result.
fn usable_nodes(set: Replicas<'_>, alone: &Attempt<'_>, view: &ClusterView<'_>) -> FixedBitSet {
    let nodes = if depends_on_others(set) {
        view.cluster().indexes()
    } else {
        &alone.diagnosis.passed
    };
    let mut usable_nodes = FixedBitSet::with_capacity(view.cluster().node_infos().len());
    usable_nodes.extend(nodes.iter().copied());
    usable_nodes
}

/// Whether placing other pods can make more nodes accept this set.
pub fn depends_on_others(set: Replicas<'_>) -> bool {
    !set.pod.constraints.pod_affinity_terms.is_empty() || !set.pod.constraints.spread.is_empty()
}

/// Whether the pods need more of a resource than the region has. Each resource is counted in single
/// units, and also in chunks of the size of each pod's request.
fn is_overbooked(sets: &[Replicas<'_>], region: &FixedBitSet, view: &ClusterView<'_>) -> bool {
    let mut chunks: Vec<(&Resource, i64)> = Vec::new();
    for (resource, amount) in sets.iter().flat_map(|set| &set.pod.needs) {
        for chunk in [(resource, 1), (resource, *amount)] {
            if !chunks.contains(&chunk) {
                chunks.push(chunk);
            }
        }
    }
    // The nodes' `allocatable` does not show how much a DeviceClass can serve.
    chunks.retain(|(resource, _)| !sets.iter().any(|set| set.pod.pod.has_class_for(resource)));
    chunks.into_iter().any(|(resource, size)| {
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
