//! The requests and limits that a LimitRange gives a container that sets none.

use super::{Admission, Mutation};
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::records::rules::{Limit, LimitRange};
use slotwise_cluster::{Quantity, Resource, requests, wire};
use slotwise_document::words::quote;
use slotwise_document::{Span, YamlNode, words};

#[derive(PartialEq)]
struct Preset<'a> {
    /// `requests` or `limits`.
    list: &'static str,
    resource: &'a Resource,
    amount: Quantity,
}

pub fn apply(template: &mut Template, admission: &mut Admission<'_>) {
    let ranges: Vec<&LimitRange> = admission
        .destination
        .lister
        .within(template.namespace())
        .collect();
    if ranges.is_empty() {
        return;
    }
    let written = template.spec().clone();
    settle_pod_requests(&written, &mut template.pod);
    let mut applied: Vec<Preset<'_>> = Vec::new();
    for range in ranges {
        let name = quote(&range.metadata.name);
        let mut added = Vec::new();
        let mut span = Span::NONE;
        for preset in presets(range) {
            let Some(first) =
                super::containers(&written).find(|container| lacks(container, &preset))
            else {
                continue;
            };
            match applied
                .iter()
                .find(|other| other.list == preset.list && other.resource == preset.resource)
            {
                Some(other) if *other == preset => {}
                Some(_) => admission.assume(rivalry(&name, &preset, first.span)),
                None => {
                    span = span.or(first.get("name").span);
                    added.push(format!(
                        "{}.{}: {}",
                        preset.list,
                        preset.resource.name(),
                        shown(&preset)
                    ));
                    give(&preset, &written, &mut template.pod);
                    applied.push(preset);
                }
            }
        }
        if !added.is_empty() {
            admission.mutations.push(Mutation {
                span,
                message: format!(
                    "The LimitRange {name} gives {} to containers that set none.",
                    words::list_of(added, "and")
                ),
                help: "Set your own, or ask an admin to change it.".to_owned(),
            });
        }
    }
}

/// A pod with limits of its own gets its requests from the containers as they are written, before any default.
fn settle_pod_requests(written: &YamlNode, pod: &mut YamlNode) {
    let own = written.get("resources");
    if own.get("limits").entries().is_empty() {
        return;
    }
    let json = written.to_json();
    let spec = slotwise_json::read::<wire::Spec<'_>>(json.as_bytes()).unwrap_or_default();
    let total = requests::requests(&spec, &wire::Status::default());
    for resource in [Resource::CPU, Resource::MEMORY] {
        let name = resource.name();
        if let Some(amount) = total.get(&resource)
            && !own.get("requests").has(name)
        {
            let amount = resource.quantity(resource.amount(amount));
            pod.set_at(
                &["spec", "resources", "requests", name],
                amount.as_str().into(),
            );
        }
    }
}

/// As the API server stores them: a limit falls back on the most, and a request on the limit and then the least.
fn presets(range: &LimitRange) -> Vec<Preset<'_>> {
    let mut found: Vec<Preset<'_>> = Vec::new();
    let for_containers = |limit: &&Limit| limit.applies_to == "Container";
    for limit in range.spec.limits.iter().filter(for_containers) {
        let sources = [
            ("limits", &limit.default_limit),
            ("limits", &limit.max),
            ("requests", &limit.default_request),
            ("requests", &limit.default_limit),
            ("requests", &limit.max),
            ("requests", &limit.min),
        ];
        for (list, amounts) in sources {
            for (resource, amount) in &amounts.0 {
                if !found
                    .iter()
                    .any(|known| known.list == list && known.resource == resource)
                {
                    found.push(Preset {
                        list,
                        resource,
                        amount: *amount,
                    });
                }
            }
        }
    }
    found
}

/// A limit that is written is also the request, before any LimitRange is read.
fn lacks(container: &YamlNode, preset: &Preset<'_>) -> bool {
    let has = |list| {
        container
            .get("resources")
            .get(list)
            .entry(preset.resource.name())
            .is_some()
    };
    !has(preset.list) && !has("limits")
}

fn shown(preset: &Preset<'_>) -> String {
    preset
        .resource
        .quantity(preset.resource.amount(preset.amount))
}

/// `written` is the spec before any default.
fn give(preset: &Preset<'_>, written: &YamlNode, pod: &mut YamlNode) {
    for key in ["initContainers", "containers"]
        .into_iter()
        .filter(|key| written.has(key))
    {
        pod.change(&["spec", key], &mut |list| {
            list.change_items(&mut |containers| {
                for (container, before) in containers.iter_mut().zip(written.get(key).items()) {
                    if lacks(before, preset) {
                        let path = ["resources", preset.list, preset.resource.name()];
                        container.set_at(&path, shown(preset).as_str().into());
                    }
                }
            });
        });
    }
}

fn rivalry(range: &str, preset: &Preset<'_>, span: Span) -> Assumption {
    let resource = quote(preset.resource.name());
    let condition =
        format!("the LimitRange {range} is not the first to give a default for {resource}");
    Assumption::new("limit-range-order", Impact::MayChangeEitherWay, condition)
        .at(span)
        .help("The API server reads a namespace's LimitRanges in no fixed order. Set the amount yourself.")
}
