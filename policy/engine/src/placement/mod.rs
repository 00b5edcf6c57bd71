//! Finds whether sets of pods start now, later or never. Start reading at [`Placer::place`].
//!
//! The reasons why a pod does not start have three levels. A [`Rejection`] is about one pod on one
//! node. An [`Unschedulable`] sums up why no node would ever run a pod set. The [`Outcome`] says
//! what happens to the pod set.

mod arrangement;
mod diagnosis;
mod eviction;
mod mismatch;
pub mod moves;
pub mod order;
mod placed_sets;
mod placer;
pub mod quota;
pub mod rollout;
pub mod scale_up;
mod search;
mod shortage;
#[cfg(test)]
mod tests;
mod unschedulable;

pub use arrangement::first_at_risk;
pub use diagnosis::{Diagnosis, RejectedNodes, RejectionCount};
pub use mismatch::{Mismatch, mismatches};
pub use placer::{Placer, PodGroup};
pub use unschedulable::Unschedulable;

use crate::scheduling::{Capacity, ClusterView, Filters, PodInfo, Rejection, node_resources};
use scale_up::ScaleUpEstimate;
use slotwise_cluster::{Node, NodeUsage, Pod, Resources};
use std::sync::Arc;

/// A pod that has passed admission, and its number of copies.
#[derive(Clone, Copy)]
pub struct Replicas<'a> {
    pub pod: &'a PodInfo,
    pub count: i64,
    /// The fewest copies that must be able to run at the same time.
    pub least: i64,
}

impl<'a> Replicas<'a> {
    /// Makes a set whose copies must all run at the same time.
    pub fn of(pod: &'a PodInfo, count: i64) -> Replicas<'a> {
        Replicas {
            pod,
            count,
            least: count,
        }
    }
}

/// Everything that was found out about one pod set.
pub struct Placement<'a> {
    /// Which nodes accept one copy now.
    pub now: Diagnosis<'a>,
    /// The copies that can be bound now.
    pub capacity: Capacity,
    /// What happens to the set, judged by the nodes alone and not by quotas.
    pub outcome: Outcome<'a>,
    /// What autoscalers could add for the copies that cannot be bound now.
    pub growth: ScaleUpEstimate,
    /// What the namespace's ResourceQuotas leave for the set.
    pub quota_check: quota::QuotaCheck<'a>,
    /// The set fits only if the file's pods go to particular nodes, and not to the first nodes that
    /// accept them.
    pub needs_one_arrangement: bool,
    /// What keeps the next copy away from the file's own pods, if too few copies fit.
    pub conflict: Option<Rejection<'a>>,
}

#[derive(Debug)]
pub enum Outcome<'a> {
    /// All copies start now.
    Starts,
    /// The set starts once the scheduler has evicted these pods.
    Preempts(Vec<Arc<Pod>>),
    /// The pod has preempted already, and waits until these pods on its nominated node are gone.
    AwaitsVictims(Vec<Arc<Pod>>),
    /// The set starts once running pods end, or offline nodes come back.
    Waits {
        /// Why the nodes that would accept the pod when idle reject it now. The most common
        /// rejection is first.
        rejections: Vec<RejectionCount<'a>>,
        /// The pods that must end. The list is empty if no such pods were found on the nodes that
        /// the set would use.
        blockers: Vec<Arc<Pod>>,
    },
    /// The existing nodes hold too few copies even when idle, but an autoscaler can add enough
    /// nodes.
    NeedsNewNodes,
    Never(Vec<Unschedulable<'a>>),
    /// The set has too many copies to simulate one by one.
    TooManyToTry,
    /// The search ended without fitting the set beside the file's other pods, and without proving
    /// that it cannot fit.
    SearchCutShort,
}

impl Outcome<'_> {
    /// Returns the pods that must be evicted or must end before the set starts.
    pub fn blockers(&self) -> &[Arc<Pod>] {
        match self {
            Outcome::Preempts(blockers)
            | Outcome::AwaitsVictims(blockers)
            | Outcome::Waits { blockers, .. } => blockers,
            _ => &[],
        }
    }
}

