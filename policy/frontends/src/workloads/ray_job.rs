//! KubeRay's RayJob: a Ray cluster, and a pod that submits the job to the cluster.
//!
//! Follows KubeRay 1.7.0, `ray-operator/controllers/ray/rayjob_controller.go`.

use super::common::names::check_limited_name;
use super::common::operator::{container, forbid_field, invalid_value, operator_assumption};
use super::common::template::{pod_set_under, span_if_true};
use super::common::{controllers, operator};
use super::ray_cluster;
use super::ray_cluster::{API_VERSIONS, CLUSTER_LABEL};
use super::{AdaptContext, Adapter, name_of};
use crate::assumption::Impact;
use crate::submission::{Lifetime, PodSet, Strategy, Update, Workload};
use slotwise_document::conform::missing;
use slotwise_document::{Findings, NULL, YamlNode};
use slotwise_engine::placement::rollout::OldPods;

pub const ADAPTER: Adapter = Adapter {
    kind: "RayJob",
    api_versions: API_VERSIONS,
    section: "RayJob",
    fields: FIELDS,
    workload,
};

const FIELDS: &str = "
RayJob
  +CustomResource
  spec RayJobSpec required
RayJobSpec versioned
  activeDeadlineSeconds int32:1..
  backoffLimit int32:0..
  clusterSelector {string}
  deletionPolicy any
  deletionStrategy {any}
  entrypoint string
  entrypointNumCpus number
  entrypointNumGpus number
  entrypointResources string
  jobId string
  managedBy RayManager
  metadata {string}
  preRunningDeadlineSeconds int32:1..
  rayClusterSpec RayClusterSpec
  runtimeEnvYAML string
  shutdownAfterJobFinishes bool
  submissionMode (K8sJobMode,HTTPMode,InteractiveMode,SidecarMode)
  submitterConfig {any}
  submitterPodTemplate PodTemplateSpec
  suspend bool
  ttlSecondsAfterFinished int32:0..
";

fn workload(job: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    check_limited_name(job, 47, context.findings);
    let spec = job.get("spec");
    let (selector, suspended) = (
        spec.get("clusterSelector"),
        span_if_true(spec.get("suspend")),
    );
    let shuts_down = spec.get("shutdownAfterJobFinishes").is_true();
    if let Some(span) = suspended
        && !shuts_down
    {
        let message = "Only a RayJob with `shutdownAfterJobFinishes: true` can be suspended.";
        context.findings.add(invalid_value(
            span,
            message,
            "Set `shutdownAfterJobFinishes` to `true`, or remove `suspend`.",
        ));
    }

    check_modes(spec, context.findings);

    let mut workload = Workload::default();
    if !selector.entries().is_empty() {
        let condition =
            "the RayCluster that `clusterSelector` selects is running, and has room for the job";
        let assumption = operator_assumption(Impact::MayNotStart, selector.span, condition);
        workload
            .assumptions
            .push(assumption.help("Slotwise checks only the submitter pod."));
    } else if spec.has("rayClusterSpec") {
        workload =
            ray_cluster::workload_from_spec(job, spec.get("rayClusterSpec"), context.findings);
    } else if spec.is_map() {
        context.findings.add(missing(spec, "rayClusterSpec"));
    }
    match (
        spec.get("submissionMode").text(),
        workload.pod_sets.first_mut(),
    ) {
        ("" | "K8sJobMode", _) => {
            let set = submitter(job);
            controllers::check_job(YamlNode::map([]), &set, context.findings);
            workload.pod_sets.push(set);
        }
        ("SidecarMode", Some(head)) => operator::add_container(head, submitter_container()),
        _ => {}
    }
    if shuts_down || spec.has("deletionStrategy") {
        workload.lifetime = Lifetime::Ends;
    }
    workload.suspended = suspended;
    workload.update = Some(Update {
        old: OldPods::Generated {
            label: CLUSTER_LABEL,
            from: name_of(job).to_owned(),
        },
        strategy: Strategy::OnDelete(job.key_span("spec")),
    });
    workload
}

/// Follows `ValidateRayJobSpec` in `ray-operator/controllers/ray/utils/validation.go`.
fn check_modes(spec: &YamlNode, findings: &mut Findings) {
    let is_positive = |key: &str| spec.get(key).int() > Some(0);
    if is_positive("ttlSecondsAfterFinished") && !spec.get("shutdownAfterJobFinishes").is_true() {
        let when = "without `shutdownAfterJobFinishes: true`";
        forbid_field(spec, "ttlSecondsAfterFinished", when, findings);
    }
    let selector = spec.get("clusterSelector");
    let selects_cluster = !selector.entries().is_empty();
    if selects_cluster {
        if selector.get(CLUSTER_LABEL).is_unset() {
            findings.add(missing(selector, CLUSTER_LABEL));
        }
        let when = "together with `clusterSelector`";
        if spec.get("suspend").is_true() {
            forbid_field(spec, "suspend", when, findings);
        }
        if is_positive("backoffLimit") {
            forbid_field(spec, "backoffLimit", when, findings);
        }
    }
    match spec.get("submissionMode").text() {
        "InteractiveMode" if is_positive("backoffLimit") => {
            forbid_field(spec, "backoffLimit", "in `InteractiveMode`", findings);
        }
        "SidecarMode" => {
            let when = "in `SidecarMode`";
            forbid_field(spec, "submitterPodTemplate", when, findings);
            forbid_field(spec, "submitterConfig", when, findings);
            if selects_cluster {
                forbid_field(spec, "clusterSelector", when, findings);
            }
            let head = spec.at("rayClusterSpec.headGroupSpec");
            ray_cluster::validation::forbid_restarts(head, when, findings);
        }
        _ => {}
    }
}

fn submitter_container() -> YamlNode {
    container("ray-job-submitter", ("500m", "200Mi"), ("1", "1Gi"))
}

/// Builds the submitter pod, which gets none of the Ray cluster's node selectors or tolerations.
fn submitter(job: &YamlNode) -> PodSet {
    let spec = job.get("spec");
    let mut set = pod_set_under(job, spec, "submitterPodTemplate", &NULL);
    "submitter".clone_into(&mut set.name);
    set.template.object_count_quota_key = Some("count/jobs.batch");
    if !spec.has("submitterPodTemplate") {
        operator::add_container(&mut set, submitter_container());
        operator::set_default(&mut set, "restartPolicy", "Never".into());
        // A fix must not create `submitterPodTemplate`, because that template would have no container.
        set.places.root = NULL.span;
    }
    set
}
