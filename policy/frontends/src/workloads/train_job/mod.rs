//! Kubeflow Trainer's TrainJob: the JobSet of its runtime, with the job's own size and patches.
//!
//! Follows Trainer 2.3.0, `pkg/runtime/core/trainingruntime.go`.

mod patches;
mod pods;
mod torchtune;
mod validation;

use super::common::operator::operator_assumption;
use super::common::template::span_if_true;
use super::job_set;
use super::{AdaptContext, Adapter, name_of};
use crate::admission;
use crate::assumption::{Assumption, Impact};
use crate::neighbours::Neighbours;
use crate::submission::Workload;
use slotwise_document::words::{nearest, quote};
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
  initializer TrainJobInitializers
  labels {string}
  managedBy (trainer.kubeflow.org/trainjob-controller,kueue.x-k8s.io/multikueue)
  podSpecOverrides [PodSpecOverride]
  podTemplateOverrides [PodTemplateOverride]
  runtimePatches [RuntimePatch]
  runtimeRef RuntimeRef required
  suspend bool
  trainer Trainer
RuntimeRef
  apiGroup (trainer.kubeflow.org)
  kind (ClusterTrainingRuntime,TrainingRuntime)
  name string required
TrainJobInitializers versioned
  dataset TrainJobInitializer
  model TrainJobInitializer
TrainJobInitializer versioned
  env [EnvVar]
  secretRef LocalObjectReference
  storageUri string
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
  manager string required
  time string
  trainingRuntimeSpec RuntimeSpecPatch
RuntimeSpecPatch versioned
  template JobSetPatch
JobSetPatch
  metadata ObjectMeta
  spec JobSetSpecPatch
JobSetSpecPatch versioned
  replicatedJobs [ReplicatedJobPatch]
ReplicatedJobPatch versioned
  name string required
  replicas int32
  template JobTemplateSpec
";

/// The name of the replicated job that trains, and of its main container.
const NODE: &str = "node";
const ANCESTOR_STEP_LABEL: &str = "trainer.kubeflow.org/trainjob-ancestor-step";
/// Each key of `initializer`, with the name of its step, its replicated job and its container.
const INITIALIZERS: [(&str, &str); 2] = [
    ("dataset", "dataset-initializer"),
    ("model", "model-initializer"),
];
const POD_TEMPLATE_PATH: [&str; 3] = ["template", "spec", "template"];

fn workload(job: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let spec = job.get("spec");
    let given = find_runtime(job, context);
    let older_version = assume_older_version(spec);
    let runtime = given.clone().unwrap_or_else(default_runtime);
    let findings = &mut *context.findings;
    validation::check_job(spec, findings);

    let mut template = runtime.get("template").clone();
    patches::apply(&mut template, spec, given.is_some());
    if given.is_some() && older_version.is_none() {
        validation::check_with_runtime(
            spec,
            &runtime,
            template.at("spec.replicatedJobs"),
            findings,
        );
    }
    template.change(&["spec", "replicatedJobs"], &mut |jobs| {
        jobs.change_items(&mut |jobs| {
            pods::apply(jobs, spec, runtime.get("mlPolicy"), older_version.is_some());
        });
    });
    admission::check(template.get("metadata"), "ObjectMeta", findings);
    // The JobSet has the TrainJob's name, but the annotations of the runtime's template.
    let mut owner = YamlNode::map([("metadata", job.get("metadata").clone())]).with_span(job.span);
    let annotations = template.at("metadata.annotations").clone();
    owner.set_at(&["metadata", "annotations"], annotations);

    let mut workload = job_set::workload_from_spec(&owner, template.get("spec"), findings);
    for set in &mut workload.pod_sets {
        set.places.size = set.places.size.or(spec.key_span("trainer"));
        // The pod spec comes from the runtime, so a fix cannot edit it in the TrainJob.
        set.places.root = NULL.span;
    }
    workload.suspended = span_if_true(spec.get("suspend"));
    if given.is_none() {
        workload
            .assumptions
            .push(assume_runtime(spec, context.neighbours));
    }
    workload.assumptions.extend(older_version);
    workload.assumptions.extend(assume_gang(spec, &runtime));
    workload
}

