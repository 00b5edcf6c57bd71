//! Kubeflow's TFJob.

use super::parts::{check_service_name, refusal};
use super::replica_specs;
use super::replica_specs::check_container_name;
use crate::submission::Workload;
use crate::workloads::{AdaptContext, Adapter};
use slotwise_document::YamlNode;

pub const ADAPTER: Adapter = Adapter {
    kind: "TFJob",
    api_versions: &["kubeflow.org/v1"],
    section: "TFJob",
    workload,
};

fn workload(job: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let roles = job.at("spec.tfReplicaSpecs");
    check_service_name(job, 63, context.findings);
    if roles.has("Chief") && roles.has("Master") {
        let message = "A TFJob has a `Chief` or a `Master`, and not both.";
        let finding = refusal(roles.key_span("Master"), message, "Remove one.");
        context.findings.add(finding);
    }
    let mut sets = Vec::new();
    for role in roles.entries() {
        check_container_name(role, "tensorflow", context.findings);
        sets.push(replica_specs::pods_of(job, role));
    }
    replica_specs::workload(job, sets)
}
