//! The running pods to move so that a pod set starts, under the same rules as a drain.

use crate::plan::{self, templates::Templates};
use slotwise_api::{PodMove, WaitingPod};
use slotwise_cluster::{Cluster, Pod};
use slotwise_engine::Destination;
use slotwise_engine::disruption::{self, Doubt, Eviction, Ledger, Missing};
use slotwise_engine::placement::Replicas;
use slotwise_engine::placement::moves::{self, FoundMoves, NoMoves};
use slotwise_engine::scheduling::ClusterView;
use slotwise_frontends::assumption::Assumption;
use std::cell::{Cell, RefCell};
use std::sync::Arc;

/// The running pods to move so that a pod set starts, or why none were found.
pub type Moves = Result<MoveAdvice, NoMoves>;

pub struct MoveAdvice {
    /// In the order in which to evict the pods.
    pub moves: Vec<PodMove>,
    /// The moves work only if the pods go to the named nodes, and the scheduler may pick others.
    pub needs_steering: bool,
    /// The Pending pods that would take the room first.
    pub rivals: Vec<WaitingPod>,
    pub not_loaded: Vec<Missing>,
    /// What admission assumes about the new pods.
    pub assumptions: Vec<Assumption>,
}

/// What it costs to evict some pods together, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Cost {
    Harmless,
    /// Data is lost, or a pod's Job is not loaded. The advice says so.
    NeedsWarning,
    Refused,
}

/// Moves that need a warning are offered only if no other moves are found.
pub(crate) fn find(
    set: Replicas<'_>,
    view: &ClusterView<'_>,
    destination: Destination<'_>,
) -> Moves {
    let cluster = view.cluster();
    let not_loaded = disruption::not_loaded(cluster);
    let lacks_jobs = not_loaded.contains(&Missing::Jobs);
    let could_warn = Cell::new(false);
    let templates = RefCell::new(Templates::default());
    let search = |most: Cost| {
        moves::find(set, view, destination, &|pods| {
            let mut templates = templates.borrow_mut();
            if pods
                .iter()
                .any(|pod| templates.difference(destination, cluster, pod).is_some())
            {
                return false;
            }
            let cost = cost_of(pods, cluster, lacks_jobs);
            could_warn.set(could_warn.get() || cost == Cost::NeedsWarning);
            cost <= most
        })
    };
    let found = match search(Cost::Harmless) {
        Err(NoMoves::NoWay) if could_warn.get() => search(Cost::NeedsWarning),
        found => found,
    }?;
    Ok(advice(&found, destination, cluster, not_loaded))
}

fn cost_of(pods: &[Arc<Pod>], cluster: &Cluster, lacks_jobs: bool) -> Cost {
    let (mut ledger, mut worst) = (Ledger::default(), Cost::Harmless);
    for pod in pods {
        let cost = match ledger.eviction_of(cluster, pod) {
            Eviction::Allowed(_) if pod.empty_dirs.is_empty() => Cost::Harmless,
            Eviction::Allowed(_) => Cost::NeedsWarning,
            Eviction::Unknown(Doubt::JobNotLoaded(..)) if lacks_jobs => Cost::NeedsWarning,
            _ => return Cost::Refused,
        };
        worst = worst.max(cost);
        ledger.record(cluster, pod);
    }
    worst
}

fn advice(
    found: &FoundMoves,
    destination: Destination<'_>,
    cluster: &Cluster,
    not_loaded: Vec<Missing>,
) -> MoveAdvice {
    let (mut ledger, mut moves) = (Ledger::default(), Vec::new());
    for each in &found.moves {
        let to = cluster.node(each.to).map(|node| node.name.clone());
        let mut moved = plan::moved(
            destination.manager,
            cluster,
            &each.pod,
            to.unwrap_or_default(),
        );
        moved.lost_data = each.pod.empty_dirs.to_vec();
        if let Eviction::Allowed(retry) = ledger.eviction_of(cluster, &each.pod) {
            moved.retry = retry;
        }
        ledger.record(cluster, &each.pod);
        moves.push(moved);
    }
    let new_pods: Vec<Pod> = found
        .moves
        .iter()
        .filter_map(|it| it.pod.replacement())
        .collect();
    MoveAdvice {
        moves,
        assumptions: plan::assumptions_about(new_pods.iter(), destination),
        needs_steering: found.needs_steering,
        rivals: found.rivals.iter().map(|pod| waiting(pod)).collect(),
        not_loaded,
    }
}

fn waiting(pod: &Pod) -> WaitingPod {
    let created_at = pod.pending_info.as_ref().map(|it| it.created_at.clone());
    WaitingPod {
        namespace: pod.namespace.clone(),
        name: pod.name.clone(),
        since: created_at.filter(|time| !time.is_empty()),
    }
}
