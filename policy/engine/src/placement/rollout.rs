//! Handles an update to a workload that is already running: finds the pods that it replaces, and
//! whether the first new pod has room while the old pods still run.
//!
//! For Deployments this follows Kubernetes 1.34, `pkg/controller/deployment/rolling.go`.

use super::{Outcome, Placer, PodGroup, Replicas};
use crate::Destination;
use crate::scheduling::selectors::selects;
use slotwise_cluster::constraints::LabelSelector;
use slotwise_cluster::{Cluster, Pod};
use std::sync::Arc;

/// How to recognise the running pods that a workload replaces.
#[derive(Clone, Debug)]
pub enum OldPods {
    Named(String),
    /// The pods that match the selector, and whose names start with the prefix.
    Selected {
        selector: LabelSelector,
        prefix: String,
    },
    Labelled {
        label: &'static str,
        value: String,
    },
    /// The pods whose value for the label is a name that was generated from `from`.
    Generated {
        label: &'static str,
        from: String,
    },
}

/// How many new pods must run before any old pod is removed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Surge {
    OnePod,
    AllPods,
}

/// A rollout whose new pod needs room that its old pods hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RolloutStall {
    pub by: Surge,
    /// The rollout stays stuck even after all other pods end.
    pub is_permanent: bool,
    /// A ResourceQuota blocks the new pod.
    pub is_on_quota: bool,
}

pub fn old_pods(old: &OldPods, namespace: &str, cluster: &Cluster) -> Vec<Arc<Pod>> {
    let is_old = |pod: &&Arc<Pod>| match old {
        OldPods::Named(name) => pod.name == *name,
        OldPods::Selected { selector, prefix } => {
            pod.name.starts_with(prefix) && selects(Some(selector), &pod.labels)
        }
        OldPods::Labelled { label, value } => pod.labels.value(label) == Some(value),
        OldPods::Generated { label, from } => {
            let name = pod.labels.value(label);
            name.is_some_and(|name| is_generated_from(from, name))
        }
    };
    cluster
        .pods_in(namespace)
        .filter(is_old)
        .filter(|pod| !pod.ended)
        .cloned()
        .collect()
}

/// KubeRay adds five random characters to the name. Before version 1.3 it also added `-raycluster`.
fn is_generated_from(base: &str, name: &str) -> bool {
    name.rsplit_once('-').is_some_and(|(stem, random)| {
        random.len() == 5 && stem.strip_suffix("-raycluster").unwrap_or(stem) == base
    })
}

/// Finds whether a rollout is stuck, for sets whose old pods all stay until new pods run.
pub fn stall(
    sets: &[Replicas<'_>],
    by: Surge,
    old: &[Arc<Pod>],
    cluster: &Cluster,
    destination: Destination<'_>,
) -> Option<RolloutStall> {
    let is_running = |pod: &&Arc<Pod>| !pod.node_name.is_empty() && !pod.terminating;
    let running = old.iter().filter(is_running).count() as i64;
    if running == 0 {
        return None;
    }
    let first = sets.first()?;
    let surge = match by {
        // If more pods are running than are wanted, the controller removes some old pods first.
        Surge::OnePod if running > first.count => return None,
        Surge::OnePod => vec![Replicas::of(first.pod, 1)],
        Surge::AllPods => sets.to_vec(),
    };
    let placements = Placer::beside(cluster, destination, old).place(PodGroup {
        sets: &surge,
        ends: false,
    });
    let stalls = surge
        .iter()
        .zip(&placements)
        .filter_map(|(set, placement)| {
            let mut quota_limits = placement.quota_check.short.iter();
            let is_on_quota = quota_limits.len() > 0;
            let is_permanent = matches!(placement.outcome, Outcome::Never(_))
                || quota_limits.any(|quota_limit| quota_limit.copies_at_best() < set.count);
            (is_on_quota || !matches!(placement.outcome, Outcome::Starts)).then_some(RolloutStall {
                by,
                is_permanent,
                is_on_quota,
            })
        });
    stalls.max_by_key(|stall| stall.is_permanent)
}
