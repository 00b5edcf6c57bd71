//! What Karpenter knows about the devices of an instance type.
//!
//! Follows aws/karpenter-provider-aws, `computeCapacity` in `pkg/providers/instancetype/types.go`.

use super::choices::instance_property;
use slotwise_cluster::hardware::Sharing;
use slotwise_cluster::hardware::accelerators::{GAUDI, NEURON, NEURON_CORE};
use slotwise_cluster::{Node, Resource, Resources};

/// A running node advertises these only if it was set up for them, although its type has them.
const NETWORK_DEVICES: [&str; 2] = ["vpc.amazonaws.com/efa", "vpc.amazonaws.com/pod-eni"];

/// No type in karpenter-provider-aws's `instance-types.md` has less than 4 CPUs and 8Gi for each accelerator.
/// Karpenter does not count some of that memory. Other providers may have smaller types.
const LEAST_PER_ACCELERATOR: [(Resource, i64); 2] =
    [(Resource::CPU, 4000), (Resource::MEMORY, 7 << 30)];
const LEAST_OTHERWISE: [(Resource, i64); 2] = [(Resource::CPU, 1000), (Resource::MEMORY, 1)];

pub fn is_network(resource: &Resource) -> bool {
    NETWORK_DEVICES.contains(&resource.name())
}

/// Whether the labels `instance-gpu-*` describe the device.
pub fn has_gpu_labels(resource: &Resource) -> bool {
    [Resource::NVIDIA, Resource::AMD].contains(resource) || resource.name() == GAUDI
}

pub fn is_neuron(resource: &Resource) -> bool {
    [NEURON, NEURON_CORE].contains(&resource.name())
}

pub fn is_known(resource: &Resource) -> bool {
    has_gpu_labels(resource) || is_neuron(resource) || is_network(resource)
}

/// Whether the name of an instance type, family or category suggests that it has the device.
pub fn name_suggests(name: &str, device: &Resource) -> bool {
    if is_network(device) {
        // AWS's burstable types, such as `t3`, have neither EFA nor branch interfaces.
        !name.starts_with('t') || name.starts_with("trn")
    } else if is_neuron(device) {
        name.starts_with("inf") || name.starts_with("trn")
    } else if device.name() == GAUDI {
        name.starts_with("dl")
    } else {
        // The names of GPU families start with `g` or `p` on AWS, and with `N` on Azure.
        name.starts_with(['g', 'p', 'N']) || name.to_lowercase().starts_with("standard_n")
    }
}

/// The least capacity of a known instance type that has this size, which counts against a NodePool's limits.
pub fn least_capacity(size: &Resources) -> Resources {
    let (least, times) = match size.whole_devices() {
        0 if size.has_gpu() => (LEAST_PER_ACCELERATOR, 1),
        0 => (LEAST_OTHERWISE, 1),
        devices => (LEAST_PER_ACCELERATOR, devices),
    };
    raised_to(size, least, times)
}

/// The least capacity that any node of this size has, whatever its provider.
pub fn smallest_capacity(size: &Resources) -> Resources {
    raised_to(size, LEAST_OTHERWISE, 1)
}

fn raised_to(size: &Resources, least: [(Resource, i64); 2], times: i64) -> Resources {
    let mut capacity = size.clone();
    for (resource, amount) in least {
        let lacking = amount.saturating_mul(times) - size.get(&resource);
        capacity.add(&resource, lacking.max(0));
    }
    capacity
}

/// The number of GPUs that the instance type has, if the node advertises shares of them as `nvidia.com/gpu`.
pub fn gpus_behind_shares(node: &Node) -> Option<i64> {
    let hardware = &node.hardware;
    if hardware.sharing.is_none() && hardware.hami_cards.is_none() {
        return None;
    }
    let shares = node.allocatable.get(&Resource::NVIDIA);
    let mut labels = node.labels.iter();
    let labelled = labels.find(|(key, _)| instance_property(key) == Some("gpu-count"));
    let gpus = match (labelled, &hardware.sharing) {
        (Some((_, count)), _) => count.parse().ok()?,
        (
            None,
            Some(
                Sharing::TimeSlices {
                    per_gpu: Some(per_gpu),
                }
                | Sharing::Mps { per_gpu },
            ),
        ) => shares / per_gpu,
        (None, _) => hardware.hami_cards?.into(),
    };
    (0..shares).contains(&gpus).then_some(gpus)
}
