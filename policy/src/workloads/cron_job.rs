//! A CronJob, as one of its Jobs.

use super::Adapter;
use super::job;
use crate::document::Node;
use crate::submission::Workload;

pub const ADAPTER: Adapter = Adapter {
    kind: "CronJob",
    api_version: "batch/v1",
    workload,
};

fn workload(cron_job: &Node) -> Workload {
    job::of_spec(cron_job, cron_job.at("spec.jobTemplate.spec"))
}
