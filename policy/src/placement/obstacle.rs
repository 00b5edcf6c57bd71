//! Of all that idle nodes hold against a pod, what is worth telling its author.

use super::mismatch::{Mismatch, mismatches};
use super::trial::{Hindrance, Refusing, Trial};
use crate::cluster::Resource;
use crate::cluster::constraints::Taint;
use crate::scheduling::{Candidate, Cause, View};

/// Why pods would not run even on idle nodes.
#[derive(Clone, Debug)]
pub enum Obstacle<'a> {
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
        lasting: i64,
        /// Only nodes with room for the pod's other requests were compared.
        jointly: bool,
    },
    /// Any other cause, which rules out every node or all but one.
    Conflict(Cause<'a>),
    /// It names a node that does not take it now, and nothing makes it again.
    Rejected(Vec<Hindrance<'a>>),
}

/// `idle` is the trial of a pod that no node of the view takes.
pub fn find<'a>(pod: &Candidate, idle: &Trial<'a>, view: &View<'a>) -> Vec<Obstacle<'a>> {
    let mismatches = mismatches(pod, view.cluster());
    let is_unmatched = !mismatches.is_empty();
    let mut found: Vec<Obstacle<'a>> = mismatches.into_iter().map(Obstacle::Unmatched).collect();

    // The nodes that the pod asks for, or all of them if it asks for none that exist.
    let is_selected =
        |group: &&Refusing<'_>| is_unmatched || !group.causes.iter().any(Cause::is_unselected);
    let selected: Vec<&Refusing<'a>> = idle.refusing.iter().filter(is_selected).collect();
    let is_untainted = |group: &&Refusing<'_>| !group.causes.iter().any(Cause::is_taint);
    let untainted: Vec<&Refusing<'a>> = selected.iter().copied().filter(is_untainted).collect();
    let only_tainted = selected
        .iter()
        .find(|group| group.causes.iter().all(Cause::is_taint));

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
        shortfalls.retain(|obstacle| !matches!(obstacle, Obstacle::TooLarge { .. }));
    }
    found.extend(shortfalls);
    found
}

fn untolerated<'a>(group: &Refusing<'a>) -> Obstacle<'a> {
    let taint = |cause: &Cause<'a>| match cause {
        Cause::Taint(taint) => Some(*taint),
        _ => None,
    };
    Obstacle::Untolerated {
        taints: group.causes.iter().filter_map(taint).collect(),
        nodes: group.nodes.len(),
    }
}

/// What every tried node lacks. If there is no such thing and `must_explain`, what the nearest miss lacks.
fn shortfalls<'a>(
    pod: &Candidate,
    tried: &[&Refusing<'a>],
    view: &View<'a>,
    must_explain: bool,
) -> Vec<Obstacle<'a>> {
    // A node that is large enough is nearer than one that is not.
    let is_too_small = |group: &Refusing<'_>| {
        group
            .causes
            .iter()
            .any(|cause| matches!(cause, Cause::Resource(_)))
    };
    let Some(nearest) = tried
        .iter()
        .min_by_key(|group| (is_too_small(group), group.causes.len()))
    else {
        return Vec::new();
    };
    let is_everywhere = |cause: &Cause<'_>| tried.iter().all(|group| group.causes.contains(cause));
    let mut causes: Vec<Cause<'a>> = nearest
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
    let obstacle = |cause: Cause<'a>| match cause {
        Cause::Resource(index) => {
            let (resource, asked) = pod.needs.get(index)?.clone();
            let nodes = view.among(
                compared
                    .iter()
                    .flat_map(|group| group.nodes.iter().copied()),
            );
            let room = nodes.map(|(_, machine, load)| {
                let lasting = load.requested.get(&resource);
                (
                    (machine.allocatable.get(&resource) - lasting).max(0),
                    lasting,
                )
            });
            let (most, lasting) = room.max()?;
            Some(Obstacle::TooLarge {
                resource,
                asked,
                most,
                lasting,
                jointly,
            })
        }
        _ if cause.is_unselected() || cause.is_taint() => None,
        _ => Some(Obstacle::Conflict(cause)),
    };
    causes.into_iter().filter_map(obstacle).collect()
}
