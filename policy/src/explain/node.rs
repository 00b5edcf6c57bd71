//! One node: what it has, who holds it, and why it is in or out of each pool.

use super::pool::holder;
use crate::advice::causes;
use crate::cluster::{Load, Machine, Resource};
use crate::pools::{Census, PoolState, Tally};
use crate::scheduling::node_causes;
use slotwise_api::{Membership, NodeDetail, NodeResource};

/// Without `manager`, the first cluster that has the node.
pub fn node(census: Census<'_>, name: &str, manager: Option<&str>) -> Option<NodeDetail> {
    let mut clusters = census
        .clusters()
        .filter(|(owner, _)| manager.is_none_or(|manager| manager == *owner));
    clusters.find_map(|(manager, cluster)| {
        let index = cluster.index_of(name)?;
        let (machine, load) = cluster.node(index)?;
        Some(NodeDetail {
            manager: manager.to_owned(),
            name: name.to_owned(),
            model: machine.hardware.slot_name(&Resource::NVIDIA),
            cordoned: machine.cordoned,
            labels: machine
                .labels
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .collect(),
            taints: machine.taints.iter().map(ToString::to_string).collect(),
            resources: resources(machine, load),
            pools: census
                .pools_of(manager)
                .map(|pool| membership(pool, index, machine))
                .collect(),
            pods: load
                .pods
                .iter()
                .map(|pod| holder(pod, pod.requests.gpus() as f64))
                .collect(),
        })
    })
}

fn resources(machine: &Machine, load: &Load) -> Vec<NodeResource> {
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
        reasons.push(format!(
            "it has no whole slot of `{}`",
            tally.slot.resource.name()
        ));
    }
    reasons
}
