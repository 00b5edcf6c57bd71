//! Kubeflow Trainer's TrainJob: the JobSet of its runtime, with the job's own size and patches.
//!
//! Follows Trainer 2.3.0, `pkg/runtime/core/trainingruntime.go`.

use super::common::operator::operator_assumption;
use super::common::template::span_if_true;
use super::job_set;
use super::{AdaptContext, Adapter};
use crate::admission::merge;
use crate::assumption::{Assumption, Impact};
use crate::submission::Workload;
use slotwise_document::words::quote;
use slotwise_document::{NULL, YamlNode};

pub const ADAPTER: Adapter = Adapter {
    kind: "TrainJob",
    api_versions: &["trainer.kubeflow.org/v1alpha1"],
    section: "TrainJob",
    fields: FIELDS,
    workload,
};

const FIELDS: &str = "
TrainJob
  +CustomResource
  spec TrainJobSpec required
TrainJobSpec versioned
  activeDeadlineSeconds int:1..
  annotations {string}
  initializer {any}
  labels {string}
  managedBy (trainer.kubeflow.org/trainjob-controller,kueue.x-k8s.io/multikueue)
  podSpecOverrides [PodSpecOverride]
  podTemplateOverrides [PodTemplateOverride]
  runtimePatches [RuntimePatch]
  runtimeRef RuntimeRef required
  suspend bool
  trainer Trainer
RuntimeRef
  apiGroup string
  kind (ClusterTrainingRuntime,TrainingRuntime)
  name string required
Trainer versioned
  args [string]
  command [string]
  env [EnvVar]
  image string
  numNodes int32:0..
  numProcPerNode intstr
  resourcesPerNode ResourceRequirements
PodSpecOverride
  +PodSpec
  targetJobs [any]
PodTemplateOverride
  +PodTemplateSpec
  targetJobs [any]
RuntimePatch versioned
  manager string
  time string
  trainingRuntimeSpec RuntimeSpecPatch
RuntimeSpecPatch versioned
  template JobSetPatch
JobSetPatch
  metadata ObjectMeta
  spec JobSetSpec
";

/// The name of the replicated job that trains, and of its main container.
const NODE: &str = "node";
const ANCESTOR_STEP_LABEL: &str = "trainer.kubeflow.org/trainjob-ancestor-step";
const POD_TEMPLATE_PATH: [&str; 3] = ["template", "spec", "template"];

fn workload(job: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let (spec, reference) = (job.get("spec"), job.at("spec.runtimeRef"));
    let kind = reference.get("kind").non_empty();
    let kind = kind.unwrap_or("ClusterTrainingRuntime");
    let given = context.neighbour(kind, reference.get("name").text());
    let runtime = given
        .as_ref()
        .map_or_else(default_runtime, |runtime| runtime.get("spec").clone());

    let mut job_set = runtime.at("template.spec").clone();
    job_set.change(&["replicatedJobs"], &mut |jobs| {
        jobs.change_items(&mut |jobs| {
            for replicated in jobs {
                apply_patches(replicated, spec);
                apply_trainer(replicated, spec.get("trainer"), runtime.get("mlPolicy"));
                complete_every_pod(replicated);
            }
        });
    });
    let mut workload = job_set::workload_from_spec(job, &job_set, context.findings);
    for set in &mut workload.pod_sets {
        set.places.size = set.places.size.or(spec.key_span("trainer"));
        // The pod spec comes from the runtime, so a fix cannot edit it in the TrainJob.
        set.places.root = NULL.span;
    }
    workload.suspended = span_if_true(spec.get("suspend"));
    if given.is_none() {
        workload.assumptions.push(assume_runtime(spec));
    }
    workload
}

/// Trainer gives each Job as many `completions` as it has pods.
fn complete_every_pod(replicated: &mut YamlNode) {
    let pods = replicated.at("template.spec.parallelism");
    let completions = YamlNode::from(pods.int().unwrap_or(1)).with_span(pods.span);
    replicated.set_at(&["template", "spec", "completions"], completions);
}

