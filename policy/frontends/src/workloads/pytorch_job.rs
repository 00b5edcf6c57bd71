//! Kubeflow's PyTorchJob.
//!
//! Follows training-operator 1.9.4, `pkg/controller.v1/pytorch`.

use super::common::operator::{add_init_container, container};
use super::common::replica_specs;
use super::common::replica_specs::{
    check_container_name, check_not_empty, check_role, check_single,
};
use super::{AdaptContext, Adapter};
use crate::submission::Workload;
use slotwise_document::conform::missing;
use slotwise_document::{Entry, Findings, YamlNode};

pub const ADAPTER: Adapter = Adapter {
    kind: "PyTorchJob",
    api_versions: &["kubeflow.org/v1"],
    section: "PyTorchJob",
    fields: FIELDS,
    workload,
};

const FIELDS: &str = "
PyTorchJob
  +CustomResource
  spec PyTorchJobSpec required
PyTorchJobSpec versioned
  elasticPolicy {any}
  nprocPerNode string
  pytorchReplicaSpecs {Replicas} required
  runPolicy RunPolicy
";

fn workload(job: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let (roles, elastic) = (
        job.at("spec.pytorchReplicaSpecs"),
        job.at("spec.elasticPolicy"),
    );
    if elastic.is_map() && roles.is_map() && !roles.has("Worker") {
        context.findings.add(missing(roles, "Worker"));
    }
    let mut sets = Vec::new();
    for role in roles.entries() {
        check(role, context.findings);
        let mut set = replica_specs::build_pod_set(job, role);
        if role.key == "Worker" {
            set.least = elastic.get("minReplicas").int().map(|least| least.max(1));
        }
        if role.key == "Worker" && roles.has("Master") {
            let wait_for_master = container("init-pytorch", ("50m", "10Mi"), ("100m", "20Mi"));
            add_init_container(&mut set, wait_for_master);
        }
        sets.push(set);
    }
    replica_specs::check_service_names(job, &sets, context.findings);
    replica_specs::workload(job, sets)
}

fn check(role: &Entry, findings: &mut Findings) {
    check_role(role, &["Master", "Worker"], findings);
    check_container_name(role, "pytorch", findings);
    if role.key != "Master" {
        check_not_empty(role, findings);
    } else if role.value.has("replicas") {
        check_single(role, findings);
    } else {
        findings.add(missing(&role.value, "replicas"));
    }
}
