//! Every pool's counts, and each cluster's totals.

use crate::{Diagnostic, SourceState};

public_data! {
    /// `total = used + free + stranded + offline`.
    #[derive(Copy, Default)]
    pub struct Slots {
        pub total: i64,
        /// Slots that any pod holds, whoever started it.
        pub used: i64,
        /// How many one-slot pods the scheduler would bind now.
        pub free: i64,
        /// Idle slots whose node has run out of another resource, such as CPU or memory.
        pub stranded: i64,
        /// Idle slots on a node that takes no new pods, such as a cordoned node.
        pub offline: i64,
    }
}

/// What one slot of a pool is. Slots of different units must not be added up.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[cfg_attr(feature = "typescript", derive(ts_rs::TS, schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum SlotUnit {
    Gpu,
    MigPartition,
    /// A partition of a GPU of another vendor, such as AMD.
    GpuPartition,
    TimeSlice,
    /// A share that MPS or HAMi hands out.
    GpuShare,
    /// A whole device that is not a GPU, such as a TPU.
    Device,
    /// A number of CPUs that the config sets.
    Cpu,
    /// An amount of memory, such as that of a hub's smallest notebook.
    Memory,
    /// The pool's nodes have slots of several units. `models` tells them apart.
    Mixed,
}

impl SlotUnit {
    /// The singular. The plural adds an `s`.
    pub fn noun(self) -> &'static str {
        match self {
            SlotUnit::Gpu => "GPU",
            SlotUnit::MigPartition => "MIG partition",
            SlotUnit::GpuPartition => "GPU partition",
            SlotUnit::TimeSlice => "time slice",
            SlotUnit::GpuShare => "GPU share",
            SlotUnit::Device => "device",
            SlotUnit::Cpu => "CPU slot",
            SlotUnit::Memory => "memory slot",
            SlotUnit::Mixed => "mixed slot",
        }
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
        /// The positions and fixes of these diagnostics refer to the config.
        pub diagnostics: Vec<Diagnostic>,
        /// The state of the least current cluster. Set only in the events of the custom elements.
        #[optional] pub source: Option<SourceState>,
    }

    #[derive(Default)]
    pub struct Pool {
        pub manager: String,
        /// `agent`, `slurm` or `pbs`. Absent on Kubernetes.
        #[optional] pub manager_type: Option<String>,
        pub name: String,
        /// The name to show. It includes the manager's name only if another pool has the same name.
        pub label: String,
        pub description: String,
        /// True if no config is loaded, and the pool was inferred from the nodes.
        #[optional] pub inferred: Option<bool>,
        pub nodes: NodeNames,
        pub slots: Option<Slots>,
        /// Why `slots` is null.
        #[optional] pub reason: Option<String>,
        /// What a slot is made of, such as `nvidia.com/gpu` or `cpu`.
        #[optional] pub resource: Option<String>,
        /// What one slot is. Absent if `slots` is null.
        #[optional] pub unit: Option<SlotUnit>,
        /// False if no pods are loaded, so that every slot looks free.
        pub usage_known: bool,
        /// How current the pool's cluster is. Set only in the events of the custom elements.
        #[optional] pub source: Option<SourceState>,
        /// Slots by GPU model, or by instance type.
        pub models: Vec<Count>,
        pub largest: Option<Largest>,
        /// Set if the pool's namespace allows fewer slots now than its nodes have free.
        #[optional] pub limit: Option<PoolLimit>,
        /// What an autoscaler could add to the pool, in one sentence.
        #[optional] pub growth: Option<String>,
        /// JupyterHub only.
        #[optional] pub sizes: Option<Vec<SizeCount>>,
        /// Zero to JupyterHub only: each pod that a user can pick, and that lands in this pool.
        #[optional] pub offerings: Option<Vec<OfferingCount>>,
    }

    pub struct OfferingCount {
        /// The names of the profile and its choices.
        pub name: String,
        /// How many more such notebooks can start now.
        pub notebooks: i64,
    }

    pub struct PoolLimit {
        /// How many of the free slots the pool's tasks can take.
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

    /// The most slots that a task can request and still start now. 0 if no task can start.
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
        /// `agent`, `slurm` or `pbs`. If set, `nodes` counts agents, and `pods` counts containers
        /// that hold slots.
        #[optional] pub manager_type: Option<String>,
        pub nodes: usize,
        pub pods: usize,
        pub usage_known: bool,
        /// The allocatable GPUs of all nodes, including nodes that are in no pool.
        pub gpus: i64,
        /// How many of `gpus` are time slices, MPS shares or MIG partitions, and not whole GPUs.
        pub gpu_parts: i64,
        /// What a slot is made of. Absent if the pools' slots are of several resources.
        #[optional] pub resource: Option<String>,
        /// The slots of all pools, with each node counted once.
        pub slots: Slots,
        /// Set if the pools' slots are of several resources: the part of `slots` for each, by name.
        #[optional] pub by_resource: Option<Vec<ResourceSlots>>,
    }

    pub struct ResourceSlots {
        pub resource: String,
        pub slots: Slots,
    }
}
