//! GPUs that no task can have, and devices that are not what they seem.

use super::{CountedPool, SiteSnapshot};
use slotwise_cluster::hardware::Sharing;
use slotwise_cluster::inventory::Inventory;
use slotwise_cluster::{Cluster, Node, NodeUsage, Resource};
use slotwise_engine::counts::{Member, PoolCounts, gpus};

pub struct Wasted<'a> {
    pub node: &'a Node,
    /// 0 if that is not known.
    pub devices: i64,
    /// How many of them are idle, and can be had by no task.
    pub idle: i64,
    pub how: How<'a>,
}

pub enum How<'a> {
    InNoPool,
    /// Stranded or offline, even in the pool that can use the node best.
    Unusable {
        counts: &'a PoolCounts,
        member: &'a Member,
        usage: &'a NodeUsage,
    },
    /// It has this label of a GPU node.
    NotAdvertised(&'static str),
    NotAllocatable {
        installed: i64,
        offered: i64,
    },
    Overcommitted {
        held: i64,
        offered: i64,
    },
    /// Each `nvidia.com/gpu` is one of these.
    Shared(&'a Sharing),
    /// Parts of GPUs under a resource name of their own.
    Renamed {
        resource: Resource,
        held: i64,
    },
}

pub fn find<'a>(site: SiteSnapshot<'a>, manager: &str, cluster: &'a Cluster) -> Vec<Wasted<'a>> {
    let pooled = site.best_members(manager, cluster);
    let pools = site.pools_of(manager).count();
    // A pool that cannot be counted might hold any of them.
    let are_counted = pools > 0 && site.counted_in(manager).count() == pools;
    let on_cpus = site
        .counted_in(manager)
        .any(|pool| pool.counts.counts(&Resource::CPU));
    let inventory = cluster.inventory();
    let mut found = Vec::new();
    for (index, node, usage) in cluster.nodes_with_usage() {
        let members = pooled.get(index).map_or(&[][..], Vec::as_slice);
        let is_in_no_pool = are_counted && (on_cpus || members.is_empty());
        of_node(node, usage, &inventory, is_in_no_pool, &mut found);
        for (CountedPool { counts, .. }, member) in members {
            let idle = member.slots.stranded + member.slots.offline;
            if idle > 0 && counts.slot.resource.is_gpu() && cluster.knows_pods {
                found.push(Wasted {
                    node,
                    devices: idle,
                    idle,
                    how: How::Unusable {
                        counts,
                        member,
                        usage,
                    },
                });
            }
        }
    }
    found
}

/// The one kind that shows as soon as nodes are loaded.
pub fn unadvertised(cluster: &Cluster) -> Vec<Wasted<'_>> {
    let inventory = cluster.inventory();
    cluster
        .nodes()
        .filter_map(|node| unadvertised_on(node, &inventory))
        .collect()
}

fn unadvertised_on<'a>(node: &'a Node, inventory: &Inventory) -> Option<Wasted<'a>> {
    if node.allocatable.has_gpu() || inventory.has_gpu_on(&node.name) {
        return None;
    }
    Some(Wasted {
        node,
        devices: 0,
        idle: 0,
        how: How::NotAdvertised(node.gpu_label()?),
    })
}

fn of_node<'a>(
    node: &'a Node,
    usage: &NodeUsage,
    inventory: &Inventory,
    is_in_no_pool: bool,
    out: &mut Vec<Wasted<'a>>,
) {
    let offered = gpus::offered(node, inventory);
    let installed = node.capacity.gpus();
    let held = usage.requested.gpus();
    let wasted = |devices: i64, how| {
        let idle = match how {
            How::InNoPool => offered - held,
            How::NotAllocatable { .. } => installed - offered.max(held),
            _ => 0,
        };
        Wasted {
            node,
            devices: devices.min(i32::MAX.into()),
            idle: idle.clamp(0, i32::MAX.into()),
            how,
        }
    };
    if offered > 0 && is_in_no_pool {
        out.push(wasted(offered, How::InNoPool));
    }
    out.extend(unadvertised_on(node, inventory));
    if installed > offered {
        out.push(wasted(
            installed - offered,
            How::NotAllocatable { installed, offered },
        ));
    }
    if held > offered {
        out.push(wasted(held - offered, How::Overcommitted { held, offered }));
    }
    if node.allocatable.gpus() > 0
        && let Some(sharing) = &node.hardware.sharing
    {
        out.push(wasted(offered, How::Shared(sharing)));
    }
    for (resource, amount) in node.allocatable.iter() {
        if resource.is_gpu() && resource != Resource::NVIDIA && resource != Resource::AMD {
            let held = usage.requested.get(&resource);
            out.push(wasted(amount, How::Renamed { resource, held }));
        }
    }
}
