//! The default requests and limits that a LimitRange gives to a container that sets none.
//!
//! The fallbacks between a LimitRange's fields follow Kubernetes 1.34, `pkg/apis/core/v1/defaults.go`.

use super::format_amount;
use crate::admission::plugins::{Admission, Mutation, containers};
use crate::assumption::{Assumption, Impact};
use crate::submission::Template;
use slotwise_cluster::stores::admission::{Limit, LimitRange};
use slotwise_cluster::{Quantity, Resource, api_json, requests};
use slotwise_document::words::quote;
use slotwise_document::{Span, YamlNode, words};

#[derive(PartialEq)]
struct ResourceDefault<'a> {
    /// `requests` or `limits`.
    list: &'static str,
    resource: &'a Resource,
    amount: Quantity,
}

pub fn admit(template: &mut Template, admission: &mut Admission<'_>) {
    let ranges: Vec<&LimitRange> = admission
        .destination
        .lister
        .within(template.namespace())
        .collect();
    if ranges.is_empty() {
        return;
    }
    let written = template.spec().clone();
    set_pod_level_requests(&written, &mut template.pod);
    let mut applied: Vec<ResourceDefault<'_>> = Vec::new();
    for range in ranges {
        let name = quote(&range.metadata.name);
        let mut added = Vec::new();
        let mut span = Span::NONE;
        for default in defaults_of(range) {
            let Some(first) =
                containers(&written).find(|container| needs_default(container, &default))
            else {
                continue;
            };
            match applied
                .iter()
                .find(|other| other.list == default.list && other.resource == default.resource)
            {
                Some(other) if *other == default => {}
                Some(_) => admission.assume(assume_order(&name, &default, first.span)),
                None => {
                    span = span.or(first.get("name").span);
                    added.push(format!(
                        "{}.{}: {}",
                        default.list,
                        default.resource.name(),
                        format_amount(default.resource, default.amount)
                    ));
                    apply_default(&default, &written, &mut template.pod);
                    applied.push(default);
                }
            }
        }
        if !added.is_empty() {
            admission.mutations.push(Mutation {
                span,
                message: format!(
                    "LimitRange {name} adds {} to containers that do not set their own.",
                    words::list_of(added, "and")
                ),
                help:
                    "Set the amounts in each container, or ask an admin to change the LimitRange."
                        .to_owned(),
            });
        }
    }
}

/// A pod with pod-level limits gets its pod-level requests from the containers as the user wrote
/// them, before any LimitRange default applies.
fn set_pod_level_requests(written: &YamlNode, pod: &mut YamlNode) {
    let pod_level = written.get("resources");
    if pod_level.get("limits").entries().is_empty() {
        return;
    }
    let json = written.to_json();
    let spec = slotwise_json::read::<api_json::Spec<'_>>(json.as_bytes()).unwrap_or_default();
    let total = requests::requests(&spec, &api_json::Status::default());
    for resource in [Resource::CPU, Resource::MEMORY] {
        let name = resource.name();
        if let Some(amount) = total.get(&resource)
            && !pod_level.get("requests").has(name)
        {
            let amount = format_amount(&resource, amount);
            pod.set_at(
                &["spec", "resources", "requests", name],
                amount.as_str().into(),
            );
        }
    }
}

/// Returns a LimitRange's defaults as the API server stores them. The default limit falls back to
/// `max`. The default request falls back to the default limit, and then to `min`.
fn defaults_of(range: &LimitRange) -> Vec<ResourceDefault<'_>> {
    let mut found: Vec<ResourceDefault<'_>> = Vec::new();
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
                    found.push(ResourceDefault {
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

/// Whether the default applies to the container. A limit that the user wrote also becomes the
/// request, before any LimitRange is read.
fn needs_default(container: &YamlNode, default: &ResourceDefault<'_>) -> bool {
    let has = |list| {
        container
            .get("resources")
            .get(list)
            .entry(default.resource.name())
            .is_some()
    };
    !has(default.list) && !has("limits")
}

/// Sets the default in each container that needs it. `written` is the spec before any default.
fn apply_default(default: &ResourceDefault<'_>, written: &YamlNode, pod: &mut YamlNode) {
    for key in ["initContainers", "containers"]
        .into_iter()
        .filter(|key| written.has(key))
    {
        pod.change(&["spec", key], &mut |list| {
            list.change_items(&mut |containers| {
                for (container, before) in containers.iter_mut().zip(written.get(key).items()) {
                    if needs_default(before, default) {
                        let path = ["resources", default.list, default.resource.name()];
                        let amount = format_amount(default.resource, default.amount);
                        container.set_at(&path, amount.as_str().into());
                    }
                }
            });
        });
    }
}

/// Two LimitRanges give different defaults for one resource, and the first to be read wins.
fn assume_order(range: &str, default: &ResourceDefault<'_>, span: Span) -> Assumption {
    let resource = quote(default.resource.name());
    let condition = format!("the default for {resource} does not come from LimitRange {range}");
    Assumption::new("limit-range-order", Impact::MayChangeEitherWay, condition)
        .at(span)
        .help("The API server reads a namespace's LimitRanges in no fixed order. Set the amount yourself.")
}
