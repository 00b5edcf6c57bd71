//! The reasons for which a pod's ResourceClaims rule out a node.

use slotwise_api::WaitsFor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceRejection {
    /// The claim's position in the pod's `resourceClaims`.
    pub claim: usize,
    pub reason: DeviceReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeviceReason {
    /// The node has too few free devices that match.
    Unmet,
    /// The node would have enough free devices if the claim tolerated their taints.
    Tainted,
    /// The claim's devices cannot be reached from the node.
    Elsewhere,
    /// All copies of the pod share the claim, so they must share its node.
    Shared,
    /// The namespace has no such ResourceClaim or ResourceClaimTemplate.
    Missing,
    /// A DeviceClass that the claim names does not exist.
    MissingClass,
    /// The claim is being deleted.
    Deleted,
    /// The claim is already used by as many pods as the API allows.
    FullyReserved,
    /// The claim requests more devices than a claim can hold.
    TooMany,
    /// The pod has a `nodeName`, but only the scheduler allocates devices.
    SkipsScheduler,
    /// A CEL selector fails with an error on some device.
    SelectorFails,
    /// The claim requests all devices, but a driver has published only part of a pool.
    IncompletePool,
    /// A pool lists one device twice.
    InvalidPool,
    /// The claim requests all devices, but they do not meet its `matchAttribute` constraint.
    AllDisagree,
}

impl DeviceReason {
    pub fn of(self, claim: usize) -> DeviceRejection {
        DeviceRejection {
            claim,
            reason: self,
        }
    }

    /// Whether the reason goes away without anyone changing anything.
    pub(super) fn is_temporary(self) -> bool {
        matches!(
            self,
            DeviceReason::FullyReserved | DeviceReason::IncompletePool
        )
    }
}

impl DeviceRejection {
    /// Returns what the pod must wait for before this rejection can go away.
    pub fn waits_for(self) -> WaitsFor {
        match self.reason {
            DeviceReason::IncompletePool => WaitsFor::Node,
            _ => WaitsFor::Capacity,
        }
    }

    /// Whether the scheduler does not check this, so that the pod is bound and then fails to start.
    pub fn fails_after_binding(self) -> bool {
        self.reason == DeviceReason::SkipsScheduler
    }
}
