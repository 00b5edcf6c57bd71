//! Which devices are allocated, and which pods keep them so.

use crate::inventory::Inventory;
use crate::records::devices::{ResourceClaim, ResourceSlice};
use crate::{Cluster, Pod};
use foldhash::HashMap;
use std::cell::RefCell;
use std::sync::Arc;

#[derive(Debug, Default)]
pub struct Holdings {
    /// By a device's number.
    holds: Vec<Option<Arc<Hold>>>,
    /// By the address of a pod in `holds`: the numbers of its devices.
    by_pod: HashMap<usize, Vec<usize>>,
    /// By a node's name, where there are any: how many of its whole GPUs are allocated.
    gpus: HashMap<String, i64>,
}

/// One allocated claim. Its devices are given back once nothing uses it.
#[derive(Debug, Default)]
pub struct Hold {
    /// The pods on nodes for which it is reserved.
    pub users: Vec<Arc<Pod>>,
    /// It is also reserved for a pod that is on no node, or has ended.
    pub has_absent_user: bool,
    /// No pod's end gives it back.
    pub is_pinned: bool,
}

impl Holdings {
    fn new(cluster: &Cluster, inventory: &Inventory) -> Holdings {
        let mut holdings = Holdings {
            holds: vec![None; inventory.devices.len()],
            ..Holdings::default()
        };
        for claim in cluster.records().table::<ResourceClaim>().iter() {
            let Some(allocation) = &claim.status.allocation else {
                continue;
            };
            let hold = Arc::new(Hold::new(claim, cluster));
            let taken = allocation
                .devices
                .results
                .iter()
                .filter(|each| !each.is_admin);
            for number in
                taken.filter_map(|each| inventory.number_of(&each.driver, &each.pool, &each.device))
            {
                holdings.add(number, &hold);
            }
        }
        for node in inventory.nodes() {
            if let held @ 1.. = holdings.count(inventory.gpus_on(node)) {
                holdings.gpus.insert(node.to_owned(), held);
            }
        }
        holdings
    }

    pub fn gpus_on(&self, node: &str) -> i64 {
        self.gpus.get(node).copied().unwrap_or(0)
    }

    fn add(&mut self, number: usize, hold: &Arc<Hold>) {
        if let Some(place) = self.holds.get_mut(number) {
            *place = Some(hold.clone());
        }
        for user in &hold.users {
            self.by_pod
                .entry(Arc::as_ptr(user).addr())
                .or_default()
                .push(number);
        }
    }

    pub fn of_device(&self, number: usize) -> Option<&Hold> {
        self.holds.get(number)?.as_deref()
    }

    /// The devices of a pod of the cluster, and not of a copy of it.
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

impl Hold {
    fn new(claim: &ResourceClaim, cluster: &Cluster) -> Hold {
        let consumers = &claim.status.reserved_for;
        let mut hold = Hold {
            is_pinned: consumers.is_empty() || consumers.iter().any(|each| each.resource != "pods"),
            ..Hold::default()
        };
        for consumer in consumers {
            let pod = cluster.pod(&claim.metadata.namespace, &consumer.name);
            match pod.filter(|pod| {
                !pod.ended && !pod.node_name.is_empty() && !pod.device_claims.is_empty()
            }) {
                Some(pod) => hold.users.push(pod.clone()),
                None => hold.has_absent_user = true,
            }
        }
        hold
    }
}

/// A cluster's inventory and holdings, each with the revisions of the tables that it was made from.
#[derive(Clone, Debug, Default)]
pub(super) struct DeviceIndex {
    inventory: Kept<u64, Inventory>,
    holdings: Kept<(u64, u64), Holdings>,
}

type Kept<Revision, T> = RefCell<Option<(Revision, Arc<T>)>>;

impl DeviceIndex {
    pub fn inventory(&self, cluster: &Cluster) -> Arc<Inventory> {
        let slices = cluster.records().table::<ResourceSlice>();
        current(&self.inventory, slices.revision(), || {
            Inventory::new(slices)
        })
    }

    pub fn holdings(&self, cluster: &Cluster) -> Arc<Holdings> {
        let revisions = (
            cluster.records().table::<ResourceSlice>().revision(),
            cluster.records().table::<ResourceClaim>().revision(),
        );
        current(&self.holdings, revisions, || {
            Holdings::new(cluster, &self.inventory(cluster))
        })
    }

    /// Takes in a pod that came or went.
    pub fn follow(&mut self, pod: &Pod) {
        if !pod.device_claims.is_empty() {
            self.holdings.take();
        }
    }
}

fn current<R: PartialEq, T>(kept: &Kept<R, T>, revision: R, make: impl FnOnce() -> T) -> Arc<T> {
    let mut kept = kept.borrow_mut();
    kept.take_if(|(made_at, _)| *made_at != revision);
    kept.get_or_insert_with(|| (revision, Arc::new(make())))
        .1
        .clone()
}
