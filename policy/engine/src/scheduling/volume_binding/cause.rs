//! What one of a pod's claims holds against a node.

use slotwise_api::WaitsFor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VolumeRejection {
    pub claim: ClaimId,
    pub fault: VolumeReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClaimId {
    /// A position in the pod's mounts.
    pub mount: usize,
    /// Which of a StatefulSet's pods it is of.
    pub ordinal: Option<i64>,
}

impl ClaimId {
    pub fn has(self, fault: VolumeReason) -> VolumeRejection {
        VolumeRejection { claim: self, fault }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VolumeReason {
    Missing,
    Terminating,
    /// An ephemeral volume's claim exists already, and is not the pod's.
    NotOwned,
    /// The volume that the claim names is not there.
    Lost,
    /// The volume that the claim names is another's, or is not what it asks for.
    Unsuitable,
    /// No volume matches the claim, and nothing would make one.
    Unprovided,
    /// The claim waits for the scheduler, which the pod skips.
    NeedsScheduler,
    /// The claim is yet to be made, and a quota does not let it in.
    OverQuota,
    /// The claim is about to be bound or made again.
    Pending,
    /// Its volume cannot be reached from the node.
    Elsewhere,
    /// Its volume is being made for another node.
    OtherNodeSelected,
    /// No free volume on the node matches, and its class makes none.
    NoFreeVolume,
    /// Several of the pod's volumes name the unbound claim, and the node has no free volume for each.
    MountedTwice,
    /// The claim is older than a LimitRange that it breaks, so the update that would bind it is refused.
    OutsideLimits,
    OutsideTopology,
    NoCapacity,
    AttachLimit,
    NoDriver,
    /// It is ReadWriteOncePod, and a pod has it.
    InUse,
    /// It is ReadWriteOnce, and a pod on another node has it.
    AttachedElsewhere,
    /// It is ReadWriteOnce, and all copies share it.
    OneNode,
    /// It is ReadWriteOncePod, and all copies share it.
    OnePod,
}

impl VolumeRejection {
    /// What must happen for it to pass.
    pub fn waits_for(self) -> WaitsFor {
        match self.fault {
            VolumeReason::OverQuota => WaitsFor::Quota,
            VolumeReason::NoDriver => WaitsFor::Node,
            _ => WaitsFor::Volume,
        }
    }

    /// The scheduler would evict pods of lower priority to be rid of it.
    pub fn yields_to_preemption(self) -> bool {
        matches!(self.fault, VolumeReason::AttachLimit | VolumeReason::InUse)
    }

    /// The scheduler does not check it: it chooses the node, and the pod then does not start.
    pub fn fails_after_binding(self) -> bool {
        matches!(
            self.fault,
            VolumeReason::AttachedElsewhere | VolumeReason::NoDriver | VolumeReason::OutsideLimits
        )
    }
}
