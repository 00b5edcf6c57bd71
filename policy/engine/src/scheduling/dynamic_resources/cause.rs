//! What a pod's device claims hold against a node.

use slotwise_api::WaitsFor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceRejection {
    /// The claim's position in the pod.
    pub claim: usize,
    pub fault: DeviceReason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DeviceReason {
    /// The node has too few free devices that match.
    Unmet,
    /// The claim's devices cannot be reached from the node.
    Elsewhere,
    /// All copies use the one claim, and so its node.
    Shared,
    /// The namespace has no such claim or template.
    Missing,
    MissingClass,
    Deleted,
    /// As many pods use it as the API allows.
    FullyReserved,
    /// It asks for more devices than a claim can hold.
    TooMany,
    /// The pod names its node, and only the scheduler allocates devices.
    SkipsScheduler,
    SelectorFails,
    /// It asks for all devices, while a driver has published only part of a pool.
    IncompletePool,
    /// A pool lists one device twice.
    InvalidPool,
    /// It asks for all devices, and they break its constraint.
    AllDisagree,
}

impl DeviceReason {
    pub fn of(self, claim: usize) -> DeviceRejection {
        DeviceRejection { claim, fault: self }
    }

    /// It ends without anyone's doing.
    pub(super) fn passes(self) -> bool {
        matches!(
            self,
            DeviceReason::FullyReserved | DeviceReason::IncompletePool
        )
    }
}

impl DeviceRejection {
    /// What must happen for it to pass.
    pub fn waits_for(self) -> WaitsFor {
        match self.fault {
            DeviceReason::IncompletePool => WaitsFor::Node,
            _ => WaitsFor::Capacity,
        }
    }

    /// The scheduler of 1.34 evicts no pod for its devices.
    pub fn yields_to_preemption(self) -> bool {
        false
    }

    /// The scheduler does not check it: it binds the pod, which then does not start.
    pub fn fails_after_binding(self) -> bool {
        self.fault == DeviceReason::SkipsScheduler
    }
}
