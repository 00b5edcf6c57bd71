//! Which devices ResourceClaims have allocated, and which pods keep the devices allocated.
//!
//! Follows Kubernetes 1.34, `pkg/controller/resourceclaim/controller.go`, which deallocates a claim that has no
//! consumer left.

use crate::inventory::Inventory;
use crate::stores::devices::{DeviceTaintRule, ResourceClaim, ResourceSlice};
use crate::{Cluster, Pod};
use foldhash::HashMap;
use std::cell::RefCell;
use std::sync::Arc;

#[derive(Debug, Default)]
pub struct DeviceAllocations {
    /// The claim that holds each device, by the device's number.
    claims: Vec<Option<Arc<AllocatedClaim>>>,
    /// The numbers of each pod's devices, by the pod's address in memory.
    by_pod: HashMap<usize, Vec<usize>>,
    /// How many whole GPUs are allocated on each node, by node name. Nodes with none are absent.
    gpus: HashMap<String, i64>,
}

/// One allocated ResourceClaim. Its devices are freed once no pod uses the claim.
#[derive(Debug, Default)]
pub struct AllocatedClaim {
    /// The bound pods in the claim's `reservedFor`.
    pub users: Vec<Arc<Pod>>,
    /// The claim is also reserved for a pod that has no node, or has ended.
    pub has_absent_user: bool,
    /// The claim has no consumer, or has a consumer that is not a pod. Ending pods does not free its devices.
    pub is_pinned: bool,
}

impl DeviceAllocations {
    fn new(cluster: &Cluster, inventory: &Inventory) -> DeviceAllocations {
        let mut allocations = DeviceAllocations {
            claims: vec![None; inventory.devices.len()],
            ..DeviceAllocations::default()
        };
        for claim in cluster.stores().table::<ResourceClaim>().iter() {
            let Some(allocation) = &claim.status.allocation else {
                continue;
            };
            let allocated = Arc::new(AllocatedClaim::new(claim, cluster));
            for result in &allocation.devices.results {
                if !result.is_admin
                    && let Some(number) =
                        inventory.number_of(&result.driver, &result.pool, &result.device)
                {
                    allocations.add(number, &allocated);
                }
            }
        }
        for node in inventory.nodes() {
            if let held @ 1.. = allocations.count(inventory.gpus_on(node)) {
                allocations.gpus.insert(node.to_owned(), held);
            }
        }
        allocations
    }

    pub fn gpus_on(&self, node: &str) -> i64 {
        self.gpus.get(node).copied().unwrap_or(0)
    }

    fn add(&mut self, number: usize, allocated: &Arc<AllocatedClaim>) {
        if let Some(place) = self.claims.get_mut(number) {
            *place = Some(allocated.clone());
        }
        for user in &allocated.users {
            self.by_pod
                .entry(Arc::as_ptr(user).addr())
                .or_default()
                .push(number);
        }
    }

    pub fn of_device(&self, number: usize) -> Option<&AllocatedClaim> {
        self.claims.get(number)?.as_deref()
    }

    /// The numbers of a pod's devices. `pod` must be the cluster's own value, because a clone has another address.
    pub fn of_pod(&self, pod: &Pod) -> &[usize] {
        self.by_pod
            .get(&std::ptr::from_ref(pod).addr())
            .map_or(&[], Vec::as_slice)
    }

    /// How many of these devices are allocated.
    pub fn count(&self, numbers: impl Iterator<Item = usize>) -> i64 {
        numbers.filter_map(|number| self.of_device(number)).count() as i64
    }
}

impl AllocatedClaim {
    fn new(claim: &ResourceClaim, cluster: &Cluster) -> AllocatedClaim {
        let consumers = &claim.status.reserved_for;
        let mut allocated = AllocatedClaim {
            is_pinned: consumers.is_empty() || consumers.iter().any(|each| each.resource != "pods"),
            ..AllocatedClaim::default()
        };
        for consumer in consumers {
            let pod = cluster.pod(&claim.metadata.namespace, &consumer.name);
            if let Some(pod) = pod
                && !pod.ended
                && !pod.node_name.is_empty()
                && !pod.device_claims.is_empty()
            {
                allocated.users.push(pod.clone());
            } else {
                allocated.has_absent_user = true;
            }
        }
        allocated
    }
}

/// A cache of a cluster's devices and their allocations. Each part is built again when its objects change.
#[derive(Clone, Debug, Default)]
pub(super) struct DeviceIndex {
    inventory: Cached<(u64, u64), Inventory>,
    allocations: Cached<(u64, u64), DeviceAllocations>,
    /// The allocations stay as they are when pods come and go.
    pub keeps_allocations: bool,
}

type Cached<Revision, T> = RefCell<Option<(Revision, Arc<T>)>>;

impl DeviceIndex {
    pub fn inventory(&self, cluster: &Cluster) -> Arc<Inventory> {
        let slices = cluster.stores().table::<ResourceSlice>();
        let rules = cluster.stores().table::<DeviceTaintRule>();
        let revisions = (slices.revision(), rules.revision());
        cached_or_build(&self.inventory, revisions, || Inventory::new(slices, rules))
    }

    pub fn allocations(&self, cluster: &Cluster) -> Arc<DeviceAllocations> {
        let revisions = (
            cluster.stores().table::<ResourceSlice>().revision(),
            cluster.stores().table::<ResourceClaim>().revision(),
        );
        cached_or_build(&self.allocations, revisions, || {
            DeviceAllocations::new(cluster, &self.inventory(cluster))
        })
    }

    /// Call this when a pod is added or removed, because the allocations may refer to the pod.
    pub fn pod_changed(&mut self, pod: &Pod) {
        if !pod.device_claims.is_empty() && !self.keeps_allocations {
            self.allocations.take();
        }
    }
}

pub(crate) fn cached_or_build<R: PartialEq, T>(
    cached: &Cached<R, T>,
    revision: R,
    make: impl FnOnce() -> T,
) -> Arc<T> {
    let mut cached = cached.borrow_mut();
    cached.take_if(|(made_at, _)| *made_at != revision);
    cached
        .get_or_insert_with(|| (revision, Arc::new(make())))
        .1
        .clone()
}
