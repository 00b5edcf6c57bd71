//! What an object says to Kueue, and how Kueue manages each kind.
//!
//! Follows Kueue 0.19.2, `pkg/controller/jobs`.

use super::pod_group::PodGroup;
use crate::neighbours::Neighbours;
use slotwise_cluster::Pod;
use slotwise_cluster::conventions::QUEUE_LABEL;
use slotwise_document::YamlNode;

/// What Kueue admits at a time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Integration {
    /// All pod sets of the object, as one Workload.
    Whole,
    /// Each group of a LeaderWorkerSet.
    EachGroup,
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
    /// The checked object. This is null for a task, a notebook of a hub, or a pod of the cluster.
    pub object: YamlNode,
    /// Set for a Pod that belongs to a pod group.
    pub pod_group: Option<PodGroup>,
    /// Set for a pod that already stands in its queue.
    pub queued_at: Option<String>,
}

impl KueueSettings {
    /// `neighbours` are the objects that are applied together with the object.
    pub fn of(object: &YamlNode, neighbours: &Neighbours<'_>) -> KueueSettings {
        let integration = match (object.get("kind").text(), object.get("apiVersion").text()) {
            // KServe copies the labels of an InferenceService to its Deployments.
            ("Deployment" | "InferenceService" | "Pod", _) => Integration::EachPod,
            ("LeaderWorkerSet", _) => Integration::EachGroup,
            ("Job" | "CronJob", "batch/v1")
            | ("MPIJob", "kubeflow.org/v2beta1")
            | ("StatefulSet" | "JobSet" | "TrainJob" | "PyTorchJob" | "TFJob", _)
            | ("RayCluster" | "RayJob" | "RayService", _) => Integration::Whole,
            _ => Integration::OnlyItsPods,
        };
        KueueSettings {
            integration,
            object: object.clone(),
            pod_group: PodGroup::of(object, neighbours),
            queued_at: None,
        }
    }

    /// Kueue removes its scheduling gate when it admits a pod, so only a gated pod is still queued.
    pub fn of_stored_pod(pod: &Pod) -> KueueSettings {
        let is_gated = pod.is_gated();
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

    /// The object that Kueue's webhook receives. For a CronJob, this is the template of its Jobs.
    pub fn job(&self) -> &YamlNode {
        match self.object.get("kind").text() {
            "CronJob" => self.object.at("spec.jobTemplate"),
            _ => &self.object,
        }
    }

    pub fn kind(&self) -> &str {
        match self.object.get("kind").text() {
            "CronJob" => "Job",
            kind => kind,
        }
    }

    /// The keys that lead from the object to the label that names its queue.
    pub fn queue_label_path(&self) -> &'static [&'static str] {
        match self.object.get("kind").text() {
            "CronJob" => &["spec", "jobTemplate", "metadata", "labels", QUEUE_LABEL],
            _ => &["metadata", "labels", QUEUE_LABEL],
        }
    }

    /// The spec of the Ray cluster, for KubeRay's kinds.
    pub(super) fn ray_cluster(&self) -> Option<&YamlNode> {
        match self.kind() {
            "RayCluster" => Some(self.object.get("spec")),
            "RayJob" => Some(self.object.at("spec.rayClusterSpec")),
            "RayService" => Some(self.object.at("spec.rayClusterConfig")),
            _ => None,
        }
    }
}
