//! Why pods do not start now. Each cause holds the names and numbers that its message needs.

use crate::kueue::{KueueRefusal, KueueWait, QueueName};
use crate::node_reason::{DeviceClaimName, NodeReason, ReasonCount, VolumeClaimName};
use crate::values::{
    AddedNodes, DeviceReason, GroupLimit, GroupName, Requirement, Resource, RolloutStall, Sharing,
    SlotShortfall, Taint, VolumeReason,
};
use slotwise_api::WaitsFor;
use slotwise_document::{Finding, Span};

#[derive(Clone, Debug)]
pub enum Cause {
    /// The platform or the API server would refuse the input. The error findings say why.
    Refused,
    /// Someone has to change the file or the cluster.
    Never(Never),
    /// The pods start later, without anyone changing anything.
    Waits(Wait),
    /// Slotwise cannot tell whether the pods start.
    Unknown(Unknown),
}

#[derive(Clone, Debug)]
pub enum Never {
    /// The platform accepts the task, and never creates its pods.
    NotScheduled(Finding),
    Quota(QuotaShortage),
    Kueue(QueueName, KueueRefusal),
    /// A rollout needs room that only its own old pods could give back.
    Rollout(RolloutStall),
    /// No node would take the pods, even if every other pod ended.
    NoNode(NoNode),
    /// As `NoNode`, where no single reason stands out.
    NoNodeEvenIfIdle,
    NodeGroupAtLimit(GroupName, GroupLimit),
    NewNodeRejects {
        group: GroupName,
        reasons: Vec<NodeReason>,
        span: Span,
    },
    /// The names of further node groups whose new nodes would reject the pod.
    OtherGroupsReject(Vec<String>),
    Agents(AgentShortage),
    /// The pod has a node, and does not run there.
    Stuck(Box<crate::why::Fault>),
}

/// What idle nodes have against a pod set.
#[derive(Clone, Debug)]
pub enum NoNode {
    /// One pod fits, but the nodes hold only this many.
    TooFewNodes {
        at_best: i64,
        conflict: Option<NodeReason>,
    },
    /// The pods would fit without the file's other pods. Beside those, this many do.
    Crowded {
        at_best: i64,
        conflict: Option<NodeReason>,
    },
    Unmatched(Unmatched),
    /// This many nodes would take the pod, if it tolerated these taints.
    Untolerated {
        taints: Vec<Taint>,
        nodes: usize,
    },
    TooLarge(TooLarge),
    Volume(VolumeConflict),
    Device(DeviceConflict),
    /// Any other reason, which rules out every node.
    Conflict {
        reason: NodeReason,
        span: Span,
    },
    /// The pod sets `nodeName`, and that node's kubelet would fail it.
    NamedNodeRejects(Vec<ReasonCount>),
}

/// The part of a pod's node name, selector or affinity that no node matches.
#[derive(Clone, Debug)]
pub enum Unmatched {
    NoNodes,
    NodeName {
        /// The names of all nodes.
        known: Vec<String>,
    },
    Selector {
        key: String,
        value: String,
        nearest: NearestLabels,
    },
    Requirement {
        /// Positions in the pod's required node affinity.
        term: usize,
        expression: usize,
        requirement: Requirement,
        nearest: NearestLabels,
    },
    /// Each requirement matches some node, but no whole term does.
    Terms,
    /// The name, the selector and the affinity each match some node, but not the same node.
    Together,
    /// More parts match no node than are listed.
    More,
}

/// What nodes have in place of a label that no node has.
#[derive(Clone, Debug)]
pub enum NearestLabels {
    /// Nodes have the key. `all` are its values, the nearest first.
    Values {
        all: Vec<String>,
        suggested: Vec<String>,
    },
    /// No node has the key, but nodes have the value under this key.
    ValueUnder(String),
    /// No node has the key. These keys are spelled most like it.
    Keys(Vec<String>),
}

