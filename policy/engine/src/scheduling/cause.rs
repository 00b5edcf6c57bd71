//! Why a node refuses a pod.

use super::dynamic_resources::DeviceRejection;
use super::kubelet::KubeletRejection;
use super::volume_binding::VolumeRejection;
use slotwise_api::WaitsFor;
use slotwise_cluster::constraints::Taint;

/// A number is a position in the candidate's own list of that thing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rejection<'a> {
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
    ExistingPodAntiAffinity,
    Spread(usize),
    /// The room that is left is kept for a nominated pod.
    Nominated,
    Volume(VolumeRejection),
    Device(DeviceRejection),
    Kubelet(KubeletRejection),
}

impl Rejection<'_> {
    /// The node's state keeps the pod out.
    pub fn is_offline(&self) -> bool {
        match self {
            Rejection::Cordoned | Rejection::Disabled => true,
            Rejection::Taint(taint) => taint.is_state(),
            _ => false,
        }
    }

    /// What must happen for it to pass, if it ever does.
    pub fn waits_for(&self) -> WaitsFor {
        match self {
            Rejection::Volume(cause) => cause.waits_for(),
            Rejection::Device(cause) => cause.waits_for(),

            _ if self.is_offline() => WaitsFor::Node,
            _ => WaitsFor::Capacity,
        }
    }

    /// The scheduler would evict pods of lower priority to be rid of it.
    pub fn yields_to_preemption(&self) -> bool {
        match self {
            Rejection::HostPort(_)
            | Rejection::Resource(_)
            | Rejection::PodAntiAffinity
            | Rejection::ExistingPodAntiAffinity
            | Rejection::Spread(_)
            | Rejection::Nominated => true,
            Rejection::Volume(cause) => cause.yields_to_preemption(),
            Rejection::Device(cause) => cause.yields_to_preemption(),

            _ => false,
        }
    }

    /// The scheduler does not check it: it binds the pod, which then does not start.
    pub fn fails_after_binding(&self) -> bool {
        match self {
            Rejection::Volume(cause) => cause.fails_after_binding(),
            Rejection::Device(cause) => cause.fails_after_binding(),
            Rejection::Kubelet(_) => true,
            _ => false,
        }
    }

    /// The pod asks for other nodes.
    pub fn is_unselected(&self) -> bool {
        matches!(
            self,
            Rejection::NodeName
                | Rejection::Selector(_)
                | Rejection::MoreSelectors
                | Rejection::NodeAffinity
        )
    }

    pub fn is_taint(&self) -> bool {
        matches!(self, Rejection::Taint(_))
    }

    /// The node is not meant for the pod.
    pub fn is_mismatch(&self) -> bool {
        self.is_unselected() || (self.is_taint() && !self.is_offline())
    }
}
