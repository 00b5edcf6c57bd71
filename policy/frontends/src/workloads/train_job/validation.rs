//! What Trainer's CustomResourceDefinitions and webhooks refuse.
//!
//! Follows Trainer 2.3.0, `pkg/apis/trainer/v1alpha1`, `pkg/webhooks/trainingruntime_webhook.go`, and each
//! `Validate` in `pkg/runtime/framework/plugins`.

use super::pods::FLUX_INSTALLER;
use super::{INITIALIZERS, NODE, named, pod_spec, step, torchtune};
use crate::admission::formats;
use crate::workloads::common::operator::{annotation, check_unique, forbid_field, invalid_value};
use slotwise_document::conform::missing;
use slotwise_document::words::quote;
use slotwise_document::{Findings, NULL, YamlNode};

/// Each framework of an `mlPolicy`, with the variables that Trainer sets for it.
const FRAMEWORKS: [(&str, &[&str]); 5] = [
    (
        "torch",
        &[
            "PET_NNODES",
            "PET_NPROC_PER_NODE",
            "PET_NODE_RANK",
            "PET_MASTER_ADDR",
            "PET_MASTER_PORT",
        ],
    ),
    (
        "mpi",
        &[
            "OMPI_MCA_orte_default_hostfile",
            "OMPI_MCA_plm_rsh_args",
            "OMPI_MCA_orte_keep_fqdn_hostnames",
            "OMPI_MCA_orte_set_default_slots",
        ],
    ),
    (
        "xgboost",
        &[
            "DMLC_TRACKER_URI",
            "DMLC_TRACKER_PORT",
            "DMLC_TASK_ID",
            "DMLC_NUM_WORKER",
        ],
    ),
    ("jax", &[]),
    ("flux", &[]),
];
const PATCHABLE_IN_POD: &[&str] = &[
    "affinity",
    "containers",
    "imagePullSecrets",
    "initContainers",
    "nodeSelector",
    "schedulingGates",
    "securityContext",
    "serviceAccountName",
    "terminationGracePeriodSeconds",
    "tolerations",
    "volumes",
];
const PATCHABLE_IN_CONTAINER: &[&str] = &["env", "name", "securityContext", "volumeMounts"];

/// Checks the rules that hold with any runtime.
pub fn check_job(spec: &YamlNode, findings: &mut Findings) {
    let reference = spec.get("runtimeRef");
    if reference.get("name").str() == Some("") {
        findings.add(missing(reference, "name"));
    }
    let initializers = INITIALIZERS.map(|(key, _)| spec.get("initializer").get(key));
    for holder in initializers.into_iter().chain([spec.get("trainer")]) {
        let names = holder
            .get("env")
            .items()
            .iter()
            .map(|each| each.get("name"));
        check_unique(names, "variable", findings);
    }
    for initializer in initializers {
        check_storage_uri(initializer.get("storageUri"), findings);
    }
    let patches = spec.get("runtimePatches").items().iter();
    let managers = patches.map(|patch| patch.get("manager"));
    check_unique(managers.clone(), "manager", findings);
    for manager in managers {
        check_manager(manager, findings);
    }
    for job in patched_jobs(spec) {
        check_patch(job, findings);
    }
}

fn patched_jobs(spec: &YamlNode) -> impl Iterator<Item = &YamlNode> {
    let patches = spec.get("runtimePatches").items().iter();
    patches.flat_map(|patch| {
        patch
            .at("trainingRuntimeSpec.template.spec.replicatedJobs")
            .items()
    })
}

fn all_containers(job: &YamlNode) -> impl Iterator<Item = &YamlNode> {
    let lists = ["initContainers", "containers"].map(|key| pod_spec(job).get(key).items());
    lists.into_iter().flatten()
}

fn has_container(job: &YamlNode, name: &str) -> bool {
    all_containers(job).any(|container| container.get("name").text() == name)
}

fn check_storage_uri(uri: &YamlNode, findings: &mut Findings) {
    let (scheme, rest) = uri.text().split_once("://").unwrap_or_default();
    let is_valid = scheme.starts_with(|c: char| c.is_ascii_alphabetic())
        && scheme
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "+.-".contains(c))
        && !rest.is_empty();
    if !is_valid && !uri.is_unset() {
        let message = "`storageUri` must have the form `SCHEME://PATH`.";
        findings.add(invalid_value(
            uri.span,
            message,
            "Add a scheme, such as `hf://` or `s3://`.",
        ));
    }
}

