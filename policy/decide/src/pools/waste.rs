//! Idle GPUs that are not free in any pool, and devices that are not whole GPUs.

use super::device_plugin::{DevicePlugins, PluginState};
use super::unusable::{self, Unusable};
use super::{CountedPool, SiteSnapshot, room};
use slotwise_cluster::constraints::Taint;
use slotwise_cluster::hardware::Sharing;
use slotwise_cluster::hardware::accelerators::Unit;
use slotwise_cluster::inventory::Inventory;
use slotwise_cluster::{Cluster, Node, NodeUsage, Resource};
use slotwise_document::words;
use slotwise_engine::counts::{Member, gpus};

pub struct Wasted<'a> {
    pub node: &'a Node,
    /// 0 if that is not known.
    pub devices: i64,
    /// How many of the devices are idle, and not free in any pool.
    pub idle: i64,
    /// Set if the node offers fewer devices than it has, and pods are loaded.
    pub plugin: Option<PluginState>,
    loss: Loss<'a>,
}

enum Loss<'a> {
    InNoPool,
    /// Stranded or offline, even in the pool that can use the node best.
    Unusable {
        pool: CountedPool<'a>,
        member: &'a Member,
        usage: &'a NodeUsage,
    },
    /// The node has this label of a GPU node, and offers no GPU.
    NotAdvertised(&'static str),
    NotAllocatable {
        installed: i64,
        offered: i64,
    },
    Overcommitted {
        held: i64,
        offered: i64,
    },
    /// Each `nvidia.com/gpu` is only this share of a GPU.
    Shared(&'a Sharing),
    /// Parts of GPUs under a resource name of their own.
    Renamed {
        resource: Resource,
        held: i64,
    },
}

/// The kinds of `Loss` that are added up and reported together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WasteKind {
    InNoPool,
    NotAdvertised,
    NotAllocatable,
    Overcommitted,
    Shared,
    Offline,
    Stranded,
}

/// All waste of one kind in one cluster.
pub struct WasteTotal {
    pub kind: WasteKind,
    /// Sorted by name.
    pub nodes: Vec<String>,
    pub devices: i64,
    pub idle: i64,
    /// False if some of the nodes have other accelerators, such as TPUs.
    pub are_gpus: bool,
    /// The first of the nodes whose device plugin is at fault, with the fault.
    pub plugin: Option<(String, PluginState)>,
}

/// A `Loss`, with all that its message needs.
pub enum WasteDetail {
    /// With the node's taints.
    InNoPool(Vec<Taint>),
    Offline(Option<Unusable>),
    Stranded {
        pool: String,
        /// The slots of the pool's smallest task.
        smallest_task: i64,
        why: Option<Unusable>,
        /// The most slots of one task that the node takes now, if that is more than its free slots.
        larger_task: Option<i64>,
    },
    NotAdvertised {
        label: &'static str,
        /// How many accelerators the node's labels give it.
        labelled: Option<i64>,
        are_gpus: bool,
    },
    NotAllocatable {
        are_gpus: bool,
        installed: i64,
        offered: i64,
    },
    Overcommitted {
        are_gpus: bool,
        held: i64,
        offered: i64,
    },
    Shared(Sharing),
    Renamed {
        resource: Resource,
        offered: i64,
        held: i64,
    },
}

impl Wasted<'_> {
    pub fn kind(&self) -> WasteKind {
        match self.loss {
            Loss::InNoPool => WasteKind::InNoPool,
            Loss::Unusable { member, .. } if member.slots.offline > 0 => WasteKind::Offline,
            Loss::Unusable { .. } => WasteKind::Stranded,
            Loss::NotAdvertised(_) => WasteKind::NotAdvertised,
            Loss::NotAllocatable { .. } => WasteKind::NotAllocatable,
            Loss::Overcommitted { .. } => WasteKind::Overcommitted,
            Loss::Shared(_) | Loss::Renamed { .. } => WasteKind::Shared,
        }
    }

    fn are_gpus(&self) -> bool {
        let node = self.node;
        let offered = node.capacity.iter().chain(node.allocatable.iter());
        let mut resources = offered.map(|(it, _)| it).chain(node.expected_resource());
        !resources.any(|it| it.is_other_accelerator())
    }

    /// This runs the filters again for unusable slots, so `find` does not do it for every node.
    pub fn detail(&self) -> WasteDetail {
        match self.loss {
            Loss::InNoPool => {
                let taints = self
                    .node
                    .taints
                    .iter()
                    .filter(|taint| !taint.is_temporary());
                WasteDetail::InNoPool(taints.cloned().collect())
            }
            Loss::Unusable {
                pool,
                member,
                usage,
            } if member.slots.offline > 0 => {
                WasteDetail::Offline(unusable::of(pool.counts, member, self.node, usage))
            }
            Loss::Unusable {
                pool,
                member,
                usage,
            } => WasteDetail::Stranded {
                pool: pool.definition.name.clone(),
                smallest_task: pool.counts.slots_per_pod(),
                why: unusable::of(pool.counts, member, self.node, usage),
                larger_task: Some(room::in_one_pod(pool, member.largest))
                    .filter(|slots| *slots > member.slots.free),
            },
            Loss::NotAdvertised(label) => WasteDetail::NotAdvertised {
                label,
                labelled: self.node.labelled_devices(),
                are_gpus: self.are_gpus(),
            },
            Loss::NotAllocatable { installed, offered } => WasteDetail::NotAllocatable {
                are_gpus: self.are_gpus(),
                installed,
                offered,
            },
            Loss::Overcommitted { held, offered } => WasteDetail::Overcommitted {
                are_gpus: self.are_gpus(),
                held,
                offered,
            },
            Loss::Shared(sharing) => WasteDetail::Shared(sharing.clone()),
            Loss::Renamed { ref resource, held } => WasteDetail::Renamed {
                resource: resource.clone(),
                offered: self.devices,
                held,
            },
        }
    }
}

