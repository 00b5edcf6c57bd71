//! KubeRay's RayCluster.
//!
//! Follows KubeRay 1.7.0, `ray-operator/controllers/ray/common/pod.go`.

pub mod validation;

use super::common::names::check_limited_name;
use super::common::operator;
use super::common::operator::{companion_object, container, invalid_value, operator_assumption};
use super::common::template::{pod_set, pod_set_under, pods_with_label, span_if_true};
use super::{AdaptContext, Adapter, name_of};
use crate::assumption::{Assumption, Impact};
use crate::submission::{Lifetime, PodSet, Strategy, Update, Workload};
use slotwise_document::{Findings, NULL, YamlNode};

pub const API_VERSIONS: &[&str] = &["ray.io/v1", "ray.io/v1alpha1"];
pub const CLUSTER_LABEL: &str = "ray.io/cluster";

pub const ADAPTER: Adapter = Adapter {
    kind: "RayCluster",
    api_versions: API_VERSIONS,
    section: "RayCluster",
    fields: FIELDS,
    workload,
};

const FIELDS: &str = "
RayCluster
  +CustomResource
  spec RayClusterSpec required
RayClusterSpec versioned
  authOptions {any}
  autoscalerOptions RayAutoscaler
  enableInTreeAutoscaling bool
  gcsFaultToleranceOptions {any}
  headGroupSpec RayHead required
  headServiceAnnotations {string}
  historyServerOptions {any}
  managedBy RayManager
  networkPolicy {any}
  rayVersion string
  suspend bool
  tlsOptions {any}
  upgradeStrategy RayClusterUpgrade
  workerGroupSpecs [RayWorkers]
RayManager = (ray.io/kuberay-operator,kueue.x-k8s.io/multikueue)
RayClusterUpgrade versioned
  type (Recreate,None)
RayGroup
  labels {string}
  rayStartParams {string}
  resources {string}
  template PodTemplateSpec required
RayHead versioned
  +RayGroup
  enableIngress bool
  headService {any}
  ingressOptions {any}
  serviceType string
RayWorkers versioned
  +RayGroup
  groupName string required
  idleTimeoutSeconds int32:0..
  maxReplicas int32:0..
  minReplicas int32:0..
  numOfHosts int32:0..
  priority int32
  replicas int32
  scaleStrategy {any}
  suspend bool
RayAutoscaler versioned
  args [string]
  command [string]
  env [EnvVar]
  envFrom [EnvFromSource]
  idleTimeoutSeconds int32:0..
  image string
  imagePullPolicy string
  resources ResourceRequirements
  securityContext SecurityContext
  upscalingMode (Default,Aggressive,Conservative)
  version (v1,v2)
  volumeMounts [VolumeMount]
";

fn workload(cluster: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    check_limited_name(cluster, 53, context.findings);
    let spec = cluster.get("spec");
    let strategy = match spec.at("upgradeStrategy.type").text() {
        "Recreate" => Strategy::DeletesOldPodFirst,
        _ => Strategy::OnDelete(cluster.key_span("spec")),
    };
    Workload {
        update: Some(Update {
            old: pods_with_label(CLUSTER_LABEL, name_of(cluster)),
            strategy,
        }),
        ..workload_from_spec(cluster, spec, context.findings)
    }
}

/// `owner` is the RayCluster, or the object that creates it. The head is the first pod set.
pub fn workload_from_spec(owner: &YamlNode, spec: &YamlNode, findings: &mut Findings) -> Workload {
    let mut workload = Workload {
        lifetime: Lifetime::RunsUntilDeleted,
        suspended: span_if_true(spec.get("suspend")),
        assumptions: unmodelled_additions(spec),
        ..Workload::default()
    };
    validation::check(owner, spec, findings);
    workload.assumptions.extend(validation::feature_gates(spec));
    let mut head = pod_set_under(owner, spec.get("headGroupSpec"), "template", &NULL);
    "head".clone_into(&mut head.name);
    set_labels(&mut head, owner, "head", "headgroup");
    add_group_labels(&mut head, spec.get("headGroupSpec"));
    if spec.get("enableInTreeAutoscaling").is_true() {
        operator::add_container(&mut head, autoscaler(spec.get("autoscalerOptions")));
        if head.template.spec().get("serviceAccountName").is_unset() {
            let account = name_of(owner).trim_end_matches('-');
            operator::set_default(&mut head, "serviceAccountName", account.into());
            let account = companion_object(owner, "ServiceAccount", account);
            workload.objects.push(account);
        }
    }
    workload.pod_sets.push(head);
    for group in spec.get("workerGroupSpecs").items() {
        workload.pod_sets.push(workers(owner, group, findings));
    }
    workload
}

