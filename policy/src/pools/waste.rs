//! GPUs that no task can have, and devices that are not what they seem.

use super::{Census, Counted, Member, Tally, gpus};
use crate::cluster::hardware::Sharing;
use crate::cluster::inventory::Inventory;
use crate::cluster::{Cluster, Load, Machine, Resource};

pub struct Wasted<'a> {
    pub machine: &'a Machine,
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
        tally: &'a Tally,
        member: &'a Member,
        load: &'a Load,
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

pub fn find<'a>(census: Census<'a>, manager: &str, cluster: &'a Cluster) -> Vec<Wasted<'a>> {
    let pooled = census.best_members(manager, cluster);
    let pools = census.pools_of(manager).count();
    // A pool that cannot be counted might hold any of them.
    let are_counted = pools > 0 && census.counted_in(manager).count() == pools;
    let on_cpus = census
        .counted_in(manager)
        .any(|pool| pool.tally.counts(&Resource::CPU));
    let inventory = cluster.inventory();
    let mut found = Vec::new();
    for (index, machine, load) in cluster.nodes() {
        let members = pooled.get(index).map_or(&[][..], Vec::as_slice);
        let is_in_no_pool = are_counted && (on_cpus || members.is_empty());
        of_node(machine, load, &inventory, is_in_no_pool, &mut found);
        for (Counted { tally, .. }, member) in members {
            let idle = member.slots.stranded + member.slots.offline;
            if idle > 0 && tally.slot.resource.is_gpu() && cluster.knows_pods {
                found.push(Wasted {
                    machine,
                    devices: idle,
                    idle,
                    how: How::Unusable {
                        tally,
                        member,
                        load,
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
        .machines()
        .filter_map(|machine| unadvertised_on(machine, &inventory))
        .collect()
}

fn unadvertised_on<'a>(machine: &'a Machine, inventory: &Inventory) -> Option<Wasted<'a>> {
    if machine.allocatable.has_gpu() || inventory.has_gpu_on(&machine.name) {
        return None;
    }
    Some(Wasted {
        machine,
        devices: 0,
        idle: 0,
        how: How::NotAdvertised(machine.gpu_label()?),
    })
}

fn of_node<'a>(
    machine: &'a Machine,
    load: &Load,
    inventory: &Inventory,
    is_in_no_pool: bool,
    out: &mut Vec<Wasted<'a>>,
) {
    let offered = gpus::offered(machine, inventory);
    let installed = machine.capacity.gpus();
    let held = load.requested.gpus();
    let wasted = |devices: i64, how| {
        let idle = match how {
            How::InNoPool => offered - held,
            How::NotAllocatable { .. } => installed - offered.max(held),
            _ => 0,
        };
        Wasted {
            machine,
            devices: devices.min(i32::MAX.into()),
            idle: idle.clamp(0, i32::MAX.into()),
            how,
        }
    };
    if offered > 0 && is_in_no_pool {
        out.push(wasted(offered, How::InNoPool));
    }
    out.extend(unadvertised_on(machine, inventory));
    if installed > offered {
        out.push(wasted(
            installed - offered,
            How::NotAllocatable { installed, offered },
        ));
    }
    if held > offered {
        out.push(wasted(held - offered, How::Overcommitted { held, offered }));
    }
    if machine.allocatable.gpus() > 0
        && let Some(sharing) = &machine.hardware.sharing
    {
        out.push(wasted(offered, How::Shared(sharing)));
    }
    for (resource, amount) in machine.allocatable.iter() {
        if resource.is_gpu() && resource != Resource::NVIDIA && resource != Resource::AMD {
            let held = load.requested.get(&resource);
            out.push(wasted(amount, How::Renamed { resource, held }));
        }
    }
}
