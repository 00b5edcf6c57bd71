//! OpenShift's MachineSets and Cluster API's MachineDeployments, where cluster-autoscaler may grow them.

use super::group::{Group, Limit, Source};
use super::shape::{LabelMap, Shape, ZONE};
use super::{Demand, shape};
use slotwise_cluster::conventions::INSTANCE_TYPE_LABEL;
use slotwise_cluster::records::scaling::{MachineDeployment, MachineSet, SetMetadata, SetSpec};
use slotwise_cluster::{Resource, Resources};

/// The kubelet of an OpenShift machine sets it.
const WORKER: &str = "node-role.kubernetes.io/worker";

pub fn groups(demand: &Demand<'_>) -> Vec<Group> {
    let lister = demand.destination.lister;
    let sets = lister
        .all::<MachineSet>()
        .filter_map(|set| group(Source::MachineSet, &set.metadata, &set.spec, demand));
    let deployments = lister
        .all::<MachineDeployment>()
        .filter_map(|set| group(Source::MachineDeployment, &set.metadata, &set.spec, demand));
    sets.chain(deployments).collect()
}

fn group(
    source: Source,
    metadata: &SetMetadata,
    spec: &SetSpec,
    demand: &Demand<'_>,
) -> Option<Group> {
    let most = metadata.annotations.max_size()?;
    let labels = declared_labels(metadata, spec);
    let members = members(metadata, spec, &labels, demand);
    let sibling = shape::typical(&members, demand.cluster);
    let shape = sibling
        .and_then(|index| Shape::like(index, demand.cluster))
        .unwrap_or_else(|| declared(source, metadata, spec, labels, demand));
    Some(Group {
        name: source.named(&metadata.name),
        limits: vec![Limit::of_nodes(most, spec.replicas)],
        members,
        shapes: vec![shape],
    })
}

fn declared_labels(metadata: &SetMetadata, spec: &SetSpec) -> LabelMap {
    let node = &spec.template.spec;
    let instance_type = node.instance_type().map(|it| (INSTANCE_TYPE_LABEL, it));
    let provided = instance_type
        .into_iter()
        .chain(node.zone().map(|it| (ZONE, it)));
    let written = node.metadata.labels.iter();
    shape::label_map(
        provided
            .chain(written)
            .chain(metadata.annotations.node_labels()),
    )
}

/// A node is named after its set on most providers. On AWS, only its labels tell.
fn members(
    metadata: &SetMetadata,
    spec: &SetSpec,
    labels: &LabelMap,
    demand: &Demand<'_>,
) -> Vec<usize> {
    if spec.replicas == 0 {
        return Vec::new();
    }
    let named = shape::named_after(&format!("{}-", metadata.name), demand.cluster);
    if !named.is_empty() {
        return named;
    }
    // More nodes than it has replicas means that the labels are not its alone.
    let labelled = shape::labelled(labels, demand.cluster);
    if labelled.len() as i64 <= spec.replicas {
        labelled
    } else {
        Vec::new()
    }
}

fn declared(
    source: Source,
    metadata: &SetMetadata,
    spec: &SetSpec,
    mut labels: LabelMap,
    demand: &Demand<'_>,
) -> Shape {
    let (node, cluster) = (&spec.template.spec, demand.cluster);
    if source == Source::MachineSet {
        labels.entry(WORKER.to_owned()).or_default();
    }
    let types = cluster.domains(INSTANCE_TYPE_LABEL);
    let of_its_type = node
        .instance_type()
        .and_then(|name| shape::typical(types.nodes(name), cluster));

    // A real node shows what is left of a capacity, but only a declaration brings devices.
    let capacity = metadata.annotations.capacity();
    let is_declared = capacity.get(&Resource::CPU) > 0;
    let mut size = Resources::default();
    if let Some(other) = of_its_type.and_then(|index| cluster.node(index)) {
        let shown = other.allocatable.iter();
        for (resource, amount) in shown.filter(|(resource, _)| shape::is_basic(resource)) {
            size.add(&resource, amount);
        }
    }
    for (resource, amount) in capacity.iter() {
        if size.get(&resource) == 0 {
            size.add(&resource, amount);
        }
    }
    let taints = node.taints.iter().cloned();
    let taints = taints.chain(metadata.annotations.node_taints()).collect();
    let mut shape = Shape::new(labels, taints, size, demand.daemons_like(of_its_type));
    let guesses_gpus = !is_declared && !capacity.has_gpu() && demand.pod.pod.requests.gpus() > 0;
    shape.assume_size(demand, |resource| {
        shape::is_basic(resource) || (guesses_gpus && resource.is_gpu())
    });
    shape.is_unlikely = guesses_gpus;
    shape
}
