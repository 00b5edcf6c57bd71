//! A CronJob, as one of its Jobs.

use super::template::if_true;
use super::{AdaptContext, Adapter, job};
use crate::submission::Workload;
use slotwise_document::YamlNode;

pub const ADAPTER: Adapter = Adapter {
    kind: "CronJob",
    api_versions: &["batch/v1"],
    section: "CronJob",
    workload,
};

fn workload(cron_job: &YamlNode, _: &mut AdaptContext<'_>) -> Workload {
    let spec = cron_job.at("spec.jobTemplate.spec");
    Workload {
        suspended: if_true(cron_job.at("spec.suspend")).or(if_true(spec.get("suspend"))),
        ..job::pods_of(cron_job, spec).into()
    }
}
