//! The reasons for which one of a pod's PersistentVolumeClaims rules out a node.

use slotwise_api::WaitsFor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct VolumeRejection {
    pub claim: ClaimId,
    pub reason: VolumeReason,
}

/// Identifies one PersistentVolumeClaim of a pod set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ClaimId {
    /// The claim's position in the pod's `mounts`.
    pub mount: usize,
    /// The ordinal of the StatefulSet pod that the claim belongs to.
    pub ordinal: Option<i64>,
}

impl ClaimId {
    pub fn has(self, reason: VolumeReason) -> VolumeRejection {
        VolumeRejection {
            claim: self,
            reason,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum VolumeReason {
    /// The claim does not exist.
    Missing,
    /// The claim is being deleted.
    Terminating,
    /// The claim of an ephemeral volume already exists, and the pod does not own it.
    NotOwned,
    /// The PersistentVolume that the claim names does not exist.
    Lost,
    /// The PersistentVolume that the claim names belongs to another claim, or does not match this
    /// claim.
    Unsuitable,
    /// No PersistentVolume matches the claim, and no provisioner would create one.
    Unprovided,
    /// The claim is bound only when the scheduler picks a node, but the pod skips the scheduler.
    NeedsScheduler,
    /// The claim does not exist yet, and a ResourceQuota would refuse it.
    OverQuota,
    /// The claim is about to be bound, or to be created again.
    Pending,
    /// The claim's volume cannot be reached from the node.
    Elsewhere,
    /// The claim's volume is being provisioned for another node.
    OtherNodeSelected,
    /// No free volume on the node matches the claim, and its StorageClass provisions none.
    NoFreeVolume,
    /// Several of the pod's volumes name the same unbound claim, and the node does not have a free
    /// PersistentVolume for each.
    MountedTwice,
    /// The claim breaks a LimitRange that was created after it, so the API server refuses the
    /// update that would bind the claim.
    OutsideLimits,
    /// The node is outside the StorageClass's `allowedTopologies`.
    OutsideTopology,
    /// No CSIStorageCapacity for the node is large enough.
    NoCapacity,
    /// The node cannot attach any more volumes of the claim's CSI driver.
    AttachLimit,
    /// The node does not have the claim's CSI driver.
    NoDriver,
    /// The claim is ReadWriteOncePod, and another pod uses it.
    InUse,
    /// The claim is ReadWriteOnce, and a pod on another node uses it.
    AttachedElsewhere,
    /// The claim is ReadWriteOnce, and all copies of the pod share it.
    OneNode,
    /// The claim is ReadWriteOncePod, and all copies of the pod share it.
    OnePod,
}

impl VolumeRejection {
    /// Returns what the pod must wait for before this rejection can go away.
    pub fn waits_for(self) -> WaitsFor {
        match self.reason {
            VolumeReason::OverQuota => WaitsFor::Quota,
            VolumeReason::NoDriver => WaitsFor::Node,
            _ => WaitsFor::Volume,
        }
    }

    /// Whether the scheduler would evict pods of lower priority to remove this rejection.
    pub fn yields_to_preemption(self) -> bool {
        matches!(self.reason, VolumeReason::AttachLimit | VolumeReason::InUse)
    }

    /// Whether the scheduler does not check this, so that it picks the node and the pod then fails
    /// to start.
    pub fn fails_after_binding(self) -> bool {
        matches!(
            self.reason,
            VolumeReason::AttachedElsewhere | VolumeReason::NoDriver | VolumeReason::OutsideLimits
        )
    }
}
