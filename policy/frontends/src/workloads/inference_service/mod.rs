//! KServe's InferenceService.
//!
//! Follows KServe 0.20.0, `pkg/controller/v1beta1/inferenceservice/components`.

mod canary;
mod defaults;
mod server;

use super::common::operator::{annotation, invalid_value, operator_assumption};
use super::common::template::{pod_set, pods_with_label};
use super::common::{controllers, knative, names};
use super::{AdaptContext, Adapter, deployment, name_of};
use crate::assumption::{Assumption, Impact};
use crate::submission::{Lifetime, PodSet, Strategy, Update, Workload};
use slotwise_document::{Span, YamlNode};
use slotwise_engine::placement::rollout::Surge;

pub const ADAPTER: Adapter = Adapter {
    kind: "InferenceService",
    api_versions: &["serving.kserve.io/v1beta1"],
    section: "InferenceService",
    fields: FIELDS,
    workload,
};

const FIELDS: &str = "
InferenceService
  +CustomResource
  spec InferenceServiceSpec required
InferenceServiceSpec versioned
  canary [Canary]
  explainer Explainer
  predictor Predictor required
  transformer Component
Canary versioned
  predictor Predictor required
  trafficPercent int32:0..100 required
Component versioned
  +PodSpec
  annotations {string}
  autoScaling {any}
  batcher {any}
  canaryTrafficPercent int
  containerConcurrency int
  deploymentStrategy DeploymentStrategy
  labels {string}
  logger {any}
  maxReplicas int32:0..
  minReplicas int32:0..
  scaleMetric string
  scaleMetricType string
  scaleTarget int32
  storageUris [any]
  timeout int
Explainer versioned
  +Component
  art ModelServer
Predictor versioned
  +Component
  huggingface ModelServer
  lightgbm ModelServer
  model ModelServer
  name string
  onnx ModelServer
  paddle ModelServer
  pmml ModelServer
  pytorch ModelServer
  sklearn ModelServer
  storageContainerName string
  tensorflow ModelServer
  triton ModelServer
  workerSpec {any}
  xgboost ModelServer
ModelServer versioned
  +Container
  confidential {any}
  config {string}
  modelFormat {any}
  protocolVersion string
  runtime string
  runtimeVersion string
  storage {any}
  storageUri string
  type string
";

const SERVICE_LABEL: &str = "serving.kserve.io/inferenceservice";

fn workload(service: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    let spec = service.get("spec");
    let (stable, canaries) = (spec.get("predictor"), spec.get("canary").items());
    let mode = annotation(service, "serving.kserve.io/deploymentMode");
    let is_knative = canaries.is_empty() && !matches!(mode.text(), "Standard" | "RawDeployment");
    let mut workload = Workload {
        lifetime: Lifetime::RunsUntilDeleted,
        assumptions: unmodelled_pods(service, mode),
        ..Workload::default()
    };
    let stop = annotation(service, "serving.kserve.io/stop");
    workload.suspended = (stop.text() == "true").then_some(stop.span);
    for component in spec.entries() {
        if !component.value.is_map() {
            continue;
        }
        let (key, value) = (component.key.as_str(), &component.value);
        let assumptions = &mut workload.assumptions;
        let mut set = build_pod_set(
            service,
            key,
            value,
            component.key_span,
            context,
            assumptions,
        );
        if key == "predictor" && !canaries.is_empty() {
            // The canaries take their replicas from the stable predictor, which keeps at least one.
            let taken = canaries.iter().map(|each| canary::replicas(stable, each));
            set.count = taken.fold(set.count, i64::saturating_sub).max(1);
            set.places.count = Span::NONE;
        }
        if is_knative {
            let flags = knative::assume_feature_flags("Knative, if it is used,", value);
            workload.assumptions.extend(flags);
            knative::add_queue_proxy(&mut set);
        }
        workload.pod_sets.push(set);
    }
    if !canaries.is_empty() {
        add_canaries(service, mode, context, &mut workload);
    }
    let strategy = match workload.pod_sets.as_slice() {
        [only] if !is_knative => deployment::strategy(
            service.at("spec.predictor"),
            "deploymentStrategy",
            only.count,
        ),
        _ => Strategy::Surges {
            span: service.get("spec").key_span("predictor"),
            by: Surge::AllPods,
            fix: None,
        },
    };
    workload.update = Some(Update {
        old: pods_with_label(SERVICE_LABEL, name_of(service)),
        strategy,
    });
    workload
}

