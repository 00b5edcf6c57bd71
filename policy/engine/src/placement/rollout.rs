//! A workload that is running already: which pods it replaces, and whether its first new pod finds room beside them.

use super::{Outcome, Placer, PodGroup, Replicas};
use crate::Destination;
use crate::scheduling::selectors::selects;
use slotwise_cluster::constraints::LabelSelector;
use slotwise_cluster::{Cluster, Pod};
use std::sync::Arc;

#[derive(Clone, Debug)]
pub enum OldPods {
    Named(String),
    /// Those that the selector selects, and whose names start so.
    Selected {
        selector: LabelSelector,
        prefix: String,
    },
    Labelled {
        label: &'static str,
        value: String,
    },
    /// The label's value is a name that was generated from this one.
    Generated {
        label: &'static str,
        from: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Surge {
    OnePod,
    AllPods,
}

/// A rollout whose new pod needs room that its old pods hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stall {
    pub by: Surge,
    /// The end of other pods does not help.
    pub is_permanent: bool,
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

/// KubeRay adds five random characters, and before 1.3 a word too.
fn is_generated_from(base: &str, name: &str) -> bool {
    name.rsplit_once('-').is_some_and(|(stem, random)| {
        random.len() == 5 && stem.strip_suffix("-raycluster").unwrap_or(stem) == base
    })
}

/// For sets whose old pods all stay until new ones run.
pub fn stall(
    sets: &[Replicas<'_>],
    by: Surge,
    old: &[Arc<Pod>],
    cluster: &Cluster,
    destination: Destination<'_>,
) -> Option<Stall> {
    let is_running = |pod: &&Arc<Pod>| !pod.node_name.is_empty() && !pod.terminating;
    let running = old.iter().filter(is_running).count() as i64;
    let first = sets.first().filter(|_| running > 0)?;
    let surge = match by {
        // With more pods running than are wanted, the controller lets some go first.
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
            (is_on_quota || !matches!(placement.outcome, Outcome::Starts)).then_some(Stall {
                by,
                is_permanent,
                is_on_quota,
            })
        });
    stalls.max_by_key(|stall| stall.is_permanent)
}
