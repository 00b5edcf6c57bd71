//! Pod sets against views of a cluster: whether they start now, later or never, and the causes as values.

mod eviction;
mod mismatch;
pub mod moves;
mod obstacle;
mod packing;
mod placer;
pub mod quota;
pub mod rollout;
pub mod scale_up;
mod search;
mod shortage;
mod trial;

pub use mismatch::{Mismatch, mismatches};
pub use obstacle::Obstacle;
pub use placer::{Placer, Unit};
pub use trial::{Hindrance, Refusing, Trial};

use crate::cluster::Pod;
use crate::scheduling::{Candidate, Capacity, Cause, Fit, View};
use scale_up::Growth;
use std::sync::Arc;

/// An admitted pod set.
#[derive(Clone, Copy)]
pub struct Copies<'a> {
    pub pod: &'a Candidate,
    pub count: i64,
    /// The fewest that must be able to run at once.
    pub least: i64,
}

impl<'a> Copies<'a> {
    /// All of them must run at once.
    pub fn of(pod: &'a Candidate, count: i64) -> Copies<'a> {
        Copies {
            pod,
            count,
            least: count,
        }
    }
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
    /// It fits only if the file's pods do not simply take the first nodes that they find.
    pub needs_arranging: bool,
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
    /// No way was found to fit it beside the file's other pods, and no proof that there is none.
    SearchCutShort,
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
    if at_best >= set.least {
        // Where they can never all run at once, it waits only for the first.
        let set = if at_best < set.count {
            Copies::of(set.pod, set.least)
        } else {
            set
        };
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
        None if at_best.saturating_add(growth.pods_at_best()) >= set.least => {
            Outcome::NeedsNewNodes
        }
        Some(_) if growth.pods_on_one_node() >= set.least => Outcome::NeedsNewNodes,
        _ if at_best == 0 => Outcome::Never(obstacle::find(set.pod, &trial, idle)),
        Some(cause) => Outcome::Never(vec![Obstacle::Conflict(cause)]),
        None => Outcome::Never(vec![Obstacle::TooFewNodes { at_best }]),
    }
}

fn attempt<'a>(set: Copies<'_>, view: &View<'a>) -> Attempt<'a> {
    let everywhere = view.cluster().indexes();
    let fit = Fit::new(set.pod, view);
    let trial = Trial::new(set.pod, &fit, view, everywhere.iter().copied());
    let capacity = fit.capacity_given(set.pod, view, &trial.passed, set.count.max(1));
    Attempt {
        fit,
        trial,
        capacity,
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
