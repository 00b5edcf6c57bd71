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

fn workload(cron_job: &YamlNode, _: &mut AdaptContext<'_>) -> Workload {
    let spec = cron_job.at("spec.jobTemplate.spec");
    Workload {
        suspended: span_if_true(cron_job.at("spec.suspend")).or(span_if_true(spec.get("suspend"))),
        ..job::build_pod_set(cron_job, spec).into()
    }
}
