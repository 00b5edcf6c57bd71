//! A workload as Kueue's scheduler reads it.
//!
//! Follows `totalRequestsFromPodSets` in Kueue 0.19.2, `pkg/workload/workload.go`.

use slotwise_cluster::constraints::Constraints;
use slotwise_cluster::stores::queued_workloads::{TopologyRequest, Workload};
use slotwise_cluster::{Resource, Resources};

#[derive(Clone, Debug, Default)]
pub struct QueuedWorkload {
    pub priority: i64,
    /// When the workload entered its queue. `None` for a workload that is submitted now.
    pub queued_at: Option<String>,
    pub pod_sets: Vec<QueuedPodSet>,
}

#[derive(Clone, Debug, Default)]
pub struct QueuedPodSet {
    pub count: i64,
    /// With partial admission, the fewest pods that Kueue may admit.
    pub min_count: Option<i64>,
    /// What one pod requests. This includes 1 of the resource `pods`.
    pub requests: Resources,
    /// As written in the template. Kueue does not see what the API server later adds to a pod.
    pub constraints: Constraints,
    pub topology: TopologyRequest,
}

impl QueuedWorkload {
    pub fn stored(workload: &Workload) -> QueuedWorkload {
        let mut pod_sets = Vec::new();
        for set in &workload.spec.pod_sets {
            let count = workload.unfinished_pods(set);
            let mut requests = set.template.spec.requests.rounded();
            let mut charged = workload.status.requests.iter();
            if let Some(charged) = charged.find(|it| it.name == set.name) {
                requests = Resources::default();
                for (resource, total) in charged.resources.rounded().iter() {
                    requests.add(&resource, total / count.max(1));
                }
            }
            requests.add(&Resource::PODS, 1 - requests.get(&Resource::PODS));
            let written = set.template.spec.constraints.clone();
            pod_sets.push(QueuedPodSet {
                count,
                min_count: set.min_count,
                requests,
                constraints: Constraints {
                    node_selector: written.node_selector,
                    tolerations: written.tolerations,
                    node_affinity: written.affinity.node_affinity.unwrap_or_default(),
                    ..Constraints::default()
                },
                topology: set.topology.clone(),
            });
        }
        QueuedWorkload {
            priority: workload.spec.priority,
            queued_at: Some(workload.queued_at().to_owned()),
            pod_sets,
        }
    }

    pub fn counts(&self) -> Vec<i64> {
        self.pod_sets.iter().map(|set| set.count).collect()
    }

    /// Whether the other Workload comes first in a queue.
    pub fn is_behind(&self, other: &Workload) -> bool {
        let is_later = |own: &String| own.as_str() > other.queued_at();
        self.priority < other.spec.priority
            || (self.priority == other.spec.priority
                && self.queued_at.as_ref().is_none_or(is_later))
    }
}
