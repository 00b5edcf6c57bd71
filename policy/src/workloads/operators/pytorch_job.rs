//! Kubeflow's PyTorchJob.

use super::parts::{add_init_container, check_service_name, container};
use super::replica_specs::{self, check_container_name, check_not_empty, check_role, check_single};
use crate::document::conform::missing;
use crate::document::{Entry, Findings, Node};
use crate::submission::Workload;
use crate::workloads::{Adapter, Making};

pub const ADAPTER: Adapter = Adapter {
    kind: "PyTorchJob",
    api_versions: &["kubeflow.org/v1"],
    section: "PyTorchJob",
    workload,
};

fn workload(job: &Node, making: &mut Making<'_>) -> Workload {
    let (roles, elastic) = (
        job.at("spec.pytorchReplicaSpecs"),
        job.at("spec.elasticPolicy"),
    );
    check_service_name(job, 63, making.findings);
    if elastic.is_map() && roles.is_map() && !roles.has("Worker") {
        making.findings.add(missing(roles, "Worker"));
    }
    let mut sets = Vec::new();
    for role in roles.entries() {
        check(role, making.findings);
        let mut set = replica_specs::pods_of(job, role);
        if role.key == "Worker" {
            set.least = elastic.get("minReplicas").int().map(|least| least.max(1));
        }
        if role.key == "Worker" && roles.has("Master") {
            let waiter = container("init-pytorch", ("50m", "10Mi"), ("100m", "20Mi"));
            add_init_container(&mut set, waiter);
        }
        sets.push(set);
    }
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