/// One pod requests more of a resource than any node that it can use has.
#[derive(Clone, Debug)]
pub struct TooLarge {
    pub resource: Resource,
    pub requested: i64,
    /// What the largest node has, after its DaemonSet and static pods.
    pub most: i64,
    /// What those pods hold on that node.
    pub held_by_daemons: i64,
    /// Only the nodes with room for the pod's other requests were compared.
    pub is_with_other_requests: bool,
    /// Where one unit of the resource is only a share of a GPU.
    pub shares: Option<GpuShares>,
    /// The other names under which the pod's nodes offer GPUs.
    pub offered_as: Vec<(Resource, Option<Sharing>)>,
    /// How many of the pod's nodes offer GPUs only to ResourceClaims.
    pub nodes_with_claimed_gpus: usize,
    /// The size of one slot, where the platform requests this resource for the task's slots.
    pub slot_size: Option<i64>,
}

#[derive(Clone, Debug)]
pub struct GpuShares {
    pub nodes: usize,
    pub kinds: Vec<Sharing>,
}

#[derive(Clone, Debug)]
pub struct VolumeConflict {
    pub claim: VolumeClaimName,
    pub reason: VolumeReason,
    pub span: Span,
    /// `None` where the claim's name says all that is known.
    pub detail: Option<VolumeDetail>,
}

/// The objects behind a volume conflict. Sizes are in bytes.
#[derive(Clone, Debug)]
pub enum VolumeDetail {
    /// The namespace has a claim of this similar name.
    SimilarClaim(String),
    LostVolume(String),
    UnsuitableVolume(String),
    /// No free PersistentVolume matches, and the claim's class creates none.
    NoVolume {
        size: i64,
        class: ClassState,
    },
    /// A node must meet every requirement of one of the `terms`.
    VolumeOnlyOn {
        volume: String,
        terms: Vec<Vec<Requirement>>,
    },
    ClassOnlyOn {
        class: String,
        terms: Vec<Vec<Requirement>>,
    },
    SelectedNode(String),
    NoCapacity {
        class: String,
        size: i64,
    },
    AttachLimit {
        driver: String,
    },
    NoDriver {
        driver: String,
    },
    Quota {
        name: String,
        key: String,
        needed: i64,
        hard: i64,
        used: i64,
    },
}

/// Why a claim's StorageClass creates no volume.
#[derive(Clone, Debug)]
pub enum ClassState {
    Unset,
    Missing(String),
    NoProvisioner(String),
}

