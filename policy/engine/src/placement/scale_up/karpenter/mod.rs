//! Karpenter's NodePools. Each could add a node of a type that the cluster shows, or of another.

mod choices;
mod unseen_type;

use super::group::{Group, Limit, Source};
use super::shape::{LabelMap, Shape, Uncertainty, ZONE};
use super::{Demand, shape};
use crate::scheduling::{PodInfo, node_affinity};
use choices::{Choices, is_hardware, is_well_known, normalized, requirement};
use slotwise_cluster::constraints::Requirement;
use slotwise_cluster::conventions::INSTANCE_TYPE_LABEL;
use slotwise_cluster::records::scaling::NodePool;
use slotwise_cluster::{Cluster, Node, Resource, Resources};

pub const POOL_LABEL: &str = "karpenter.sh/nodepool";

/// How many terms, and values of well-known labels, a pod may give Karpenter to choose among.
pub const MAX_CHOICES: usize = 500;

/// The devices that Karpenter knows an instance type to have, beside GPUs.
const DEVICES: [&str; 5] = [
    "aws.amazon.com/neuron",
    "aws.amazon.com/neuroncore",
    "habana.ai/gaudi",
    "vpc.amazonaws.com/efa",
    "vpc.amazonaws.com/pod-eni",
];

fn is_known_device(resource: &Resource) -> bool {
    [Resource::NVIDIA, Resource::AMD].contains(resource) || DEVICES.contains(&resource.name())
}

pub fn groups(demand: &Demand<'_>) -> Vec<Group> {
    if has_too_many_choices(demand) {
        return Vec::new();
    }
    let pools = demand.destination.lister.all::<NodePool>();
    pools
        .filter(|pool| pool.is_elastic())
        .map(|pool| group(pool, demand))
        .collect()
}

pub fn has_too_many_choices(demand: &Demand<'_>) -> bool {
    let constraints = &demand.pod.constraints;
    let terms = node_affinity::required_terms(constraints);
    let listed = terms.iter().flat_map(|term| &term.match_expressions);
    let open = listed.filter(|each| is_well_known(shape::canonical(&each.key.text)));
    let values: usize = open.map(|each| each.values.len().max(1)).sum();
    let selectors = constraints
        .node_selector
        .len()
        .saturating_mul(terms.len().max(1));
    demand.destination.lister.all::<NodePool>().next().is_some()
        && terms.len().max(values).max(selectors) > MAX_CHOICES
}

/// Whether the NodePool leaves the zone to its provider, which may have more than the cluster shows.
pub fn may_have_other_zones(name: &str, demand: &Demand<'_>) -> bool {
    let lists_zones = |each: &Requirement| each.key.text == ZONE && each.operator == "In";
    let pool = demand.destination.lister.get::<NodePool>("", name).found();
    pool.is_some_and(|pool| !allowed(pool).iter().any(lists_zones))
}

fn group(pool: &NodePool, demand: &Demand<'_>) -> Group {
    let cluster = demand.cluster;
    let members = cluster
        .domains(POOL_LABEL)
        .nodes(&pool.metadata.name)
        .to_vec();
    let allowed = allowed(pool);
    let seen = seen_types(&members, cluster);
    let mut shapes = Vec::new();
    for wanted in alternatives(demand.pod) {
        let choices = Choices {
            allowed: &allowed,
            wanted: &wanted,
            cluster,
        };
        let sets = label_sets(&choices, demand);
        for (index, sibling) in &seen {
            shapes.extend(of_seen_type(pool, &choices, &sets, *index, sibling, demand));
        }
        let names = seen
            .iter()
            .filter_map(|(_, it)| it.hardware.instance_type.clone());
        shapes.extend(unseen_type::shapes(
            pool,
            &choices,
            names.collect(),
            &members,
            demand,
        ));
    }
    for shape in &mut shapes {
        shape.doubts.extend(doubts(pool));
    }
    Group {
        name: Source::NodePool.named(&pool.metadata.name),
        limits: limits(pool, &members, cluster),
        members,
        shapes,
    }
}

fn doubts(pool: &NodePool) -> impl Iterator<Item = Uncertainty> {
    let required = pool.spec.template.spec.requirements.iter();
    let varied = required.filter(|each| each.min_values > 1);
    varied
        .map(|each| Uncertainty::Variety(each.key.text.clone(), each.min_values))
        .chain((!pool.is_ready()).then_some(Uncertainty::Failing))
}

fn limits(pool: &NodePool, members: &[usize], cluster: &Cluster) -> Vec<Limit> {
    let limits = pool.spec.limits.0.iter().map(|(resource, most)| {
        let mut limit = Limit {
            resource: (resource.name() != "nodes").then(|| resource.clone()),
            most: resource.amount(*most),
            used: 0,
        };
        match pool.status.resources.get(resource) {
            Some(used) => limit.used = resource.amount(used),
            None => (members.iter())
                .filter_map(|index| cluster.node(*index))
                .for_each(|node| limit.charge(node)),
        }
        limit
    });
    limits.collect()
}

