//! Reduces the rejections of all idle nodes to the few reasons that the pod's author can act on.

use super::diagnosis::{Diagnosis, RejectedNodes, RejectionCount};
use super::mismatch::{Mismatch, mismatches};
use crate::scheduling::{ClusterView, PodInfo, Rejection};
use slotwise_cluster::Resource;
use slotwise_cluster::constraints::Taint;

/// Why a pod set would not run even on idle nodes.
#[derive(Clone, Debug)]
pub enum Unschedulable<'a> {
    /// Some copies fit, but no more than `at_best`.
    TooFewNodes { at_best: i64 },
    /// The set would fit alone. Beside the file's other pods, only `at_best` copies fit.
    Crowded { at_best: i64 },
    /// No node matches this part of the pod.
    Unmatched(Mismatch),
    /// This many nodes would accept the pod if it tolerated these taints.
    Untolerated {
        taints: Vec<&'a Taint>,
        nodes: usize,
    },
    /// The pod requests more of a resource than any node has.
    TooLarge {
        resource: Resource,
        asked: i64,
        /// The most that any node has, after subtracting its DaemonSet pods and static pods.
        most: i64,
        /// What the DaemonSet pods and static pods request on that node.
        permanent: i64,
        /// Only nodes with room for the pod's other requests were compared.
        jointly: bool,
    },
    /// Any other rejection that rules out every node, or that limits all copies to one node.
    Conflict(Rejection<'a>),
    /// The pod's `nodeName` names a node that rejects it now, and no controller creates the pod
    /// again.
    Rejected(Vec<RejectionCount<'a>>),
}

/// Explains why no node accepts the pod. `idle` is the pod's diagnosis in the idle `view`.
pub fn find<'a>(
    pod: &PodInfo,
    idle: &Diagnosis<'a>,
    view: &ClusterView<'a>,
) -> Vec<Unschedulable<'a>> {
    let mismatches = mismatches(pod, view.cluster());
    let is_unmatched = !mismatches.is_empty();
    let mut found: Vec<Unschedulable<'a>> = mismatches
        .into_iter()
        .map(Unschedulable::Unmatched)
        .collect();

    // Consider the nodes that the pod selects, or all nodes if it selects none.
    let is_selected = |group: &&RejectedNodes<'_>| {
        is_unmatched || !group.causes.iter().any(Rejection::is_unselected)
    };
    let selected: Vec<&RejectedNodes<'a>> = idle.rejected.iter().filter(is_selected).collect();
    let is_untainted = |group: &&RejectedNodes<'_>| !group.causes.iter().any(Rejection::is_taint);
    let untainted: Vec<&RejectedNodes<'a>> =
        selected.iter().copied().filter(is_untainted).collect();
    let only_tainted = selected
        .iter()
        .find(|group| group.causes.iter().all(Rejection::is_taint));

    let tainted = if untainted.is_empty() {
        only_tainted.or(selected.first())
    } else {
        only_tainted
    };
    if !is_unmatched {
        found.extend(tainted.map(|group| untolerated(group)));
    }
    let tried = if untainted.is_empty() || is_unmatched {
        &selected
    } else {
        &untainted
    };
    let mut common_reasons = common_reasons(pod, tried, view, found.is_empty());
    if only_tainted.is_some() {
        let is_size = |reason: &Unschedulable<'_>| matches!(reason, Unschedulable::TooLarge { .. });
        let lacks_devices = |reason: &Unschedulable<'_>| matches!(reason, Unschedulable::TooLarge { resource, .. } if resource.is_extended());
        if is_unmatched || common_reasons.iter().any(lacks_devices) {
            // The devices are on the tainted nodes, so the size of the other nodes does not matter.
            common_reasons.retain(|reason| !is_size(reason));
        } else {
            // The tainted nodes may be kept for other work, so the pod's size comes before the taint.
            let sizes = common_reasons.extract_if(.., |reason| is_size(reason));
            found = sizes.chain(found).collect();
        }
    }
    found.extend(common_reasons);
    found
}

fn untolerated<'a>(group: &RejectedNodes<'a>) -> Unschedulable<'a> {
    let taint = |cause: &Rejection<'a>| match cause {
        Rejection::Taint(taint) => Some(*taint),
        _ => None,
    };
    Unschedulable::Untolerated {
        taints: group.causes.iter().filter_map(taint).collect(),
        nodes: group.nodes.len(),
    }
}

/// Returns the rejections that all `tried` nodes share. If they share none and `must_explain` is
/// set, returns the rejections of the nodes that come closest.
fn common_reasons<'a>(
    pod: &PodInfo,
    tried: &[&RejectedNodes<'a>],
    view: &ClusterView<'a>,
    must_explain: bool,
) -> Vec<Unschedulable<'a>> {
    // A node that is large enough comes closer than a node that is too small.
    let is_too_small = |group: &RejectedNodes<'_>| {
        group
            .causes
            .iter()
            .any(|cause| matches!(cause, Rejection::Resource(_)))
    };
    let Some(nearest) = tried
        .iter()
        .min_by_key(|group| (is_too_small(group), group.causes.len()))
    else {
        return Vec::new();
    };
    let is_everywhere =
        |cause: &Rejection<'_>| tried.iter().all(|group| group.causes.contains(cause));
    let mut causes: Vec<Rejection<'a>> = nearest
        .causes
        .iter()
        .copied()
        .filter(is_everywhere)
        .collect();
    let mut compared = tried.to_vec();
    let jointly = must_explain && causes.is_empty();
    if jointly {
        causes.clone_from(&nearest.causes);
        compared.retain(|group| group.causes.iter().all(|cause| causes.contains(cause)));
    }
    let explain = |cause: Rejection<'a>| match cause {
        Rejection::Resource(index) => {
            let (resource, asked) = pod.needs.get(index)?.clone();
            let nodes = view.among(
                compared
                    .iter()
                    .flat_map(|group| group.nodes.iter().copied()),
            );
            let room = nodes.map(|(_, node, usage)| {
                let permanent = usage.requested.get(&resource);
                (
                    (node.allocatable.get(&resource) - permanent).max(0),
                    permanent,
                )
            });
            let (most, permanent) = room.max()?;
            Some(Unschedulable::TooLarge {
                resource,
                asked,
                most,
                permanent,
                jointly,
            })
        }
        _ if cause.is_unselected() || cause.is_taint() => None,
        _ => Some(Unschedulable::Conflict(cause)),
    };
    causes.into_iter().filter_map(explain).collect()
}