/// Returns the `spec` of the job's runtime, if the runtime is applied together with the job.
fn find_runtime(job: &YamlNode, context: &AdaptContext<'_>) -> Option<YamlNode> {
    let name = job.at("spec.runtimeRef.name").text();
    let runtime = if job.at("spec.runtimeRef.kind").text() == "TrainingRuntime" {
        context.neighbour_in(job.at("metadata.namespace").text(), "TrainingRuntime", name)
    } else {
        context.neighbour("ClusterTrainingRuntime", name)
    };
    Some(runtime?.get("spec").clone())
}

/// Returns the part of the TrainJob that configures a replicated job: `trainer`, an initializer, or "".
fn step(replicated: &YamlNode) -> &str {
    let labels = replicated.at("template.metadata.labels");
    labels.get(ANCESTOR_STEP_LABEL).text()
}

fn pod_spec(replicated: &YamlNode) -> &YamlNode {
    replicated.at("template.spec.template.spec")
}

/// Returns the item of `list` that has this `name`, or null.
fn named<'a>(list: &'a YamlNode, name: &str) -> &'a YamlNode {
    let mut items = list.items().iter();
    let found = items.find(|item| item.get("name").text() == name);
    found.unwrap_or(&NULL)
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
    let mut runtime = YamlNode::map([("mlPolicy", YamlNode::map([]))]);
    runtime.push_at(&["template", "spec", "replicatedJobs"], job);
    runtime
}

fn assume_runtime(spec: &YamlNode, neighbours: &Neighbours<'_>) -> Assumption {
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
    let mut help =
        "Put the training runtime in the same file, so that Slotwise can read it.".to_owned();
    if let Some(similar) = similar_runtime(spec, neighbours) {
        help = format!(
            "Did you mean {}, which is applied with the job? {help}",
            quote(similar)
        );
    }
    operator_assumption(impact, name.span, condition).help(help)
}

/// Returns the name of a runtime beside the job that `runtimeRef.name` may be a typo for.
fn similar_runtime<'a>(spec: &YamlNode, neighbours: &Neighbours<'a>) -> Option<&'a str> {
    let typed = spec.at("runtimeRef.name").text();
    let kind = spec.at("runtimeRef.kind").str();
    let kind = kind.unwrap_or("ClusterTrainingRuntime");
    let runtimes = neighbours.of_kind(kind).iter().copied();
    let names: Vec<&str> = runtimes
        .map(name_of)
        .filter(|name| *name != typed)
        .collect();
    nearest(typed, &names)
}

/// Trainer 2.2 removed some fields, so a job that has such a field is written for an older version.
fn assume_older_version(spec: &YamlNode) -> Option<Assumption> {
    let removed = [
        ("podSpecOverrides", "2.0"),
        ("podTemplateOverrides", "2.1"),
        ("labels", "2.0 or 2.1"),
        ("annotations", "2.0 or 2.1"),
    ];
    let processes = spec.at("trainer.numProcPerNode");
    let (span, versions, help) = match removed.into_iter().find(|(key, _)| spec.has(key)) {
        Some((key, versions)) => {
            let help = format!("Trainer 2.2 and later refuse `{key}`. Use `runtimePatches` there.");
            (spec.key_span(key), versions, help)
        }
        None if processes.str().is_some() => {
            let help = "Trainer 2.2 and later accept only a number as `numProcPerNode`.";
            (processes.span, "2.0 or 2.1", help.to_owned())
        }
        None => return None,
    };
    let condition = format!("the cluster runs Kubeflow Trainer {versions}");
    Some(operator_assumption(Impact::MayNotStart, span, condition).help(help))
}

fn assume_gang(spec: &YamlNode, runtime: &YamlNode) -> Option<Assumption> {
    if runtime.get("podGroupPolicy").entries().is_empty() {
        return None;
    }
    let condition = "the gang scheduler in the runtime's `podGroupPolicy` admits the job";
    let span = spec.at("runtimeRef.name").span;
    let assumption = operator_assumption(Impact::MayNotStart, span, condition);
    Some(assumption.help("Slotwise does not read PodGroups."))
}
