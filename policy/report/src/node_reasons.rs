//! Why nodes reject a pod, in words.

use crate::causes::{devices, volumes};
use crate::units::{HAS, IS, count_with_verb, label};
use slotwise_api::{Reason, Refusal};
use slotwise_decide::check::RejectedGroup;
use slotwise_decide::node_reason::{NodeReason, ReasonCount};
use slotwise_decide::values::{DeviceReason, Resource, VolumeReason};
use slotwise_document::words::{self, quote};

/// How many reasons a sentence names. A report's `refusals` has them all.
const REASONS_SHOWN: usize = 3;

/// These codes are public.
fn code(reason: &NodeReason) -> &'static str {
    match reason {
        NodeReason::Cordoned => "cordoned",
        NodeReason::DisabledInDetermined => "disabled",
        NodeReason::NodeName(_) => "node-name",
        NodeReason::Taint(_) => "taint",
        NodeReason::Selector { .. } | NodeReason::MoreSelectors => "selector",
        NodeReason::NodeAffinity => "node-affinity",
        NodeReason::HostPort(_) => "host-port",
        NodeReason::Resource(_) => "resource",
        NodeReason::PodAffinity => "pod-affinity",
        NodeReason::PodAntiAffinity => "pod-anti-affinity",
        NodeReason::ExistingPodAntiAffinity => "repelled",
        NodeReason::TopologySpread(_) => "spread",
        NodeReason::Volume(..) => "volume",
        NodeReason::Device(..) | NodeReason::DeviceTaints(_) => "device",
        NodeReason::OperatingSystem(_)
        | NodeReason::SeveralGpuShares
        | NodeReason::SpansNumaZones(_) => "kubelet",
        NodeReason::Other { code, .. } => code,
    }
}

/// Words that fit after a node's name and a colon.
pub fn describe(reason: &NodeReason) -> String {
    match reason {
        NodeReason::Cordoned => "cordoned".to_owned(),
        NodeReason::DisabledInDetermined => "disabled in Determined".to_owned(),
        NodeReason::NodeName(name) => format!("the pod's `nodeName` is {}", quote(name)),
        NodeReason::Taint(taint) if taint.is_temporary() => format!(
            "out of service, with the taint {}",
            quote(&taint.to_string())
        ),
        NodeReason::Taint(taint) => format!(
            "the pod does not tolerate the taint {}",
            quote(&taint.to_string())
        ),
        NodeReason::Selector { key, value } => {
            format!("the label {} is missing", label(key, value))
        }
        NodeReason::MoreSelectors => {
            "more labels of the `nodeSelector` are missing than are listed".to_owned()
        }
        NodeReason::NodeAffinity => "the pod's required node affinity is not met".to_owned(),
        NodeReason::HostPort(port) => format!("host port {port} is taken"),
        NodeReason::Resource(Resource::PODS) => "the limit of pods per node is reached".to_owned(),
        NodeReason::Resource(resource) => format!("not enough {}", quote(resource.name())),
        NodeReason::PodAffinity => "no pod nearby matches the pod's `podAffinity`".to_owned(),
        NodeReason::PodAntiAffinity => {
            "a pod nearby matches the pod's `podAntiAffinity`".to_owned()
        }
        NodeReason::ExistingPodAntiAffinity => {
            "a running pod's `podAntiAffinity` keeps the pod away".to_owned()
        }
        NodeReason::TopologySpread(key) => format!(
            "the pod would break its topology spread over {}",
            quote(key)
        ),
        NodeReason::Volume(claim, reason) => volumes::describe(claim, *reason),
        NodeReason::Device(claim, reason) => devices::describe(claim, *reason),
        NodeReason::DeviceTaints(taints) => format!(
            "the idle devices have the device taint {}",
            words::list_of(taints, "or")
        ),
        NodeReason::OperatingSystem(name) => format!("the operating system is not {}", quote(name)),
        NodeReason::SeveralGpuShares => {
            "a container can have only one MPS share or time slice of a GPU".to_owned()
        }
        NodeReason::SpansNumaZones(resource) => format!(
            "the pod's {} must all be in one NUMA zone, and no zone has that many",
            quote(resource.name())
        ),
        NodeReason::Other { message, .. } => (*message).to_owned(),
    }
}

/// A clause to append, about a reason that keeps a file's own pods apart. Empty without a reason.
pub fn since_conflict(conflict: Option<&NodeReason>) -> String {
    match conflict {
        Some(NodeReason::HostPort(port)) => {
            format!(", since two pods on one node cannot have the same host port, {port}")
        }
        Some(_) => ", since `podAntiAffinity` keeps the pods apart".to_owned(),
        None => String::new(),
    }
}

pub fn describe_all(reasons: &[NodeReason], separator: &str) -> String {
    Vec::from_iter(reasons.iter().map(describe)).join(separator)
}

/// "3 nodes have too little free `cpu`; 1 node is cordoned".
pub fn most_common<'a>(counts: impl IntoIterator<Item = &'a ReasonCount>) -> String {
    Vec::from_iter(counts.into_iter().take(REASONS_SHOWN).map(with_count)).join("; ")
}

fn with_count(ReasonCount { reason, nodes }: &ReasonCount) -> String {
    let described = describe(reason);
    match reason {
        NodeReason::Resource(resource) if *resource != Resource::PODS => {
            format!(
                "{} too little free {}",
                count_with_verb(*nodes, "node", HAS),
                quote(resource.name())
            )
        }
        NodeReason::Cordoned | NodeReason::DisabledInDetermined => {
            format!("{} {described}", count_with_verb(*nodes, "node", IS))
        }
        NodeReason::Taint(taint) if taint.is_temporary() => {
            format!("{} {described}", count_with_verb(*nodes, "node", IS))
        }
        // These hold on every node alike.
        NodeReason::Volume(
            _,
            VolumeReason::Pending
            | VolumeReason::InUse
            | VolumeReason::Terminating
            | VolumeReason::OverQuota,
        )
        | NodeReason::Device(_, DeviceReason::FullyReserved) => described,
        _ => format!("on {}, {described}", words::count(*nodes, "node")),
    }
}

pub fn refusal(group: RejectedGroup) -> Refusal {
    let mut reasons = Vec::new();
    for (reason, lacking) in group.reasons {
        let resource = match &reason {
            NodeReason::Resource(resource) => Some(resource.name().to_owned()),
            _ => None,
        };
        reasons.push(Reason {
            code: code(&reason).to_owned(),
            message: describe(&reason),
            resource,
            requested: lacking.as_ref().map(|it| it.requested),
            shortfalls: lacking.map(|it| it.on_each_node),
        });
    }
    Refusal {
        reasons,
        nodes: group.nodes,
    }
}
