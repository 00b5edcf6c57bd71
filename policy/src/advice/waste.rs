//! Wasted GPUs: a row for each node, and a finding for each kind.

use super::causes;
use crate::pools::stranding;
use crate::pools::waste::{How, Wasted};
use slotwise_api::Waste;
use slotwise_cluster::{Node, NodeUsage, Pod, Resource};
use slotwise_document::{Code, Finding, words};
use slotwise_engine::counts::{Member, PoolCounts};

/// What is said of all the nodes of one kind.
struct Summary {
    code: Code,
    what: &'static str,
    help: &'static str,
}

const SUMMARIES: [Summary; 5] = [
    Summary {
        code: Code::GpusInNoPool,
        what: "in no pool",
        help: "A pool's pod spec must select them and tolerate their taints.",
    },
    Summary {
        code: Code::GpusNotAdvertised,
        what: "labelled as GPU nodes, but advertising none",
        help: "Check the driver and the device plugin.",
    },
    Summary {
        code: Code::CapacityAboveAllocatable,
        what: "installed but not allocatable",
        help: "The device plugin has likely marked them unhealthy.",
    },
    Summary {
        code: Code::Overcommitted,
        what: "held by pods beyond what the node has",
        help: "A device was lost under a running pod, or the dump mixes two moments.",
    },
    Summary {
        code: Code::SharedDevices,
        what: "MIG partitions or shares, not whole GPUs",
        help: "Each advertised `nvidia.com/gpu` is a slot. Other resource names are slots only of inferred pools.",
    },
];

/// A pool's own counts show stranded and offline GPUs, so no diagnostic sums those up.
const STRANDED: &str = "gpus-stranded";
const OFFLINE: &str = "gpus-offline";

pub fn code(how: &How<'_>) -> &'static str {
    match how {
        How::InNoPool => Code::GpusInNoPool.name(),
        How::Unusable { member, .. } if member.slots.offline > 0 => OFFLINE,
        How::Unusable { .. } => STRANDED,
        How::NotAdvertised(_) => Code::GpusNotAdvertised.name(),
        How::NotAllocatable { .. } => Code::CapacityAboveAllocatable.name(),
        How::Overcommitted { .. } => Code::Overcommitted.name(),
        How::Shared(_) | How::Renamed { .. } => Code::SharedDevices.name(),
    }
}

/// Words that fit after "3 GPUs are".
pub fn predicate(code: &str) -> &'static str {
    let summary = SUMMARIES.iter().find(|summary| summary.code.name() == code);
    match summary {
        Some(summary) => summary.what,
        None if code == OFFLINE => "offline",
        None => "stranded",
    }
}

/// What keeps the pool's pods from a node's idle slots. `None` if nothing does.
pub fn why_unusable(
    counts: &PoolCounts,
    member: &Member,
    node: &Node,
    usage: &NodeUsage,
) -> Option<String> {
    if member.slots.stranded + member.slots.offline == 0 {
        return None;
    }
    let rejections = counts.rejections(member, node, usage);
    if rejections.is_empty() {
        return Some("its own pods must keep apart or spread".to_owned());
    }
    let described: Vec<String> = rejections
        .iter()
        .map(|cause| causes::describe(cause, &counts.pod))
        .collect();
    Some(described.join(", "))
}

/// The same, with the pods that are to blame.
pub fn who_strands(
    counts: &PoolCounts,
    member: &Member,
    node: &Node,
    usage: &NodeUsage,
) -> Option<String> {
    let why = why_unusable(counts, member, node, usage)?;
    let named = |pod: &&Pod| {
        let [cpu, memory] =
            [Resource::CPU, Resource::MEMORY].map(|it| it.rounded(pod.requests.get(&it)));
        let name = words::quote(&format!("{}/{}", pod.namespace, pod.name));
        format!("{name} has {cpu} CPU and {memory} of memory")
    };
    let culprits = stranding::culprits(counts, member, node, usage);
    let clauses: Vec<String> = std::iter::once(why)
        .chain(culprits.iter().map(named))
        .collect();
    Some(clauses.join("; "))
}

pub fn row(
    manager: &str,
    Wasted {
        node,
        devices,
        idle,
        how,
    }: &Wasted<'_>,
) -> Waste {
    let detail = match how {
        How::InNoPool => {
            let taints = node.taints.iter().filter(|taint| !taint.is_state());
            format!(
                "No pool selects it and tolerates its taints: {}.",
                words::list_of(taints, "and")
            )
        }
        How::Unusable {
            counts,
            member,
            usage,
        } => {
            let why = who_strands(counts, member, node, usage).unwrap_or_default();
            format!("No task can have them: {why}.")
        }
        How::NotAdvertised(label) => format!("It has the label `{label}`, but no allocatable GPU."),
        How::NotAllocatable { installed, offered } => {
            format!("It has {installed}, and offers {offered}.")
        }
        How::Overcommitted { held, offered } => {
            format!("Its pods hold {held}, and it offers {offered}.")
        }
        How::Shared(sharing) => format!("Each `nvidia.com/gpu` is a {sharing}."),
        How::Renamed { resource, held } => {
            let name = words::quote(resource.name());
            format!("It offers {devices} of {name}, with {held} in use.")
        }
    };
    Waste {
        code: code(how).to_owned(),
        manager: manager.to_owned(),
        node: node.name.clone(),
        devices: *devices,
        idle: *idle,
        detail,
    }
}

pub fn findings(all: &[Wasted<'_>]) -> impl Iterator<Item = Finding> {
    SUMMARIES.iter().filter_map(|summary| summary.of(all))
}

impl Summary {
    fn of(&self, all: &[Wasted<'_>]) -> Option<Finding> {
        let own = || {
            all.iter()
                .filter(|each| code(&each.how) == self.code.name())
        };
        let nodes = words::sorted(own().map(|each| each.node.name.as_str()));
        if nodes.is_empty() {
            return None;
        }
        let devices = own().map(|each| each.devices).sum::<i64>() as usize;
        let noun = if self.code == Code::SharedDevices {
            "device"
        } else {
            "GPU"
        };
        let on = words::count(nodes.len(), "node");
        let (subject, number) = match devices {
            0 => (on, nodes.len()),
            _ => (format!("{} on {on}", words::count(devices, noun)), devices),
        };
        let verb = if number == 1 { "is" } else { "are" };
        let message = format!(
            "{subject} {verb} {}: {}.",
            self.what,
            words::list(&nodes, "and")
        );
        Some(self.code.anywhere(message).help(self.help))
    }
}
