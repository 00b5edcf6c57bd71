//! One pool or one node, in full.

use crate::{Count, Overlap, Pool, Slots};

public_data! {
    #[derive(Default)]
    pub struct PoolDetail {
        pub pool: Pool,
        pub nodes: Vec<NodeSlots>,
        /// The label keys of its nodes.
        pub label_keys: Vec<String>,
        /// Its nodes by the label that was asked for.
        pub groups: Vec<Group>,
        pub holders: Vec<Holder>,
        pub by_namespace: Vec<Count>,
        pub by_user: Vec<Count>,
        /// Stranded slots by cause.
        pub stranded: Vec<Count>,
        pub startable: Vec<Startable>,
        pub pending: Vec<PendingPod>,
        pub overlap: Option<Overlap>,
    }

    pub struct NodeSlots {
        pub name: String,
        pub model: String,
        pub slots: Slots,
        /// Why slots are stranded or offline.
        #[optional] pub cause: Option<String>,
        /// The pods that took the CPU or memory that its stranded slots need.
        #[optional] pub stranded_by: Option<Vec<Holder>>,
        /// Its value of the label that was asked for.
        #[optional] pub group: Option<String>,
    }

    pub struct Group {
        /// Null for nodes without the label.
        pub value: Option<String>,
        pub nodes: usize,
        pub slots: Slots,
    }

    pub struct Holder {
        pub namespace: String,
        pub pod: String,
        #[optional] pub user: Option<String>,
        pub node: String,
        /// A fraction where slots are CPUs.
        pub slots: f64,
        /// Its request, in cores. Absent for an agent's task.
        #[optional] pub cpu: Option<f64>,
        /// The same, in bytes.
        #[optional] pub memory: Option<f64>,
    }

    /// How many tasks of one size start now, if no others do.
    pub struct Startable {
        pub slots: i64,
        pub tasks: i64,
    }

    pub struct PendingPod {
        pub namespace: String,
        pub name: String,
        pub slots: f64,
        pub reason: String,
    }
}

public_data! {
    pub struct NodeDetail {
        pub manager: String,
        pub name: String,
        pub model: String,
        pub cordoned: bool,
        /// False if no pods are loaded, so that nothing seems requested.
        pub usage_known: bool,
        /// As `key=value`.
        pub labels: Vec<String>,
        /// As `key=value:effect`.
        pub taints: Vec<String>,
        pub resources: Vec<NodeResource>,
        pub pools: Vec<Membership>,
        /// Every pod on it. `slots` is its GPUs.
        pub pods: Vec<Holder>,
    }

    /// In cores, bytes or devices.
    pub struct NodeResource {
        pub name: String,
        pub capacity: f64,
        pub allocatable: f64,
        pub requested: f64,
    }

    pub struct Membership {
        pub pool: String,
        /// Null if the node is not in the pool.
        pub slots: Option<Slots>,
        /// The selectors, affinity terms and taints that decide it.
        pub reasons: Vec<String>,
        /// Why slots are stranded or offline, with the pods that strand them.
        #[optional] pub cause: Option<String>,
    }
}
