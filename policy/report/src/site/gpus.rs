//! The summary of physical GPUs, in words.

use super::device_plugin;
use crate::units::{amount, plain_list};
use slotwise_api::{SummaryGap, UsualPod};
use slotwise_decide::summary::{DetailedPortion, Gap, StateCause, UsualSize};
use slotwise_decide::values::Resource;
use slotwise_document::words::{self, count, quote};

pub fn usual_pod(size: UsualSize) -> UsualPod {
    let mut parts = vec![amount(&Resource::NVIDIA, &size.gpus.to_string(), false)];
    for (resource, requested) in [(Resource::CPU, size.cpu), (Resource::MEMORY, size.memory)] {
        if requested > 0 {
            parts.push(amount(&resource, &resource.rounded(requested), false));
        }
    }
    UsualPod {
        gpus: size.gpus,
        cpu: Resource::CPU.number(size.cpu),
        memory: size.memory as f64,
        description: plain_list(&parts, "and"),
    }
}

pub fn gap(manager: &str, gap: &Gap) -> SummaryGap {
    let (code, message) = match gap {
        Gap::NoNodes => (
            "no-nodes",
            "No nodes are loaded, so no GPU is counted.".to_owned(),
        ),
        Gap::NoPods => (
            "no-pods",
            "No pods or tasks are loaded, so GPUs that are held look free.".to_owned(),
        ),
        Gap::NoClaims => (
            "no-claims",
            "ResourceClaims are not loaded, so GPUs that claims hold look free.".to_owned(),
        ),
        Gap::NoSlices => ("no-slices", "ResourceSlices are not loaded, so the GPUs that pods claim through DRA look unhealthy.".to_owned()),
        Gap::Unreadable(objects) => (
            "unreadable",
            format!(
                "The numbers leave out {} that Slotwise cannot read.",
                count(*objects, "object")
            ),
        ),
        Gap::UnknownCount(nodes) => (
            "unknown-count",
            format!(
                "The labels of {} do not give the number of cards, or contradict the device plugin, so the total may be wrong.",
                words::list_of(nodes, "and")
            ),
        ),
    };
    SummaryGap {
        code: code.to_owned(),
        manager: manager.to_owned(),
        message,
    }
}

/// Empty for GPUs that are working or free.
pub fn reason(detail: &DetailedPortion<'_>) -> String {
    let reason = match &detail.portion.cause {
        StateCause::Running(_) | StateCause::Task(_) | StateCause::Free => "",
        StateCause::NotRunning(_) => detail.fault.as_deref().unwrap_or_default(),
        StateCause::UnusedClaim => "A ResourceClaim that no pod on the node uses",
        &StateCause::TooLittle(Resource::CPU) => "Too little CPU for a pod of the usual size",
        StateCause::TooLittle(Resource::MEMORY) => "Too little memory for a pod of the usual size",
        StateCause::TooLittle(Resource::PODS) => "The node runs as many pods as it allows",
        StateCause::TooLittle(_) => "Too few GPUs for a pod of the usual size",
        StateCause::NotPartitioned => "In no MIG partition",
        StateCause::Cordoned => "The node is cordoned",
        StateCause::Tainted(key) => return format!("The node has the taint {}", quote(key)),
        StateCause::AgentDisabled => "The agent or the slot is disabled",
        StateCause::NotOffered(_) => match &detail.plugin {
            Some(state) if state.is_fault() => return device_plugin::describe(state),
            _ => "The device plugin does not offer them",
        },
        StateCause::DeviceTainted => "The device has a taint",
    };
    reason.to_owned()
}
