//! A node of an instance type that the cluster does not show. Only requirements tell its size.

use super::choices::{Choices, aspect, requirement};
use super::{is_known_device, label_sets, new_node};
use crate::placement::scale_up::shape::{LabelMap, Shape};
use crate::placement::scale_up::{Demand, shape};
use slotwise_cluster::conventions::INSTANCE_TYPE_LABEL;
use slotwise_cluster::records::scaling::NodePool;
use slotwise_cluster::{Resource, Resources};

/// Empty if the NodePool or the pod allows only the types in `seen`.
pub fn shapes(
    pool: &NodePool,
    choices: &Choices<'_>,
    mut seen: Vec<String>,
    members: &[usize],
    demand: &Demand<'_>,
) -> Vec<Shape> {
    let named = choices.values(INSTANCE_TYPE_LABEL);
    let is_pinned = choices.is_bounded(INSTANCE_TYPE_LABEL);
    if is_pinned && named.iter().all(|name| seen.contains(name)) && is_shown(choices, &named) {
        return Vec::new();
    }
    seen.retain(|name| is_shown(choices, std::slice::from_ref(name)));
    let mut allowed = choices.allowed.to_vec();
    allowed.push(requirement(INSTANCE_TYPE_LABEL, "NotIn", seen));
    let choices = &Choices {
        allowed: &allowed,
        ..*choices
    };
    let (size, size_labels) = size(choices, demand);
    let may_have = |resource: &Resource| {
        shape::is_basic(resource) || (is_known_device(resource) && !is_ruled_out(resource, choices))
    };
    let needs = || demand.pod.needs.iter().map(|(resource, _)| resource);
    let is_unlikely = is_narrowed(choices)
        && needs()
            .filter(|resource| is_known_device(resource))
            .any(|device| !has_sign_of(device, pool, choices, members));
    let build = |mut labels: LabelMap| {
        labels.extend(size_labels.clone());
        let mut shape = new_node(pool, choices, labels, size.clone(), None, demand);
        shape.assume_size(demand, may_have);
        // A label gives a capacity, of which the system keeps an unknown part.
        shape.doubt_size(needs().filter(|it| shape::is_basic(it)).cloned());
        // However little the pod asks for, a node counts against the limits.
        shape.node.capacity = size.clone();
        for (resource, least) in [(Resource::CPU, 1000), (Resource::MEMORY, 1)] {
            let lacking = (least - size.get(&resource)).max(0);
            shape.node.capacity.add(&resource, lacking);
        }
        shape.is_unlikely = is_unlikely;
        shape
    };
    label_sets(choices, demand).into_iter().map(build).collect()
}

/// Whether nodes of these types have the labels to be judged by. Only Karpenter's own carry its provider's.
fn is_shown(choices: &Choices<'_>, types: &[String]) -> bool {
    let (cluster, domains) = (
        choices.cluster,
        choices.cluster.domains(INSTANCE_TYPE_LABEL),
    );
    let is_labelled = |index: &usize| {
        let node = cluster.node(*index);
        node.is_some_and(|it| it.labels.iter().any(|(key, _)| aspect(key).is_some()))
    };
    !choices
        .keys(&[])
        .into_iter()
        .any(|key| aspect(key).is_some())
        || (types.iter()).all(|name| domains.nodes(name).iter().any(is_labelled))
}

/// The smallest amounts that the requirements allow and that hold the pod, or else the largest.
fn size(choices: &Choices<'_>, demand: &Demand<'_>) -> (Resources, LabelMap) {
    let requests = &demand.pod.pod.requests;
    let gpu = match requests.get(&Resource::AMD) {
        0 => Resource::NVIDIA,
        _ => Resource::AMD,
    };
    let (mut size, mut labels) = (Resources::default(), LabelMap::new());
    for key in choices.keys(&[]) {
        let (resource, unit, reserved) = match aspect(key) {
            _ if !choices.is_bounded(key) => continue,
            Some("cpu") => (&Resource::CPU, 1000, 1),
            Some("memory") => (&Resource::MEMORY, 1 << 20, 1),
            Some("gpu-count") => (&gpu, 1, 0),
            _ => continue,
        };
        let needed = requests.get(resource).saturating_mul(demand.together);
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
    aspect(key).is_some_and(|aspect| aspect.starts_with("gpu-"))
}

fn is_ruled_out(device: &Resource, choices: &Choices<'_>) -> bool {
    let maker = device.name().split('.').next();
    let rules_out = |key: &str| match aspect(key) {
        Some("gpu-manufacturer") => !choices.allows(key, maker),
        Some("gpu-count") if choices.is_bounded(key) => {
            choices.values(key).iter().all(|it| it == "0")
        }
        _ => false,
    };
    let forbids = choices
        .allowed
        .iter()
        .any(|each| is_about_gpus(&each.key.text) && each.operator == "DoesNotExist");
    device.is_gpu() && (forbids || choices.keys(&[]).into_iter().any(rules_out))
}

fn names_types(key: &str) -> bool {
    key == INSTANCE_TYPE_LABEL || matches!(aspect(key), Some("category" | "family" | "name"))
}

/// Whether only some families of instance types are open.
fn is_narrowed(choices: &Choices<'_>) -> bool {
    let mut keys = choices.keys(&[]).into_iter();
    keys.any(|key| names_types(key) && choices.is_bounded(key))
}

/// AWS's families with GPUs start with G or P, and Azure's with N.
fn sounds_like_gpus(name: &str) -> bool {
    name.starts_with(['g', 'p', 'N']) || name.to_lowercase().starts_with("standard_n")
}

fn has_sign_of(
    device: &Resource,
    pool: &NodePool,
    choices: &Choices<'_>,
    members: &[usize],
) -> bool {
    let has_it = |index: &usize| {
        let node = choices.cluster.node(*index);
        node.is_some_and(|it| it.allocatable.get(device) > 0)
    };
    let hints = |key: &str| {
        let is_named = || {
            choices
                .values(key)
                .iter()
                .any(|name| sounds_like_gpus(name))
        };
        (is_about_gpus(key) && !choices.values(key).is_empty())
            || (names_types(key) && choices.is_bounded(key) && is_named())
    };
    let mut taints = pool.spec.template.spec.taints.iter();
    pool.spec.limits.get(device).is_some()
        || taints.any(|taint| taint.key == device.name())
        || members.iter().any(has_it)
        || (device.is_gpu() && choices.keys(&[]).into_iter().any(hints))
}
