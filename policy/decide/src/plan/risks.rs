//! Why a drain may do harm although every pod moves.

use super::effects::Risk;
use super::simulation::{Simulation, Step};
use slotwise_cluster::stores::controllers::Controller;
use slotwise_cluster::stores::storage::PersistentVolume;
use slotwise_cluster::{Cluster, Kind, Node, Object};
use slotwise_engine::placement::{self, Replicas};
use slotwise_engine::scheduling::{ClusterView, PodInfo, matches_affinity, node_affinity};
use std::collections::BTreeMap;

impl Simulation<'_> {
    /// What may turn a step in which every pod moves into a harmful one.
    pub(super) fn risk_of(&self, step: &Step) -> Option<Risk> {
        self.quota_rival(step).or_else(|| self.crowded_pod(step))
    }

    /// Finds a controller whose pod a quota refuses now, but admits while the evicted pods are gone.
    fn quota_rival(&self, step: &Step) -> Option<Risk> {
        let mut meanwhile = self.state.quotas.clone();
        let mut freed: BTreeMap<&str, &str> = BTreeMap::new();
        for queued in step.bound.iter().filter(|it| it.is_replacement()) {
            if meanwhile.release(self.original, &queued.pod) {
                freed.insert(&queued.pod.namespace, &queued.pod.name);
            }
        }
        for (namespace, pod) in freed {
            for (kind, rival) in self.original.stores().controllers(Some(namespace)) {
                if lacks_pods(kind, rival)
                    && let Some(json) = rival.template_as_pod(namespace)
                    && let Ok(Object::Pod(wanted)) = Object::read(Kind::Pod, json.as_bytes())
                    && self
                        .state
                        .quotas
                        .refusal_of(self.original, &wanted)
                        .is_some()
                    && meanwhile.refusal_of(self.original, &wanted).is_none()
                {
                    return Some(Risk::QuotaRival {
                        pod: format!("{namespace}/{pod}"),
                        kind: kind.name(),
                        name: rival.metadata.name.clone(),
                    });
                }
            }
        }
        None
    }

    fn crowded_pod(&self, step: &Step) -> Option<Risk> {
        let mut view = ClusterView::now(&self.cluster);
        // A pod that was Pending already is only a rival, so such pods come last.
        let mut by_key: BTreeMap<(bool, &str), (PodInfo, i64)> = BTreeMap::new();
        for queued in &step.bound {
            let bound = self.cluster.pod(&queued.pod.namespace, &queued.pod.name)?;
            view.unbind(self.cluster.index_of(&bound.node_name)?, bound);
            let alike = by_key.entry((!queued.is_replacement(), &queued.key));
            alike
                .or_insert_with(|| (self.destination().stored_pod(queued.pod.clone()), 0))
                .1 += 1;
        }
        let sets: Vec<Replicas<'_>> = by_key
            .values()
            .map(|(pod, count)| Replicas::of(pod, *count))
            .collect();
        let replacements = by_key
            .keys()
            .filter(|(was_pending, _)| !was_pending)
            .count();
        let name_of =
            |set: &Replicas<'_>| format!("{}/{}", set.pod.pod.namespace, set.pod.pod.name);
        for set in sets.iter().take(replacements) {
            if follows_another_pod(set, &sets, &self.cluster) {
                return Some(Risk::Affinity(name_of(set)));
            }
        }
        let crowded = placement::first_at_risk(&sets, replacements, &view)?;
        Some(Risk::Crowded(name_of(sets.get(crowded)?)))
    }

    /// Call this once the nodes are removed.
    pub(super) fn volume_left_behind(&self, removed: &[String]) -> Option<Risk> {
        let removed = removed
            .iter()
            .filter_map(|name| self.original.index_of(name));
        let removed: Vec<&Node> = removed
            .filter_map(|index| self.original.node(index))
            .collect();
        if removed.is_empty() {
            return None;
        }
        for volume in self.original.stores().table::<PersistentVolume>().iter() {
            let Some(required) = &volume.spec.node_affinity.required else {
                continue;
            };
            let reaches = |node: &Node| node_affinity::selects(required, node);
            if volume.status.phase == "Bound"
                && removed.iter().any(|node| reaches(node))
                && !self
                    .cluster
                    .nodes_with_usage()
                    .any(|(_, node, _)| reaches(node))
            {
                return Some(Risk::VolumeLeftBehind(volume.metadata.name.clone()));
            }
        }
        None
    }
}

/// Whether the required pod affinity of `set` selects another pod of `all`, which includes `set`.
fn follows_another_pod(set: &Replicas<'_>, all: &[Replicas<'_>], cluster: &Cluster) -> bool {
    if set.pod.constraints.pod_affinity_terms.is_empty() {
        return false;
    }
    let mut others = all
        .iter()
        .filter(|it| it.count > 1 || !std::ptr::eq(it.pod, set.pod));
    others.any(|other| matches_affinity(set.pod, &other.pod.pod, cluster))
}

/// Whether the controller is trying to create more pods.
fn lacks_pods(kind: Kind, controller: &Controller) -> bool {
    let Controller { spec, status, .. } = controller;
    match kind {
        Kind::Job => {
            !spec.is_suspended && status.active < controller.wanted_by_job(status.succeeded)
        }
        _ => status.replicas < spec.replicas.unwrap_or(1),
    }
}
