//! A Job.
//!
//! Follows Kubernetes 1.34, `pkg/controller/job/job_controller.go`.

use super::common::names::check_dns_label;
use super::common::template::{NEW_REVISION, pod_set, span_if_true, update_without_replacement};
use super::{AdaptContext, Adapter, BUILT_IN};
use crate::submission::{PodSet, Workload};
use slotwise_document::{Findings, YamlNode};

pub const ADAPTER: Adapter = Adapter {
    kind: "Job",
    api_versions: &["batch/v1"],
    section: "Job",
    fields: BUILT_IN,
    workload,
};

fn workload(job: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    check_hostnames(job, "", job.get("spec"), context.findings);
    Workload {
        suspended: span_if_true(job.at("spec.suspend")),
        update: Some(update_without_replacement(job, "job-name")),
        ..build_pod_set(job, job.get("spec")).into()
    }
}

/// Each pod of an `Indexed` Job has the Job's name and its index as its hostname. The Job's name is
/// the name of `owner`, and `suffix`.
pub fn check_hostnames(owner: &YamlNode, suffix: &str, spec: &YamlNode, findings: &mut Findings) {
    let completions = spec.get("completions").int().unwrap_or(1);
    if spec.get("completionMode").text() == "Indexed" && completions > 0 {
        let suffix = format!("{suffix}-{}", completions - 1);
        check_dns_label(owner, &suffix, "a pod's hostname", findings);
    }
}

/// `owner` is the Job, or the object that creates the Job.
pub fn build_pod_set(owner: &YamlNode, spec: &YamlNode) -> PodSet {
    let name = owner.at("metadata.name").text();
    let mut pods = pod_set(owner, spec, "parallelism");
    if let Some(completions) = spec.get("completions").int() {
        pods.count = pods.count.min(completions.max(0));
    }
    pods.template.is_recreated = false;
    pods.template.object_count_quota_key = Some("count/jobs.batch");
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
