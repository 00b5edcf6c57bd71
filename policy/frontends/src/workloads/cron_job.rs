//! A CronJob, which is checked as one of its Jobs.
//!
//! Follows Kubernetes 1.34, `pkg/controller/cronjob/cronjob_controllerv2.go`.

use super::common::template::span_if_true;
use super::{AdaptContext, Adapter, BUILT_IN, job};
use crate::submission::Workload;
use slotwise_document::YamlNode;

pub const ADAPTER: Adapter = Adapter {
    kind: "CronJob",
    api_versions: &["batch/v1"],
    section: "CronJob",
    fields: BUILT_IN,
    workload,
};

/// A Job's name ends with its scheduled time, in minutes since 1970.
const SCHEDULED_TIME: &str = "-xxxxxxxx";

fn workload(cron_job: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let spec = cron_job.at("spec.jobTemplate.spec");
    job::check_hostnames(cron_job, SCHEDULED_TIME, spec, context.findings);
    Workload {
        suspended: span_if_true(cron_job.at("spec.suspend")).or(span_if_true(spec.get("suspend"))),
        ..job::build_pod_set(cron_job, spec).into()
    }
}
