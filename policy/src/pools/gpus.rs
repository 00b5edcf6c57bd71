//! A node's GPUs, which count once whether a device plugin offers them, or a DRA driver, or both.

use crate::cluster::holdings::Holdings;
use crate::cluster::inventory::Inventory;
use crate::cluster::{Cluster, Machine, Pod};
use std::sync::Arc;

/// The GPUs that a cluster offers to claims.
#[derive(Clone, Default)]
pub struct ClaimedGpus {
    inventory: Arc<Inventory>,
    holdings: Arc<Holdings>,
}

impl ClaimedGpus {
    pub fn of(cluster: &Cluster) -> ClaimedGpus {
        ClaimedGpus {
            inventory: cluster.inventory(),
            holdings: cluster.holdings(),
        }
    }

    /// How many of the node's are allocated.
    pub fn held_on(&self, machine: &Machine) -> i64 {
        self.holdings.gpus_on(&machine.name)
    }

    /// The pod's GPUs, however it asked for them.
    pub fn held_by(&self, pod: &Pod) -> i64 {
        let own = self.holdings.of_pod(pod);
        let claimed = self
            .inventory
            .gpus_on(&pod.node_name)
            .filter(|number| own.contains(number));
        pod.requests.gpus().saturating_add(claimed.count() as i64)
    }
}

pub fn offered(machine: &Machine, inventory: &Inventory) -> i64 {
    let in_slices = inventory.gpus_on(&machine.name).count() as i64;
    machine.allocatable.gpus().max(in_slices)
}

pub fn is_offered_twice(machine: &Machine, inventory: &Inventory) -> bool {
    machine.allocatable.gpus() > 0 && inventory.gpus_on(&machine.name).next().is_some()
}
