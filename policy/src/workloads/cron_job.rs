//! A CronJob, as one of its Jobs.

use super::job;
use super::template::if_true;
use super::{Adapter, Making};
use crate::document::Node;
use crate::submission::Workload;

pub const ADAPTER: Adapter = Adapter {
    kind: "CronJob",
    api_versions: &["batch/v1"],
    section: "CronJob",
    workload,
};

fn workload(cron_job: &Node, _: &mut Making<'_>) -> Workload {
    let spec = cron_job.at("spec.jobTemplate.spec");
    Workload {
        suspended: if_true(cron_job.at("spec.suspend")).or(if_true(spec.get("suspend"))),
        ..job::pods_of(cron_job, spec).into()
    }
}
