//! What a user should know about a workload, beside its verdict.

use crate::cause::{AgentShortage, GpuShares};
use crate::pools::device_plugin::MissingDevices;
use crate::pools::gpu_label::WrongGpuLabel;
use crate::values::{GroupLimit, GroupName, RolloutStall};
use slotwise_api::CpuPreference;
use slotwise_document::{Change, Finding, Span};
use slotwise_frontends::admission::plugins::Mutation;

/// About one pod set.
#[derive(Clone, Debug)]
pub enum PodSetNote {
    /// The pods wait, and this limit keeps an autoscaler from helping.
    NodeGroupAtLimit(GroupName, GroupLimit),
    RolloutStalls(RolloutStall),
    OrderMatters,
    PodsNotLoaded,
    DependsOnTolerationPlugin {
        is_on: bool,
    },
    /// A pod that needs no GPU may land on this many GPU nodes.
    MayTakeGpuNode {
        nodes: usize,
        /// Where the pod requests 0 GPUs, if that is what lets it onto those nodes.
        zero_request: Option<Span>,
        /// A preference that keeps the pod off them, if one is known.
        preference: Option<CpuPreference>,
    },
    AddedByCluster(Mutation),
    /// The `nvidia.com/gpu` that the pod gets may be only a share of a GPU.
    GetsGpuShare(GpuShares, Span),
    WrongGpuLabel(WrongGpuLabel),
    /// The pod lacks accelerators, and could use this node if the node offered all that it has.
    MissingDevices(MissingDevices),
}

/// About a whole workload.
#[derive(Clone, Debug)]
pub enum WorkloadNote {
    NoNodesLoaded,
    NoAgentsLoaded {
        manager: String,
        span: Span,
    },
    /// The task's pod spec changes which nodes it can use. `finding` points at the field.
    LeavesPool {
        finding: Finding,
        gained: Vec<String>,
        lost: Vec<String>,
    },
    /// The master would refuse the task when it is submitted.
    AgentsRefuse(AgentShortage),
    /// The task asks Slurm or PBS for more slots than the partition has.
    LargerThanPartition {
        scheduler: &'static str,
        slots: i64,
        total: i64,
        span: Span,
    },
    /// The pod that deletes old checkpoints finds no node in this pool.
    CheckpointGcStuck {
        pool: String,
        selects_a_node: bool,
        span: Span,
    },
    /// The task would start in these pools. Each has the edits that send the task there.
    FitsInOtherPools {
        /// The task would first wait for running pods to end.
        must_wait: bool,
        pools: Vec<(String, Vec<Change>)>,
        has_more: bool,
        span: Span,
    },
    /// With these edits, Kueue admits the workload now, and its pods find nodes.
    StartsInQueue {
        offer: QueueOffer,
        changes: Vec<Change>,
        span: Span,
    },
    FitsWithFewerSlots {
        pool: String,
        slots: i64,
        changes: Vec<Change>,
        span: Span,
    },
}

#[derive(Clone, Debug)]
pub enum QueueOffer {
    /// Another LocalQueue of the namespace.
    Queue(String),
    /// `role` is empty if the workload has only one pod set.
    Pods { count: i64, role: String },
    /// This many GPUs in each pod.
    Gpus(i64),
}
