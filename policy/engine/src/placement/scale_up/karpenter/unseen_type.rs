//! Describes a new node of an instance type that no node in the cluster has. Only the requirements
//! show its size.

use super::choices::{Choices, instance_property, requirement};
use super::{build_node, devices, label_sets};
use crate::placement::scale_up::new_node::{LabelMap, NewNode, ScaleUpUncertainty, Unlikely};
use crate::placement::scale_up::{ScaleUpRequest, new_node};
use slotwise_cluster::conventions::INSTANCE_TYPE_LABEL;
use slotwise_cluster::stores::scaling::NodePool;
use slotwise_cluster::{Resource, Resources};

/// Returns no nodes if the NodePool or the pod allows only the instance types in `seen`.
pub fn new_nodes(
    pool: &NodePool,
    choices: &Choices<'_>,
    mut seen: Vec<String>,
    members: &[usize],
    request: &ScaleUpRequest<'_>,
) -> Vec<NewNode> {
    let named = choices.values(INSTANCE_TYPE_LABEL);
    let is_pinned = choices.is_bounded(INSTANCE_TYPE_LABEL);
    if is_pinned
        && named.iter().all(|name| seen.contains(name))
        && has_provider_labels(choices, &named)
    {
        return Vec::new();
    }
    seen.retain(|name| has_provider_labels(choices, std::slice::from_ref(name)));
    let mut allowed = choices.allowed.to_vec();
    allowed.push(requirement(INSTANCE_TYPE_LABEL, "NotIn", seen));
    let choices = &Choices {
        allowed: &allowed,
        ..*choices
    };
    let (size, size_labels) = size(choices, request);
    let may_have = |resource: &Resource| {
        new_node::is_basic(resource)
            || (devices::is_known(resource) && !is_ruled_out(resource, choices))
    };
    let needs = || request.pod.needs.iter().map(|(resource, _)| resource);
    let is_unlikely = is_narrowed(choices)
        && needs()
            .filter(|resource| devices::is_known(resource))
            .any(|device| !has_sign_of(device, pool, choices, members));
    let has_unknown_cost = [Resource::CPU, Resource::MEMORY]
        .iter()
        .any(|resource| pool.spec.limits.get(resource).is_some() && size.get(resource) == 0);
    let mut new_nodes = Vec::new();
    for mut labels in label_sets(choices, request) {
        labels.extend(size_labels.clone());
        let mut new_node = build_node(pool, choices, labels, size.clone(), None, request);
        new_node.assume_size(request, may_have);
        // A label gives the node's capacity, of which the system reserves an unknown part.
        new_node.mark_size_uncertain(needs().filter(|each| new_node::is_basic(each)).cloned());
        if has_unknown_cost && new_node.uncertainties.is_empty() {
            new_node
                .uncertainties
                .push(ScaleUpUncertainty::WithinLimits);
        }
        // A node counts against the NodePool's limits even if the pod requests nothing.
        let mut least = size.clone();
        for (resource, amount) in new_node.node.allocatable.iter() {
            if resource.is_gpu() {
                least.add(&resource, amount - size.get(&resource));
            }
        }
        new_node.node.capacity = devices::least_capacity(&least);
        new_node.unlikely = is_unlikely.then_some(Unlikely::Devices);
        let mut smaller = None;
        if has_unknown_cost && least.has_gpu() && !is_unlikely {
            let mut small = new_node.clone();
            small.node.capacity = devices::smallest_capacity(&least);
            small.unlikely = Some(Unlikely::SmallType);
            smaller = Some(small);
        }
        new_nodes.push(new_node);
        new_nodes.extend(smaller);
    }
    new_nodes
}

/// Whether existing nodes of these types have the labels that the requirements test. Only nodes
/// that Karpenter created have its provider's labels.
fn has_provider_labels(choices: &Choices<'_>, types: &[String]) -> bool {
    let (cluster, domains) = (
        choices.cluster,
        choices.cluster.domains(INSTANCE_TYPE_LABEL),
    );
    let is_labelled = |index: &usize| {
        let node = cluster.node(*index);
        node.is_some_and(|each| {
            each.labels
                .iter()
                .any(|(key, _)| instance_property(key).is_some())
        })
    };
    !choices
        .keys(&[])
        .into_iter()
        .any(|key| instance_property(key).is_some())
        || (types.iter()).all(|name| domains.nodes(name).iter().any(is_labelled))
}

