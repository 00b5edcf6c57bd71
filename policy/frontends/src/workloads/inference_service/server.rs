//! Builds the pod of one component, from the component's own containers or from a ServingRuntime and
//! the model's settings.
//!
//! Follows KServe 0.20.0, `pkg/controller/v1beta1/inferenceservice/components/predictor.go`.

use super::defaults;
use crate::admission::{SCHEMA, merge};
use crate::assumption::{Assumption, Impact};
use crate::submission::PodSet;
use crate::workloads;
use crate::workloads::AdaptContext;
use crate::workloads::common::operator::{CpuAndMemory, container, operator_assumption};
use crate::workloads::common::{knative, operator};
use slotwise_document::words::quote;
use slotwise_document::{Code, Findings, Mistake, NULL, Span, YamlNode};

pub const MAIN_CONTAINER: &str = "kserve-container";

/// The stock size of the containers that KServe adds to download a model, and to log or batch requests.
const HELPER_REQUESTS: CpuAndMemory = ("100m", "100Mi");
const HELPER_LIMITS: CpuAndMemory = ("1", "1Gi");

pub fn build(
    component: &YamlNode,
    set: &mut PodSet,
    context: &mut AdaptContext<'_>,
    assumptions: &mut Vec<Assumption>,
) {
    let mut spec = only_fields_of("PodSpec", component);
    let (model, place) = (model_of(component), set.places.size);
    let runtime = runtime(model, context);
    if model.is_map() {
        let mut main = only_fields_of("Container", model);
        main.set("name", MAIN_CONTAINER.into());
        spec.change(&["containers"], &mut |list| {
            list.change_items(&mut |containers| containers.insert(0, main.clone()));
        });
        match &runtime {
            Some(runtime) => spec = merge_over_runtime(spec, runtime),
            None => assumptions.push(assume_runtime(model)),
        }
    } else if spec.get("containers").is_unset() {
        report_missing_server(place, context.findings, assumptions);
        spec.push_at(
            &["containers"],
            YamlNode::map([("image", MAIN_CONTAINER.into())]),
        );
    }
    spec.change(&["containers"], &mut |list| {
        list.change_items(&mut |containers| {
            let Some(main) = containers.first_mut() else {
                return;
            };
            complete_main_container(main, model.is_map());
            if runtime.is_none() {
                defaults::apply(main, place, context.findings, assumptions);
            }
        });
    });
    set.template.pod.set("spec", spec);
    add_storage(model, set);
    add_storage_uris(component, set);
    if component.has("logger") || component.has("batcher") {
        operator::add_container(set, container("agent", HELPER_REQUESTS, HELPER_LIMITS));
    }
}

/// Handles a component with no known model server. Older KServe versions had more servers, such as `alibi`.
fn report_missing_server(place: Span, findings: &mut Findings, assumptions: &mut Vec<Assumption>) {
    if findings.has(Mistake::KeyOfOtherVersion) {
        let assumption = operator_assumption(
            Impact::OutcomeUnknown,
            place,
            "the cluster's KServe version supports this kind of model server",
        );
        assumptions.push(assumption.already_reported());
    } else {
        let finding =
            Code::MissingField.at(place, "The component has neither `model` nor `containers`.");
        findings.add(finding.help("Add `model` or `containers`."));
    }
}

/// Sets the fields of the main container that KServe, Knative or the runtime would set.
fn complete_main_container(main: &mut YamlNode, has_runtime: bool) {
    if main.get("name").is_unset() {
        main.set("name", MAIN_CONTAINER.into());
    }
    if has_runtime && main.get("image").is_unset() {
        main.set("image", MAIN_CONTAINER.into());
    }
    knative::add_probe_ports(main);
}

fn only_fields_of(section: &str, node: &YamlNode) -> YamlNode {
    let is_field = |key: &str| {
        SCHEMA
            .section(section)
            .is_some_and(|found| found.field(key).is_some())
    };
    let mut kept = node.clone();
    kept.change_entries(&mut |entries| entries.retain(|entry| is_field(&entry.key)));
    kept
}

