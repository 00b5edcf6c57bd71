//! Kubeflow's MPIJob.
//!
//! `v2beta1` follows mpi-operator 0.8.0, `pkg/controller/mpi_job_controller.go`. `v1` follows
//! training-operator 1.9.4, `pkg/controller.v1/mpi/mpijob_controller.go`.

use super::common::names;
use super::common::operator::{add_init_container, companion_object, container, set_default};
use super::common::replica_specs;
use super::common::replica_specs::{check_not_empty, check_role, check_single};
use super::{AdaptContext, Adapter, name_of};
use crate::submission::{PodSet, Workload};
use slotwise_document::YamlNode;
use slotwise_document::conform::{missing, one_of};

const V1: &str = "kubeflow.org/v1";

pub const ADAPTER: Adapter = Adapter {
    kind: "MPIJob",
    api_versions: &["kubeflow.org/v2beta1", V1],
    section: "MPIJob",
    fields: FIELDS,
    workload,
};

const FIELDS: &str = "
MPIJob
  +CustomResource
  spec MPIJobSpec required
MPIJobSpec versioned
  cleanPodPolicy string
  launcherCreationPolicy (AtStartup,WaitForWorkersReady)
  mainContainer string
  mpiImplementation (OpenMPI,Intel,MPICH)
  mpiReplicaSpecs {Replicas} required
  runLauncherAsWorker bool
  runPolicy RunPolicy
  slotsPerWorker int32:0..
  sshAuthMountPath string
";

fn workload(job: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let roles = job.at("spec.mpiReplicaSpecs");
    let is_v1 = job.get("apiVersion").text() == V1;
    if roles.is_map() && !roles.has("Launcher") {
        context.findings.add(missing(roles, "Launcher"));
    }
    if is_v1 {
        names::check_length(job, "", "a pod label", context.findings);
    } else {
        let last = roles.at("Worker.replicas").int().unwrap_or(1).max(1) - 1;
        let suffix = format!("-worker-{last}");
        names::check_service_name(job, &suffix, "a hostname", context.findings);
    }
    let (mut sets, mut objects) = (Vec::new(), Vec::new());
    for role in roles.entries() {
        check_role(role, &["Launcher", "Worker"], context.findings);
        let policy = role.value.get("restartPolicy");
        if !is_v1 && !policy.is_unset() {
            one_of(
                policy,
                &["Never", "OnFailure"],
                "restartPolicy",
                context.findings,
            );
        }
        let mut set = replica_specs::build_pod_set(job, role);
        let label = ("training.kubeflow.org/job-role", role.key.to_lowercase());
        set.template.labels.push(label);
        match (role.key.as_str(), is_v1) {
            ("Launcher", true) => objects.push(add_kubectl_delivery(job, &mut set)),
            ("Launcher", false) => set.template.object_count_quota_key = Some("count/jobs.batch"),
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

/// A `v1` launcher reaches its workers with kubectl. Returns the ServiceAccount that the
/// operator creates for the launcher.
fn add_kubectl_delivery(job: &YamlNode, launcher: &mut PodSet) -> YamlNode {
    let size = ("100m", "512Mi");
    let mut delivery = container("kubectl-delivery", size, size);
    for side in ["requests", "limits"] {
        delivery.set_at(&["resources", side, "ephemeral-storage"], "5Gi".into());
    }
    add_init_container(launcher, delivery);
    let name = format!("{}-launcher", name_of(job));
    set_default(launcher, "serviceAccountName", name.as_str().into());
    let account = launcher.template.spec().get("serviceAccountName");
    companion_object(job, "ServiceAccount", account.text())
}
