//! HAMi's scheduler extender takes each `nvidia.com/gpu` of one container from a different card.
//!
//! Follows Project-HAMi/HAMi, `fitInDevices` in `pkg/scheduler/score.go`.

use crate::scheduling::{FilterReason, Filters, PodInfo, Rejection};
use slotwise_cluster::{Node, NodeUsage, Resource};

const TOO_FEW_CARDS: FilterReason = FilterReason {
    code: "extender",
    message: "HAMi gives a container at most one `nvidia.com/gpu` from each card, and the node has too few cards",
    yields_to_preemption: false,
};

/// Returns the largest amount of the resource that HAMi gives to one container on the node.
pub fn most_at_once(resource: &Resource, node: &Node) -> i64 {
    match node.hardware.hami_cards {
        Some(cards) if *resource == Resource::NVIDIA => cards.into(),
        _ => i64::MAX,
    }
}

pub fn filter(
    _filters: &Filters,
    pod_info: &PodInfo,
    node: &Node,
    _usage: &NodeUsage,
    out: &mut Vec<Rejection<'_>>,
) {
    if node.hardware.hami_cards.is_none() || pod_info.skips_scheduler() {
        return;
    }
    let mut requests = pod_info.widest.iter();
    if requests.any(|(resource, amount)| *amount > most_at_once(resource, node)) {
        out.push(Rejection::Other(&TOO_FEW_CARDS));
    }
}