fn add_canaries(
    service: &YamlNode,
    mode: &YamlNode,
    context: &mut AdaptContext<'_>,
    workload: &mut Workload,
) {
    let (spec, assumptions) = (service.get("spec"), &mut workload.assumptions);
    canary::check(spec, mode, context.findings);
    if mode.is_unset() {
        let condition = "KServe's default deployment mode is `Standard`, which `canary` needs";
        let help = "Set the annotation `serving.kserve.io/deploymentMode` to `Standard`.";
        let place = spec.key_span("canary");
        assumptions.push(operator_assumption(Impact::MayNotStart, place, condition).help(help));
    }
    for entry in spec.get("canary").items() {
        let predictor = canary::predictor(spec.get("predictor"), entry);
        let place = entry.key_span("predictor");
        let mut set = build_pod_set(
            service,
            "predictor",
            &predictor,
            place,
            context,
            assumptions,
        );
        set.name = format!("canary {}", predictor.get("name").text());
        workload.pod_sets.push(set);
    }
}

/// `key` says which component `value` is, and `key_span` is where the user wrote that key.
fn build_pod_set(
    service: &YamlNode,
    key: &str,
    value: &YamlNode,
    key_span: Span,
    context: &mut AdaptContext<'_>,
    assumptions: &mut Vec<Assumption>,
) -> PodSet {
    let mut set = pod_set(service, value, "minReplicas");
    key.clone_into(&mut set.name);
    let suffix = match value.get("name").non_empty() {
        Some(name) => format!("-{name}-{key}"),
        None => format!("-{key}"),
    };
    names::check_service_name(service, &suffix, "the name of a Service", context.findings);
    let max_replicas = value
        .get("maxReplicas")
        .int()
        .filter(|max_replicas| *max_replicas > 0);
    if max_replicas.is_some_and(|max_replicas| set.count > max_replicas) {
        let message = "`minReplicas` must not be greater than `maxReplicas`.";
        context.findings.add(invalid_value(
            set.places.size,
            message,
            "Lower `minReplicas`, or raise `maxReplicas`.",
        ));
    }
    // A component that scales to zero still needs one pod to answer a request.
    set.count = set.count.max(1);
    set.places.size = set.places.count.or(key_span);
    set.places.spec_path.clear();
    set.template.labels = vec![
        (SERVICE_LABEL, name_of(service).to_owned()),
        ("component", key.to_owned()),
    ];
    server::build(value, &mut set, context, assumptions);
    for label in value.get("labels").entries() {
        let path = ["metadata", "labels", label.key.as_str()];
        set.template.pod.set_at(&path, label.value.clone());
    }
    controllers::check_deployment(&set, context.findings);
    set
}

fn unmodelled_pods(service: &YamlNode, mode: &YamlNode) -> Vec<Assumption> {
    let workers = service.at("spec.predictor.workerSpec");
    let (span, condition) = match mode.text() {
        "ModelMesh" => (mode.span, "ModelMesh's own pods have room for the model"),
        _ if workers.is_map() => (
            workers.span,
            "the cluster has room for the pods of `workerSpec`",
        ),
        _ => return Vec::new(),
    };
    vec![
        operator_assumption(Impact::OutcomeUnknown, span, condition)
            .help("Slotwise does not model these pods."),
    ]
}
