//! Kubeflow's MPIJob: `v2beta1` of the MPI operator, and `v1` of the training operator.

use super::parts::{add_init_container, check_service_name, container, fill_in, made_beside};
use super::replica_specs;
use super::replica_specs::{check_not_empty, check_role, check_single};
use crate::submission::{PodSet, Workload};
use crate::workloads::{AdaptContext, Adapter, name_of};
use slotwise_document::YamlNode;
use slotwise_document::conform::missing;

const V1: &str = "kubeflow.org/v1";

pub const ADAPTER: Adapter = Adapter {
    kind: "MPIJob",
    api_versions: &["kubeflow.org/v2beta1", V1],
    section: "MPIJob",
    workload,
};

fn workload(job: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let roles = job.at("spec.mpiReplicaSpecs");
    let is_v1 = job.get("apiVersion").text() == V1;
    if roles.is_map() && !roles.has("Launcher") {
        context.findings.add(missing(roles, "Launcher"));
    }
    if !is_v1 {
        let last = roles.at("Worker.replicas").int().unwrap_or(1).max(1) - 1;
        let suffix = format!("-worker-{last}");
        check_service_name(job, 63 - suffix.len(), context.findings);
    }
    let (mut sets, mut objects) = (Vec::new(), Vec::new());
    for role in roles.entries() {
        check_role(role, &["Launcher", "Worker"], context.findings);
        let mut set = replica_specs::pods_of(job, role);
        let label = ("training.kubeflow.org/job-role", role.key.to_lowercase());
        set.template.labels.push(label);
        match (role.key.as_str(), is_v1) {
            ("Launcher", true) => objects.push(equip_for_kubectl(job, &mut set)),
            ("Launcher", false) => set.template.counted_as = Some("count/jobs.batch"),
            _ if !role.value.has("replicas") => set.count = 0,
            (_, false) => check_not_empty(role, context.findings),
            (_, true) => {}
        }
        if role.key == "Launcher" {
            check_single(role, context.findings);
        }
        sets.push(set);
    }
    Workload {
        objects,
        ..replica_specs::workload(job, sets)
    }
}

/// A `v1` launcher reaches its workers with kubectl. Returns the account that is made for it.
fn equip_for_kubectl(job: &YamlNode, launcher: &mut PodSet) -> YamlNode {
    let size = ("100m", "512Mi");
    let mut delivery = container("kubectl-delivery", size, size);
    for side in ["requests", "limits"] {
        delivery.set_at(&["resources", side, "ephemeral-storage"], "5Gi".into());
    }
    add_init_container(launcher, delivery);
    let name = format!("{}-launcher", name_of(job));
    fill_in(launcher, "serviceAccountName", name.as_str().into());
    let account = launcher.template.spec().get("serviceAccountName");
    made_beside(job, "ServiceAccount", account.text())
}