/// Builds a runtime like those that come with Trainer: one job, with one container that requests nothing.
fn default_runtime() -> YamlNode {
    let container = YamlNode::map([("name", NODE.into()), ("image", "runtime".into())]);
    let mut job = YamlNode::map([("name", NODE.into())]);
    job.set_at(
        &["template", "metadata", "labels", ANCESTOR_STEP_LABEL],
        "trainer".into(),
    );
    job.push_at(
        &[&POD_TEMPLATE_PATH[..], &["spec", "containers"]].concat(),
        container,
    );
    let mut runtime = YamlNode::map([]);
    runtime.push_at(&["template", "spec", "replicatedJobs"], job);
    runtime
}

fn assume_runtime(spec: &YamlNode) -> Assumption {
    let name = spec.at("runtimeRef.name");
    let sets_all_resources =
        spec.at("trainer.resourcesPerNode").is_map() && !spec.has("initializer");
    let impact = if sets_all_resources {
        Impact::MayChangeEitherWay
    } else {
        Impact::OutcomeUnknown
    };
    let condition = format!(
        "training runtime {} exists, and adds no pod, request or placement rule",
        quote(name.text())
    );
    operator_assumption(impact, name.span, condition)
        .help("Put the training runtime in the same file, so that Slotwise can read it.")
}

/// Applies the TrainJob's patches to a replicated job. Each version of Trainer has its own field for patches.
fn apply_patches(replicated: &mut YamlNode, spec: &YamlNode) {
    let name = replicated.get("name").clone();
    let mut apply = |patch: &YamlNode| {
        replicated.change(&POD_TEMPLATE_PATH, &mut |pod| {
            *pod = merge::pods(pod, patch)
        });
    };
    for entry in spec.get("podSpecOverrides").items() {
        if let Some(pod_spec) = override_for(&name, entry) {
            apply(&YamlNode::map([("spec", pod_spec)]));
        }
    }
    for entry in spec.get("podTemplateOverrides").items() {
        if let Some(template) = override_for(&name, entry) {
            apply(&template);
        }
    }
    for entry in spec.get("runtimePatches").items() {
        for job in entry
            .at("trainingRuntimeSpec.template.spec.replicatedJobs")
            .items()
        {
            if *job.get("name") == name {
                apply(job.at("template.spec.template"));
            }
        }
    }
}

/// Returns an override without its `targetJobs`, if the override targets the named job.
fn override_for(job_name: &YamlNode, entry: &YamlNode) -> Option<YamlNode> {
    let targets = entry.get("targetJobs").items();
    if !targets.iter().any(|job| job.get("name") == job_name) {
        return None;
    }
    let mut patch = entry.clone();
    patch.remove("targetJobs");
    Some(patch)
}

/// Gives a replicated job that trains its number of pods and its resources.
fn apply_trainer(replicated: &mut YamlNode, trainer: &YamlNode, policy: &YamlNode) {
    let is_trainer = replicated
        .at("template.metadata.labels")
        .get(ANCESTOR_STEP_LABEL)
        .text()
        == "trainer";
    let is_node = replicated.get("name").text() == NODE;
    let launcher_trains = policy.at("mpi.runLauncherAsNode").is_true();
    let requested = trainer.get("numNodes");
    let nodes = if requested.is_null() {
        policy.get("numNodes")
    } else {
        requested
    };
    let count = match nodes.int() {
        Some(_) if policy.has("mpi") && !is_node => None,
        Some(count) if launcher_trains => Some(count.saturating_sub(1).max(1)),
        Some(count) if is_trainer || (is_node && policy.has("mpi")) => Some(count),
        _ => None,
    };
    if let Some(count) = count {
        for key in ["parallelism", "completions"] {
            let count = YamlNode::from(count).with_span(nodes.span);
            replicated.set_at(&["template", "spec", key], count);
        }
    }
    if is_trainer || (is_node && launcher_trains) {
        let mut container = YamlNode::map([
            ("name", NODE.into()),
            ("image", trainer.get("image").clone()),
            ("resources", trainer.get("resourcesPerNode").clone()),
        ]);
        container.drop_nulls();
        let mut patch = YamlNode::map([]);
        patch.push_at(&["spec", "containers"], container);
        replicated.change(&POD_TEMPLATE_PATH, &mut |pod| {
            *pod = merge::pods(pod, &patch)
        });
    }
}
