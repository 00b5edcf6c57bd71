//! Whether a pod set may use a ResourceFlavor at all, whatever its quota.
//!
//! Follows `checkFlavorForPodSets` in Kueue 0.19.2, `pkg/scheduler/flavorassigner/flavorassigner.go`, and
//! `checkPodSetAndFlavorMatchForTAS` in `tas_flavorassigner.go`.

use super::{FlavorRejection, QueuedPodSet};
use crate::scheduling::selectors::meets;
use crate::scheduling::{node_affinity, taint_toleration};
use slotwise_cluster::Labels;
use slotwise_cluster::constraints::{Constraints, NodeSelectorTerm};
use slotwise_cluster::stores::Lister;
use slotwise_cluster::stores::queues::{ResourceFlavor, Topology};

/// In a ClusterQueue whose flavors all have a topology, every pod set is scheduled by topology.
pub fn rejection(
    set: &QueuedPodSet,
    flavor: &ResourceFlavor,
    has_only_topologies: bool,
    lister: Lister<'_>,
) -> Option<FlavorRejection> {
    let spec = &flavor.spec;
    let topology = lister.get::<Topology>("", &spec.topology).found();
    match (set.topology.is_explicit(), topology) {
        (false, Some(_)) if !has_only_topologies => return Some(FlavorRejection::NeedsTopology),
        (true, None) => return Some(FlavorRejection::HasNoTopology),
        (true, Some(topology)) => {
            let levels: Vec<String> = topology
                .spec
                .levels
                .iter()
                .map(|it| it.label.text.clone())
                .collect();
            let request = &set.topology;
            let layers = request.slice_layers.iter().map(|layer| &layer.level);
            let mut requested = [&request.required, &request.preferred, &request.slice_level]
                .into_iter()
                .chain(layers);
            if let Some(level) = requested.find(|it| !it.is_empty() && !levels.contains(it)) {
                let level = level.clone();
                return Some(FlavorRejection::LacksLevel { level, levels });
            }
        }
        (false, _) => {}
    }
    for taint in &spec.taints {
        if taint.effect != "PreferNoSchedule"
            && !taint_toleration::is_tolerated(&set.constraints.tolerations, taint)
            && !taint_toleration::is_tolerated(&spec.tolerations, taint)
        {
            return Some(FlavorRejection::Taint(taint.clone()));
        }
    }
    if !allows_labels(&set.constraints, &spec.labels) {
        let labels = spec
            .labels
            .iter()
            .map(|(key, value)| format!("{key}={value}"));
        return Some(FlavorRejection::NodeLabels(labels.collect()));
    }
    None
}

/// Only the keys that the flavor has are compared. Follows `flavorSelector`.
fn allows_labels(constraints: &Constraints, labels: &Labels) -> bool {
    let agrees = |(key, value)| labels.value(key).is_none_or(|own| own == value);
    let allows = |term: &NodeSelectorTerm| {
        term.match_expressions.iter().all(|requirement| {
            let value = labels.get(&requirement.key);
            value.is_none() || meets(requirement, value)
        })
    };
    let terms = node_affinity::required_terms(constraints);
    constraints.node_selector.iter().all(agrees) && (terms.is_empty() || terms.iter().any(allows))
}
