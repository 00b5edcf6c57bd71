//! Why a pool's pods cannot use a node's idle slots, and which pods took the CPU or memory that those slots need.

use crate::node_reason::NodeReason;
use crate::values::DeviceReason;
use slotwise_cluster::{Node, NodeUsage, Pod, Resource};
use slotwise_engine::counts::{Member, PoolCounts};
use slotwise_engine::scheduling::Rejection;
use std::cmp::Reverse;

/// For each resource that is short, this many pods are named.
const NAMED: usize = 3;

pub struct Unusable {
    /// Empty if the pool's own pods keep each other off the node.
    pub reasons: Vec<NodeReason>,
    pub culprits: Vec<Culprit>,
}

/// A pod that holds far more CPU or memory than its share of the node.
pub struct Culprit {
    /// As `namespace/name`.
    pub name: String,
    pub cpu: i64,
    pub memory: i64,
}

/// `None` if the node has no stranded or offline slot.
pub fn of(
    counts: &PoolCounts,
    member: &Member,
    node: &Node,
    usage: &NodeUsage,
) -> Option<Unusable> {
    if member.slots.stranded + member.slots.offline == 0 {
        return None;
    }
    let culprits = culprits(counts, member, node, usage)
        .into_iter()
        .map(|pod| Culprit {
            name: format!("{}/{}", pod.namespace, pod.name),
            cpu: pod.requests.get(&Resource::CPU),
            memory: pod.requests.get(&Resource::MEMORY),
        });
    let reason = |rejection: &Rejection<'_>| {
        if let Rejection::Device(device) = rejection
            && device.reason == DeviceReason::Tainted
        {
            let taints = counts.device_taints(device.claim, node, usage);
            if !taints.is_empty() {
                return NodeReason::DeviceTaints(taints.iter().map(ToString::to_string).collect());
            }
        }
        NodeReason::of(rejection, &counts.pod)
    };
    let rejections = counts.rejections(member, node, usage);
    Some(Unusable {
        reasons: rejections.iter().map(reason).collect(),
        culprits: culprits.collect(),
    })
}

/// The worst first: the pods that are furthest above their slots' share of the node.
pub fn culprits<'a>(
    counts: &PoolCounts,
    member: &Member,
    node: &Node,
    usage: &'a NodeUsage,
) -> Vec<&'a Pod> {
    if member.slots.stranded == 0 {
        return Vec::new();
    }
    let mut found: Vec<&Pod> = Vec::new();
    for cause in counts.rejections(member, node, usage) {
        let Rejection::Resource(index) = cause else {
            continue;
        };
        let Some((resource, _)) = counts
            .pod
            .needs
            .get(index)
            .filter(|(it, _)| *it != Resource::PODS)
        else {
            continue;
        };
        let per_slot = node.allocatable.get(resource) as f64 / member.slots.total as f64;
        let excess = |pod: &Pod| {
            pod.requests
                .get(resource)
                .saturating_sub((counts.slots_held_by(pod) * per_slot) as i64)
        };
        let mut above_share: Vec<&Pod> = usage
            .pods
            .iter()
            .map(|pod| &**pod)
            .filter(|pod| excess(pod) > 0)
            .collect();
        above_share.sort_by_key(|pod| (Reverse(excess(pod)), &pod.name));
        // A pod with under a tenth of the worst pod's excess is not to blame.
        let least = above_share.first().map_or(0, |worst| excess(worst) / 10);
        for pod in above_share
            .into_iter()
            .take(NAMED)
            .filter(|pod| excess(pod) > least)
        {
            if !found.iter().any(|known| std::ptr::eq(*known, pod)) {
                found.push(pod);
            }
        }
    }
    found
}
