//! KServe's InferenceService.

mod defaults;
mod server;

use super::parts;
use super::parts::{annotation, assumed, check_service_name, refusal};
use crate::assumption::{Assumption, Impact};
use crate::submission::{Lifetime, PodSet, Strategy, Update, Workload};
use crate::workloads::template::{labelled, pod_set};
use crate::workloads::{AdaptContext, Adapter, deployment, name_of};
use slotwise_document::words::list;
use slotwise_document::{Entry, YamlNode};
use slotwise_engine::placement::rollout::Surge;

pub const ADAPTER: Adapter = Adapter {
    kind: "InferenceService",
    api_versions: &["serving.kserve.io/v1beta1"],
    section: "InferenceService",
    workload,
};

const SERVICE: &str = "serving.kserve.io/inferenceservice";
/// Stock Knative refuses a pod that has one of these.
const BEHIND_FLAGS: [&str; 7] = [
    "affinity",
    "nodeSelector",
    "priorityClassName",
    "runtimeClassName",
    "schedulerName",
    "tolerations",
    "topologySpreadConstraints",
];

fn workload(service: &YamlNode, context: &mut AdaptContext<'_>) -> Workload {
    check_service_name(service, 63, context.findings);
    let mode = annotation(service, "serving.kserve.io/deploymentMode");
    let is_knative = !matches!(mode.text(), "Standard" | "RawDeployment");
    let mut workload = Workload {
        lifetime: Lifetime::Stays,
        assumptions: beyond_us(service, mode),
        ..Workload::default()
    };
    let stop = annotation(service, "serving.kserve.io/stop");
    workload.suspended = (stop.text() == "true").then_some(stop.span);
    for component in service.get("spec").entries() {
        if !component.value.is_map() {
            continue;
        }
        let mut set = pods_of(service, component, context, &mut workload.assumptions);
        if is_knative {
            run_on_knative(&mut set, &mut workload.assumptions);
        }
        workload.pod_sets.push(set);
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
        old: labelled(SERVICE, name_of(service)),
        strategy,
    });
    workload
}

fn pods_of(
    service: &YamlNode,
    Entry {
        key,
        key_span,
        value,
        ..
    }: &Entry,
    context: &mut AdaptContext<'_>,
    assumptions: &mut Vec<Assumption>,
) -> PodSet {
    let mut set = pod_set(service, value, "minReplicas");
    set.name.clone_from(key);
    let most = value.get("maxReplicas").int().filter(|most| *most > 0);
    if most.is_some_and(|most| set.count > most) {
        let message = "`minReplicas` is above `maxReplicas`.";
        context
            .findings
            .add(refusal(set.places.size, message, "Lower it."));
    }
    // One that scales to zero still needs a pod to answer.
    set.count = set.count.max(1);
    set.places.size = set.places.count.or(*key_span);
    set.places.spec_path.clear();
    set.template.labels = vec![
        (SERVICE, name_of(service).to_owned()),
        ("component", key.clone()),
    ];
    server::build(value, &mut set, context, assumptions);
    set
}

fn run_on_knative(set: &mut PodSet, assumptions: &mut Vec<Assumption>) {
    let spec = set.template.spec();
    let flagged: Vec<&str> = BEHIND_FLAGS
        .into_iter()
        .filter(|key| !spec.get(key).is_unset())
        .collect();
    if let Some(first) = flagged.first() {
        let condition = format!("Knative, if it is used, allows {}", list(&flagged, "and"));
        let assumption = assumed(Impact::MayNotStart, spec.get(first).span, condition);
        assumptions.push(assumption.help("Its `config-features` must enable each of them."));
    }
    let mut proxy = YamlNode::map([
        ("name", "queue-proxy".into()),
        ("image", "queue-proxy".into()),
    ]);
    proxy.set_at(&["resources", "requests", "cpu"], "25m".into());
    parts::add_container(set, proxy);
}

fn beyond_us(service: &YamlNode, mode: &YamlNode) -> Vec<Assumption> {
    let workers = service.at("spec.predictor.workerSpec");
    let (span, condition) = match mode.text() {
        "ModelMesh" => (mode.span, "ModelMesh's own pods have room for it"),
        _ if workers.is_map() => (workers.span, "there is room for its workers"),
        _ => return Vec::new(),
    };
    vec![
        assumed(Impact::OutcomeUnknown, span, condition)
            .help("Slotwise does not build those pods."),
    ]
}
