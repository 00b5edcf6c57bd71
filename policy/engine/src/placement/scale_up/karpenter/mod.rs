//! Describes the nodes that Karpenter's NodePools could add, both of instance types that the
//! cluster already has and of other types.
//!
//! Follows Karpenter, `pkg/controllers/provisioning/scheduling`.

mod choices;
mod devices;
mod unseen_type;

use super::group::{Group, Limit, Source};
use super::new_node::{LabelMap, NewNode, ScaleUpUncertainty, Unlikely, ZONE};
use super::{ScaleUpRequest, new_node};
use crate::scheduling::{PodInfo, node_affinity};
use choices::{Choices, is_hardware, is_well_known, normalized, requirement};
use slotwise_cluster::constraints::Requirement;
use slotwise_cluster::conventions::INSTANCE_TYPE_LABEL;
use slotwise_cluster::stores::scaling::NodePool;
use slotwise_cluster::{Cluster, Node, Resource, Resources};

pub const POOL_LABEL: &str = "karpenter.sh/nodepool";

/// NodePools are tried only for a pod with at most this many affinity terms or values of well-known
/// labels.
pub const MAX_CHOICES: usize = 500;

pub fn groups(request: &ScaleUpRequest<'_>) -> Vec<Group> {
    if has_too_many_choices(request) {
        return Vec::new();
    }
    let pools = request.destination.lister.all::<NodePool>();
    pools
        .filter(|pool| pool.is_elastic())
        .map(|pool| group(pool, request))
        .collect()
}

pub fn has_too_many_choices(request: &ScaleUpRequest<'_>) -> bool {
    let constraints = &request.pod.constraints;
    let terms = node_affinity::required_terms(constraints);
    let listed = terms.iter().flat_map(|term| &term.match_expressions);
    let open = listed.filter(|each| is_well_known(new_node::canonical(&each.key.text)));
    let values: usize = open.map(|each| each.values.len().max(1)).sum();
    let selectors = constraints
        .node_selector
        .len()
        .saturating_mul(terms.len().max(1));
    request
        .destination
        .lister
        .all::<NodePool>()
        .next()
        .is_some()
        && terms.len().max(values).max(selectors) > MAX_CHOICES
}

/// Whether the NodePool does not list its zones, so that its provider may have zones that the
/// cluster does not show.
pub fn may_have_other_zones(name: &str, request: &ScaleUpRequest<'_>) -> bool {
    let lists_zones = |each: &Requirement| each.key.text == ZONE && each.operator == "In";
    let pool = request.destination.lister.get::<NodePool>("", name).found();
    pool.is_some_and(|pool| !allowed(pool).iter().any(lists_zones))
}

fn group(pool: &NodePool, request: &ScaleUpRequest<'_>) -> Group {
    let cluster = request.cluster;
    let members = cluster
        .domains(POOL_LABEL)
        .nodes(&pool.metadata.name)
        .to_vec();
    let allowed = allowed(pool);
    let seen = seen_types(&members, cluster);
    let mut new_nodes = Vec::new();
    for wanted in alternatives(request.pod) {
        let choices = Choices {
            allowed: &allowed,
            wanted: &wanted,
            cluster,
        };
        let sets = label_sets(&choices, request);
        for (index, sibling) in &seen {
            new_nodes.extend(of_seen_type(
                pool, &choices, &sets, *index, sibling, request,
            ));
        }
        let names = seen
            .iter()
            .filter_map(|(_, each)| each.hardware.instance_type.clone());
        new_nodes.extend(unseen_type::new_nodes(
            pool,
            &choices,
            names.collect(),
            &members,
            request,
        ));
    }
    for new_node in &mut new_nodes {
        new_node.uncertainties.extend(uncertainties(pool));
    }
    Group {
        name: Source::NodePool.named(&pool.metadata.name),
        limits: limits(pool, &members, cluster),
        members,
        new_nodes,
    }
}

fn uncertainties(pool: &NodePool) -> impl Iterator<Item = ScaleUpUncertainty> {
    let required = pool.spec.template.spec.requirements.iter();
    let varied = required.filter(|each| each.min_values > 1);
    varied
        .map(|each| ScaleUpUncertainty::Variety(each.key.text.clone(), each.min_values))
        .chain((!pool.is_ready()).then_some(ScaleUpUncertainty::Failing))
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
            None => {
                for node in members.iter().filter_map(|index| cluster.node(*index)) {
                    limit.charge(node);
                }
            }
        }
        limit
    });
    limits.collect()
}