/// Follows `IsDomainPrefixedPath` of Kubernetes' apimachinery.
fn check_manager(manager: &YamlNode, findings: &mut Findings) {
    let Some(text) = manager.str() else {
        return;
    };
    let (domain, path) = text.split_once('/').unwrap_or_default();
    let is_path = |c: char| c.is_ascii_alphanumeric() || "/-._~%!$&'()*+,;=:".contains(c);
    if !formats::is_qualified(&format!("{domain}/a"))
        || path.is_empty()
        || !path.chars().all(is_path)
    {
        findings.add(invalid_value(
            manager.span,
            format!(
                "The manager {} must be a lowercase domain, `/` and a name.",
                quote(text)
            ),
            "Write a manager such as `example.com/my-team`.",
        ));
    }
}

fn check_patch(job: &YamlNode, findings: &mut Findings) {
    let mut allow_only = |map: &YamlNode, allowed: &[&str]| {
        for entry in map.entries() {
            if !allowed.contains(&entry.key.as_str()) {
                findings.add(invalid_value(
                    entry.key_span,
                    format!("`runtimePatches` cannot change {}.", quote(&entry.key)),
                    "Set the field in the training runtime. Set the image, resources and number of nodes under `trainer`.",
                ));
            }
        }
    };
    allow_only(job, &["name", "template"]);
    allow_only(job.at("template.spec"), &["template"]);
    allow_only(pod_spec(job), PATCHABLE_IN_POD);
    for container in all_containers(job) {
        allow_only(container, PATCHABLE_IN_CONTAINER);
    }
    for container in pod_spec(job).get("containers").items() {
        let name = container.get("name").text();
        if name == NODE || INITIALIZERS.iter().any(|(_, own)| *own == name) {
            let when = format!(
                "in a patch of the container `{name}`, whose variables come from `trainer` or `initializer`"
            );
            forbid_field(container, "env", &when, findings);
        }
    }
}

/// Checks the runtime, and the job against the runtime. `runtime` is the runtime's `spec`, and
/// `patched` is its `replicatedJobs` after the job's patches.
pub fn check_with_runtime(
    spec: &YamlNode,
    runtime: &YamlNode,
    patched: &YamlNode,
    findings: &mut Findings,
) {
    let name = spec.at("runtimeRef.name");
    let (jobs, policy) = (
        runtime.at("template.spec.replicatedJobs"),
        runtime.get("mlPolicy"),
    );
    let mut faults = runtime_faults(runtime);
    faults.extend(missing_for_job(spec, patched, policy));
    for fault in faults {
        let message = format!("Training runtime {} {fault}.", quote(name.text()));
        findings.add(invalid_value(
            name.span,
            message,
            "Correct the runtime, or use another runtime.",
        ));
    }
    check_patch_targets(spec, jobs, findings);
    let trainer = spec.get("trainer");
    for (framework, reserved) in FRAMEWORKS {
        for variable in trainer
            .get("env")
            .items()
            .iter()
            .map(|each| each.get("name"))
        {
            if policy.has(framework) && reserved.contains(&variable.text()) {
                let message = format!(
                    "The variable `{}` is reserved, because Trainer sets it.",
                    variable.text()
                );
                findings.add(invalid_value(
                    variable.span,
                    message,
                    "Remove the variable.",
                ));
            }
        }
    }
    if policy.has("flux") {
        check_flux(spec, findings);
    }
    if policy.has("torch") {
        let training = jobs.items().iter().find(|job| step(job) == "trainer");
        let container = named(pod_spec(training.unwrap_or(&NULL)).get("containers"), NODE);
        torchtune::check(spec, container.get("resources"), findings);
    }
}

