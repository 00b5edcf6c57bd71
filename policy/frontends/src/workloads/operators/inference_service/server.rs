//! The pod of one component: its own containers, or a runtime's with the model's settings over them.

use super::defaults;
use crate::admission::{SCHEMA, merge};
use crate::assumption::{Assumption, Impact};
use crate::submission::PodSet;
use crate::workloads;
use crate::workloads::AdaptContext;
use crate::workloads::operators::parts;
use crate::workloads::operators::parts::{assumed, container};
use slotwise_document::words::quote;
use slotwise_document::{Code, Findings, Mistake, NULL, Span, YamlNode};

const MAIN: &str = "kserve-container";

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
        main.set("name", MAIN.into());
        spec.change(&["containers"], &mut |list| {
            list.change_items(&mut |containers| containers.insert(0, main.clone()));
        });
        match &runtime {
            Some(runtime) => spec = over_runtime(spec, runtime),
            None => assumptions.push(unseen_runtime(model)),
        }
    } else if spec.get("containers").is_unset() {
        without_a_server(place, context.findings, assumptions);
        spec.push_at(&["containers"], YamlNode::map([("image", MAIN.into())]));
    }
    spec.change(&["containers"], &mut |list| {
        list.change_items(&mut |containers| {
            let Some(main) = containers.first_mut() else {
                return;
            };
            complete(main, model.is_map());
            if runtime.is_none() {
                defaults::fill_in(main, place, context.findings, assumptions);
            }
        });
    });
    set.template.pod.set("spec", spec);
    add_storage(model, set);
}

/// Older versions had more kinds of server, such as `alibi`.
fn without_a_server(place: Span, findings: &mut Findings, assumptions: &mut Vec<Assumption>) {
    if findings.has(Mistake::Unfamiliar) {
        let assumption = assumed(
            Impact::OutcomeUnknown,
            place,
            "its KServe knows this kind of server",
        );
        assumptions.push(assumption.already_reported());
    } else {
        let finding = Code::MissingField.at(place, "This needs a `model` or `containers`.");
        findings.add(finding.help("Add one of the two."));
    }
}

/// Fills in what KServe, Knative or the runtime would.
fn complete(main: &mut YamlNode, has_runtime: bool) {
    if main.get("name").is_unset() {
        main.set("name", MAIN.into());
    }
    if has_runtime && main.get("image").is_unset() {
        main.set("image", MAIN.into());
    }
    for probe in ["livenessProbe", "readinessProbe", "startupProbe"] {
        for kind in ["httpGet", "tcpSocket"] {
            let action = main.get(probe).get(kind);
            if action.is_map() && !action.has("port") {
                main.set_at(&[probe, kind, "port"], 8080.into());
            }
        }
    }
}

fn only_fields_of(section: &str, node: &YamlNode) -> YamlNode {
    let is_field = |key: &str| {
        SCHEMA
            .section(section)
            .is_some_and(|own| own.field(key).is_some())
    };
    let mut kept = node.clone();
    kept.change_entries(&mut |entries| entries.retain(|entry| is_field(&entry.key)));
    kept
}

/// What is under `model`, or under a framework's name. Null for a component of plain containers.
fn model_of(component: &YamlNode) -> &YamlNode {
    let sections = ["Predictor", "Explainer"].map(|name| workloads::SCHEMA.section(name));
    let fields = sections
        .into_iter()
        .flatten()
        .flat_map(|section| &section.fields);
    let mut servers = fields.filter(|field| field.kind == "ModelServer");
    let found = servers.find(|field| component.has(field.name));
    found.map_or(&NULL, |field| component.get(field.name))
}

fn runtime(model: &YamlNode, context: &AdaptContext<'_>) -> Option<YamlNode> {
    let name = model.get("runtime").non_empty()?;
    let mut kinds = ["ServingRuntime", "ClusterServingRuntime"].into_iter();
    kinds.find_map(|kind| context.neighbour(kind, name))
}

fn over_runtime(spec: YamlNode, runtime: &YamlNode) -> YamlNode {
    let pod = |spec| YamlNode::map([("spec", spec)]);
    let base = pod(only_fields_of("PodSpec", runtime.get("spec")));
    merge::pods(&base, &pod(spec)).get("spec").clone()
}

fn unseen_runtime(model: &YamlNode) -> Assumption {
    let name = model.get("runtime");
    let which = match name.non_empty() {
        Some(name) => format!("the runtime {}", quote(name)),
        None => "a runtime for its model".to_owned(),
    };
    let condition = format!("{which} exists, and adds no request or placement rule");
    assumed(
        Impact::MayChangeEitherWay,
        name.span.or(model.span),
        condition,
    )
    .help("Name the runtime, and put it in the same file to have it read.")
}

/// A claim is mounted, an image runs beside the server, and any other model is downloaded first.
fn add_storage(model: &YamlNode, set: &mut PodSet) {
    let uri = model.get("storageUri");
    match uri.text().split_once("://") {
        Some(("pvc", path)) => {
            let claim = YamlNode::from(path.split('/').next().unwrap_or(path));
            let span = Span {
                editable: false,
                ..uri.span
            };
            parts::add_claim(set, "kserve-pvc-source", claim.with_span(span));
        }
        Some(("oci", _)) => {
            let size = ("10m", "15Mi");
            parts::add_container(set, container("modelcar", size, size));
        }
        None if !model.has("storage") => {}
        _ => {
            let download = container("storage-initializer", ("100m", "100Mi"), ("1", "1Gi"));
            parts::add_init_container(set, download);
        }
    }
}
