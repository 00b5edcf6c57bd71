//! Every pool's counts, and each cluster's totals.

use crate::{Diagnostic, SourceState};

public_data! {
    /// `total = used + free + stranded + offline`.
    #[derive(Copy, Default)]
    pub struct Slots {
        pub total: i64,
        /// Held by any pod of anyone.
        pub used: i64,
        /// How many one-slot pods the scheduler would bind now.
        pub free: i64,
        /// Idle, but the node is out of something else.
        pub stranded: i64,
        /// Idle, on a node whose state keeps pods out.
        pub offline: i64,
    }
}

impl Slots {
    pub fn add(&mut self, other: Slots, times: i64) {
        self.total += other.total * times;
        self.used += other.used * times;
        self.free += other.free * times;
        self.stranded += other.stranded * times;
        self.offline += other.offline * times;
    }
}

public_data! {
    #[derive(Default)]
    pub struct Pools {
        pub pools: Vec<Pool>,
        pub clusters: Vec<ClusterTotal>,
        /// Their places and fixes are in the config.
        pub diagnostics: Vec<Diagnostic>,
        /// The state of the least current cluster. Only from an element.
        #[optional] pub source: Option<SourceState>,
    }

    #[derive(Default)]
    pub struct Pool {
        pub manager: String,
        /// `agent`, `slurm` or `pbs`. Absent on Kubernetes.
        #[optional] pub manager_type: Option<String>,
        pub name: String,
        /// The name, with the manager's only where another pool has the same.
        pub label: String,
        pub description: String,
        /// True where no config is loaded, and the pool is made up from the nodes.
        #[optional] pub inferred: Option<bool>,
        pub nodes: Vec<String>,
        pub slots: Option<Slots>,
        /// Why `slots` is null.
        #[optional] pub reason: Option<String>,
        /// What a slot is made of, such as `nvidia.com/gpu` or `cpu`.
        #[optional] pub resource: Option<String>,
        /// False if no pods are loaded, so that every slot looks free.
        pub usage_known: bool,
        /// How current its cluster is. Only from an element.
        #[optional] pub source: Option<SourceState>,
        /// Slots by GPU model, or by instance type.
        pub models: Vec<Count>,
        pub largest: Option<Largest>,
        /// Set where its namespace, and not its nodes, decides how many slots can be taken now.
        #[optional] pub limit: Option<PoolLimit>,
        /// What an autoscaler could add to it, in a sentence.
        #[optional] pub growth: Option<String>,
        /// JupyterHub only.
        #[optional] pub sizes: Option<Vec<SizeCount>>,
        /// Zero to JupyterHub only: each pod that a user can pick, and that lands in this pool.
        #[optional] pub offerings: Option<Vec<OfferingCount>>,
    }

    pub struct OfferingCount {
        /// The names of its profile and choices.
        pub name: String,
        /// How many more of it start now.
        pub notebooks: i64,
    }

    pub struct PoolLimit {
        /// How many of the free slots its tasks can take.
        pub slots: i64,
        pub message: String,
    }

    pub struct PoolRef {
        pub manager: String,
        pub name: String,
    }

    pub struct Count {
        pub name: String,
        pub slots: f64,
    }

    /// The most slots with which a task starts now. 0 if none does.
    #[derive(Copy)]
    pub struct Largest {
        pub in_one_pod: i64,
        pub in_several_pods: i64,
    }

    /// How many more notebooks of a size start now.
    pub struct SizeCount {
        /// Null for a notebook without a size.
        pub name: Option<String>,
        pub without_gpu: i64,
        pub with_gpu: i64,
    }

    pub struct ClusterTotal {
        pub manager: String,
        /// `agent`, `slurm` or `pbs`, whose nodes are agents and whose pods are containers with slots.
        #[optional] pub manager_type: Option<String>,
        pub nodes: usize,
        pub pods: usize,
        pub usage_known: bool,
        /// Allocatable on all of its nodes, in a pool or not.
        pub gpus: i64,
        /// How many of `gpus` are time slices, MPS shares or MIG partitions, and not whole GPUs.
        pub gpu_parts: i64,
        #[optional] pub resource: Option<String>,
        /// Of all its pools, with each node counted once.
        pub slots: Slots,
    }
}
