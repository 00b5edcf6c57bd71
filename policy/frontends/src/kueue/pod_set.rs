//! A pod template as Kueue reads it.
//!
//! Follows Kueue 0.19.2, `AdjustResources` in `pkg/workload/resources.go`, and `pkg/controller/jobframework/tas.go`.

use crate::admission::plugins;
use crate::submission::PodSet;
use slotwise_cluster::stores::queued_workloads::TopologyRequest;
use slotwise_document::YamlNode;
use slotwise_engine::Destination;
use slotwise_engine::kueue::QueuedPodSet;
use slotwise_engine::scheduling::PodInfo;

/// Also returns the pods' priority. Kueue adds a LimitRange's defaults and a RuntimeClass's overhead itself.
pub fn of(set: &PodSet, destination: Destination<'_>) -> Option<(QueuedPodSet, i64)> {
    let written = PodInfo::written(&set.template.pod)?;
    let admitted = plugins::pod_info(set.template.clone(), destination)?;
    let pod_set = QueuedPodSet {
        count: set.count,
        min_count: None,
        requests: admitted.pod.requests,
        constraints: written.constraints,
        topology: topology_request(set.template.pod.at("metadata.annotations")),
    };
    Some((pod_set, admitted.pod.priority))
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
        unconstrained: text("unconstrained-topology").parse().ok(),
        group: text("group-name"),
        slice_level: text("slice-required-topology"),
        slice_size: text("slice-size").parse().unwrap_or(0),
        slice_layers: slotwise_json::read(layers.as_bytes()).unwrap_or_default(),
    }
}