/// Returns why the runtime suits no job. Each reason completes the sentence "The runtime …".
fn runtime_faults(runtime: &YamlNode) -> Vec<String> {
    let (jobs, policy) = (
        runtime.at("template.spec.replicatedJobs"),
        runtime.get("mlPolicy"),
    );
    let mut faults = Vec::new();
    for job in jobs.items() {
        let container = match step(job) {
            "trainer" => NODE,
            own if INITIALIZERS.iter().any(|(_, name)| *name == own) => own,
            _ => continue,
        };
        let shown = quote(job.get("name").text());
        if job.get("replicas").int().is_some_and(|count| count != 1) {
            faults.push(format!("must have `replicas: 1` in its job {shown}"));
        }
        if named(pod_spec(job).get("containers"), container).is_null() {
            faults.push(format!(
                "needs a container named `{container}` in its job {shown}"
            ));
        }
    }
    if FRAMEWORKS.iter().filter(|(key, _)| policy.has(key)).count() > 1 {
        faults.push("must have only one framework in `mlPolicy`".to_owned());
    }
    if !matches!(policy.at("mpi.mpiImplementation").text(), "" | "OpenMPI") {
        faults.push("must have `mpiImplementation: OpenMPI`".to_owned());
    }
    if policy.has("flux") && has_container(named(jobs, NODE), FLUX_INSTALLER) {
        faults.push(format!(
            "must not have a container named `{FLUX_INSTALLER}`, which Trainer adds"
        ));
    }
    for target in policy.at("torch.envInjection.targets").items() {
        let job = named(jobs, target.get("jobName").text());
        for name in target
            .get("containerNames")
            .items()
            .iter()
            .map(YamlNode::text)
        {
            if name == NODE || !has_container(job, name) {
                faults.push(format!("names {} in `envInjection`, which is not a sidecar or init container of that job", quote(name)));
            }
        }
    }
    let queue = annotation(runtime.get("template"), "scheduling.volcano.sh/queue-name");
    if runtime.get("podGroupPolicy").has("volcano") && queue.str() == Some("") {
        faults.push("has an empty name for its Volcano queue".to_owned());
    }
    faults
}

/// Returns what this job needs and the runtime lacks, in the form of `runtime_faults`.
fn missing_for_job(spec: &YamlNode, jobs: &YamlNode, policy: &YamlNode) -> Vec<String> {
    let mut faults = Vec::new();
    for (key, name) in INITIALIZERS {
        let container = named(pod_spec(named(jobs, name)).get("containers"), name);
        let mount = named(container.get("volumeMounts"), "initializer");
        if spec.get("initializer").has(key) && mount.is_null() {
            faults.push(format!("needs a job and a container named `{name}` that mounts the volume `initializer`, because the TrainJob sets `initializer.{key}`"));
        }
    }
    let has_both_jobs = named(jobs, "launcher").is_map() && named(jobs, NODE).is_map();
    let has_workers = spec.at("trainer.numNodes").int() > Some(1);
    if policy.at("mpi.runLauncherAsNode").is_true() && has_workers && !has_both_jobs {
        faults.push("needs jobs named `launcher` and `node` to run on several nodes".to_owned());
    }
    faults
}

fn check_patch_targets(spec: &YamlNode, jobs: &YamlNode, findings: &mut Findings) {
    let help = "Correct the name. A patch cannot add a job or a container.";
    for patch in patched_jobs(spec) {
        let name = patch.get("name");
        let (job, shown) = (named(jobs, name.text()), quote(name.text()));
        if job.is_null() {
            let message = format!("The training runtime has no job named {shown}.");
            findings.add(invalid_value(name.span, message, help));
            continue;
        }
        for container in all_containers(patch).map(|each| each.get("name")) {
            if !has_container(job, container.text()) {
                let message = format!(
                    "The job {shown} of the training runtime has no container named {}.",
                    quote(container.text())
                );
                findings.add(invalid_value(container.span, message, help));
            }
        }
    }
}

fn check_flux(spec: &YamlNode, findings: &mut Findings) {
    let trainer = spec.get("trainer");
    // The webhook accepts such a job, but the controller then fails on it and creates nothing.
    if !trainer.has("numNodes") {
        let message = "A TrainJob with a Flux runtime needs `trainer.numNodes`.";
        findings.add(invalid_value(
            spec.key_span("trainer"),
            message,
            "Set `trainer.numNodes`.",
        ));
    }
    let processes = trainer.get("numProcPerNode");
    if processes.int().is_some_and(|count| count < 1) {
        let message = "With a Flux runtime, `numProcPerNode` must be at least 1.";
        findings.add(invalid_value(
            processes.span,
            message,
            "Raise `numProcPerNode`, or remove it.",
        ));
    }
}
