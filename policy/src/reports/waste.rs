//! GPUs that no task can have, and devices that are not what they seem.

use super::site::{Layout, Site};
use crate::cluster::{Cluster, Host, Machine, Resource};
use crate::document::{Code, Finding, Findings, words};
use slotwise_api::*;

/// Each kind, what is said of all its nodes, and what to do.
const KINDS: [(Code, &str, &str); 5] = [
    (
        Code::GpusInNoPool,
        "in no pool",
        "A pool's pod spec must select them and tolerate their taints.",
    ),
    (
        Code::GpusNotAdvertised,
        "labelled as GPU nodes, but advertising none",
        "Check the driver and the device plugin.",
    ),
    (
        Code::CapacityAboveAllocatable,
        "installed but not allocatable",
        "The device plugin has likely marked them unhealthy.",
    ),
    (
        Code::Overcommitted,
        "held by pods beyond what the node has",
        "A device was lost under a running pod, or the dump mixes two moments.",
    ),
    (
        Code::SharedDevices,
        "MIG partitions or shares, not whole GPUs",
        "Each advertised `nvidia.com/gpu` is a slot. Other resource names are not.",
    ),
];

fn is_unadvertised(machine: &Machine) -> Option<&'static str> {
    if machine.allocatable.has_gpu() {
        None
    } else {
        machine.gpu_label()
    }
}

fn of_node(
    machine: &Machine,
    host: &Host,
    in_no_pool: bool,
    out: &mut dyn FnMut(Code, i64, String),
) {
    let (offered, installed, held) = (
        machine.allocatable.gpus(),
        machine.capacity.gpus(),
        host.requested.gpus(),
    );
    if offered > 0 && in_no_pool {
        let taints: Vec<String> = machine
            .taints
            .iter()
            .filter(|taint| !taint.is_state())
            .map(ToString::to_string)
            .collect();
        let taints: Vec<&str> = taints.iter().map(String::as_str).collect();
        out(
            Code::GpusInNoPool,
            offered,
            format!(
                "No pool selects it and tolerates its taints: {}.",
                words::list(&taints, "and")
            ),
        );
    }
    if let Some(label) = is_unadvertised(machine) {
        out(
            Code::GpusNotAdvertised,
            0,
            format!("It has the label `{label}`, but no allocatable GPU."),
        );
    }
    if installed > offered {
        out(
            Code::CapacityAboveAllocatable,
            installed - offered,
            format!("It has {installed}, and offers {offered}."),
        );
    }
    if held > offered {
        out(
            Code::Overcommitted,
            held - offered,
            format!("Its pods hold {held}, and it offers {offered}."),
        );
    }
    if let Some(sharing) = machine.sharing().filter(|_| offered > 0) {
        out(
            Code::SharedDevices,
            offered,
            format!("Each `nvidia.com/gpu` is a {sharing}."),
        );
    }
    for (resource, amount) in machine
        .allocatable
        .iter()
        .filter(|(resource, _)| matches!(resource, Resource::Other(_)) && resource.is_gpu())
    {
        let held = host.requested.get(&resource);
        out(
            Code::SharedDevices,
            amount,
            format!(
                "It offers {amount} of {}, with {held} in use. They are not slots.",
                words::quote(resource.name())
            ),
        );
    }
}

impl Site {
    pub fn waste(&mut self) -> Vec<Waste> {
        self.refresh();
        self.clusters
            .known()
            .flat_map(|held| self.waste_in(&self.layout, &held.manager, &held.cluster))
            .collect()
    }

    pub(super) fn waste_in(&self, layout: &Layout, manager: &str, cluster: &Cluster) -> Vec<Waste> {
        let pooled = layout.best_slots(&self.clusters, cluster);
        // A pool that cannot be counted might hold any of them.
        let mut pools = layout
            .pools
            .iter()
            .filter(|pool| pool.plan.manager == manager)
            .peekable();
        let are_counted = pools.peek().is_some() && pools.clone().all(|pool| pool.tally.is_some());
        let on_cpus = pools.any(|pool| {
            pool.tally
                .as_ref()
                .is_some_and(|tally| tally.slot.resource == Resource::CPU)
        });
        let mut rows = Vec::new();
        for (index, machine, host) in cluster.nodes() {
            let in_no_pool =
                are_counted && (on_cpus || pooled.get(index).is_some_and(Option::is_none));
            of_node(machine, host, in_no_pool, &mut |code, devices, detail| {
                rows.push(Waste {
                    code: code.name().to_owned(),
                    manager: manager.to_owned(),
                    node: machine.name.clone(),
                    devices: devices.min(i32::MAX.into()),
                    detail,
                });
            });
        }
        rows
    }
}

fn summary((code, what, help): (Code, &str, &str), devices: i64, nodes: &[&str]) -> Finding {
    let on = words::count(nodes.len(), "node");
    let subject = if devices > 0 {
        format!(
            "{} on {on}",
            words::count(
                devices as usize,
                if code == Code::SharedDevices {
                    "device"
                } else {
                    "GPU"
                }
            )
        )
    } else {
        on
    };
    let verb = if devices == 1 || (devices == 0 && nodes.len() == 1) {
        "is"
    } else {
        "are"
    };
    code.anywhere(format!(
        "{subject} {verb} {what}: {}.",
        words::list(nodes, "and")
    ))
    .help(help)
}

pub fn summarise(rows: &[Waste], findings: &mut Findings) {
    for kind in KINDS {
        let own = || rows.iter().filter(|row| row.code == kind.0.name());
        let nodes = words::sorted(own().map(|row| row.node.as_str()));
        if !nodes.is_empty() {
            findings.add(summary(kind, own().map(|row| row.devices).sum(), &nodes));
        }
    }
}

/// The one kind that shows as soon as nodes are loaded.
pub fn unadvertised(cluster: &Cluster) -> Option<Finding> {
    let nodes: Vec<&str> = cluster
        .nodes()
        .filter(|(_, machine, _)| is_unadvertised(machine).is_some())
        .map(|(_, machine, _)| machine.name.as_str())
        .collect();
    let [_, kind, ..] = KINDS;
    (!nodes.is_empty()).then(|| summary(kind, 0, &nodes))
}
