//! Kubeflow Trainer's TrainJob: the JobSet of its runtime, with the job's own size and patches.

use super::job_set;
use super::parts::assumed;
use crate::admission::merge;
use crate::assumption::{Assumption, Impact};
use crate::submission::Workload;
use crate::workloads::template::if_true;
use crate::workloads::{AdaptContext, Adapter};
use slotwise_document::words::quote;
use slotwise_document::{NULL, YamlNode};

pub const ADAPTER: Adapter = Adapter {
    kind: "TrainJob",
    api_versions: &["trainer.kubeflow.org/v1alpha1"],
    section: "TrainJob",
    workload,
};

/// The name of both the job and the container that train.
const NODE: &str = "node";
const STEP: &str = "trainer.kubeflow.org/trainjob-ancestor-step";
const POD: [&str; 3] = ["template", "spec", "template"];

fn workload(job: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let (spec, reference) = (job.get("spec"), job.at("spec.runtimeRef"));
    let kind = reference.get("kind").non_empty();
    let kind = kind.unwrap_or("ClusterTrainingRuntime");
    let given = context.neighbour(kind, reference.get("name").text());
    let runtime = given
        .as_ref()
        .map_or_else(plain_runtime, |runtime| runtime.get("spec").clone());

    let mut job_set = runtime.at("template.spec").clone();
    job_set.change(&["replicatedJobs"], &mut |jobs| {
        jobs.change_items(&mut |jobs| {
            for replicated in jobs {
                patch(replicated, spec);
                size(replicated, spec.get("trainer"), runtime.get("mlPolicy"));
            }
        });
    });
    let mut workload = job_set::of_spec(job, &job_set, context.findings);
    for set in &mut workload.pod_sets {
        set.places.size = set.places.size.or(spec.key_span("trainer"));
        // The pod is the runtime's, so no edit of this file reaches its spec.
        set.places.root = NULL.span;
    }
    workload.suspended = if_true(spec.get("suspend"));
    if given.is_none() {
        workload.assumptions.push(unseen_runtime(spec));
    }
    workload
}

/// As the runtimes that come with Trainer: one job, of one container that asks for nothing.
fn plain_runtime() -> YamlNode {
    let container = YamlNode::map([("name", NODE.into()), ("image", "runtime".into())]);
    let mut job = YamlNode::map([("name", NODE.into())]);
    job.set_at(&["template", "metadata", "labels", STEP], "trainer".into());
    job.push_at(&[&POD[..], &["spec", "containers"]].concat(), container);
    let mut runtime = YamlNode::map([]);
    runtime.push_at(&["template", "spec", "replicatedJobs"], job);
    runtime
}

fn unseen_runtime(spec: &YamlNode) -> Assumption {
    let name = spec.at("runtimeRef.name");
    let is_whole = spec.at("trainer.resourcesPerNode").is_map() && !spec.has("initializer");
    let impact = if is_whole {
        Impact::MayChangeEitherWay
    } else {
        Impact::OutcomeUnknown
    };
    let condition = format!(
        "the runtime {} exists, and adds no pod, request or placement rule",
        quote(name.text())
    );
    assumed(impact, name.span, condition).help("Put the runtime in the same file to have it read.")
}

/// Each version of Trainer has had its own way to patch a pod.
fn patch(replicated: &mut YamlNode, spec: &YamlNode) {
    let name = replicated.get("name").clone();
    let is_named = |each: &&YamlNode| *each.get("name") == name;
    let targeted = |key| {
        let overrides = spec.get(key).items().iter();
        overrides.filter(|each| {
            each.get("targetJobs")
                .items()
                .iter()
                .any(|job| is_named(&job))
        })
    };
    let untargeted = |each: &YamlNode| {
        let mut each = each.clone();
        each.remove("targetJobs");
        each
    };
    let of_specs =
        targeted("podSpecOverrides").map(|each| YamlNode::map([("spec", untargeted(each))]));
    let of_runtime = spec.get("runtimePatches").items().iter();
    let of_runtime = of_runtime
        .flat_map(|each| {
            each.at("trainingRuntimeSpec.template.spec.replicatedJobs")
                .items()
        })
        .filter(is_named)
        .map(|each| each.at("template.spec.template").clone());
    let of_templates = targeted("podTemplateOverrides").map(untargeted);
    for patch in of_specs.chain(of_templates).chain(of_runtime) {
        replicated.change(&POD, &mut |pod| *pod = merge::pods(pod, &patch));
    }
}

/// Gives the jobs that train their number of pods, and their resources.
fn size(replicated: &mut YamlNode, trainer: &YamlNode, policy: &YamlNode) {
    let is_trainer = replicated.at("template.metadata.labels").get(STEP).text() == "trainer";
    let is_node = replicated.get("name").text() == NODE;
    let launcher_trains = policy.at("mpi.runLauncherAsNode").is_true();
    let asked = trainer.get("numNodes");
    let nodes = if asked.is_null() {
        policy.get("numNodes")
    } else {
        asked
    };
    let count = match nodes.int() {
        Some(_) if policy.has("mpi") && !is_node => None,
        Some(count) if launcher_trains => Some(count.saturating_sub(1).max(1)),
        count => count.filter(|_| is_trainer || (is_node && policy.has("mpi"))),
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
        replicated.change(&POD, &mut |pod| *pod = merge::pods(pod, &patch));
    }
}
