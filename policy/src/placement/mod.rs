//! Pod sets against views of a cluster: whether they start now, later or never, and the causes as values.

mod mismatch;
mod obstacle;
mod trial;

pub use mismatch::{Mismatch, mismatches};
pub use obstacle::Obstacle;
pub use trial::{Hindrance, Refusing, Trial};

use crate::cluster::Cluster;
use crate::scheduling::{Candidate, Capacity, Fit, View};
use std::sync::Arc;

/// An admitted pod set.
#[derive(Clone, Copy)]
pub struct Copies<'a> {
    pub pod: &'a Candidate,
    pub count: i64,
}

#[derive(Debug)]
pub struct Placement<'a> {
    /// Each node's answer to one copy, now.
    pub now: Trial<'a>,
    /// The copies that bind now.
    pub capacity: Capacity,
    pub outcome: Outcome<'a>,
}

#[derive(Debug)]
pub enum Outcome<'a> {
    Starts,
    /// What keeps it off the nodes that would take it if they were idle, the commonest first.
    Waits(Vec<Hindrance<'a>>),
    Never(Vec<Obstacle<'a>>),
    /// There are more copies than can be bound one by one.
    TooManyToTry,
}

/// Places the sets in order, each beside those before it.
pub fn place<'a>(sets: &[Copies<'_>], cluster: &'a Cluster) -> Vec<Placement<'a>> {
    let mut now = View::now(cluster);
    let mut idle = View::idle(cluster);
    let mut placements = Vec::new();
    let mut rest = sets;
    while let [set, later @ ..] = rest {
        placements.push(place_one(*set, &now, &idle));
        if !later.is_empty() {
            occupy(*set, &mut now);
            occupy(*set, &mut idle);
        }
        rest = later;
    }
    placements
}

fn place_one<'a>(set: Copies<'_>, now: &View<'a>, idle: &View<'a>) -> Placement<'a> {
    let (trial, capacity) = attempt(set, now);
    let outcome = if capacity.total() >= set.count {
        Outcome::Starts
    } else if capacity.is_cut_short {
        Outcome::TooManyToTry
    } else {
        once_idle(set, &trial, idle)
    };
    Placement {
        now: trial,
        capacity,
        outcome,
    }
}

fn once_idle<'a>(set: Copies<'_>, now: &Trial<'a>, idle: &View<'a>) -> Outcome<'a> {
    let (trial, capacity) = attempt(set, idle);
    match capacity.total() {
        copies if copies >= set.count => Outcome::Waits(now.hindrances_on(&trial.passed)),
        _ if capacity.is_cut_short => Outcome::TooManyToTry,
        0 => Outcome::Never(obstacle::find(set.pod, &trial, idle)),
        at_best => Outcome::Never(vec![Obstacle::TooFewNodes { at_best }]),
    }
}

fn attempt<'a>(set: Copies<'_>, view: &View<'a>) -> (Trial<'a>, Capacity) {
    let everywhere = view.cluster().indexes();
    let fit = Fit::new(set.pod, view);
    let trial = Trial::new(set.pod, &fit, view, everywhere.iter().copied());
    let enough = set.count.max(trial.passed.len() as i64);
    let capacity = fit.capacity_given(set.pod, view, &trial.passed, enough);
    (trial, capacity)
}

/// Binds as many of the set's pods as fit.
fn occupy(set: Copies<'_>, view: &mut View<'_>) {
    let pod = Arc::new(set.pod.pod.clone());
    let mut left = set.count;
    for (index, room) in attempt(set, view).1.placed {
        for _ in 0..room.min(left) {
            view.bind(index, pod.clone());
            left -= 1;
        }
    }
}

/// How many copies of a pod bind on some nodes of a view. Past `enough`, it may stop counting.
pub fn copies(
    pod: &Candidate,
    view: &View<'_>,
    among: impl IntoIterator<Item = usize>,
    enough: i64,
) -> i64 {
    Fit::new(pod, view)
        .capacity(pod, view, among, enough)
        .total()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::document::{Findings, Origin, Source};

    fn asking(gpus: i64) -> Candidate {
        let text = format!(
            "spec: {{containers: [{{resources: {{limits: {{nvidia.com/gpu: {gpus}}}}}}}]}}"
        );
        let source = Source::read(&text, Origin::Task, &mut Findings::default());
        source
            .documents
            .first()
            .and_then(Candidate::written)
            .unwrap_or_default()
    }

    #[test]
    fn a_set_is_placed_beside_those_before_it() {
        let mut cluster = Cluster::default();
        cluster.apply(
            br#"{"type": "ADDED", "object": {"kind": "Node", "metadata": {"name": "a"},
                "status": {"allocatable": {"pods": "9", "nvidia.com/gpu": "8"}}}}"#,
        );
        let (large, small) = (asking(5), asking(1));
        let sets = [
            Copies {
                pod: &large,
                count: 1,
            },
            Copies {
                pod: &small,
                count: 3,
            },
        ];
        let room: Vec<i64> = place(&sets, &cluster)
            .iter()
            .map(|each| each.capacity.total())
            .collect();
        assert_eq!(room, [1, 3]);
    }
}
