//! The notes on a placed pod set.

use super::{Placed, assumptions, gpus};
use crate::note::PodSetNote;
use crate::pools::gpu_label;
use slotwise_api::CpuPreference;
use slotwise_cluster::Resource;
use slotwise_document::{Span, YamlNode};
use slotwise_engine::scheduling::{extended_resource_toleration, node_affinity};

pub fn add_for_waiting(placed: Placed<'_>, notes: &mut Vec<PodSetNote>) {
    for (group, limit) in placed.placement.growth.reached() {
        notes.push(PodSetNote::NodeGroupAtLimit(group.clone(), limit.clone()));
    }
    notes.extend(placed.stall.map(PodSetNote::RolloutStalls));
}

pub fn add(placed: Placed<'_>, depends_on_plugin: bool, notes: &mut Vec<PodSetNote>) {
    let Placed {
        pod,
        cluster,
        destination,
        ..
    } = placed;
    if assumptions::order_matters(placed) {
        notes.push(PodSetNote::OrderMatters);
    }
    if !cluster.knows_pods {
        notes.push(PodSetNote::PodsNotLoaded);
    }
    if depends_on_plugin {
        let is_on = extended_resource_toleration::is_on(destination);
        notes.push(PodSetNote::DependsOnTolerationPlugin { is_on });
    }
    notes.extend(may_take_gpu_node(placed));
    notes.extend(
        placed
            .admission
            .mutations
            .iter()
            .cloned()
            .map(PodSetNote::AddedByCluster),
    );
    if let Some(index) = pod.needs.iter().position(|(it, _)| *it == Resource::NVIDIA)
        && let Some(shares) = gpus::shares(&Resource::NVIDIA, placed.open_nodes())
    {
        notes.push(PodSetNote::GetsGpuShare(shares, placed.request_span(index)));
    }
    if let Some(preference) = &destination.settings.prefer_cpu_nodes
        && !pod.pod.requests.has_gpu()
    {
        notes.extend(gpu_label::check(preference, [cluster]).map(PodSetNote::WrongGpuLabel));
    }
}

/// A pod that needs no GPU can still use up the CPU and memory of a GPU node.
fn may_take_gpu_node(placed: Placed<'_>) -> Option<PodSetNote> {
    let Placed { pod, set, .. } = placed;
    if pod.pod.requests.has_gpu() {
        return None;
    }
    let has_no_slots = set.slots == Some(0);
    let zero_request = if has_no_slots {
        None
    } else {
        Some(zero_gpu_request(placed.spec())?)
    };
    let preferred = node_affinity::best(
        &pod.constraints,
        &placed.placement.now.passed,
        placed.cluster,
    );
    let preferred = preferred
        .into_iter()
        .filter_map(|it| placed.cluster.node(it));
    let nodes = preferred
        .filter(|node| node.allocatable.has_gpu() && (has_no_slots || pod.needs_plugin_on(node)))
        .count();
    if nodes == 0 {
        return None;
    }
    Some(PodSetNote::MayTakeGpuNode {
        nodes,
        zero_request,
        preference: working_preference(placed),
    })
}

/// The key of a request or a limit of 0 GPUs.
fn zero_gpu_request(spec: &YamlNode) -> Option<Span> {
    for container in spec.get("containers").items() {
        for side in ["limits", "requests"] {
            for entry in container.get("resources").get(side).entries() {
                if entry.key.ends_with("/gpu") && entry.value.scalar().is_some_and(|it| it == "0") {
                    return Some(entry.key_span);
                }
            }
        }
    }
    None
}

/// `None` if no label tells the cluster's GPU nodes from its other nodes.
fn working_preference(placed: Placed<'_>) -> Option<CpuPreference> {
    let chosen = placed
        .destination
        .settings
        .prefer_cpu_nodes
        .clone()
        .unwrap_or_default();
    match gpu_label::check(&chosen, [placed.cluster]) {
        Some(wrong) => wrong.better,
        None => Some(chosen),
    }
}
