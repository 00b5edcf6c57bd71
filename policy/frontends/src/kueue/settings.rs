//! What an object's own metadata says to Kueue, and how Kueue manages each kind.
//!
//! Follows Kueue 0.19.2, `pkg/controller/jobs`.

use slotwise_cluster::Pod;
use slotwise_cluster::conventions::QUEUE_LABEL;
use slotwise_document::YamlNode;

/// What Kueue admits at a time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Integration {
    /// All pod sets of the object, as one Workload.
    Whole,
    EachPod,
    /// Kueue does not know the kind, but manages each pod that names a queue.
    #[default]
    OnlyItsPods,
    /// The pod exists, and Kueue does not hold it.
    Unmanaged,
}

#[derive(Clone, Debug, Default)]
pub struct KueueSettings {
    pub integration: Integration,
    /// The labels of the object that Kueue manages.
    pub labels: YamlNode,
    /// With partial admission, the fewest pods that Kueue may admit.
    pub min_count: Option<i64>,
    /// Set for a pod that already stands in its queue.
    pub queued_at: Option<String>,
}

impl KueueSettings {
    pub fn of(object: &YamlNode) -> KueueSettings {
        let kind = object.get("kind").text();
        let metadata = match kind {
            "CronJob" => object.at("spec.jobTemplate.metadata"),
            _ => object.get("metadata"),
        };
        let min_parallelism = metadata
            .get("annotations")
            .get("kueue.x-k8s.io/job-min-parallelism");
        KueueSettings {
            integration: match kind {
                "Deployment" | "Pod" => Integration::EachPod,
                "DaemonSet" | "ReplicaSet" => Integration::OnlyItsPods,
                _ => Integration::Whole,
            },
            labels: metadata.get("labels").clone(),
            min_count: min_parallelism.text().parse().ok(),
            queued_at: None,
        }
    }

    /// Kueue removes its scheduling gate when it admits a pod, so only a gated pod is still queued.
    pub fn of_stored_pod(pod: &Pod) -> KueueSettings {
        let is_gated = pod.constraints.as_ref().is_some_and(|it| it.gated);
        let is_queued = is_gated && pod.labels.value(QUEUE_LABEL).is_some();
        KueueSettings {
            integration: if is_queued {
                Integration::OnlyItsPods
            } else {
                Integration::Unmanaged
            },
            queued_at: pod.pending_info.as_ref().map(|it| it.created_at.clone()),
            ..KueueSettings::default()
        }
    }
}
