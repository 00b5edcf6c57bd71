//! What a pod set waits for.

use super::{Placed, gpus, kueue, quota};
use crate::cause::{NoRoom, Shortage, Wait};
use crate::node_reason::ReasonCount;
use slotwise_api::WaitsFor;
use slotwise_cluster::{Pod, Resource};
use slotwise_engine::placement::{Outcome, RejectionCount};
use slotwise_engine::scheduling::{Rejection, node_resources};
use std::sync::Arc;

/// In the order in which the pods meet them. Empty if the pods start now.
pub fn causes(placed: Placed<'_>) -> Vec<Wait> {
    let Placed { set, placement, .. } = placed;
    let mut waits = Vec::new();
    if placed.queue.is_some() {
        waits.extend(kueue::wait(placed));
    }
    if let Some(span) = placed.workload.suspended {
        waits.push(Wait::Suspended(span));
    }
    waits.extend(placed.stall.map(Wait::Rollout));
    if let Some(limit) = placement.quota_check.short.first() {
        waits.push(Wait::Quota(quota::shortage_for(placed, limit)));
    }
    if placed.pod.constraints.gated {
        waits.push(Wait::SchedulingGates);
    }
    if !placed.has_pods_now() {
        return waits;
    }
    let with_new_nodes = placement
        .capacity
        .total()
        .saturating_add(placement.growth.pods());
    let scale_up = |is_alternative| Wait::ScaleUp {
        additions: placement.growth.additions().to_vec(),
        is_alternative,
    };
    match &placement.outcome {
        Outcome::Preempts(victims) => waits.push(Wait::Preemption(names(victims))),
        Outcome::AwaitsVictims(victims) => waits.push(Wait::TerminatingVictims {
            node: placed.pod.pod.nominated_node.clone(),
            victims: names(victims),
        }),
        Outcome::Waits { rejections, .. } => {
            waits.push(no_room(placed, rejections));
            if with_new_nodes >= set.count {
                waits.push(scale_up(true));
            }
        }
        Outcome::NeedsNewNodes => {
            if with_new_nodes < set.count {
                waits.push(no_room(placed, &[]));
            }
            waits.push(scale_up(false));
        }
        _ => {}
    }
    waits
}

fn names(pods: &[Arc<Pod>]) -> Vec<String> {
    let name = |pod: &Arc<Pod>| format!("{}/{}", pod.namespace, pod.name);
    pods.iter().map(name).collect()
}

fn no_room(placed: Placed<'_>, rejections: &[RejectionCount<'_>]) -> Wait {
    let mut no_room = NoRoom {
        fitting: placed.placement.capacity.total(),
        reasons: ReasonCount::all(rejections, placed.pod),
        conflict: placed.conflict(),
        shortage: shortage(placed, rejections),
        waits_for: rejections.iter().map(|it| it.cause.waits_for()).collect(),
        span: placed.set.places.size,
    };
    match rejections.first() {
        Some(most_common) => no_room.span = placed.span_of(&most_common.cause).or(no_room.span),
        None => no_room.waits_for.push(WaitsFor::Capacity),
    }
    Wait::NoRoom(no_room)
}

/// A resource that alone keeps the pod off every node. Devices go before CPU and memory.
fn shortage(placed: Placed<'_>, rejections: &[RejectionCount<'_>]) -> Option<Shortage> {
    // The old pods of an update give their room back, so what is free now would mislead.
    if !placed.placement.now.passed.is_empty() || placed.replaced_pods > 0 {
        return None;
    }
    let mut lacking: Vec<&(Resource, i64)> = Vec::new();
    for rejection in rejections {
        if let Rejection::Resource(index) = rejection.cause {
            lacking.extend(placed.pod.needs.get(index));
        }
    }
    lacking.retain(|(resource, _)| *resource != Resource::PODS);
    lacking.sort_by_key(|(resource, _)| !resource.is_extended());
    let mut shortages = lacking.into_iter();
    shortages.find_map(|(resource, requested)| shortage_of(placed, resource, *requested))
}

fn shortage_of(placed: Placed<'_>, resource: &Resource, requested: i64) -> Option<Shortage> {
    let mut shortage = Shortage {
        resource: resource.clone(),
        requested,
        free: 0,
        most_on_one_node: 0,
        has_shares: false,
        model: None,
    };
    let claimed = gpus::claimed(placed.cluster, resource);
    for group in &placed.placement.now.rejected {
        if !group.are_within_reach() || group.causes.iter().any(Rejection::is_offline) {
            continue;
        }
        for (node, usage) in group
            .nodes
            .iter()
            .filter_map(|it| placed.cluster.node_with_usage(*it))
        {
            let available = node_resources::available(resource, node, &usage.requested);
            if available >= requested {
                return None;
            }
            let free = (available - claimed.as_ref().map_or(0, |it| it.held_on(node))).max(0);
            shortage.free = shortage.free.saturating_add(free);
            shortage.most_on_one_node = shortage.most_on_one_node.max(free);
            shortage.has_shares |= resource.is_gpu() && node.hardware.sharing.is_some();
        }
    }
    if !shortage.has_shares {
        shortage.model = gpus::only_model(placed, resource);
    }
    Some(shortage)
}