/// Returns `model` or the name of a framework's field, unless the component has only containers.
fn model_key(component: &YamlNode) -> Option<&'static str> {
    let sections = ["Predictor", "Explainer"].map(|name| workloads::SCHEMA.section(name));
    let fields = sections
        .into_iter()
        .flatten()
        .flat_map(|section| &section.fields);
    let servers = fields.filter(|field| field.kind == "ModelServer");
    servers
        .map(|field| field.name)
        .find(|key| component.has(key))
}

fn model_of(component: &YamlNode) -> &YamlNode {
    model_key(component).map_or(&NULL, |key| component.get(key))
}

/// Returns a predictor with its framework's field renamed to `model`, as KServe stores it.
pub fn with_model(predictor: &YamlNode) -> YamlNode {
    let mut stored = predictor.clone();
    if let Some(key) = model_key(predictor) {
        stored.remove(key);
        stored.set("model", predictor.get(key).clone());
    }
    stored
}

fn runtime(model: &YamlNode, context: &AdaptContext<'_>) -> Option<YamlNode> {
    let name = model.get("runtime").non_empty()?;
    let mut kinds = ["ServingRuntime", "ClusterServingRuntime"].into_iter();
    kinds.find_map(|kind| context.neighbour(kind, name))
}

fn merge_over_runtime(spec: YamlNode, runtime: &YamlNode) -> YamlNode {
    let pod = |spec| YamlNode::map([("spec", spec)]);
    let base = pod(only_fields_of("PodSpec", runtime.get("spec")));
    merge::pods(&base, &pod(spec)).get("spec").clone()
}

fn assume_runtime(model: &YamlNode) -> Assumption {
    let name = model.get("runtime");
    let which = match name.non_empty() {
        Some(name) => format!("serving runtime {}", quote(name)),
        None => "a serving runtime for the model".to_owned(),
    };
    let condition = format!("{which} exists, and adds no request or placement rule");
    operator_assumption(
        Impact::MayChangeEitherWay,
        name.span.or(model.span),
        condition,
    )
    .help(
        "Set `runtime`, and put the ServingRuntime in the same file, so that Slotwise can read it.",
    )
}

/// KServe mounts a `pvc://` model, runs an `oci://` model as a sidecar, and downloads any other model
/// in an init container.
fn add_storage(model: &YamlNode, set: &mut PodSet) {
    let uri = model.get("storageUri");
    match uri.text().split_once("://") {
        Some(("pvc", path)) => mount_claim(set, "kserve-pvc-source", uri, path),
        Some(("oci", _)) => {
            let size = ("10m", "15Mi");
            operator::add_container(set, container("modelcar", size, size));
        }
        None if !model.has("storage") => {}
        _ => add_download(set),
    }
}

fn add_storage_uris(component: &YamlNode, set: &mut PodSet) {
    for (index, source) in component.get("storageUris").items().iter().enumerate() {
        let uri = source.get("uri");
        match uri.text().strip_prefix("pvc://") {
            Some(path) => mount_claim(set, &format!("kserve-pvc-source-{index}"), uri, path),
            None => add_download(set),
        }
    }
}

/// `path` is the part of `uri` after `pvc://`, which starts with the claim's name.
fn mount_claim(set: &mut PodSet, volume: &str, uri: &YamlNode, path: &str) {
    let claim = YamlNode::from(path.split('/').next().unwrap_or(path));
    let span = Span {
        editable: false,
        ..uri.span
    };
    operator::add_claim(set, volume, claim.with_span(span));
}

/// One init container downloads all the models of a pod.
fn add_download(set: &mut PodSet) {
    const NAME: &str = "storage-initializer";
    let existing = set.template.spec().get("initContainers").items();
    if !existing.iter().any(|each| each.get("name").text() == NAME) {
        operator::add_init_container(set, container(NAME, HELPER_REQUESTS, HELPER_LIMITS));
    }
}
