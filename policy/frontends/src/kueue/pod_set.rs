//! A pod template as Kueue reads it.
//!
//! Follows Kueue 0.19.2, `AdjustResources` in `pkg/workload/resources.go`, and `pkg/controller/jobframework/tas.go`.

use super::roles::Role;
use crate::admission::plugins;
use slotwise_cluster::stores::queued_workloads::TopologyRequest;
use slotwise_document::YamlNode;
use slotwise_engine::Destination;
use slotwise_engine::kueue::QueuedPodSet;
use slotwise_engine::scheduling::PodInfo;

/// Kueue adds a LimitRange's defaults and a RuntimeClass's overhead to a template itself. Only from a
/// pod does Kueue get the selectors and tolerations that the API server adds.
pub fn of(role: &Role, is_pod: bool, destination: Destination<'_>) -> Option<QueuedPodSet> {
    let admitted = plugins::pod_info(role.template.clone(), destination)?;
    Some(QueuedPodSet {
        count: role.count,
        min_count: None,
        requests: admitted.pod.requests,
        constraints: if is_pod {
            admitted.constraints
        } else {
            PodInfo::written(&role.template.pod)?.constraints
        },
        topology: topology_request(role.template.pod.at("metadata.annotations")),
    })
}

/// The priority of `class`, or else of the first PriorityClass that a template names. Follows `ExtractPriority`.
pub fn priority(roles: &[Role], class: &YamlNode, destination: Destination<'_>) -> Option<i64> {
    let names_class = |role: &&Role| !role.template.spec().get("priorityClassName").is_unset();
    let mut template = roles
        .iter()
        .find(names_class)
        .or(roles.first())?
        .template
        .clone();
    if !class.is_unset() {
        template
            .pod
            .set_at(&["spec", "priorityClassName"], class.clone());
    }
    Some(plugins::pod_info(template, destination)?.pod.priority)
}

/// Follows Go's `strconv.ParseBool`.
pub fn parse_bool(text: &str) -> Option<bool> {
    match text {
        "1" | "t" | "T" | "true" | "True" | "TRUE" => Some(true),
        "0" | "f" | "F" | "false" | "False" | "FALSE" => Some(false),
        _ => None,
    }
}

fn topology_request(annotations: &YamlNode) -> TopologyRequest {
    let text = |name: &str| {
        annotations
            .get(&format!("kueue.x-k8s.io/podset-{name}"))
            .text()
            .to_owned()
    };
    let layers = text("slice-required-topology-constraints");
    TopologyRequest {
        required: text("required-topology"),
        preferred: text("preferred-topology"),
        unconstrained: parse_bool(&text("unconstrained-topology")),
        group: text("group-name"),
        slice_level: text("slice-required-topology"),
        slice_size: text("slice-size").parse().unwrap_or(0),
        slice_layers: slotwise_json::read(layers.as_bytes()).unwrap_or_default(),
    }
}
