//! A Job.

use super::template::{NEW_REVISION, if_true, pod_set, runs_once};
use super::{AdaptContext, Adapter};
use crate::submission::{PodSet, Workload};
use slotwise_document::YamlNode;

pub const ADAPTER: Adapter = Adapter {
    kind: "Job",
    api_versions: &["batch/v1"],
    section: "Job",
    workload,
};

fn workload(job: &YamlNode, _: &mut AdaptContext<'_>) -> Workload {
    let least = job
        .at("metadata.annotations")
        .get("kueue.x-k8s.io/job-min-parallelism");
    Workload {
        least_admitted: least.text().parse().ok(),
        suspended: if_true(job.at("spec.suspend")),
        update: Some(runs_once(job, "job-name")),
        ..pods_of(job, job.get("spec")).into()
    }
}

/// `owner` is the Job, or what makes it.
pub fn pods_of(owner: &YamlNode, spec: &YamlNode) -> PodSet {
    let name = owner.at("metadata.name").text();
    let mut pods = pod_set(owner, spec, "parallelism");
    if let Some(completions) = spec.get("completions").int() {
        pods.count = pods.count.min(completions.max(0));
    }
    pods.template.is_recreated = false;
    pods.template.counted_as = Some("count/jobs.batch");
    pods.template.labels = vec![
        ("job-name", name.to_owned()),
        ("batch.kubernetes.io/job-name", name.to_owned()),
        (
            "batch.kubernetes.io/controller-uid",
            NEW_REVISION.to_owned(),
        ),
    ];
    pods.least = Some(pods.count.min(1));
    pods
}
