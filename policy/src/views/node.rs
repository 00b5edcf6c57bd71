//! One node: what it has, who holds it, and why it is in or out of each pool.

use super::pool::holder;
use slotwise_api::{Holder, Membership, NodeDetail, NodeResource};
use slotwise_cluster::hardware::accelerators;
use slotwise_cluster::inventory::DeviceKind;
use slotwise_cluster::{Cluster, Node, NodeUsage, Resource};
use slotwise_decide::pools::membership::{why_in, why_out};
use slotwise_decide::pools::{PoolState, SiteSnapshot, unusable};
use slotwise_document::words;
use slotwise_engine::counts::gpus::{ClaimedGpus, PodGpus};
use slotwise_report::site as report;

/// Without `manager`, the first cluster that has the node answers.
pub fn node(site: SiteSnapshot<'_>, name: &str, manager: Option<&str>) -> Option<NodeDetail> {
    let mut clusters = site
        .clusters()
        .filter(|(owner, _)| manager.is_none_or(|manager| manager == *owner));
    let of_kubernetes = clusters.find_map(|(manager, cluster)| {
        let index = cluster.index_of(name)?;
        let (node, usage) = cluster.node_with_usage(index)?;
        let claimed = ClaimedGpus::of(cluster);
        Some(NodeDetail {
            manager: manager.to_owned(),
            name: name.to_owned(),
            model: model(node, cluster),
            cordoned: node.cordoned,
            usage_known: cluster.knows_pods,
            capacity_missing: node.capacity.iter().next().is_none().then_some(true),
            labels: node
                .labels
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .collect(),
            taints: node.taints.iter().map(ToString::to_string).collect(),
            resources: resources(node, usage, cluster),
            pools: site
                .pools_of(manager)
                .map(|pool| membership(pool, index, node, usage))
                .collect(),
            pods: usage
                .pods
                .iter()
                .map(|pod| Holder {
                    other_devices: PodGpus::of(pod, cluster).other_devices(),
                    ..holder(pod, claimed.held_by(pod) as f64, cluster)
                })
                .collect(),
        })
    });
    of_kubernetes.or_else(|| super::agents::node(site, name, manager))
}

/// The GPU model from the node's labels, or else from its DRA driver.
fn model(node: &Node, cluster: &Cluster) -> String {
    let inventory = cluster.inventory();
    let gpu = inventory
        .on(&node.name)
        .find(|(_, device)| device.form != DeviceKind::Other);
    match gpu {
        Some((_, device)) if node.hardware.gpu_model.is_none() => {
            inventory.model(device).to_owned()
        }
        _ if node.allocatable.get(&Resource::AMD) > 0 => node.hardware.slot_name(&Resource::AMD),
        _ => node.hardware.slot_name(&Resource::NVIDIA),
    }
}

/// GPUs that both a device plugin and a DRA driver offer have one row, under the name of the resource.
fn resources(node: &Node, usage: &NodeUsage, cluster: &Cluster) -> Vec<NodeResource> {
    let mut usage = usage.clone();
    // The row of the DRA driver counts the extended resources that a DeviceClass serves.
    for pod in &usage.pods_with_claims {
        for (resource, amount) in pod.requests_held_by_claims().iter() {
            usage.requested.add(&resource, -amount);
        }
    }
    let twice = accelerators::whole_gpus().find(|gpu| node.allocatable.get(gpu) > 0);
    if let Some(gpu) = &twice {
        usage
            .requested
            .add(gpu, ClaimedGpus::of(cluster).held_on(node));
    }
    let mut rows = advertised(node, &usage);
    rows.extend(claimable(node, cluster, twice.is_none()));
    rows
}

/// One row for each DRA driver.
fn claimable(node: &Node, cluster: &Cluster, with_gpus: bool) -> Vec<NodeResource> {
    let (inventory, allocations) = (cluster.inventory(), cluster.allocations());
    let listed = || {
        inventory
            .on(&node.name)
            .filter(|(_, device)| with_gpus || device.form != DeviceKind::Gpu)
    };
    let row = |driver: &str| {
        let own = || listed().filter(|(_, device)| inventory.driver(device) == driver);
        NodeResource {
            name: driver.to_owned(),
            capacity: own().count() as f64,
            allocatable: own().count() as f64,
            requested: allocations.count(own().map(|(number, _)| number)) as f64,
        }
    };
    let drivers = words::sorted(listed().map(|(_, device)| inventory.driver(device)));
    drivers.into_iter().map(row).collect()
}

fn advertised(node: &Node, usage: &NodeUsage) -> Vec<NodeResource> {
    let mut known = node.allocatable.clone();
    known.add_all(&node.capacity);
    known.add_all(&usage.requested);
    let row = |(resource, _): (Resource, i64)| NodeResource {
        name: resource.name().to_owned(),
        capacity: resource.number(node.capacity.get(&resource)),
        allocatable: resource.number(node.allocatable.get(&resource)),
        requested: resource.number(usage.requested.get(&resource)),
    };
    known.iter().map(row).collect()
}

fn membership(pool: &PoolState, index: usize, node: &Node, usage: &NodeUsage) -> Membership {
    let mut row = Membership {
        pool: pool.definition.name.clone(),
        slots: None,
        reasons: Vec::new(),
        cause: None,
    };
    let Some(counts) = &pool.counts else {
        row.reasons
            .extend(pool.definition.pod.as_ref().err().map(ToString::to_string));
        return row;
    };
    let reasons = match counts.member(index) {
        Some(member) => {
            let unusable = unusable::of(counts, member, node, usage);
            row.slots = Some(member.slots);
            row.cause = unusable.map(|it| report::waste::why_unusable_with_pods(&it));
            why_in(&counts.pod, node)
        }
        None => why_out(counts, node),
    };
    row.reasons = reasons.iter().map(report::pools::membership).collect();
    row
}
