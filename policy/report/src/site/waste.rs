//! Idle GPUs that are not free in any pool, in words.

use crate::node_reasons::describe_all;
use crate::subject::sentence;
use crate::units::{amount, count, share};
use slotwise_decide::pools::unusable::Unusable;
use slotwise_decide::pools::waste::{WasteDetail, WasteKind, WasteTotal};
use slotwise_decide::values::{Resource, Sharing};
use slotwise_document::words::{self, quote};
use slotwise_document::{Code, Finding};

/// The code of the kind's diagnostic, and its help.
fn diagnostic(kind: WasteKind) -> (Code, &'static str) {
    match kind {
        // A pool's counts show stranded and offline GPUs, so these two get no diagnostic.
        WasteKind::InNoPool | WasteKind::Offline | WasteKind::Stranded => (
            Code::GpusInNoPool,
            "Make a pool's pod spec select these nodes and tolerate their taints.",
        ),
        WasteKind::NotAdvertised => (
            Code::GpusNotAdvertised,
            "Check the GPU driver and the device plugin's pod.",
        ),
        WasteKind::NotAllocatable => (
            Code::CapacityAboveAllocatable,
            "The device plugin has probably marked these GPUs as unhealthy. Check its log.",
        ),
        WasteKind::Overcommitted => (
            Code::Overcommitted,
            "A device was lost under a running pod, or the nodes and pods were dumped at different times.",
        ),
        WasteKind::Shared => (
            Code::SharedDevices,
            "Each advertised partition or share is one slot, in a pool whose pod requests that resource.",
        ),
    }
}

pub fn code(kind: WasteKind) -> &'static str {
    match kind {
        WasteKind::Offline => "gpus-offline",
        WasteKind::Stranded => "gpus-stranded",
        _ => diagnostic(kind).0.name(),
    }
}

fn device(are_gpus: bool) -> &'static str {
    if are_gpus { "GPU" } else { "accelerator" }
}

/// A clause such as "3 GPUs on 2 nodes are in no pool". `adjective` is empty, or ends with a space.
pub(crate) fn clause(total: &WasteTotal, devices: i64, adjective: &str) -> String {
    let noun = match total.kind {
        WasteKind::Shared => "device",
        _ => device(total.are_gpus),
    };
    let (nodes, has, offers) = match total.nodes.as_slice() {
        [only] => (format!("node {}", quote(only)), "has", "offers"),
        several => (words::count(several.len(), "node"), "have", "offer"),
    };
    let what = match (total.kind, devices) {
        (WasteKind::NotAdvertised, _) if total.devices > 0 => {
            let labelled = count(total.devices, noun);
            return match total.nodes.len() {
                1 => format!("{nodes} has {labelled} by its labels, but offers none"),
                _ => format!("{nodes} have at least {labelled} by their labels, but offer none"),
            };
        }
        (WasteKind::NotAdvertised, _) if !total.are_gpus => {
            return format!("{nodes} {has} an accelerator label but {offers} no accelerators");
        }
        (WasteKind::NotAdvertised, _) => {
            return format!("{nodes} {has} a GPU label but {offers} no GPUs");
        }
        (WasteKind::InNoPool, _) => "in no pool",
        (WasteKind::NotAllocatable, _) => "installed but not allocatable",
        (WasteKind::Overcommitted, _) => "held by pods but no longer offered",
        (WasteKind::Shared, 1) => "a partition or a share, and not a whole GPU",
        (WasteKind::Shared, _) => "partitions or shares, and not whole GPUs",
        (WasteKind::Offline, _) => "offline",
        (WasteKind::Stranded, _) => "stranded",
    };
    let verb = if devices == 1 { "is" } else { "are" };
    format!(
        "{} on {nodes} {verb} {what}",
        count(devices, &format!("{adjective}{noun}"))
    )
}

