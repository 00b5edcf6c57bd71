//! Kubeflow's TFJob.

use super::parts::{check_service_name, refusal};
use super::replica_specs::{self, check_container_name};
use crate::document::Node;
use crate::submission::Workload;
use crate::workloads::{Adapter, Making};

pub const ADAPTER: Adapter = Adapter {
    kind: "TFJob",
    api_versions: &["kubeflow.org/v1"],
    section: "TFJob",
    workload,
};

fn workload(job: &Node, making: &mut Making<'_>) -> Workload {
    let roles = job.at("spec.tfReplicaSpecs");
    check_service_name(job, 63, making.findings);
    if roles.has("Chief") && roles.has("Master") {
        let message = "A TFJob has a `Chief` or a `Master`, and not both.";
        let finding = refusal(roles.key_span("Master"), message, "Remove one.");
        making.findings.add(finding);
    }
    let mut sets = Vec::new();
    for role in roles.entries() {
        check_container_name(role, "tensorflow", making.findings);
        sets.push(replica_specs::pods_of(job, role));
    }
    replica_specs::workload(job, sets)
}
