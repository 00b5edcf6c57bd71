//! The forms in which a pod's nodes offer GPUs: whole, as shares, under other names, or to claims.

use super::Placed;
use crate::cause::GpuShares;
use slotwise_cluster::hardware::Sharing;
use slotwise_cluster::{Cluster, Node, Resource};
use slotwise_engine::counts::gpus::ClaimedGpus;
use slotwise_engine::scheduling::node_affinity;
use std::sync::Arc;

/// The nodes that the pod's selector and required node affinity match.
pub fn selected_nodes(placed: Placed<'_>) -> impl Iterator<Item = &Node> {
    let nodes = placed.cluster.nodes();
    nodes.filter(move |node| node_affinity::admits(&placed.pod.constraints, node))
}

/// `None` if one unit of the resource is a whole GPU on all of these nodes.
pub fn shares<'a>(resource: &Resource, nodes: impl Iterator<Item = &'a Node>) -> Option<GpuShares> {
    let mut shares = GpuShares {
        nodes: 0,
        kinds: Vec::new(),
    };
    for node in nodes {
        if node.hardware.sharing.is_some()
            && node.allocatable.get(resource) > 0
            && let Some(kind) = node.hardware.part_of_a_gpu(resource)
        {
            shares.nodes += 1;
            if !shares.kinds.contains(&kind) {
                shares.kinds.push(kind);
            }
        }
    }
    (shares.nodes > 0).then_some(shares)
}

/// The other GPU resources of the pod's nodes, each with what one unit of it is. If a node has the resource
/// itself, the pod has named the right hardware, so other vendors' resources are left out.
pub fn other_names(placed: Placed<'_>, resource: &Resource) -> Vec<(Resource, Option<Sharing>)> {
    let mut names = Vec::new();
    if !resource.is_gpu() {
        return names;
    }
    let is_offered = selected_nodes(placed).any(|node| node.allocatable.get(resource) > 0);
    for node in selected_nodes(placed) {
        for (other, _) in node.allocatable.iter() {
            let is_relevant = !is_offered || vendor(&other) == vendor(resource);
            if other.is_gpu() && other != *resource && is_relevant {
                let sharing = node.hardware.part_of_a_gpu(&other);
                let offer = (other, sharing);
                if !names.contains(&offer) {
                    names.push(offer);
                }
            }
        }
    }
    names
}

fn vendor(resource: &Resource) -> Option<&str> {
    resource.name().split('/').next()
}

pub fn nodes_offering_only_claims(placed: Placed<'_>, resource: &Resource) -> usize {
    if !resource.is_gpu() {
        return 0;
    }
    let inventory = placed.cluster.inventory();
    let nodes = placed.cluster.nodes().filter(|node| {
        !node.allocatable.has_gpu()
            && inventory.has_gpu_on(&node.name)
            && placed.pod.belongs_on(node)
    });
    nodes.count()
}

fn is_whole_gpu(resource: &Resource) -> bool {
    *resource == Resource::NVIDIA || *resource == Resource::AMD
}

/// What ResourceClaims hold of the devices that nodes also offer as this resource.
pub fn claimed(cluster: &Cluster, resource: &Resource) -> Option<ClaimedGpus> {
    is_whole_gpu(resource).then(|| ClaimedGpus::of(cluster))
}

/// For a pod that no node takes now: the GPU model, if the pod can use every node that offers GPUs of that model, and no other such node.
pub fn only_model(placed: Placed<'_>, resource: &Resource) -> Option<String> {
    if !is_whole_gpu(resource) {
        return None;
    }
    let mut usable: Option<&str> = None;
    let mut others: Vec<&str> = Vec::new();
    for group in &placed.placement.now.rejected {
        let mut previous = None;
        for node in group.nodes.iter().filter_map(|it| placed.cluster.node(*it)) {
            // Nodes that are alike share one `Hardware`, so a run of them is read once.
            let hardware = Some(Arc::as_ptr(&node.hardware));
            if hardware == previous || node.allocatable.get(resource) == 0 {
                continue;
            }
            previous = hardware;
            let model = node.hardware.gpu_model.as_deref().and_then(short_model);
            if !group.are_within_reach() {
                others.extend(model);
            } else if *usable.get_or_insert(model?) != model? {
                return None;
            }
        }
    }
    let model = usable?;
    let is_elsewhere_too = others.iter().any(|other| other.eq_ignore_ascii_case(model));
    (!is_elsewhere_too).then(|| model.to_ascii_uppercase())
}

/// `H100` for `NVIDIA-H100-80GB-HBM3`: the first word that starts with a letter and has a digit.
fn short_model(label: &str) -> Option<&str> {
    label.split(['-', '_', '.']).find(|word| {
        word.starts_with(|c: char| c.is_ascii_alphabetic())
            && word.contains(|c: char| c.is_ascii_digit())
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_model_is_shortened_only_where_it_has_a_well_formed_name() {
        let table = [
            ("NVIDIA-H100-80GB-HBM3", Some("H100")),
            ("nvidia-tesla-t4", Some("t4")),
            ("AMD_Instinct_MI300X_OAM", Some("MI300X")),
            ("NVIDIA-GeForce-RTX-4090", None),
        ];
        for (label, short) in table {
            assert_eq!(super::short_model(label), short);
        }
    }
}