pub fn finding(total: &WasteTotal) -> Finding {
    let mut clause = clause(total, total.devices, "");
    if total.nodes.len() > 1 {
        clause += &format!(": {}", words::list_of(&total.nodes, "and"));
    }
    let (code, mut help) = diagnostic(total.kind);
    let mut message = sentence(&clause);
    if let Some((node, state)) = &total.plugin {
        if total.nodes.len() > 1 {
            message += &format!(" Start with node {}.", quote(node));
        }
        message += &format!(" {}", super::device_plugin::describe(state));
        (_, help) = diagnostic(WasteKind::NotAdvertised);
    }
    code.anywhere(message).help(help)
}

/// What keeps the pool's pods from a node's idle slots.
pub fn why_unusable(unusable: &Unusable) -> String {
    if unusable.reasons.is_empty() {
        return "the pool's pods must keep apart or spread out".to_owned();
    }
    describe_all(&unusable.reasons, ", ")
}

/// The same, with the pods that hold what is missing.
pub fn why_unusable_with_pods(unusable: &Unusable) -> String {
    let mut text = why_unusable(unusable);
    for pod in &unusable.culprits {
        let cpu = amount(&Resource::CPU, &Resource::CPU.rounded(pod.cpu), false);
        let memory = amount(
            &Resource::MEMORY,
            &Resource::MEMORY.rounded(pod.memory),
            false,
        );
        text += &format!("; pod {} holds {cpu} and {memory}", quote(&pod.name));
    }
    text
}

pub fn detail(detail: &WasteDetail) -> String {
    match detail {
        WasteDetail::InNoPool(taints) if taints.is_empty() => {
            "No pool selects the node.".to_owned()
        }
        WasteDetail::InNoPool(taints) => format!(
            "No pool both selects the node and tolerates its taints: {}.",
            words::list_of(taints, "and")
        ),
        WasteDetail::Offline(why) => format!(
            "The node takes no new pods: {}.",
            why.as_ref().map(why_unusable).unwrap_or_default()
        ),
        WasteDetail::Stranded {
            pool,
            smallest_task,
            why,
            larger_task,
        } => {
            let tasks = match smallest_task {
                1 => format!("One-slot tasks of pool {}", quote(pool)),
                slots => format!(
                    "The smallest task of pool {} has {slots} slots, and",
                    quote(pool)
                ),
            };
            let mut text = format!(
                "{tasks} cannot use these GPUs: {}.",
                why.as_ref().map(why_unusable_with_pods).unwrap_or_default()
            );
            if let Some(slots) = larger_task {
                text += &format!(
                    " One task of {} still fits on this node.",
                    count(*slots, "slot")
                );
            }
            text
        }
        WasteDetail::NotAdvertised {
            label,
            labelled,
            are_gpus,
        } => match labelled {
            Some(devices @ 1..) => format!(
                "The node has {} by its labels, but offers none.",
                count(*devices, device(*are_gpus))
            ),
            _ => format!(
                "The node has the label `{label}`, but no allocatable {}.",
                device(*are_gpus)
            ),
        },
        WasteDetail::NotAllocatable {
            are_gpus,
            installed,
            offered,
        } => format!(
            "The node has {}, but offers {offered}.",
            count(*installed, device(*are_gpus))
        ),
        WasteDetail::Overcommitted {
            are_gpus,
            held,
            offered,
        } => format!(
            "Pods hold {}, but the node offers {offered}.",
            count(*held, device(*are_gpus))
        ),
        WasteDetail::Shared(sharing) => {
            let resource = match sharing {
                Sharing::AmdPartition { .. } => Resource::AMD,
                _ => Resource::NVIDIA,
            };
            format!("Each {} is {}.", quote(resource.name()), share(sharing))
        }
        WasteDetail::Renamed {
            resource,
            offered,
            held,
        } => format!(
            "The node offers {offered} of {}, with {held} in use.",
            quote(resource.name())
        ),
    }
}