/// A total for each of `kinds` that occurs, in that order.
pub fn totals(all: &[Wasted<'_>], kinds: &[WasteKind]) -> Vec<WasteTotal> {
    let mut totals = Vec::new();
    for &kind in kinds {
        let own: Vec<&Wasted<'_>> = all.iter().filter(|each| each.kind() == kind).collect();
        let nodes = words::sorted(own.iter().map(|each| each.node.name.as_str()));
        if !nodes.is_empty() {
            totals.push(WasteTotal {
                kind,
                nodes: nodes.into_iter().map(str::to_owned).collect(),
                devices: own.iter().map(|each| each.devices).sum(),
                idle: own.iter().map(|each| each.idle).sum(),
                are_gpus: own.iter().all(|each| each.are_gpus()),
                plugin: own.iter().find_map(|each| {
                    let state = each.plugin.as_ref().filter(|it| it.is_fault())?;
                    Some((each.node.name.clone(), state.clone()))
                }),
            });
        }
    }
    totals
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
        for &(pool, member) in members {
            let idle = member.slots.stranded + member.slots.offline;
            if idle > 0 && pool.counts.slot.resource.is_gpu() && cluster.knows_pods {
                found.push(Wasted {
                    node,
                    devices: idle,
                    idle,
                    plugin: None,
                    loss: Loss::Unusable {
                        pool,
                        member,
                        usage,
                    },
                });
            }
        }
    }
    with_plugins(found, cluster)
}

fn with_plugins<'a>(mut all: Vec<Wasted<'a>>, cluster: &Cluster) -> Vec<Wasted<'a>> {
    let plugins = DevicePlugins::new(cluster);
    for wasted in &mut all {
        if matches!(
            wasted.loss,
            Loss::NotAdvertised(_) | Loss::NotAllocatable { .. }
        ) {
            wasted.plugin = plugins.state_on(wasted.node);
        }
    }
    all
}

/// The GPU nodes that offer no GPU. Unlike other waste, this shows as soon as nodes are loaded.
pub fn unadvertised(cluster: &Cluster) -> Vec<Wasted<'_>> {
    let inventory = cluster.inventory();
    let nodes = cluster.nodes_with_usage();
    let found = nodes.filter_map(|(_, node, usage)| unadvertised_on(node, usage, &inventory));
    with_plugins(found.collect(), cluster)
}

fn unadvertised_on<'a>(
    node: &'a Node,
    usage: &NodeUsage,
    inventory: &Inventory,
) -> Option<Wasted<'a>> {
    if node.allocatable.has_gpu() || inventory.has_gpu_on(&node.name) {
        return None;
    }
    let label = node.gpu_label()?;
    // The devices in the node's capacity are already counted as not allocatable.
    let (labelled, installed) = (
        node.labelled_devices().unwrap_or(0),
        node.capacity.whole_devices(),
    );
    let held = usage.requested.whole_devices();
    Some(Wasted {
        node,
        devices: (labelled - installed).max(0),
        idle: (labelled - installed.max(held)).max(0),
        plugin: None,
        loss: Loss::NotAdvertised(label),
    })
}

fn of_node<'a>(
    node: &'a Node,
    usage: &NodeUsage,
    inventory: &Inventory,
    is_in_no_pool: bool,
    out: &mut Vec<Wasted<'a>>,
) {
    let offered = gpus::offered(node, inventory).max(node.allocatable.whole_devices());
    let installed = node.capacity.whole_devices();
    let held = usage.requested.whole_devices();
    let wasted = |devices: i64, loss| {
        let idle = match loss {
            Loss::InNoPool => offered - held,
            Loss::NotAllocatable { .. } => installed - offered.max(held),
            _ => 0,
        };
        Wasted {
            node,
            devices: devices.min(i32::MAX.into()),
            idle: idle.clamp(0, i32::MAX.into()),
            plugin: None,
            loss,
        }
    };
    if offered > 0 && is_in_no_pool {
        out.push(wasted(offered, Loss::InNoPool));
    }
    out.extend(unadvertised_on(node, usage, inventory));
    if installed > offered {
        out.push(wasted(
            installed - offered,
            Loss::NotAllocatable { installed, offered },
        ));
    }
    if held > offered {
        out.push(wasted(
            held - offered,
            Loss::Overcommitted { held, offered },
        ));
    }
    if node.allocatable.gpus() > 0
        && let Some(sharing) = &node.hardware.sharing
    {
        out.push(wasted(offered, Loss::Shared(sharing)));
    }
    for (resource, amount) in node.allocatable.iter() {
        if resource.unit() == Some(Unit::PartOfGpu) {
            let held = usage.requested.get(&resource);
            out.push(wasted(amount, Loss::Renamed { resource, held }));
        }
    }
}