fn exactly((key, value): (&str, &str)) -> Requirement {
    requirement(new_node::canonical(key), "In", vec![value.to_owned()])
}

fn allowed(pool: &NodePool) -> Vec<Requirement> {
    let template = &pool.spec.template;
    let own = [(POOL_LABEL, pool.metadata.name.as_str())];
    let labels = template.metadata.labels.iter().chain(own).map(exactly);
    let required = template.spec.requirements.iter();
    labels
        .chain(required.map(|each| normalized(&each.to_label_requirement())))
        .collect()
}

/// Returns one list of requirements for each node affinity term. Each list includes the pod's
/// `nodeSelector`.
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

/// Returns one node of each instance type in the cluster. A node of the NodePool itself is
/// preferred.
fn seen_types<'a>(members: &[usize], cluster: &'a Cluster) -> Vec<(usize, &'a Node)> {
    let types = cluster.domains(INSTANCE_TYPE_LABEL);
    let mut names: Vec<&str> = types.values().collect();
    names.sort_unstable();
    let sibling = |name: &str| {
        let is_of_type = |index: &usize| {
            let node = cluster.node(*index);
            node.is_some_and(|each| each.hardware.instance_type.as_deref() == Some(name))
        };
        let own: Vec<usize> = members.iter().copied().filter(is_of_type).collect();
        let index = new_node::typical(&own, cluster)
            .or_else(|| new_node::typical(types.nodes(name), cluster))?;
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
    request: &ScaleUpRequest<'_>,
) -> Vec<NewNode> {
    let mut keys = choices.allowed.iter().map(|each| each.key.text.as_str());
    if !keys.all(|key| !is_hardware(key) || choices.allows(key, sibling.labels.value(key))) {
        return Vec::new();
    }
    let hardware = new_node::label_map(sibling.labels.iter().filter(|(key, _)| is_hardware(key)));
    let mut size = Resources::default();
    for (resource, amount) in sibling.allocatable.iter() {
        if new_node::is_basic(&resource)
            || resource == Resource::PODS
            || devices::is_known(&resource)
        {
            size.add(&resource, amount);
        }
    }
    let type_name = sibling
        .hardware
        .instance_type
        .as_deref()
        .unwrap_or_default();
    let gpus = devices::gpus_behind_shares(sibling);
    let mut new_nodes = Vec::new();
    for mut labels in label_sets.iter().cloned() {
        labels.retain(|key, _| !is_hardware(key));
        labels.extend(hardware.clone());
        let mut new_node = build_node(pool, choices, labels, size.clone(), Some(index), request);
        new_node.node.capacity = sibling.capacity.clone();
        new_node.assume_size(request, |resource| {
            devices::is_network(resource) && devices::name_suggests(type_name, resource)
        });
        if let Some(gpus) = gpus {
            new_nodes.push(NewNode {
                unlikely: Some(Unlikely::GpuShares),
                ..new_node.clone()
            });
            for amounts in [&mut new_node.node.allocatable, &mut new_node.node.capacity] {
                amounts.add(&Resource::NVIDIA, gpus - amounts.get(&Resource::NVIDIA));
            }
        }
        new_nodes.push(new_node);
    }
    new_nodes
}

fn build_node(
    pool: &NodePool,
    choices: &Choices<'_>,
    labels: LabelMap,
    size: Resources,
    sibling: Option<usize>,
    request: &ScaleUpRequest<'_>,
) -> NewNode {
    let unproven = choices.unproven(&labels).into_iter();
    let taints = pool.spec.template.spec.taints.clone();
    let mut new_node = NewNode::new(labels, taints, size, request.daemons_like(sibling));
    new_node.uncertainties = unproven
        .map(|(key, value)| ScaleUpUncertainty::Label(key, value))
        .collect();
    new_node
}

/// Returns enough sets of labels to cover each zone, and each domain that the pod's topology rules
/// name.
fn label_sets(choices: &Choices<'_>, request: &ScaleUpRequest<'_>) -> Vec<LabelMap> {
    let mut topology: Vec<&str> = request.topology_keys().map(new_node::canonical).collect();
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
        new_node::label_map(chosen)
    };
    (0..count.unwrap_or(0).max(1)).map(set).collect()
}
