//! Of all that idle nodes hold against a pod, what is worth telling its author.

use super::diagnosis::{Diagnosis, RejectedNodes, RejectionCount};
use super::mismatch::{Mismatch, mismatches};
use crate::scheduling::{ClusterView, PodInfo, Rejection};
use slotwise_cluster::Resource;
use slotwise_cluster::constraints::Taint;

/// Why pods would not run even on idle nodes.
#[derive(Clone, Debug)]
pub enum Unschedulable<'a> {
    /// One fits, and this many at most.
    TooFewNodes {
        at_best: i64,
    },
    /// It would run, were it not for the file's other pods. Beside those, this many do.
    Crowded {
        at_best: i64,
    },
    Unmatched(Mismatch),
    /// This many nodes would suit the pod, but for these taints.
    Untolerated {
        taints: Vec<&'a Taint>,
        nodes: usize,
    },
    TooLarge {
        resource: Resource,
        asked: i64,
        /// What the largest node has, beside the pods that never end.
        most: i64,
        /// What those pods hold there.
        permanent: i64,
        /// Only nodes with room for the pod's other requests were compared.
        jointly: bool,
    },
    /// Any other cause, which rules out every node or all but one.
    Conflict(Rejection<'a>),
    /// It names a node that does not take it now, and nothing makes it again.
    Rejected(Vec<RejectionCount<'a>>),
}

/// `idle` is the trial of a pod that no node of the view takes.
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

    // The nodes that the pod asks for, or all of them if it asks for none that exist.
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
    let mut shortfalls = shortfalls(pod, tried, view, found.is_empty());
    if only_tainted.is_some() {
        // A toleration is all that it needs.
        shortfalls.retain(|obstacle| !matches!(obstacle, Unschedulable::TooLarge { .. }));
    }
    found.extend(shortfalls);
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

/// What every tried node lacks. If there is no such thing and `must_explain`, what the nearest miss lacks.
fn shortfalls<'a>(
    pod: &PodInfo,
    tried: &[&RejectedNodes<'a>],
    view: &ClusterView<'a>,
    must_explain: bool,
) -> Vec<Unschedulable<'a>> {
    // A node that is large enough is nearer than one that is not.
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
    let obstacle = |cause: Rejection<'a>| match cause {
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
    causes.into_iter().filter_map(obstacle).collect()
}
