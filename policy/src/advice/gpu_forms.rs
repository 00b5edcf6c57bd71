//! GPUs that are there, but not under the name or in the form that a pod asks for.

use super::Subject;
use slotwise_cluster::{Node, Resource};
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding, words};
use slotwise_engine::scheduling::{Rejection, node_affinity};
use std::collections::BTreeSet;

/// A sentence on what the pod's nodes offer in place of a resource of which they have too little.
pub fn offered_instead(subject: Subject<'_>, resource: &Resource) -> Option<String> {
    let mut forms = BTreeSet::new();
    for node in selected(subject).filter(|_| resource.is_gpu()) {
        for (other, _) in node
            .allocatable
            .iter()
            .filter(|(other, _)| other.is_gpu() && other != resource)
        {
            let part = node
                .hardware
                .part_of_a_gpu(&other)
                .map(|part| format!(" ({part})"));
            forms.insert(format!(
                "{}{}",
                quote(other.name()),
                part.unwrap_or_default()
            ));
        }
    }
    let forms = Vec::from_iter(forms).join(", ");
    (!forms.is_empty()).then(|| format!("Nodes that it may use offer their GPUs as {forms}."))
}

/// What one unit of the resource is on the pod's nodes, where that is less than a GPU.
pub fn unit_of(subject: Subject<'_>, resource: &Resource) -> Option<String> {
    let (nodes, parts) = parts(resource, selected(subject))?;
    Some(format!("On {nodes}, each is a {parts}."))
}

/// For a pod that starts, where a GPU that it asks for is only a part of one.
pub fn only_a_part(subject: Subject<'_>, nodes: &[usize]) -> Option<Finding> {
    let index = subject
        .pod
        .needs
        .iter()
        .position(|(resource, _)| *resource == Resource::NVIDIA)?;
    let nodes = nodes
        .iter()
        .filter_map(|index| subject.cluster.node(*index));
    let (nodes, parts) = parts(&Resource::NVIDIA, nodes)?;
    let message = format!(
        "On {nodes} that it can take, each `nvidia.com/gpu` is a {parts}, and not a whole GPU."
    );
    let finding = Code::SharedDevices.at(subject.span_of(&Rejection::Resource(index)), message);
    Some(finding.help("Select other nodes, if it needs a whole one."))
}

fn selected(subject: Subject<'_>) -> impl Iterator<Item = &Node> {
    let nodes = subject.cluster.nodes();
    nodes.filter(move |node| node_affinity::admits(&subject.pod.constraints, node))
}

/// "2 nodes", and "time slice, 4 per GPU".
fn parts<'a>(
    resource: &Resource,
    nodes: impl Iterator<Item = &'a Node>,
) -> Option<(String, String)> {
    let shared =
        nodes.filter(|node| node.hardware.sharing.is_some() && node.allocatable.get(resource) > 0);
    let parts: Vec<_> = shared
        .filter_map(|node| node.hardware.part_of_a_gpu(resource))
        .collect();
    let kinds: BTreeSet<String> = parts.iter().map(ToString::to_string).collect();
    (!parts.is_empty()).then(|| {
        (
            words::count(parts.len(), "node"),
            Vec::from_iter(kinds).join(", or a "),
        )
    })
}
