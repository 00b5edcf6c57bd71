//! Pod sets against views of a cluster: whether they start now, later or never, and the causes as values.

mod eviction;
mod mismatch;
mod obstacle;
pub mod quota;
pub mod scale_up;
mod trial;

pub use mismatch::{Mismatch, mismatches};
pub use obstacle::Obstacle;
pub use trial::{Hindrance, Refusing, Trial};

use crate::admission::gates::Destination;
use crate::cluster::{Cluster, Pod};
use crate::scheduling::{Candidate, Capacity, Cause, Fit, View};
use scale_up::Growth;
use std::sync::Arc;

/// An admitted pod set.
#[derive(Clone, Copy)]
pub struct Copies<'a> {
    pub pod: &'a Candidate,
    pub count: i64,
}

pub struct Placement<'a> {
    /// Each node's answer to one copy, now.
    pub now: Trial<'a>,
    /// The copies that bind now.
    pub capacity: Capacity,
    /// What the nodes decide.
    pub outcome: Outcome<'a>,
    /// What autoscalers could add for the copies that do not bind now.
    pub growth: Growth,
    /// What the namespace's quotas leave for it.
    pub allowance: quota::Allowance<'a>,
}

#[derive(Debug)]
pub enum Outcome<'a> {
    Starts,
    /// It starts once the scheduler has evicted these pods.
    Preempts(Vec<Arc<Pod>>),
    Waits {
        /// What keeps it off the nodes that would take it if they were idle, the commonest first.
        hindrances: Vec<Hindrance<'a>>,
        /// Empty if no pods' end is enough, or if it takes pods on other nodes than its own.
        blockers: Vec<Arc<Pod>>,
    },
    /// Even idle, the nodes that are there hold too few. With new ones there is room.
    NeedsNewNodes,
    Never(Vec<Obstacle<'a>>),
    /// There are more copies than can be bound one by one.
    TooManyToTry,
}

impl Outcome<'_> {
    /// The pods that must go for it to start.
    pub fn blockers(&self) -> &[Arc<Pod>] {
        match self {
            Outcome::Preempts(blockers) | Outcome::Waits { blockers, .. } => blockers,
            _ => &[],
        }
    }
}

/// One pod set in one view.
struct Attempt<'a> {
    fit: Fit,
    trial: Trial<'a>,
    capacity: Capacity,
}

/// Places the sets in order, each beside those before it.
pub fn place<'a>(
    sets: &[Copies<'_>],
    cluster: &'a Cluster,
    to: Destination<'a>,
) -> Vec<Placement<'a>> {
    let mut now = View::now(cluster).with(to.catalog);
    let mut idle = View::idle(cluster).with(to.catalog);
    let mut ledger = quota::Ledger::new(cluster, to.catalog);
    let mut placements: Vec<Placement<'a>> = Vec::new();
    let mut rest = sets;
    while let [set, later @ ..] = rest {
        let first = attempt(*set, &now);
        let lacking = set.count - first.capacity.total();
        let mut growth = Growth::default();
        let outcome = if lacking <= 0 {
            Outcome::Starts
        } else if first.capacity.is_cut_short {
            Outcome::TooManyToTry
        } else {
            growth = scale_up::find(*set, lacking, &now, &idle, to);
            for earlier in &placements {
                growth.compete_with(&earlier.growth);
            }
            later_on(*set, &first, &growth, &now, &idle)
        };
        placements.push(Placement {
            allowance: ledger.charge(*set, outcome.blockers()),
            now: first.trial,
            capacity: first.capacity,
            outcome,
            growth,
        });
        if !later.is_empty() {
            occupy(*set, &mut now);
            occupy(*set, &mut idle);
        }
        rest = later;
    }
    placements
}

/// What comes of a set that does not start now.
fn later_on<'a>(
    set: Copies<'_>,
    first: &Attempt<'a>,
    growth: &Growth,
    now: &View<'a>,
    idle: &View<'a>,
) -> Outcome<'a> {
    if let Some(victims) = eviction::victims(set, first, now) {
        return Outcome::Preempts(victims);
    }
    let Attempt {
        fit,
        trial,
        capacity,
    } = attempt(set, idle);
    let at_best = capacity.total();
    if at_best >= set.count {
        let hindrances = first.trial.hindrances_on(&trial.passed);
        // The kubelet waits for a volume, and fails a pod for anything else.
        let is_volume = |each: &Hindrance<'_>| matches!(each.cause, Cause::Volume(_));
        let waits_on_its_node = !hindrances.is_empty() && hindrances.iter().all(is_volume);
        if set.pod.skips_scheduler() && !set.pod.is_made_again && !waits_on_its_node {
            return Outcome::Never(vec![Obstacle::Rejected(hindrances)]);
        }
        let blockers = eviction::blockers(set, first, &trial.passed, now).unwrap_or_default();
        return Outcome::Waits {
            hindrances,
            blockers,
        };
    }
    match fit.tether() {
        _ if capacity.is_cut_short => Outcome::TooManyToTry,
        None if at_best.saturating_add(growth.pods_at_best()) >= set.count => {
            Outcome::NeedsNewNodes
        }
        Some(_) if growth.pods_on_one_node() >= set.count => Outcome::NeedsNewNodes,
        _ if at_best == 0 => Outcome::Never(obstacle::find(set.pod, &trial, idle)),
        Some(cause) => Outcome::Never(vec![Obstacle::Conflict(cause)]),
        None => Outcome::Never(vec![Obstacle::TooFewNodes { at_best }]),
    }
}

fn attempt<'a>(set: Copies<'_>, view: &View<'a>) -> Attempt<'a> {
    let everywhere = view.cluster().indexes();
    let fit = Fit::new(set.pod, view);
    let trial = Trial::new(set.pod, &fit, view, everywhere.iter().copied());
    let enough = set.count.max(trial.passed.len() as i64);
    let capacity = fit.capacity_given(set.pod, view, &trial.passed, enough);
    Attempt {
        fit,
        trial,
        capacity,
    }
}

/// Binds as many of the set's pods as fit.
fn occupy(set: Copies<'_>, view: &mut View<'_>) {
    let pod = Arc::new(set.pod.pod.clone());
    let mut left = set.count;
    for (index, room) in attempt(set, view).capacity.placed {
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
        let settings = slotwise_api::Settings::default();
        let to = Destination::new(&settings, "", Some(&cluster));
        let room: Vec<i64> = place(&sets, &cluster, to)
            .iter()
            .map(|each| each.capacity.total())
            .collect();
        assert_eq!(room, [1, 3]);
    }
}
