//! Why one node rejects one pod: the engine's `Rejection`, with names in place of positions.

use crate::values::{DeviceReason, Resource, Taint, VolumeReason};
use slotwise_engine::placement::RejectionCount;
use slotwise_engine::scheduling::kubelet::KubeletRejection;
use slotwise_engine::scheduling::volume_binding::ClaimId;
use slotwise_engine::scheduling::{PodInfo, Rejection};

#[derive(Clone, Debug)]
pub enum NodeReason {
    Cordoned,
    DisabledInDetermined,
    /// The pod names this other node.
    NodeName(String),
    Taint(Taint),
    Selector {
        key: String,
        value: String,
    },
    MoreSelectors,
    NodeAffinity,
    HostPort(i64),
    Resource(Resource),
    PodAffinity,
    PodAntiAffinity,
    ExistingPodAntiAffinity,
    /// The topology key of the constraint.
    TopologySpread(String),
    Volume(VolumeClaimName, VolumeReason),
    Device(DeviceClaimName, DeviceReason),
    /// The idle devices have these taints, each written as `key=value:effect`.
    DeviceTaints(Vec<String>),
    /// The pod needs this operating system.
    OperatingSystem(String),
    SeveralGpuShares,
    SpansNumaZones(Resource),
    /// The reason of a filter that brings its own words.
    Other {
        code: &'static str,
        message: &'static str,
    },
}

/// A reason, and on how many nodes it holds.
#[derive(Clone, Debug)]
pub struct ReasonCount {
    pub reason: NodeReason,
    pub nodes: usize,
}

#[derive(Clone, Debug, Default)]
pub struct VolumeClaimName {
    pub namespace: String,
    /// Empty for the claim of an ephemeral volume, until the pod has a name. Also empty in an answer for many pods.
    pub claim: String,
    /// The name of the pod's volume.
    pub volume: String,
}

#[derive(Clone, Debug, Default)]
pub struct DeviceClaimName {
    pub namespace: String,
    pub name: String,
    /// `name` is that of a ResourceClaimTemplate.
    pub is_template: bool,
    /// `name` is that of a DeviceClass, because no object describes the claim.
    pub is_class: bool,
    /// `name` is what the pod's spec calls the claim, because the answer is for many pods.
    pub is_alias: bool,
    /// The claim stands for this extended resource, and `name` is that of its DeviceClass.
    pub extended_resource: Option<String>,
}

impl NodeReason {
    pub fn of(rejection: &Rejection<'_>, pod: &PodInfo) -> NodeReason {
        let resource = |index: usize| match pod.needs.get(index) {
            Some((resource, _)) => resource.clone(),
            None => Resource::PODS,
        };
        match *rejection {
            Rejection::Cordoned => NodeReason::Cordoned,
            Rejection::Disabled => NodeReason::DisabledInDetermined,
            Rejection::NodeName => NodeReason::NodeName(pod.pod.node_name.clone()),
            Rejection::Taint(taint) => NodeReason::Taint(taint.clone()),
            Rejection::Selector(index) => {
                let entry = pod.constraints.node_selector.iter().nth(index);
                let (key, value) = entry.unwrap_or_default();
                NodeReason::Selector {
                    key: key.to_owned(),
                    value: value.to_owned(),
                }
            }
            Rejection::MoreSelectors => NodeReason::MoreSelectors,
            Rejection::NodeAffinity => NodeReason::NodeAffinity,
            Rejection::HostPort(index) => {
                NodeReason::HostPort(pod.pod.ports.get(index).map_or(0, |port| port.port))
            }
            Rejection::Resource(index) => NodeReason::Resource(resource(index)),
            Rejection::PodAffinity => NodeReason::PodAffinity,
            Rejection::PodAntiAffinity => NodeReason::PodAntiAffinity,
            Rejection::ExistingPodAntiAffinity => NodeReason::ExistingPodAntiAffinity,
            Rejection::Spread(index) => {
                let constraint = pod.constraints.spread.get(index);
                let key = constraint.map(|it| it.topology_key.text.clone());
                NodeReason::TopologySpread(key.unwrap_or_default())
            }
            Rejection::Volume(it) => {
                NodeReason::Volume(VolumeClaimName::of(it.claim, pod), it.reason)
            }
            Rejection::Device(it) => {
                NodeReason::Device(DeviceClaimName::of(it.claim, pod), it.reason)
            }
            Rejection::Kubelet(KubeletRejection::OtherSystem) => {
                NodeReason::OperatingSystem(pod.os.clone())
            }
            Rejection::Kubelet(KubeletRejection::SeveralShares) => NodeReason::SeveralGpuShares,
            Rejection::Kubelet(KubeletRejection::SpansZones(index)) => {
                NodeReason::SpansNumaZones(resource(index))
            }
            Rejection::Other(reason) => NodeReason::Other {
                code: reason.code,
                message: reason.message,
            },
        }
    }

    pub fn all(rejections: &[Rejection<'_>], pod: &PodInfo) -> Vec<NodeReason> {
        rejections
            .iter()
            .map(|rejection| NodeReason::of(rejection, pod))
            .collect()
    }
}

impl ReasonCount {
    pub(crate) fn all(counts: &[RejectionCount<'_>], pod: &PodInfo) -> Vec<ReasonCount> {
        let named = counts.iter().map(|count| ReasonCount {
            reason: NodeReason::of(&count.cause, pod),
            nodes: count.nodes,
        });
        named.collect()
    }
}

impl VolumeClaimName {
    pub(crate) fn of(id: ClaimId, pod: &PodInfo) -> VolumeClaimName {
        let Some(mount) = pod.pod.mounts.get(id.mount) else {
            return VolumeClaimName::default();
        };
        VolumeClaimName {
            namespace: pod.pod.namespace.clone(),
            claim: if pod.pod.stands_for_group {
                String::new()
            } else {
                mount.claim_of(id.ordinal)
            },
            volume: mount.name.clone(),
        }
    }
}

impl DeviceClaimName {
    /// `position` is among the pod's `resourceClaims`.
    pub(crate) fn of(position: usize, pod: &PodInfo) -> DeviceClaimName {
        let Some(claim) = pod.pod.device_claims.get(position) else {
            return DeviceClaimName::default();
        };
        let is_class = claim.is_implied() || claim.is_of_inferred_pool();
        let is_template = !is_class && !claim.template.is_empty();
        let is_alias = !is_class && !is_template && pod.pod.stands_for_group;
        DeviceClaimName {
            namespace: pod.pod.namespace.clone(),
            name: if is_template {
                &claim.template
            } else if is_class {
                &claim.class
            } else if is_alias {
                &claim.name
            } else {
                &claim.claim
            }
            .clone(),
            is_template,
            is_class,
            is_alias,
            extended_resource: claim.is_implied().then(|| claim.extended_resource.clone()),
        }
    }
}
