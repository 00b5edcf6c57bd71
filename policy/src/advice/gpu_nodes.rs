//! A pod that needs no GPU, and may still take a GPU node's CPUs and memory.

use super::Subject;
use crate::pools::gpu_label;
use slotwise_api::CpuPreference;
use slotwise_cluster::Node;
use slotwise_document::{Change, Code, Finding, Span, YamlNode, words};
use slotwise_engine::placement::Placement;
use slotwise_engine::scheduling::node_affinity;
use slotwise_frontends::admission::plugins::cpu_preference;
use slotwise_frontends::admission::plugins::cpu_preference::PREFERRED;

pub fn may_take_one(subject: Subject<'_>, placement: &Placement<'_>) -> Option<Finding> {
    let Subject { pod, set, .. } = subject;
    let zero = zero_gpus(set.template.spec());
    let has_no_slots = set.slots == Some(0);
    if pod.pod.requests.has_gpu() || !(has_no_slots || zero.is_some()) {
        return None;
    }
    let open = placement.now.passed.iter();
    let open = open.filter_map(|index| subject.cluster.node(*index));
    let is_at_risk =
        |node: &&Node| node.allocatable.has_gpu() && (has_no_slots || pod.needs_plugin_on(node));
    let best = node_affinity::best(&pod.constraints, open).into_iter();
    let nodes = match best.filter(is_at_risk).count() {
        0 => return None,
        count => words::count(count, "GPU node"),
    };
    let finding = match zero.filter(|_| !has_no_slots) {
        Some(span) => Code::CpuTaskOnGpuNode.at(
            span,
            format!("Asking for 0 GPUs makes it tolerate their taint, so it may land on {nodes}."),
        ),
        None => Code::CpuTaskOnGpuNode.at(
            set.places.size,
            format!("It has no slots, and may land on {nodes}."),
        ),
    };
    let mut finding = finding.help("There it can strand GPUs. Prefer the nodes without any.");
    if let Some(change) = prefer_cpu_nodes(subject) {
        finding = finding.fix("Prefer nodes without GPUs", change);
    }
    Some(finding)
}

/// The key of a request or a limit of zero GPUs.
fn zero_gpus(spec: &YamlNode) -> Option<Span> {
    let containers = spec.get("containers").items().iter();
    let amounts = containers
        .flat_map(|each| ["limits", "requests"].map(|side| each.get("resources").get(side)));
    let mut entries = amounts.flat_map(YamlNode::entries);
    let zero = entries.find(|entry| {
        entry.key.ends_with("/gpu") && entry.value.scalar().is_some_and(|amount| amount == "0")
    });
    zero.map(|entry| entry.key_span)
}

/// `None` if the pod has the preference, or no label tells the cluster's GPU nodes apart.
fn prefer_cpu_nodes(subject: Subject<'_>) -> Option<Change> {
    let chosen: CpuPreference = subject
        .destination
        .settings
        .prefer_cpu_nodes
        .clone()
        .unwrap_or_default();
    let preference = match gpu_label::fault(&chosen, [subject.cluster]) {
        Some(fault) => fault.better?,
        None => chosen,
    };
    let (places, spec) = (&subject.set.places, subject.set.template.spec());
    let terms = spec.at("affinity.nodeAffinity").get(PREFERRED);
    if cpu_preference::is_among(&preference, terms) {
        return None;
    }
    // The list replaces a pool's, so it repeats the terms that the pod has.
    let mut terms = terms.items().to_vec();
    terms.push(cpu_preference::term(&preference));
    let path = [
        &places.spec_path[..],
        &["affinity", "nodeAffinity", PREFERRED],
    ]
    .concat();
    Some(Change::set(places.root, &path, YamlNode::list(terms)))
}
