//! Pod sets against views of a cluster: whether they start now, later or never, and the causes as values.

mod diagnosis;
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

pub use diagnosis::{Diagnosis, RejectedNodes, RejectionCount};
pub use mismatch::{Mismatch, mismatches};
pub use obstacle::Unschedulable;
pub use placer::{Placer, PodGroup};

use crate::scheduling::{Capacity, ClusterView, Filters, PodInfo, Rejection};
use scale_up::Growth;
use slotwise_cluster::Pod;
use std::sync::Arc;

/// An admitted pod set.
#[derive(Clone, Copy)]
pub struct Replicas<'a> {
    pub pod: &'a PodInfo,
    pub count: i64,
    /// The fewest that must be able to run at once.
    pub least: i64,
}

impl<'a> Replicas<'a> {
    /// All of them must run at once.
    pub fn of(pod: &'a PodInfo, count: i64) -> Replicas<'a> {
        Replicas {
            pod,
            count,
            least: count,
        }
    }
}

pub struct Placement<'a> {
    /// Each node's answer to one copy, now.
    pub now: Diagnosis<'a>,
    /// The copies that bind now.
    pub capacity: Capacity,
    /// What the nodes decide.
    pub outcome: Outcome<'a>,
    /// What autoscalers could add for the copies that do not bind now.
    pub growth: Growth,
    /// What the namespace's quotas leave for it.
    pub quota_check: quota::QuotaCheck<'a>,
    /// It fits only if the file's pods do not simply take the first nodes that they find.
    pub needs_one_arrangement: bool,
}

#[derive(Debug)]
pub enum Outcome<'a> {
    Starts,
    /// It starts once the scheduler has evicted these pods.
    Preempts(Vec<Arc<Pod>>),
    Waits {
        /// What keeps it off the nodes that would take it if they were idle, the commonest first.
        rejections: Vec<RejectionCount<'a>>,
        /// Empty if no pods' end is enough, or if it takes pods on other nodes than its own.
        blockers: Vec<Arc<Pod>>,
    },
    /// Even idle, the nodes that are there hold too few. With new ones there is room.
    NeedsNewNodes,
    Never(Vec<Unschedulable<'a>>),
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
    filters: Filters,
    diagnosis: Diagnosis<'a>,
    capacity: Capacity,
}

/// What comes of a set that does not start now.
fn outcome_later<'a>(
    set: Replicas<'_>,
    first: &Attempt<'a>,
    growth: &Growth,
    now: &ClusterView<'a>,
    idle: &ClusterView<'a>,
) -> Outcome<'a> {
    if let Some(victims) = eviction::victims(set, first, now) {
        return Outcome::Preempts(victims);
    }
    let Attempt {
        filters,
        diagnosis,
        capacity,
    } = attempt(set, idle);
    let at_best = capacity.total();
    if at_best >= set.least {
        // Where they can never all run at once, it waits only for the first.
        let set = if at_best < set.count {
            Replicas::of(set.pod, set.least)
        } else {
            set
        };
        let rejections = first.diagnosis.rejections_on(&diagnosis.passed);
        // The kubelet waits for a volume, and fails a pod for anything else.
        let is_volume = |each: &RejectionCount<'_>| matches!(each.cause, Rejection::Volume(_));
        let waits_on_its_node = !rejections.is_empty() && rejections.iter().all(is_volume);
        if set.pod.skips_scheduler() && !set.pod.is_recreated && !waits_on_its_node {
            return Outcome::Never(vec![Unschedulable::Rejected(rejections)]);
        }
        let blockers = eviction::blockers(set, first, &diagnosis.passed, now).unwrap_or_default();
        return Outcome::Waits {
            rejections,
            blockers,
        };
    }
    match filters.single_node_cause() {
        _ if capacity.is_cut_short => Outcome::TooManyToTry,
        None if at_best.saturating_add(growth.pods_at_best()) >= set.least => {
            Outcome::NeedsNewNodes
        }
        Some(_) if growth.pods_on_one_node() >= set.least => Outcome::NeedsNewNodes,
        _ if at_best == 0 => Outcome::Never(obstacle::find(set.pod, &diagnosis, idle)),
        Some(cause) => Outcome::Never(vec![Unschedulable::Conflict(cause)]),
        None => Outcome::Never(vec![Unschedulable::TooFewNodes { at_best }]),
    }
}

fn attempt<'a>(set: Replicas<'_>, view: &ClusterView<'a>) -> Attempt<'a> {
    let everywhere = view.cluster().indexes();
    let filters = Filters::new(set.pod, view);
    let diagnosis = Diagnosis::new(set.pod, &filters, view, everywhere.iter().copied());
    let capacity = filters.capacity_given(set.pod, view, &diagnosis.passed, set.count.max(1));
    Attempt {
        filters,
        diagnosis,
        capacity,
    }
}

/// How many copies of a pod bind on some nodes of a view. Past `enough`, it may stop counting.
pub fn copies(
    pod: &PodInfo,
    view: &ClusterView<'_>,
    among: impl IntoIterator<Item = usize>,
    enough: i64,
) -> i64 {
    Filters::new(pod, view)
        .capacity(pod, view, among, enough)
        .total()
}
