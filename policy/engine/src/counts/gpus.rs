//! Counts GPUs so that each counts once, whether a device plugin offers it, a DRA driver, or both.

use crate::scheduling::dynamic_resources::demand::DeviceDemand;
use slotwise_cluster::allocations::DeviceAllocations;
use slotwise_cluster::inventory::{DeviceKind, Inventory};
use slotwise_cluster::stores::Lister;
use slotwise_cluster::{Cluster, Node, Pod};
use std::sync::Arc;

/// The GPUs that a cluster offers to ResourceClaims, and who holds them.
#[derive(Clone, Default)]
pub struct ClaimedGpus {
    inventory: Arc<Inventory>,
    allocations: Arc<DeviceAllocations>,
}

impl ClaimedGpus {
    pub fn of(cluster: &Cluster) -> ClaimedGpus {
        ClaimedGpus {
            inventory: cluster.inventory(),
            allocations: cluster.allocations(),
        }
    }

    /// Returns how many of the node's GPUs are allocated to claims.
    pub fn held_on(&self, node: &Node) -> i64 {
        self.allocations.gpus_on(&node.name)
    }

    /// Returns the GPUs that the pod holds, as an extended resource or through claims.
    pub fn held_by(&self, pod: &Pod) -> i64 {
        let own = self.allocations.of_pod(pod);
        let claimed = self
            .inventory
            .gpus_on(&pod.node_name)
            .filter(|number| own.contains(number));
        pod.unclaimed_gpus().saturating_add(claimed.count() as i64)
    }
}

/// The GPUs that a pod holds or waits for, as an extended resource or through claims.
#[derive(Clone, Copy)]
pub struct PodGpus {
    pub whole: i64,
    /// Parts of GPUs that have their own resource names, such as MIG partitions, and other accelerators.
    pub parts: i64,
}

impl PodGpus {
    pub fn of(pod: &Pod, cluster: &Cluster) -> PodGpus {
        let (whole, parts) = claimed_by(pod, cluster);
        let asked = pod.unclaimed_gpus();
        let devices = pod.requests.gpu_devices() - pod.requests_held_by_claims().gpu_devices();
        // No real pod comes near this limit, which keeps sums from overflowing.
        let most = i64::from(i32::MAX);
        PodGpus {
            whole: asked.min(most) + whole,
            parts: (devices - asked).min(most) + parts,
        }
    }

    /// Returns `parts`, or `None` if the pod has none.
    pub fn other_devices(self) -> Option<i64> {
        (self.parts > 0).then_some(self.parts)
    }

    pub fn total(self) -> i64 {
        self.whole + self.parts
    }
}

/// Returns the whole GPUs and the parts of GPUs that the pod's claims hold or request.
fn claimed_by(pod: &Pod, cluster: &Cluster) -> (i64, i64) {
    if pod.device_claims.is_empty() {
        return (0, 0);
    }
    let (inventory, allocations) = (cluster.inventory(), cluster.allocations());
    if pod.node_name.is_empty() || pod.is_planned {
        let demand = DeviceDemand::new(pod, Lister::of(Some(cluster.stores())), &inventory);
        let asked = |form| demand.fewest_of(form, &inventory);
        return (asked(DeviceKind::Gpu), asked(DeviceKind::PartOfGpu));
    }
    let held = |form| {
        let own = allocations.of_pod(pod).iter();
        let devices = own.filter_map(|number| inventory.devices.get(*number));
        devices.filter(|device| device.form == form).count() as i64
    };
    (held(DeviceKind::Gpu), held(DeviceKind::PartOfGpu))
}

/// Returns how many GPUs the node offers, in either way.
pub fn offered(node: &Node, inventory: &Inventory) -> i64 {
    let in_slices = inventory.gpus_on(&node.name).count() as i64;
    node.allocatable.gpus().max(in_slices)
}

/// Whether the node offers GPUs both as an extended resource and in ResourceSlices.
pub fn is_offered_twice(node: &Node, inventory: &Inventory) -> bool {
    node.allocatable.gpus() > 0 && inventory.gpus_on(&node.name).next().is_some()
}
