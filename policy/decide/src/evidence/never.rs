//! Why a pod set would not start even if every other pod ended.

use super::{Placed, devices, gpus, kueue, quota, scale_up, unmatched, volumes};
use crate::cause::{Never, NoNode, TooLarge};
use crate::kueue::QueueDecision;
use crate::node_reason::{NodeReason, ReasonCount};
use slotwise_engine::placement::{Outcome, Unschedulable};
use slotwise_engine::scheduling::Rejection;

/// The main cause comes first. Empty if the pods can start, now or later.
pub fn causes(placed: Placed<'_>) -> Vec<Never> {
    let Placed { set, placement, .. } = placed;
    let mut causes = Vec::from_iter(kueue::refusal(placed));
    for limit in &placement.quota_check.short {
        if limit.copies_at_best() < set.least.unwrap_or(set.count) {
            causes.push(Never::Quota(quota::shortage_for(placed, limit)));
        }
    }
    if let Outcome::Never(reasons) = &placement.outcome
        && placed
            .queue
            .is_none_or(QueueDecision::leaves_never_to_nodes)
    {
        for (group, limit) in placement.growth.reached() {
            causes.push(Never::NodeGroupAtLimit(group.clone(), limit.clone()));
        }
        for reason in reasons {
            causes.push(Never::NoNode(no_node(placed, reason)));
        }
        if reasons.is_empty() {
            causes.push(Never::NoNodeEvenIfIdle);
        }
        scale_up::add_rejecting_groups(placed, &mut causes);
    }
    if causes.is_empty()
        && let Some(stall) = placed.stall
        && stall.is_permanent
    {
        causes.push(Never::Rollout(stall));
    }
    causes
}

fn no_node(placed: Placed<'_>, reason: &Unschedulable<'_>) -> NoNode {
    let pod = placed.pod;
    match reason {
        Unschedulable::TooFewNodes { at_best } => NoNode::TooFewNodes {
            at_best: *at_best,
            conflict: placed.conflict(),
        },
        Unschedulable::Crowded { at_best } => NoNode::Crowded {
            at_best: *at_best,
            conflict: placed.conflict(),
        },
        Unschedulable::Unmatched(part) => {
            NoNode::Unmatched(unmatched::of(*part, pod, placed.cluster))
        }
        Unschedulable::Untolerated { taints, nodes } => NoNode::Untolerated {
            taints: taints.iter().copied().cloned().collect(),
            nodes: *nodes,
        },
        Unschedulable::TooLarge {
            resource,
            asked,
            most,
            permanent,
            jointly,
        } => {
            let slot = placed.slot.filter(|slot| slot.resource == *resource);
            NoNode::TooLarge(TooLarge {
                resource: resource.clone(),
                requested: *asked,
                most: *most,
                held_by_daemons: *permanent,
                is_with_other_requests: *jointly,
                shares: gpus::shares(resource, gpus::selected_nodes(placed)),
                offered_as: gpus::other_names(placed, resource),
                nodes_with_claimed_gpus: gpus::nodes_offering_only_claims(placed, resource),
                slot_size: slot.map(|slot| slot.size),
            })
        }
        Unschedulable::Conflict(Rejection::Volume(rejection)) => {
            NoNode::Volume(volumes::conflict(*rejection, placed))
        }
        Unschedulable::Conflict(Rejection::Device(rejection)) => {
            NoNode::Device(devices::conflict(*rejection, placed))
        }
        Unschedulable::Conflict(rejection) => NoNode::Conflict {
            reason: NodeReason::of(rejection, pod),
            span: placed.span_of(rejection),
        },
        Unschedulable::Rejected(counts) => NoNode::NamedNodeRejects(ReasonCount::all(counts, pod)),
    }
}
