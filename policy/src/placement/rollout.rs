//! A workload that is running already: which pods it replaces, and whether its first new pod finds room beside them.

use super::{Copies, Outcome, Placer, Unit};
use crate::admission::gates::Destination;
use crate::cluster::{Cluster, Pod};
use crate::scheduling::selectors::selects;
use crate::submission::OldPods;
use std::sync::Arc;

/// A rollout whose new pod needs room that its old pods hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stall {
    /// The end of other pods does not help.
    pub is_for_good: bool,
    pub is_on_quota: bool,
}

pub fn old_pods(old: &OldPods, namespace: &str, cluster: &Cluster) -> Vec<Arc<Pod>> {
    let is_old = |pod: &&Arc<Pod>| match old {
        OldPods::Named(name) => pod.name == *name,
        OldPods::Selected { selector, prefix } => {
            pod.name.starts_with(prefix) && selects(Some(selector), &pod.labels)
        }
    };
    cluster
        .pods_in(namespace)
        .filter(is_old)
        .filter(|pod| !pod.ended)
        .cloned()
        .collect()
}

/// For a set whose old pods all stay until a new one runs.
pub fn stall(
    set: Copies<'_>,
    old: &[Arc<Pod>],
    cluster: &Cluster,
    to: Destination<'_>,
) -> Option<Stall> {
    // With more pods running than are wanted, the controller lets some go first.
    let running = old
        .iter()
        .filter(|pod| !pod.node_name.is_empty() && !pod.terminating)
        .count();
    if running == 0 || running as i64 > set.count {
        return None;
    }
    let surge = Copies::of(
        set.pod,
        if set.pod.is_one_per_node {
            set.count
        } else {
            1
        },
    );
    let placement = Placer::beside(cluster, to, old)
        .place(Unit {
            sets: &[surge],
            ends: false,
        })
        .pop()?;
    let mut budgets = placement.allowance.short.iter();
    let is_on_quota = budgets.len() > 0;
    let is_for_good = matches!(placement.outcome, Outcome::Never(_))
        || budgets.any(|budget| budget.copies_at_best() < surge.count);
    (is_on_quota || !matches!(placement.outcome, Outcome::Starts)).then_some(Stall {
        is_for_good,
        is_on_quota,
    })
}
