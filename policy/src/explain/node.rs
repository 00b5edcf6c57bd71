//! One node: what it has, who holds it, and why it is in or out of each pool.

use super::pool::holder;
use crate::advice::{causes, waste};
use crate::cluster::inventory::Form;
use crate::cluster::{Cluster, Load, Machine, Resource};
use crate::document::words;
use crate::pools::gpus::ClaimedGpus;
use crate::pools::{Census, PoolState, Tally};
use crate::scheduling::node_causes;
use slotwise_api::{Membership, NodeDetail, NodeResource};

/// Without `manager`, the first cluster that has the node.
pub fn node(census: Census<'_>, name: &str, manager: Option<&str>) -> Option<NodeDetail> {
    let mut clusters = census
        .clusters()
        .filter(|(owner, _)| manager.is_none_or(|manager| manager == *owner));
    let of_kubernetes = clusters.find_map(|(manager, cluster)| {
        let index = cluster.index_of(name)?;
        let (machine, load) = cluster.node(index)?;
        let claimed = ClaimedGpus::of(cluster);
        Some(NodeDetail {
            manager: manager.to_owned(),
            name: name.to_owned(),
            model: model(machine, cluster),
            cordoned: machine.cordoned,
            usage_known: cluster.knows_pods,
            labels: machine
                .labels
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .collect(),
            taints: machine.taints.iter().map(ToString::to_string).collect(),
            resources: resources(machine, load, cluster),
            pools: census
                .pools_of(manager)
                .map(|pool| membership(pool, index, machine, load))
                .collect(),
            pods: load
                .pods
                .iter()
                .map(|pod| holder(pod, claimed.held_by(pod) as f64))
                .collect(),
        })
    });
    of_kubernetes.or_else(|| super::agents::node(census, name, manager))
}

/// What its labels call its GPUs, or else what their driver does.
fn model(machine: &Machine, cluster: &Cluster) -> String {
    let inventory = cluster.inventory();
    let gpu = inventory
        .on(&machine.name)
        .find(|(_, device)| device.form != Form::Other);
    match gpu.filter(|_| machine.hardware.gpu_model.is_none()) {
        Some((_, device)) => inventory.model(device).to_owned(),
        None => machine.hardware.slot_name(&Resource::NVIDIA),
    }
}

/// GPUs that are offered both ways have one row, under the name of the resource.
fn resources(machine: &Machine, load: &Load, cluster: &Cluster) -> Vec<NodeResource> {
    let mut load = load.clone();
    let twice = [Resource::NVIDIA, Resource::AMD]
        .into_iter()
        .find(|gpu| machine.allocatable.get(gpu) > 0);
    if let Some(gpu) = &twice {
        load.requested
            .add(gpu, ClaimedGpus::of(cluster).held_on(machine));
    }
    let mut rows = advertised(machine, &load);
    rows.extend(claimable(machine, cluster, twice.is_none()));
    rows
}

/// A row for each driver.
fn claimable(machine: &Machine, cluster: &Cluster, with_gpus: bool) -> Vec<NodeResource> {
    let (inventory, holdings) = (cluster.inventory(), cluster.holdings());
    let listed = || {
        inventory
            .on(&machine.name)
            .filter(|(_, device)| with_gpus || device.form != Form::Gpu)
    };
    let row = |driver: &str| {
        let own = || listed().filter(|(_, device)| inventory.driver(device) == driver);
        NodeResource {
            name: driver.to_owned(),
            capacity: own().count() as f64,
            allocatable: own().count() as f64,
            requested: holdings.count(own().map(|(number, _)| number)) as f64,
        }
    };
    let drivers = words::sorted(listed().map(|(_, device)| inventory.driver(device)));
    drivers.into_iter().map(row).collect()
}

fn advertised(machine: &Machine, load: &Load) -> Vec<NodeResource> {
    let mut known = machine.allocatable.clone();
    known.add_all(&machine.capacity);
    known.add_all(&load.requested);
    let row = |(resource, _): (Resource, i64)| NodeResource {
        name: resource.name().to_owned(),
        capacity: resource.number(machine.capacity.get(&resource)),
        allocatable: resource.number(machine.allocatable.get(&resource)),
        requested: resource.number(load.requested.get(&resource)),
    };
    known.iter().map(row).collect()
}

fn membership(
    PoolState {
        definition, tally, ..
    }: &PoolState,
    index: usize,
    machine: &Machine,
    load: &Load,
) -> Membership {
    let slots = tally
        .as_ref()
        .and_then(|tally| tally.member(index))
        .map(|member| member.slots);
    let reasons = match tally {
        Some(tally) if slots.is_some() => causes::why_in(&tally.pod, machine),
        Some(tally) => why_out(tally, machine),
        None => Vec::from_iter(definition.pod.as_ref().err().map(ToString::to_string)),
    };
    Membership {
        pool: definition.name.clone(),
        slots,
        reasons,
        cause: tally
            .as_ref()
            .and_then(|tally| waste::who_strands(tally, tally.member(index)?, machine, load)),
    }
}

fn why_out(tally: &Tally, machine: &Machine) -> Vec<String> {
    let mut found = Vec::new();
    node_causes(&tally.pod, machine, &mut found);
    let mismatches = found.iter().filter(|cause| cause.is_mismatch());
    let mut reasons: Vec<String> = mismatches
        .map(|cause| causes::describe_on(cause, &tally.pod, machine))
        .collect();
    if tally.slots_on(machine) == 0 {
        reasons.push(format!("it has no whole slot of `{}`", tally.unit()));
    }
    reasons
}