fn exactly((key, value): (&str, &str)) -> Requirement {
    requirement(shape::canonical(key), "In", vec![value.to_owned()])
}

fn allowed(pool: &NodePool) -> Vec<Requirement> {
    let template = &pool.spec.template;
    let own = [(POOL_LABEL, pool.metadata.name.as_str())];
    let labels = template.metadata.labels.iter().chain(own).map(exactly);
    let required = template.spec.requirements.iter();
    labels
        .chain(required.map(|each| normalized(&each.of_labels())))
        .collect()
}

/// The pod's selector with each of its terms in turn.
fn alternatives(pod: &PodInfo) -> Vec<Vec<Requirement>> {
    let selector = || pod.constraints.node_selector.iter().map(exactly);
    match node_affinity::required_terms(&pod.constraints) {
        [] => vec![selector().collect()],
        terms => terms
            .iter()
            .map(|term| term.match_expressions.iter().map(normalized))
            .map(|term| selector().chain(term).collect())
            .collect(),
    }
}

/// A node of each instance type, and the NodePool's own where it has one.
fn seen_types<'a>(members: &[usize], cluster: &'a Cluster) -> Vec<(usize, &'a Node)> {
    let types = cluster.domains(INSTANCE_TYPE_LABEL);
    let mut names: Vec<&str> = types.values().collect();
    names.sort_unstable();
    let sibling = |name: &str| {
        let is_of_type = |index: &usize| {
            let node = cluster.node(*index);
            node.is_some_and(|it| it.hardware.instance_type.as_deref() == Some(name))
        };
        let own: Vec<usize> = members.iter().copied().filter(is_of_type).collect();
        let index =
            shape::typical(&own, cluster).or_else(|| shape::typical(types.nodes(name), cluster))?;
        Some((index, cluster.node(index)?))
    };
    names.into_iter().filter_map(sibling).collect()
}

fn of_seen_type(
    pool: &NodePool,
    choices: &Choices<'_>,
    label_sets: &[LabelMap],
    index: usize,
    sibling: &Node,
    demand: &Demand<'_>,
) -> Vec<Shape> {
    let mut keys = choices.allowed.iter().map(|each| each.key.text.as_str());
    if !keys.all(|key| !is_hardware(key) || choices.allows(key, sibling.labels.value(key))) {
        return Vec::new();
    }
    let hardware = shape::label_map(sibling.labels.iter().filter(|(key, _)| is_hardware(key)));
    let mut size = Resources::default();
    for (resource, amount) in sibling.allocatable.iter() {
        if shape::is_basic(&resource) || resource == Resource::PODS || is_known_device(&resource) {
            size.add(&resource, amount);
        }
    }
    let build = |mut labels: LabelMap| {
        labels.retain(|key, _| !is_hardware(key));
        labels.extend(hardware.clone());
        let mut shape = new_node(pool, choices, labels, size.clone(), Some(index), demand);
        shape.node.capacity = sibling.capacity.clone();
        shape
    };
    label_sets.iter().cloned().map(build).collect()
}

fn new_node(
    pool: &NodePool,
    choices: &Choices<'_>,
    labels: LabelMap,
    size: Resources,
    sibling: Option<usize>,
    demand: &Demand<'_>,
) -> Shape {
    let unproven = choices.unproven(&labels).into_iter();
    let taints = pool.spec.template.spec.taints.clone();
    let mut shape = Shape::new(labels, taints, size, demand.daemons_like(sibling));
    shape.doubts = unproven
        .map(|(key, value)| Uncertainty::Label(key, value))
        .collect();
    shape
}

/// Enough sets of labels for each zone, and each domain that the pod spreads over, to be in one.
fn label_sets(choices: &Choices<'_>, demand: &Demand<'_>) -> Vec<LabelMap> {
    let mut topology: Vec<&str> = demand.topology_keys().map(shape::canonical).collect();
    topology.push(ZONE);
    let mut options = Vec::new();
    for key in choices.keys(&topology) {
        let mut values = choices.values(key);
        if !topology.contains(&key) {
            values.truncate(1);
        }
        options.push((key, values));
    }
    let count = options.iter().map(|(_, values)| values.len()).max();
    let set = |turn: usize| {
        let chosen = options.iter().filter_map(|(key, values)| {
            let value = values.get(turn.checked_rem(values.len())?)?;
            Some((*key, value.as_str()))
        });
        shape::label_map(chosen)
    };
    (0..count.unwrap_or(0).max(1)).map(set).collect()
}