#[derive(Clone, Debug)]
pub struct DeviceConflict {
    pub claim: DeviceClaimName,
    pub reason: DeviceReason,
    pub span: Span,
    /// Each of the claim's requests, as its alternatives. Empty if the claim is not known.
    pub requests: Vec<Vec<DeviceRequest>>,
    /// The attributes in which the devices must agree.
    pub matched_attributes: Vec<String>,
    pub missing_classes: Vec<String>,
    /// The device taints that the claim does not tolerate, as `key=value:effect`.
    pub taints: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct DeviceRequest {
    pub class: String,
    /// `None` requests all devices.
    pub count: Option<usize>,
    pub has_selectors: bool,
}

/// One key of a ResourceQuota that does not admit all pods. Amounts are in the units of `unit`.
#[derive(Clone, Debug)]
pub struct QuotaShortage {
    pub name: String,
    pub namespace: String,
    pub key: String,
    pub unit: Resource,
    pub hard: i64,
    pub left: i64,
    /// What pods that never end, or that must run at the same time, hold.
    pub held_permanently: i64,
    pub per_pod: i64,
    pub pods_now: i64,
    pub pods_at_best: i64,
    pub span: Span,
}

/// A task needs more slots than a pool's agents can give it.
#[derive(Clone, Debug)]
pub struct AgentShortage {
    pub slots: i64,
    pub shortfall: SlotShortfall,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Wait {
    Kueue(QueueName, KueueWait),
    Suspended(Span),
    Rollout(RolloutStall),
    Quota(QuotaShortage),
    SchedulingGates,
    /// The scheduler evicts these pods, each given as `namespace/name`.
    Preemption(Vec<String>),
    /// The scheduler could preempt for a Pending pod, but has not, and gave this message.
    PreemptionNotStarted(String),
    /// The pod has preempted already, and these pods on its nominated node are still terminating. Each is
    /// given as `namespace/name`.
    TerminatingVictims {
        node: String,
        victims: Vec<String>,
    },
    NoRoom(NoRoom),
    /// With `is_alternative`, the pods also start if running pods end first.
    ScaleUp {
        additions: Vec<AddedNodes>,
        is_alternative: bool,
    },
    Agents(AgentWait, Span),
}

#[derive(Clone, Debug)]
pub struct NoRoom {
    /// How many of the pods fit now.
    pub fitting: i64,
    /// Why the nodes that would take the pod when idle reject it now, the most common first.
    pub reasons: Vec<ReasonCount>,
    /// The host port or the anti-affinity that keeps the pods apart from each other.
    pub conflict: Option<NodeReason>,
    /// Set if one resource alone keeps the pod off every node.
    pub shortage: Option<Shortage>,
    pub waits_for: Vec<WaitsFor>,
    pub span: Span,
}

/// No node that a pod can use has as much of a resource free as the pod requests.
#[derive(Clone, Debug)]
pub struct Shortage {
    pub resource: Resource,
    pub requested: i64,
    /// On all of those nodes together. Offline nodes are left out.
    pub free: i64,
    pub most_on_one_node: i64,
    /// On some of those nodes, one unit of the resource is only a share of a GPU.
    pub has_shares: bool,
    /// Such as `H100`, if the pod can use all nodes of this GPU model and no others.
    pub model: Option<String>,
}

#[derive(Clone, Debug)]
pub enum AgentWait {
    Busy {
        slots: i64,
        free: i64,
        most_on_one_agent: i64,
    },
    Offline,
    /// The pool's provider must start this many agents.
    NewAgents(i64),
}

#[derive(Clone, Debug)]
pub enum Unknown {
    NoCluster,
    NoWorkloads,
    NotChecked(slotwise_api::NotChecked),
    /// The workload may be patched before it is applied, so its pods are not known.
    Fragment,
    /// The file is a pool config, which starts no pods.
    IsConfig,
    /// The file has a pool config beside its workloads.
    HasConfig,
    /// The file has objects of these kinds, which may create pods, and which Slotwise has no adapter for.
    Kinds(Vec<String>),
    /// More than this many pods constrain each other.
    TooManyPods(i64),
    SearchCutShort,
    /// The queue of Slurm or PBS decides. `slots` are the pool's free and total slots, if known.
    BatchQueue {
        scheduler: &'static str,
        slots: Option<(i64, i64)>,
    },
    InstanceSize,
    /// Slotwise finds room for a Pending pod, but its scheduler gave this message.
    SchedulerDisagrees(String),
    /// The pod has a node, and may only be starting there.
    PodNotStarted,
    PodEnded,
    PodTerminating,
    /// The cluster has more than this many different Pending pods.
    TooManyPendingPods(usize),
}

impl Wait {
    pub fn waits_for(&self) -> Vec<WaitsFor> {
        let only = match self {
            Wait::NoRoom(no_room) => return no_room.waits_for.clone(),
            Wait::Kueue(_, wait) => wait.waits_for(),
            Wait::Suspended(_) | Wait::SchedulingGates => WaitsFor::Queue,
            Wait::Rollout(stall) if stall.is_on_quota => WaitsFor::Quota,
            Wait::Quota(_) => WaitsFor::Quota,
            Wait::Rollout(_)
            | Wait::TerminatingVictims { .. }
            | Wait::Agents(AgentWait::Busy { .. }, _) => WaitsFor::Capacity,
            Wait::Preemption(_) | Wait::PreemptionNotStarted(_) => WaitsFor::Preemption,
            Wait::ScaleUp { .. } | Wait::Agents(AgentWait::NewAgents(_), _) => WaitsFor::ScaleUp,
            Wait::Agents(AgentWait::Offline, _) => WaitsFor::Node,
        };
        vec![only]
    }
}
