//! A Job.

use super::template::{NEW_REVISION, if_true, pod_set};
use super::{Adapter, Making};
use crate::document::Node;
use crate::submission::Workload;

pub const ADAPTER: Adapter = Adapter {
    kind: "Job",
    api_versions: &["batch/v1"],
    section: "Job",
    workload,
};

fn workload(job: &Node, _: &mut Making<'_>) -> Workload {
    of_spec(job, job.get("spec"))
}

/// `owner` is the Job, or the CronJob that makes it.
pub fn of_spec(owner: &Node, spec: &Node) -> Workload {
    let name = owner.at("metadata.name").text();
    let mut pods = pod_set(owner, spec, "parallelism");
    if let Some(completions) = spec.get("completions").int() {
        pods.count = pods.count.min(completions.max(0));
    }
    pods.template.is_made_again = false;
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
    Workload {
        suspended: if_true(spec.get("suspend")),
        ..pods.into()
    }
}
