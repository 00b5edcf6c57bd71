//! The reasons for which a node rejects a pod.

use super::dynamic_resources::DeviceRejection;
use super::kubelet::KubeletRejection;
use super::volume_binding::VolumeRejection;
use slotwise_api::WaitsFor;
use slotwise_cluster::constraints::Taint;

/// One reason for which one node rejects a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rejection<'a> {
    /// The node has `spec.unschedulable`.
    Cordoned,
    /// An admin has disabled the node in Determined.
    Disabled,
    /// The pod's `nodeName` names another node.
    NodeName,
    /// The pod does not tolerate this taint.
    Taint(&'a Taint),
    /// The node lacks the label at this position in the pod's `nodeSelector`.
    Selector(usize),
    /// The node lacks more `nodeSelector` labels than are listed one by one.
    MoreSelectors,
    /// The node matches no term of the pod's required node affinity.
    NodeAffinity,
    /// The host port at this position in the pod's `ports` is in use.
    HostPort(usize),
    /// The node has too little of the resource at this position in the pod's `needs`.
    Resource(usize),
    /// The node's domain has no pod that the pod's affinity requires.
    PodAffinity,
    /// The node's domain has a pod that the pod's anti-affinity selects.
    PodAntiAffinity,
    /// The node's domain has a pod whose anti-affinity selects this pod.
    ExistingPodAntiAffinity,
    /// The pod would break the topology spread constraint at this position.
    Spread(usize),
    Volume(VolumeRejection),
    Device(DeviceRejection),
    Kubelet(KubeletRejection),
    /// A reason that needs no details of the pod or the node. A new filter can use this variant
    /// without any change to other crates.
    Other(&'static FilterReason),
}

/// A fixed reason, which a filter declares as a constant in its own file.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct FilterReason {
    /// The reason's `code` in a report's JSON, such as `nominated`.
    pub code: &'static str,
    /// Describes the node, in words that fit after "3 nodes: ".
    pub message: &'static str,
    /// Whether evicting pods from the node can remove the reason.
    pub yields_to_preemption: bool,
}

impl Rejection<'_> {
    /// Whether the node is out of service for now: cordoned, disabled or tainted for its condition.
    pub fn is_offline(&self) -> bool {
        match self {
            Rejection::Cordoned | Rejection::Disabled => true,
            Rejection::Taint(taint) => taint.is_temporary(),
            _ => false,
        }
    }

    /// Returns what the pod must wait for before this rejection can go away.
    pub fn waits_for(&self) -> WaitsFor {
        match self {
            Rejection::Volume(rejection) => rejection.waits_for(),
            Rejection::Device(rejection) => rejection.waits_for(),
            _ if self.is_offline() => WaitsFor::Node,
            _ => WaitsFor::Capacity,
        }
    }

    /// Whether the scheduler would evict pods of lower priority to remove this rejection.
    pub fn yields_to_preemption(&self) -> bool {
        match self {
            Rejection::HostPort(_)
            | Rejection::Resource(_)
            | Rejection::PodAntiAffinity
            | Rejection::ExistingPodAntiAffinity
            | Rejection::Spread(_) => true,
            Rejection::Volume(rejection) => rejection.yields_to_preemption(),
            Rejection::Other(reason) => reason.yields_to_preemption,
            // The scheduler of Kubernetes 1.34 evicts no pod to free its devices.
            Rejection::Device(_) => false,
            _ => false,
        }
    }

    /// Whether the scheduler does not check this, so that it binds the pod and the pod then fails
    /// to start.
    pub fn fails_after_binding(&self) -> bool {
        match self {
            Rejection::Volume(rejection) => rejection.fails_after_binding(),
            Rejection::Device(rejection) => rejection.fails_after_binding(),
            Rejection::Kubelet(_) => true,
            _ => false,
        }
    }

    /// Whether the pod's `nodeName`, `nodeSelector` or node affinity excludes the node.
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

    /// Whether the node is not meant for the pod, regardless of the node's pods and condition.
    pub fn is_mismatch(&self) -> bool {
        self.is_unselected() || (self.is_taint() && !self.is_offline())
    }
}