fn set_labels(set: &mut PodSet, owner: &YamlNode, role: &str, group: &str) {
    set.template.labels = vec![
        (CLUSTER_LABEL, name_of(owner).to_owned()),
        ("ray.io/node-type", role.to_owned()),
        ("ray.io/group", group.to_owned()),
        ("ray.io/is-ray-node", "yes".to_owned()),
    ];
}

fn add_group_labels(set: &mut PodSet, group: &YamlNode) {
    for label in group.get("labels").entries() {
        let path = ["metadata", "labels", label.key.as_str()];
        set.template.pod.set_at(&path, label.value.clone());
    }
}

fn autoscaler(options: &YamlNode) -> YamlNode {
    let size = ("500m", "512Mi");
    let mut container = container("autoscaler", size, size);
    for key in ["resources", "securityContext"] {
        if options.has(key) {
            container.set(key, options.get(key).clone());
        }
    }
    container
}

fn workers(owner: &YamlNode, group: &YamlNode, findings: &mut Findings) -> PodSet {
    let number = |key, default| group.get(key).int().unwrap_or(default).max(0);
    let (min_replicas, max_replicas) = (number("minReplicas", 0), number("maxReplicas", i64::MAX));
    if min_replicas > max_replicas {
        let message = format!(
            "`minReplicas` ({min_replicas}) must not be greater than `maxReplicas` ({max_replicas})."
        );
        findings.add(invalid_value(
            group.get("minReplicas").span,
            message,
            "Lower `minReplicas`, or raise `maxReplicas`.",
        ));
    }
    let mut set = pod_set(owner, group, "replicas");
    let name = group.get("groupName").text();
    name.clone_into(&mut set.name);
    set_labels(&mut set, owner, "worker", name);
    add_group_labels(&mut set, group);
    let (written, hosts) = (number("replicas", 0), number("numOfHosts", 1));
    set.count = if group.get("suspend").is_true() {
        0
    } else {
        written
            .min(max_replicas)
            .max(min_replicas)
            .saturating_mul(hosts)
    };
    if set.count > 0 {
        validation::check_group_name(owner, group, findings);
    }
    if set.count != written {
        // The number of pods is not simply `replicas`, so a fix must not edit that field.
        set.places.count = NULL.span;
    }

    let size = ("200m", "256Mi");
    let mut wait_for_gcs = container("wait-gcs-ready", size, size);
    let main = set.template.spec().get("containers").items().first();
    if let Some(main) = main.filter(|main| main.has("securityContext")) {
        wait_for_gcs.set("securityContext", main.get("securityContext").clone());
    }
    operator::add_init_container(&mut set, wait_for_gcs);
    set
}

fn unmodelled_additions(spec: &YamlNode) -> Vec<Assumption> {
    let additions = [
        (
            spec.get("historyServerOptions"),
            "the history server's collector sidecars",
        ),
        (
            spec.at("gcsFaultToleranceOptions.storage"),
            "the head pod's GCS storage volume",
        ),
    ];
    let mut assumptions = Vec::new();
    for (field, addition) in additions {
        if !field.is_null() {
            let condition = format!("the cluster has room for {addition}");
            let assumption = operator_assumption(Impact::MayNotStart, field.span, condition);
            assumptions
                .push(assumption.help("Slotwise does not model what this field adds to the pods."));
        }
    }
    assumptions
}
