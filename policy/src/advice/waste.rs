//! Wasted GPUs: a row for each node, and a finding for each kind.

use crate::document::{Code, Finding, words};
use crate::pools::waste::{How, Wasted};
use slotwise_api::Waste;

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
        help: "Each advertised `nvidia.com/gpu` is a slot. Other resource names are not.",
    },
];

fn code(how: &How<'_>) -> Code {
    match how {
        How::InNoPool => Code::GpusInNoPool,
        How::NotAdvertised(_) => Code::GpusNotAdvertised,
        How::NotAllocatable { .. } => Code::CapacityAboveAllocatable,
        How::Overcommitted { .. } => Code::Overcommitted,
        How::Shared(_) | How::Renamed { .. } => Code::SharedDevices,
    }
}

pub fn row(
    manager: &str,
    Wasted {
        machine,
        devices,
        how,
    }: &Wasted<'_>,
) -> Waste {
    let detail = match how {
        How::InNoPool => {
            let taints = machine.taints.iter().filter(|taint| !taint.is_state());
            format!(
                "No pool selects it and tolerates its taints: {}.",
                words::list_of(taints, "and")
            )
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
            format!("It offers {devices} of {name}, with {held} in use. They are not slots.")
        }
    };
    Waste {
        code: code(how).name().to_owned(),
        manager: manager.to_owned(),
        node: machine.name.clone(),
        devices: *devices,
        detail,
    }
}

pub fn findings(all: &[Wasted<'_>]) -> impl Iterator<Item = Finding> {
    SUMMARIES.iter().filter_map(|summary| summary.of(all))
}

impl Summary {
    fn of(&self, all: &[Wasted<'_>]) -> Option<Finding> {
        let own = || all.iter().filter(|each| code(&each.how) == self.code);
        let nodes = words::sorted(own().map(|each| each.machine.name.as_str()));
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