/// The result of trying one pod set in one view.
struct Attempt<'a> {
    filters: Filters,
    diagnosis: Diagnosis<'a>,
    capacity: Capacity,
}

/// Finds the outcome of a set that does not start now. `first` is the attempt in the view `now`.
fn outcome_later<'a>(
    set: Replicas<'_>,
    first: &Attempt<'a>,
    growth: &ScaleUpEstimate,
    now: &ClusterView<'a>,
    idle: &ClusterView<'a>,
) -> Outcome<'a> {
    if let Some(victims) = eviction::terminating_victims(set, first, now) {
        return Outcome::AwaitsVictims(victims);
    }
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
        // If all copies can never run at once, the set waits only for the fewest copies that it
        // needs.
        let set = if at_best < set.count {
            Replicas::of(set.pod, set.least)
        } else {
            set
        };
        let rejections = first.diagnosis.rejections_on(&diagnosis.passed);
        // The kubelet keeps a pod waiting for a volume, but fails the pod for any other reason.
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
    if capacity.is_cut_short {
        return Outcome::TooManyToTry;
    }
    let shared_claim = filters.single_node_rejection();
    let with_new_nodes = if shared_claim.is_some() {
        // All copies must run on one node, so room on the existing nodes does not add to a new node.
        growth.pods_at_best()
    } else {
        at_best.saturating_add(growth.pods_at_best())
    };
    if with_new_nodes >= set.least {
        return Outcome::NeedsNewNodes;
    }
    if at_best == 0 {
        return Outcome::Never(unschedulable::find(set.pod, &diagnosis, idle));
    }
    Outcome::Never(vec![match shared_claim {
        Some(rejection) => Unschedulable::Conflict(rejection),
        None => Unschedulable::TooFewNodes { at_best },
    }])
}

/// Binds as many copies as fit, and returns the host port or the anti-affinity that then keeps the
/// next copy off one of `nodes`.
fn conflict<'a>(
    set: Replicas<'_>,
    nodes: &[usize],
    view: &ClusterView<'a>,
) -> Option<Rejection<'a>> {
    let pod = &set.pod.pod;
    if pod.ports.is_empty() && pod.pod_anti_affinity.is_empty() {
        return None;
    }
    let mut view = view.clone();
    search::bind(set, &search::best_fit(set, &view), &mut view);
    let next = Diagnosis::new(
        set.pod,
        &Filters::new(set.pod, &view),
        &view,
        nodes.iter().copied(),
    );
    let mut causes = next.rejected.into_iter().flat_map(|group| group.causes);
    causes.find(|cause| matches!(cause, Rejection::HostPort(_) | Rejection::PodAntiAffinity))
}

fn attempt<'a>(set: Replicas<'_>, view: &ClusterView<'a>) -> Attempt<'a> {
    let everywhere = view.cluster().indexes();
    let filters = Filters::new(set.pod, view);
    let diagnosis = Diagnosis::new(set.pod, &filters, view, everywhere.iter().copied());
    let capacity =
        filters.capacity_on_feasible_nodes(set.pod, view, &diagnosis.passed, set.count.max(1));
    Attempt {
        filters,
        diagnosis,
        capacity,
    }
}

/// Returns how many copies of a pod can be bound to the nodes in `among`. The count may stop once
/// it reaches `enough`.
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

/// Returns the pods that the scheduler would preempt for a pod that fits on no node.
pub fn preemption_victims(pod: &PodInfo, view: &ClusterView<'_>) -> Option<Vec<Arc<Pod>>> {
    let may_make_room = |(_, node, usage): (usize, &Node, &NodeUsage)| {
        usage
            .lowest_priority
            .is_some_and(|lowest| lowest < pod.pod.priority)
            && node_resources::copies(&pod.needs_on(node), node, &Resources::default()) > 0
            && pod.belongs_on(node)
    };
    if !view.nodes_with_usage().any(may_make_room) {
        return None;
    }
    let set = Replicas::of(pod, 1);
    eviction::victims(set, &attempt(set, view), view)
}
