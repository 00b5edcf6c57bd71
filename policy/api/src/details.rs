//! The details of one pool or one node.

use crate::{Count, Overlap, Pool, Slots};

public_data! {
    #[derive(Default)]
    pub struct PoolDetail {
        pub pool: Pool,
        pub nodes: Vec<NodeSlots>,
        /// The label keys of the pool's nodes.
        pub label_keys: Vec<String>,
        /// The pool's nodes, grouped by the label that `groupBy` names.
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
        /// The pods that took the CPU or memory that the node's stranded slots need.
        #[optional] pub stranded_by: Option<Vec<Holder>>,
        /// The node's value of the label that `groupBy` names.
        #[optional] pub group: Option<String>,
    }

    pub struct Group {
        /// Null for nodes without the label.
        pub value: Option<String>,
        pub nodes: usize,
        pub slots: Slots,
    }

    /// A pod, or a task on an agent, that holds slots.
    pub struct Holder {
        pub namespace: String,
        pub pod: String,
        #[optional] pub user: Option<String>,
        pub node: String,
        /// A fraction where slots are CPUs.
        pub slots: f64,
        /// The pod's devices that are not whole GPUs, such as MIG partitions and TPUs. Set only in a
        /// node's `pods`, and only if there are any.
        #[optional] pub other_devices: Option<i64>,
        /// Set if the pod holds its slots and does not run: a reason code such as `ImagePullBackOff`.
        #[optional] pub stuck: Option<String>,
        /// The pod's CPU request, in cores. Absent for an agent's task.
        #[optional] pub cpu: Option<f64>,
        /// The pod's memory request, in bytes. Absent for an agent's task.
        #[optional] pub memory: Option<f64>,
    }

    /// How many tasks of one size can start now, if no other task starts.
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
        /// False if no pods are loaded. Every `requested` is then 0.
        pub usage_known: bool,
        /// True if the Node has no `status.capacity`. A `capacity` of 0 then means that it is not known.
        #[optional] pub capacity_missing: Option<bool>,
        /// As `key=value`.
        pub labels: Vec<String>,
        /// As `key=value:effect`.
        pub taints: Vec<String>,
        pub resources: Vec<NodeResource>,
        pub pools: Vec<Membership>,
        /// Every pod on the node. Here `slots` is the number of GPUs.
        pub pods: Vec<Holder>,
    }

    /// One resource of a node. Amounts are in cores, bytes or devices.
    pub struct NodeResource {
        pub name: String,
        pub capacity: f64,
        pub allocatable: f64,
        pub requested: f64,
    }

    /// Whether a node is in a pool, and why.
    pub struct Membership {
        pub pool: String,
        /// Null if the node is not in the pool.
        pub slots: Option<Slots>,
        /// The selectors, affinity terms and taints that put the node in or out of the pool.
        pub reasons: Vec<String>,
        /// Why slots are stranded or offline, with the pods that strand them.
        #[optional] pub cause: Option<String>,
    }
}
