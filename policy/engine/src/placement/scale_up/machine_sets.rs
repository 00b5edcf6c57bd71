//! Makes node groups from the OpenShift MachineSets and Cluster API MachineDeployments that
//! cluster-autoscaler may grow.
//!
//! Follows kubernetes/autoscaler, `cluster-autoscaler/cloudprovider/clusterapi`.

use super::group::{Group, Limit, Source};
use super::new_node::{LabelMap, NewNode, Unlikely, ZONE};
use super::{ScaleUpRequest, daemons, new_node};
use slotwise_cluster::conventions::INSTANCE_TYPE_LABEL;
use slotwise_cluster::stores::scaling::{MachineDeployment, MachineSet, SetMetadata, SetSpec};
use slotwise_cluster::{Resource, Resources};

/// The kubelet of an OpenShift machine sets this label.
const WORKER: &str = "node-role.kubernetes.io/worker";

pub fn groups(request: &ScaleUpRequest<'_>) -> Vec<Group> {
    let lister = request.destination.lister;
    let sets = lister
        .all::<MachineSet>()
        .filter_map(|set| group(Source::MachineSet, &set.metadata, &set.spec, request));
    let deployments = lister
        .all::<MachineDeployment>()
        .filter_map(|set| group(Source::MachineDeployment, &set.metadata, &set.spec, request));
    sets.chain(deployments).collect()
}

fn group(
    source: Source,
    metadata: &SetMetadata,
    spec: &SetSpec,
    request: &ScaleUpRequest<'_>,
) -> Option<Group> {
    let most = metadata.annotations.max_size()?;
    let labels = declared_labels(metadata, spec);
    let members = members(metadata, spec, &labels, request);
    let sibling = new_node::typical(&members, request.cluster);
    let limit = Limit::of_nodes(most, spec.replicas);
    let new_nodes = match sibling.and_then(|index| NewNode::like(index, request.cluster)) {
        Some(copy) => vec![copy],
        None => declared(source, metadata, spec, labels, &limit, request),
    };
    Some(Group {
        name: source.named(&metadata.name),
        limits: vec![limit],
        members,
        new_nodes,
    })
}

fn declared_labels(metadata: &SetMetadata, spec: &SetSpec) -> LabelMap {
    let node = &spec.template.spec;
    let instance_type = node.instance_type().map(|each| (INSTANCE_TYPE_LABEL, each));
    let provided = instance_type
        .into_iter()
        .chain(node.zone().map(|each| (ZONE, each)));
    let written = node.metadata.labels.iter();
    new_node::label_map(
        provided
            .chain(written)
            .chain(metadata.annotations.node_labels()),
    )
}

/// Finds the set's existing nodes. On most providers a node is named after its set. On AWS, only
/// the labels show the set.
fn members(
    metadata: &SetMetadata,
    spec: &SetSpec,
    labels: &LabelMap,
    request: &ScaleUpRequest<'_>,
) -> Vec<usize> {
    if spec.replicas == 0 {
        return Vec::new();
    }
    let named = new_node::named_after(&format!("{}-", metadata.name), request.cluster);
    if !named.is_empty() {
        return named;
    }
    // If more nodes match than the set has replicas, other sets use the same labels.
    let labelled = new_node::labelled(labels, request.cluster);
    if labelled.len() as i64 <= spec.replicas {
        labelled
    } else {
        Vec::new()
    }
}

/// Builds a new node from the set's own description, for a set that has no node to copy.
fn declared(
    source: Source,
    metadata: &SetMetadata,
    spec: &SetSpec,
    mut labels: LabelMap,
    limit: &Limit,
    request: &ScaleUpRequest<'_>,
) -> Vec<NewNode> {
    let (node, cluster) = (&spec.template.spec, request.cluster);
    if source == Source::MachineSet {
        labels.entry(WORKER.to_owned()).or_default();
    }
    let types = cluster.domains(INSTANCE_TYPE_LABEL);
    let of_its_type = node
        .instance_type()
        .and_then(|name| new_node::typical(types.nodes(name), cluster));

    // An existing node of the same type shows how much is allocatable. Devices count only if the
    // set's annotations declare them.
    let capacity = metadata.annotations.capacity();
    let is_declared = capacity.get(&Resource::CPU) > 0;
    let mut size = Resources::default();
    if let Some(other) = of_its_type.and_then(|index| cluster.node(index)) {
        let shown = other.allocatable.iter();
        for (resource, amount) in shown.filter(|(resource, _)| new_node::is_basic(resource)) {
            size.add(&resource, amount);
        }
    }
    for (resource, amount) in capacity.iter() {
        if size.get(&resource) == 0 {
            size.add(&resource, amount);
        }
    }
    let taints = node.taints.iter().cloned();
    let taints = taints.chain(metadata.annotations.node_taints());
    let taints = taints.filter(|taint| !taint.is_temporary()).collect();
    let mut new_node = NewNode::new(labels, taints, size, request.daemons_like(of_its_type));
    let requests = &request.pod.pod.requests;
    let guesses_gpus = !is_declared && !capacity.has_gpu() && requests.has_gpu();
    new_node.assume_size(request, |resource| {
        new_node::is_basic(resource) || (guesses_gpus && resource.is_gpu())
    });
    // Upstream's `InstanceCapacity` ignores `gpu-count` without `gpu-type`. OpenShift's takes the GPUs to be NVIDIA's.
    let annotations = &metadata.annotations;
    let lacks_gpu_type = source == Source::MachineDeployment
        && !annotations.gpus.is_empty()
        && annotations.gpu_type.is_empty();
    if guesses_gpus {
        new_node.unlikely = Some(Unlikely::Devices);
    } else if lacks_gpu_type && requests.has_gpu() {
        new_node.unlikely = Some(Unlikely::NoGpuType);
    }
    match of_its_type {
        Some(_) => vec![new_node],
        None => daemons::allow_for_others(new_node, Some(limit), request),
    }
}
