//! Why a node refuses a pod.

use super::devices::DeviceCause;
use super::kubelet::KubeletCause;
use super::volumes::VolumeCause;
use crate::cluster::constraints::Taint;
use slotwise_api::WaitsFor;

/// A number is a position in the candidate's own list of that thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Cause<'a> {
    Cordoned,
    Disabled,
    NodeName,
    Taint(&'a Taint),
    Selector(usize),
    /// The node lacks further entries of a long `nodeSelector`.
    MoreSelectors,
    NodeAffinity,
    HostPort(usize),
    Resource(usize),
    PodAffinity,
    PodAntiAffinity,
    /// A running pod's anti-affinity.
    Repelled,
    Spread(usize),
    /// The room that is left is kept for a nominated pod.
    Nominated,
    Volume(VolumeCause),
    Device(DeviceCause),
    Kubelet(KubeletCause),
}

impl Cause<'_> {
    /// The node's state keeps the pod out.
    pub fn is_offline(&self) -> bool {
        match self {
            Cause::Cordoned | Cause::Disabled => true,
            Cause::Taint(taint) => taint.is_state(),
            _ => false,
        }
    }

    /// What must happen for it to pass, if it ever does.
    pub fn waits_for(&self) -> WaitsFor {
        match self {
            Cause::Volume(cause) => cause.waits_for(),
            Cause::Device(cause) => cause.waits_for(),

            _ if self.is_offline() => WaitsFor::Node,
            _ => WaitsFor::Capacity,
        }
    }

    /// The scheduler would evict pods of lower priority to be rid of it.
    pub fn yields_to_preemption(&self) -> bool {
        match self {
            Cause::HostPort(_)
            | Cause::Resource(_)
            | Cause::PodAntiAffinity
            | Cause::Repelled
            | Cause::Spread(_)
            | Cause::Nominated => true,
            Cause::Volume(cause) => cause.yields_to_preemption(),
            Cause::Device(cause) => cause.yields_to_preemption(),

            _ => false,
        }
    }

    /// The scheduler does not check it: it binds the pod, which then does not start.
    pub fn is_after_binding(&self) -> bool {
        match self {
            Cause::Volume(cause) => cause.is_after_binding(),
            Cause::Device(cause) => cause.is_after_binding(),
            Cause::Kubelet(_) => true,
            _ => false,
        }
    }

    /// The pod asks for other nodes.
    pub fn is_unselected(&self) -> bool {
        matches!(
            self,
            Cause::NodeName | Cause::Selector(_) | Cause::MoreSelectors | Cause::NodeAffinity
        )
    }

    pub fn is_taint(&self) -> bool {
        matches!(self, Cause::Taint(_))
    }

    /// The node is not meant for the pod.
    pub fn is_mismatch(&self) -> bool {
        self.is_unselected() || (self.is_taint() && !self.is_offline())
    }
}
