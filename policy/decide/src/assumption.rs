//! What a verdict assumes, because no loaded object shows it.

use crate::node_reason::{DeviceClaimName, NodeReason, VolumeClaimName};
use crate::values::{Feature, GroupName, Kind, ScaleUpUncertainty, UnknownGroup};
use slotwise_document::Span;
use slotwise_frontends::assumption::{Assumption as Stated, Impact};

#[derive(Clone, Debug)]
pub struct Assumption {
    pub condition: Condition,
    /// The field that the assumption is about.
    pub span: Span,
}

/// What must be true for the verdict to hold.
#[derive(Clone, Debug)]
pub enum Condition {
    /// An adapter or an admission plugin made this assumption, and gave its words.
    Stated(Stated),
    /// The scheduler avoids the nodes where it could bind the pod, but where the pod would not start.
    AvoidsNodes {
        nodes: usize,
        reason: NodeReason,
    },
    /// The file's pods fit together only if the smaller ones leave room for the larger.
    LeavesRoomForLargerPods,
    /// Helm installs the file, so this hook is created only by another command.
    HookNotInstalled {
        kind: String,
        name: String,
        command: &'static str,
    },
    /// The pods constrain each other, and the scheduler takes them in an order that works.
    GoodOrder,
    NoNewNodeForDaemonSet,
    /// The cluster's pods are not loaded.
    NoOtherPods,
    TolerationPlugin {
        is_on: bool,
    },
    /// A `namespaceSelector` matches by name alone, since the Namespaces are not loaded.
    NamespaceLabels,
    /// Someone deletes this many old pods, under the update strategy `OnDelete`.
    OldPodsDeleted(usize),
    /// The pod template differs from that of this many running pods.
    TemplateChanged(usize),
    Kueue(KueueCondition),
    Volume(VolumeClaimName, VolumeCondition),
    Device(DeviceCondition),
    Kubelet(KubeletCondition),
    /// The verdict counts on a new node of this group.
    NewNode(GroupName, ScaleUpUncertainty),
    /// The verdict does not count on a new node, though one might come.
    NoNewNode(UnknownGroup),
    /// Karpenter cannot foresee this label, which the GPU Operator sets once a node runs.
    KarpenterIgnoresLabel(&'static str),
    Agents(AgentCondition),
    /// The scheduler has not yet tried a Pending pod that fits.
    PodIsNew,
}

#[derive(Clone, Debug)]
pub enum KueueCondition {
    ResourceNotExcluded,
    /// The objects of this kind, which are not loaded, let the queue admit the workload.
    NotLoaded(Kind),
    /// The Cohorts are not loaded, and add no quota.
    NoCohortQuota,
    /// The ClusterQueue's `namespaceSelector` selects the namespace, whose labels are not loaded.
    NamespaceSelected,
    /// Kueue assigns this flavor once quota is free, and not another of the queue's flavors.
    GetsFlavor(String),
    NoFairSharing,
    /// These AdmissionChecks pass. They may also add nodes, or send the workload to another cluster.
    ChecksPass(Vec<String>),
    /// A leader and its workers, or nested slices, fit wherever their pod sets fit one by one.
    GroupFitsTopology,
}

#[derive(Clone, Debug)]
pub enum VolumeCondition {
    /// The claim is ReadWriteOnce, and all pods land on one node.
    AllOnOneNode,
    ReachedByAllPods,
    /// The claim is being deleted, and is created again.
    Recreated,
    /// The class binds at once, and picks a zone where the pod can run.
    BoundInUsableZone,
    FilledFrom(String),
    SelectorMatches,
    /// This class has capacity for the volumes of all pods.
    ClassHasCapacity(String),
}

#[derive(Clone, Debug)]
pub enum DeviceCondition {
    /// Slotwise cannot evaluate a selector of this claim.
    SelectorsMatch(DeviceClaimName),
    /// The search for this claim's devices reached its limit.
    SomeChoiceFits(DeviceClaimName),
    Feature(Feature),
    AllAsFallback,
    SharedDevicesSuffice,
    /// A device plugin and a DRA driver offer the same GPUs, and the pod gets none that is taken.
    NotTakenTwice,
    /// The scheduler has the gate `DRAExtendedResource` on, although it is off by default.
    SchedulerServes(DeviceClaimName),
    /// This key of a ResourceQuota does not count devices that the pod requests in the other way.
    QuotaIgnores(String),
    ClassDoesNotSupply {
        class: String,
        resource: String,
    },
    NoneInUnreadableSlices,
    NoneInOwnSlices,
    NoneInPerDeviceSlices,
    NoneOnNewNodes,
    StaysAllocated(DeviceClaimName),
    /// More pods use this claim than the API allows.
    TooManyConsumers(DeviceClaimName),
}

#[derive(Clone, Copy, Debug)]
pub enum KubeletCondition {
    RunsOnWindows(SomeNodes),
    RunsOnArm(SomeNodes),
    SeveralSharesAllowed,
    /// This many nodes have a strict NUMA policy.
    NumaAligned(usize),
}

/// Some or all of the nodes that a pod can use.
#[derive(Clone, Copy, Debug)]
pub enum SomeNodes {
    All,
    Count(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum AgentCondition {
    NoTaskAhead,
    /// An agent runs fewer than this many tasks without slots.
    RoomForAuxTask(i64),
    NoOtherTasks,
    MayExceedMaxSlots,
    LargerAgentsFirst,
}

impl Condition {
    pub(crate) fn at(self, span: Span) -> Assumption {
        Assumption {
            condition: self,
            span,
        }
    }

    pub(crate) fn anywhere(self) -> Assumption {
        self.at(Span::NONE)
    }
}

impl From<Stated> for Assumption {
    fn from(stated: Stated) -> Assumption {
        Assumption {
            span: stated.span,
            condition: Condition::Stated(stated),
        }
    }
}

impl Assumption {
    /// What could happen if the condition is false.
    pub(crate) fn impact(&self) -> Impact {
        match &self.condition {
            Condition::Stated(stated) => stated.impact,
            Condition::Device(condition) => condition.impact(),
            Condition::Kueue(condition) => condition.impact(),
            Condition::NoNewNode(UnknownGroup::TooManyChoices)
            | Condition::Agents(AgentCondition::MayExceedMaxSlots) => Impact::OutcomeUnknown,
            Condition::NamespaceLabels => Impact::MayChangeEitherWay,
            Condition::NoNewNodeForDaemonSet
            | Condition::TolerationPlugin { is_on: false }
            | Condition::TemplateChanged(_)
            | Condition::NoNewNode(_)
            | Condition::KarpenterIgnoresLabel(_)
            | Condition::Agents(AgentCondition::LargerAgentsFirst) => Impact::MayStartSooner,
            Condition::AvoidsNodes { .. }
            | Condition::LeavesRoomForLargerPods
            | Condition::HookNotInstalled { .. }
            | Condition::GoodOrder
            | Condition::NoOtherPods
            | Condition::TolerationPlugin { is_on: true }
            | Condition::OldPodsDeleted(_)
            | Condition::Volume(..)
            | Condition::Kubelet(_)
            | Condition::NewNode(..)
            | Condition::Agents(_)
            | Condition::PodIsNew => Impact::MayNotStart,
        }
    }

    pub fn leaves_outcome_unknown(&self) -> bool {
        self.impact() == Impact::OutcomeUnknown
    }
}

impl DeviceCondition {
    fn impact(&self) -> Impact {
        match self {
            DeviceCondition::SelectorsMatch(_)
            | DeviceCondition::SomeChoiceFits(_)
            | DeviceCondition::AllAsFallback
            | DeviceCondition::TooManyConsumers(_) => Impact::OutcomeUnknown,
            DeviceCondition::Feature(_) => Impact::MayChangeEitherWay,
            DeviceCondition::SharedDevicesSuffice
            | DeviceCondition::SchedulerServes(_)
            | DeviceCondition::QuotaIgnores(_)
            | DeviceCondition::NotTakenTwice => Impact::MayNotStart,
            DeviceCondition::ClassDoesNotSupply { .. }
            | DeviceCondition::NoneInUnreadableSlices
            | DeviceCondition::NoneInOwnSlices
            | DeviceCondition::NoneInPerDeviceSlices
            | DeviceCondition::NoneOnNewNodes
            | DeviceCondition::StaysAllocated(_) => Impact::MayStartSooner,
        }
    }
}

impl KueueCondition {
    fn impact(&self) -> Impact {
        match self {
            KueueCondition::ResourceNotExcluded | KueueCondition::NoCohortQuota => {
                Impact::MayStartSooner
            }
            KueueCondition::NamespaceSelected => Impact::MayNotStart,
            KueueCondition::NotLoaded(_)
            | KueueCondition::GetsFlavor(_)
            | KueueCondition::NoFairSharing
            | KueueCondition::ChecksPass(_)
            | KueueCondition::GroupFitsTopology => Impact::MayChangeEitherWay,
        }
    }
}