/// Returns the smallest allowed size that holds the pod, or else the largest allowed size, with the
/// labels for that size.
fn size(choices: &Choices<'_>, request: &ScaleUpRequest<'_>) -> (Resources, LabelMap) {
    let requests = &request.pod.pod.requests;
    let gpu = match requests.get(&Resource::AMD) {
        0 => Resource::NVIDIA,
        _ => Resource::AMD,
    };
    let (mut size, mut labels) = (Resources::default(), LabelMap::new());
    for key in choices.keys(&[]) {
        let (resource, unit, reserved) = match instance_property(key) {
            _ if !choices.is_bounded(key) => continue,
            Some("cpu") => (&Resource::CPU, 1000, 1),
            Some("memory") => (&Resource::MEMORY, 1 << 20, 1),
            Some("gpu-count") => (&gpu, 1, 0),
            _ => continue,
        };
        let needed = requests
            .get(resource)
            .saturating_mul(request.copies_on_one_node);
        let amount = |count: i64| count.saturating_mul(unit);
        let values = choices.values(key);
        let counts = || values.iter().filter_map(|value| value.parse::<i64>().ok());
        let enough = counts().filter(|count| amount(*count) >= needed.saturating_add(reserved));
        if let Some(count) = enough.min().or(counts().max())
            && size.get(resource) == 0
        {
            size.add(resource, amount(count).max(0));
            labels.insert(key.to_owned(), count.to_string());
        }
    }
    (size, labels)
}

fn is_about_gpus(key: &str) -> bool {
    instance_property(key).is_some_and(|instance_property| instance_property.starts_with("gpu-"))
}

/// Whether the requirements exclude instance types that have this GPU.
fn is_ruled_out(device: &Resource, choices: &Choices<'_>) -> bool {
    let maker = device.name().split('.').next();
    let rules_out = |key: &str| match instance_property(key) {
        Some("gpu-manufacturer") => !choices.allows(key, maker),
        Some("gpu-count") if choices.is_bounded(key) => {
            choices.values(key).iter().all(|each| each == "0")
        }
        _ => false,
    };
    let forbids = choices
        .allowed
        .iter()
        .any(|each| is_about_gpus(&each.key.text) && each.operator == "DoesNotExist");
    devices::has_gpu_labels(device) && (forbids || choices.keys(&[]).into_iter().any(rules_out))
}

fn names_types(key: &str) -> bool {
    key == INSTANCE_TYPE_LABEL
        || matches!(instance_property(key), Some("category" | "family" | "name"))
}

/// Whether only some families of instance types are allowed.
fn is_narrowed(choices: &Choices<'_>) -> bool {
    let mut keys = choices.keys(&[]).into_iter();
    keys.any(|key| names_types(key) && choices.is_bounded(key))
}

/// Whether the NodePool's limits, taints, nodes or requirements suggest that it provides this
/// device.
fn has_sign_of(
    device: &Resource,
    pool: &NodePool,
    choices: &Choices<'_>,
    members: &[usize],
) -> bool {
    let has_it = |index: &usize| {
        let node = choices.cluster.node(*index);
        node.is_some_and(|each| each.allocatable.get(device) > 0)
    };
    let describes_it = |key: &str| {
        if devices::is_neuron(device) {
            instance_property(key).is_some_and(|property| property.starts_with("accelerator-"))
        } else {
            devices::has_gpu_labels(device) && is_about_gpus(key)
        }
    };
    let hints = |key: &str| {
        let suggests = |name: &String| devices::name_suggests(name, device);
        (describes_it(key) && !choices.values(key).is_empty())
            || (names_types(key)
                && choices.is_bounded(key)
                && choices.values(key).iter().any(suggests))
    };
    let mut taints = pool.spec.template.spec.taints.iter();
    pool.spec.limits.get(device).is_some()
        || taints.any(|taint| taint.key == device.name())
        || members.iter().any(has_it)
        || choices.keys(&[]).into_iter().any(hints)
}
