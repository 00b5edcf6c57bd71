//! What a pod's device claims hold against a node.

use slotwise_api::WaitsFor;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DeviceCause {
    /// The claim's position in the pod.
    pub claim: usize,
    pub fault: Fault,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fault {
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

impl Fault {
    pub fn of(self, claim: usize) -> DeviceCause {
        DeviceCause { claim, fault: self }
    }

    /// It ends without anyone's doing.
    pub(super) fn passes(self) -> bool {
        matches!(self, Fault::FullyReserved | Fault::IncompletePool)
    }
}

impl DeviceCause {
    /// What must happen for it to pass.
    pub fn waits_for(self) -> WaitsFor {
        match self.fault {
            Fault::IncompletePool => WaitsFor::Node,
            _ => WaitsFor::Capacity,
        }
    }

    /// The scheduler of 1.34 evicts no pod for its devices.
    pub fn yields_to_preemption(self) -> bool {
        false
    }

    /// The scheduler does not check it: it binds the pod, which then does not start.
    pub fn is_after_binding(self) -> bool {
        self.fault == Fault::SkipsScheduler
    }
}
