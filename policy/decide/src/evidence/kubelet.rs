//! What a kubelet may have against a pod, and the scheduler does not check.

use super::Placed;
use crate::assumption::{Assumption, Condition, KubeletCondition, SomeNodes};
use slotwise_cluster::hardware::Sharing;
use slotwise_cluster::stores::topology::NodeResourceTopology;
use slotwise_cluster::{Node, Resource};
use slotwise_engine::scheduling::kubelet::OS_LABEL;

const ARCH_LABEL: &str = "kubernetes.io/arch";

pub fn add_assumptions(placed: Placed<'_>, found: &mut Vec<Assumption>) {
    let mut assume = |condition, span| found.push(Condition::Kubelet(condition).at(span));
    let nodes = possible_nodes(placed);
    if placed.pod.os.is_empty()
        && let Some(some) = unselected_label(placed, &nodes, OS_LABEL, "windows")
    {
        assume(
            KubeletCondition::RunsOnWindows(some),
            placed.set.places.size,
        );
    }
    // In a cluster of only arm64 nodes, users build their images for arm64.
    if !placed.cluster.domains(ARCH_LABEL).nodes("amd64").is_empty()
        && let Some(some) = unselected_label(placed, &nodes, ARCH_LABEL, "arm64")
    {
        assume(KubeletCondition::RunsOnArm(some), placed.set.places.size);
    }
    if requests_several_shares(placed, &nodes) {
        assume(
            KubeletCondition::SeveralSharesAllowed,
            placed.gpu_request_span(),
        );
    }
    let strict = nodes_with_numa_policy(placed, &nodes);
    if strict > 0 {
        assume(
            KubeletCondition::NumaAligned(strict),
            placed.gpu_request_span(),
        );
    }
}

/// The nodes that take the pod now. A pod that waits may end up on any node that matches it.
fn possible_nodes(placed: Placed<'_>) -> Vec<&Node> {
    let mut nodes: Vec<&Node> = placed.open_nodes().collect();
    if nodes.is_empty() {
        for group in &placed.placement.now.rejected {
            if group.matches_the_pod() {
                nodes.extend(
                    group
                        .nodes
                        .iter()
                        .filter_map(|index| placed.cluster.node(*index)),
                );
            }
        }
    }
    nodes
}

/// Which of the nodes have a label that the pod does not select by. `None` if no node has it.
fn unselected_label(
    placed: Placed<'_>,
    nodes: &[&Node],
    key: &str,
    value: &str,
) -> Option<SomeNodes> {
    if placed.cluster.domains(key).nodes(value).is_empty() || placed.pod.selects_by(key) {
        return None;
    }
    match nodes
        .iter()
        .filter(|node| node.labels.value(key) == Some(value))
        .count()
    {
        0 => None,
        count if count == nodes.len() => Some(SomeNodes::All),
        count => Some(SomeNodes::Count(count)),
    }
}

fn requests_several_shares(placed: Placed<'_>, nodes: &[&Node]) -> bool {
    let is_shared = |resource: &Resource, node: &Node| {
        let sharing = node.hardware.part_of_a_gpu(resource);
        matches!(
            sharing,
            Some(Sharing::TimeSlices { .. } | Sharing::Mps { .. })
        )
    };
    placed.pod.widest.iter().any(|(resource, amount)| {
        *amount > 1 && resource.is_gpu() && nodes.iter().any(|node| is_shared(resource, node))
    })
}

/// The kubelet aligns devices for any pod, and CPUs and memory for a pod whose requests equal its limits.
fn nodes_with_numa_policy(placed: Placed<'_>, nodes: &[&Node]) -> usize {
    let (pod, lister) = (&placed.pod.pod, placed.destination.lister);
    let is_guaranteed = |wanted: Resource| {
        let mut limits = pod.limits.iter();
        limits.any(|(resource, limit)| resource == wanted && pod.requests.get(&resource) == limit)
    };
    let needs_alignment = !placed.pod.widest.is_empty()
        || (is_guaranteed(Resource::CPU) && is_guaranteed(Resource::MEMORY));
    if !needs_alignment || !lister.knows::<NodeResourceTopology>() {
        return 0;
    }
    let topologies = nodes
        .iter()
        .filter_map(|node| lister.get::<NodeResourceTopology>("", &node.name).found());
    topologies
        .filter(|topology| topology.alignment().is_some())
        .count()
}
