//! NVIDIA's NIMService.
//!
//! Follows NVIDIA/k8s-nim-operator 3.1, `api/apps/v1alpha1/nimservice_types.go`,
//! `internal/controller/platform/standalone/nimservice.go` and `manifests/deployment.yaml`.

use super::common::operator::{
    add_claim, add_container, companion_object, operator_assumption, set_default,
};
use super::common::template::{pod_set, pods_with_label};
use super::{AdaptContext, Adapter, name_of};
use crate::assumption::{Assumption, Impact};
use crate::submission::{Lifetime, PodSet, Strategy, Update, Workload};
use slotwise_document::words::quote;
use slotwise_document::{Span, YamlNode};

pub const ADAPTER: Adapter = Adapter {
    kind: "NIMService",
    api_versions: &["apps.nvidia.com/v1alpha1"],
    section: "NIMService",
    fields: FIELDS,
    workload,
};

const FIELDS: &str = "
NIMService
  +CustomResource
  spec NIMServiceSpec required
NIMServiceSpec versioned lenient
  affinity Affinity
  annotations any
  args any
  authSecret any
  command any
  draResources [any]
  env any
  expose any
  groupID any
  image any
  inferencePlatform string
  initContainers any
  labels {string}
  livenessProbe any
  metrics any
  multiNode {any}
  nodeSelector {string}
  podAffinity any
  priorityClassName string
  proxy any
  readinessProbe any
  replicas int32:0..
  resources ResourceRequirements
  runtimeClassName string
  scale {any}
  schedulerName string
  sidecarContainers any
  startupProbe any
  storage {any}
  tolerations [Toleration]
  userID any
";

const POD_FIELDS: [&str; 6] = [
    "affinity",
    "nodeSelector",
    "priorityClassName",
    "runtimeClassName",
    "schedulerName",
    "tolerations",
];
const GPU: &str = "nvidia.com/gpu";

fn workload(service: &YamlNode, _: &mut AdaptContext<'_>) -> Workload {
    let (name, spec) = (name_of(service), service.get("spec"));
    let mut set = if spec.at("scale.enabled").is_true() {
        pod_set(service, spec.at("scale.hpa"), "minReplicas")
    } else {
        pod_set(service, spec, "replicas")
    };
    (set.places.root, set.places.spec_path) = (spec.span, Vec::new());
    for key in POD_FIELDS {
        set_default(&mut set, key, spec.get(key).clone());
    }
    set_default(&mut set, "serviceAccountName", name.into());
    if spec.has("labels") {
        set.template
            .pod
            .set_at(&["metadata", "labels"], spec.get("labels").clone());
    }
    set.template.labels = vec![("app", name.to_owned())];
    let mut workload = Workload {
        lifetime: Lifetime::RunsUntilDeleted,
        objects: vec![companion_object(service, "ServiceAccount", name)],
        assumptions: unmodelled_fields(spec),
        // The Deployment has `maxSurge: 0`.
        update: Some(Update {
            old: pods_with_label("app", name),
            strategy: Strategy::DeletesOldPodFirst,
        }),
        ..Workload::default()
    };
    add_container(&mut set, server(service, &mut workload.assumptions));
    if let Some(size) = spec.at("multiNode.parallelism.pipeline").int() {
        // Each replica is a group of a LeaderWorkerSet.
        set.count = set.count.saturating_mul(size.max(1));
        set.places.count = Span::NONE;
    }
    add_storage(service, &mut set, &mut workload);
    workload.pod_sets.push(set);
    workload
}

fn server(service: &YamlNode, assumptions: &mut Vec<Assumption>) -> YamlNode {
    let spec = service.get("spec");
    let mut container = YamlNode::map([("name", "nim".into()), ("image", "nim".into())]);
    let mut resources = spec.get("resources").clone();
    resources.remove("claims");
    let has_gpus = resources.get("limits").has(GPU) || resources.get("requests").has(GPU);
    if !has_gpus && spec.get("draResources").is_unset() {
        let tensor = spec.at("multiNode.parallelism.tensor").int();
        let gpus = tensor.unwrap_or(1);
        resources.set_at(&["limits", GPU], gpus.into());
        let condition = format!("the model's profile sets `{GPU}` to {gpus}");
        let impact = if tensor.is_some() {
            Impact::MayChangeEitherWay
        } else {
            Impact::OutcomeUnknown
        };
        let assumption = operator_assumption(impact, service.key_span("spec"), condition);
        assumptions.push(assumption.help("Set the number of GPUs in `resources.limits`."));
    }
    if !resources.is_null() {
        container.set("resources", resources);
    }
    container
}

fn add_storage(service: &YamlNode, set: &mut PodSet, workload: &mut Workload) {
    let (cache, pvc) = (
        service.at("spec.storage.nimCache.name"),
        service.at("spec.storage.pvc"),
    );
    if let Some(name) = cache.non_empty() {
        let condition = format!(
            "NIMCache {} is ready, and the pods can mount its volume",
            quote(name)
        );
        workload.assumptions.push(operator_assumption(
            Impact::MayNotStart,
            cache.span,
            condition,
        ));
    } else if pvc.get("create").is_true() {
        let own_name = format!("{}-pvc", name_of(service));
        let name = pvc.get("name").non_empty().unwrap_or(&own_name);
        let mut claim = companion_object(service, "PersistentVolumeClaim", name);
        let mode = pvc
            .get("volumeAccessMode")
            .non_empty()
            .unwrap_or("ReadWriteOnce");
        claim.push_at(&["spec", "accessModes"], mode.into());
        claim.set_at(
            &["spec", "resources", "requests", "storage"],
            pvc.get("size").clone(),
        );
        if !pvc.get("storageClass").is_unset() {
            claim.set_at(
                &["spec", "storageClassName"],
                pvc.get("storageClass").clone(),
            );
        }
        workload.objects.push(claim);
        add_claim(set, "model-store", name.into());
    } else if !pvc.get("name").is_unset() {
        add_claim(set, "model-store", pvc.get("name").clone());
    }
}

fn unmodelled_fields(spec: &YamlNode) -> Vec<Assumption> {
    let mut assumptions = Vec::new();
    for (path, impact, condition) in [
        (
            "draResources",
            Impact::OutcomeUnknown,
            "the devices of `draResources` are free",
        ),
        (
            "multiNode.computeDomain",
            Impact::MayNotStart,
            "the nodes are in one ComputeDomain",
        ),
        (
            "multiNode.size",
            Impact::OutcomeUnknown,
            "the pods of `multiNode.size`, a field of earlier operators, fit",
        ),
        (
            "podAffinity",
            Impact::MayNotStart,
            "the operator ignores the deprecated `podAffinity`",
        ),
    ] {
        if !spec.at(path).is_unset() {
            assumptions.push(operator_assumption(impact, spec.at(path).span, condition));
        }
    }
    let platform = spec.get("inferencePlatform");
    if platform.text() == "kserve" {
        let condition = "KServe adds no request or placement rule to the pods";
        assumptions.push(operator_assumption(
            Impact::MayChangeEitherWay,
            platform.span,
            condition,
        ));
    }
    assumptions
}
