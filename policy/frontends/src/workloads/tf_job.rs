//! Kubeflow's TFJob.
//!
//! Follows training-operator 1.9.4, `pkg/controller.v1/tensorflow`.

use super::common::operator::invalid_value;
use super::common::replica_specs;
use super::common::replica_specs::check_container_name;
use super::{AdaptContext, Adapter};
use crate::submission::Workload;
use slotwise_document::YamlNode;

pub const ADAPTER: Adapter = Adapter {
    kind: "TFJob",
    api_versions: &["kubeflow.org/v1"],
    section: "TFJob",
    fields: FIELDS,
    workload,
};

const FIELDS: &str = "
TFJob
  +CustomResource
  spec TFJobSpec required
TFJobSpec versioned
  enableDynamicWorker bool
  runPolicy RunPolicy
  successPolicy string
  tfReplicaSpecs {Replicas} required
";

fn workload(job: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let roles = job.at("spec.tfReplicaSpecs");
    if roles.has("Chief") && roles.has("Master") {
        let message = "A TFJob cannot have both a `Chief` and a `Master`.";
        let finding = invalid_value(
            roles.key_span("Master"),
            message,
            "Remove `Chief` or `Master`.",
        );
        context.findings.add(finding);
    }
    let mut sets = Vec::new();
    for role in roles.entries() {
        check_container_name(role, "tensorflow", context.findings);
        sets.push(replica_specs::build_pod_set(job, role));
    }
    replica_specs::check_service_names(job, &sets, context.findings);
    replica_specs::workload(job, sets)
}
