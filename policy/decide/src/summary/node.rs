//! The states of one node's GPUs. Held GPUs are counted first, because the idle ones depend on the usual pod.

use super::{EPSILON, GpuStates, Portion, StateCause, UsualSize};
use slotwise_cluster::allocations::DeviceAllocations;
use slotwise_cluster::inventory::Inventory;
use slotwise_cluster::{Cluster, Node, NodeUsage, Pod, Resource};
use slotwise_engine::counts::cards::{self, Cards, Offer};
use slotwise_engine::counts::slice_cards;
use slotwise_engine::scheduling::node_resources;
use std::ops::Range;

/// The units of one resource that no pod holds.
struct Idle {
    resource: Resource,
    units: f64,
    fraction: f64,
}

pub struct NodeGpus<'a> {
    manager: &'a str,
    pub node: &'a Node,
    pub usage: &'a NodeUsage,
    pub model: &'a str,
    pub is_uncertain: bool,
    /// The node offers whole cards, so its pods show the model's usual size.
    pub has_whole_cards: bool,
    /// The positions of the portions that its pods hold.
    pub held: Range<usize>,
    idle: Vec<Idle>,
}

pub fn add_all<'a>(
    manager: &'a str,
    cluster: &'a Cluster,
    inventory: &'a Inventory,
    nodes: &mut Vec<NodeGpus<'a>>,
    states: &mut GpuStates<'a>,
) {
    let allocations = cluster.allocations();
    for (_, node, usage) in cluster.nodes_with_usage() {
        let has_only_slices = !node.allocatable.has_gpu() && inventory.has_gpu_on(&node.name);
        if !has_only_slices && !node.is_gpu_node() {
            continue;
        }
        let first = states.portions.len();
        let mut gpus = NodeGpus {
            manager,
            node,
            usage,
            model: cards::model_of(node),
            is_uncertain: false,
            has_whole_cards: false,
            held: first..first,
            idle: Vec::new(),
        };
        let installed = if has_only_slices {
            gpus.model = slice_cards::model_in_slices(node, inventory).unwrap_or(gpus.model);
            gpus.count_slices(inventory, &allocations, states)
        } else {
            gpus.count_resources(inventory, &allocations, states)
        };
        if installed > 0.0 {
            *states.installed.entry((manager, gpus.model)).or_default() += installed;
        }
        gpus.held.end = states.portions.len();
        nodes.push(gpus);
    }
}

impl<'a> NodeGpus<'a> {
    fn add(&self, gpus: f64, cause: StateCause<'a>, states: &mut GpuStates<'a>) {
        if gpus > EPSILON {
            states.portions.push(Portion {
                manager: self.manager,
                node: &self.node.name,
                model: self.model,
                gpus,
                cause,
            });
        }
    }

    /// Why the node takes no new pods.
    fn offline_cause(&self) -> Option<StateCause<'a>> {
        if self.node.cordoned || self.node.disabled {
            return Some(StateCause::Cordoned);
        }
        let mut taints = self.node.taints.iter();
        let taint =
            taints.find(|taint| taint.is_temporary() && taint.effect != "PreferNoSchedule")?;
        Some(StateCause::Tainted(&taint.key))
    }

    /// The taint of a node whose pods' statuses are not current.
    fn lost_cause(&self) -> Option<StateCause<'a>> {
        let mut keys = self.node.taints.iter().map(|taint| taint.key.as_str());
        keys.find(|key| {
            matches!(
                *key,
                "node.kubernetes.io/unreachable" | "node.kubernetes.io/not-ready"
            )
        })
        .map(StateCause::Tainted)
    }

    fn held_by(&self, pod: &'a Pod) -> StateCause<'a> {
        self.lost_cause().unwrap_or(match pod.fault {
            Some(_) => StateCause::NotRunning(pod),
            None => StateCause::Running(pod),
        })
    }

    fn not_offered(&self) -> StateCause<'a> {
        self.lost_cause()
            .unwrap_or(StateCause::NotOffered(self.node))
    }

    /// Counts the cards that a device plugin offers, and returns their number.
    fn count_resources(
        &mut self,
        inventory: &Inventory,
        allocations: &DeviceAllocations,
        states: &mut GpuStates<'a>,
    ) -> f64 {
        let cards = Cards::of(self.node);
        self.is_uncertain = cards.is_uncertain;
        let mut installed = cards.not_offered;
        for offer in &cards.offers {
            installed += offer.installed as f64 * offer.fraction;
            self.has_whole_cards |= offer.fraction == 1.0;
            let units = |pod: &Pod| self.units_held(pod, offer, inventory, allocations);
            let left = self.add_held(units, offer.installed as f64, offer.fraction, states);
            let broken = ((offer.installed - offer.offered) as f64).min(left);
            self.add(broken * offer.fraction, self.not_offered(), states);
            self.idle.push(Idle {
                resource: offer.resource.clone(),
                units: left - broken,
                fraction: offer.fraction,
            });
        }
        // Pods go on running after their device plugin has left the node.
        let mut left = cards.not_offered;
        if cards.offers.is_empty() {
            left = self.add_held(|pod| pod.requests.whole_devices() as f64, left, 1.0, states);
        }
        let is_in_partitions = cards
            .offers
            .iter()
            .any(|offer| offer.resource.name().contains("/mig-"))
            || cards::mig_profile_of(self.node).is_some();
        if is_in_partitions && !cards.offers.is_empty() {
            self.add(
                left,
                self.offline_cause().unwrap_or(StateCause::NotPartitioned),
                states,
            );
        } else {
            self.add(left, self.not_offered(), states);
        }
        installed
    }

    /// Adds what each pod holds, and returns the units that are left. If the pods request more than is installed, each
    /// gets its share.
    fn add_held(
        &self,
        units: impl Fn(&Pod) -> f64,
        installed: f64,
        fraction: f64,
        states: &mut GpuStates<'a>,
    ) -> f64 {
        let requests = self.usage.pods.iter().map(|pod| (pod, units(pod)));
        let holders: Vec<_> = requests.filter(|(_, units)| *units > 0.0).collect();
        let requested: f64 = holders.iter().map(|(_, units)| units).sum();
        for (pod, units) in holders {
            self.add(
                units * fraction * (installed / requested).min(1.0),
                self.held_by(pod),
                states,
            );
        }
        (installed - requested).max(0.0)
    }

    fn units_held(
        &self,
        pod: &Pod,
        offer: &Offer,
        inventory: &Inventory,
        allocations: &DeviceAllocations,
    ) -> f64 {
        let resource = &offer.resource;
        let mut units = pod.requests.get(resource) as f64;
        if resource.is_other_accelerator() {
            units += self.node.share_under_other_names(resource, &pod.requests);
        }
        // A DRA driver may offer the same cards.
        if !pod.device_claims.is_empty() && offer.fraction == 1.0 {
            let own = allocations.of_pod(pod);
            units -= pod.requests_held_by_claims().get(resource) as f64;
            units += inventory
                .gpus_on(&self.node.name)
                .filter(|number| own.contains(number))
                .count() as f64;
        }
        units
    }

    /// Counts the cards that only a DRA driver offers, and returns their number.
    fn count_slices(
        &mut self,
        inventory: &Inventory,
        allocations: &DeviceAllocations,
        states: &mut GpuStates<'a>,
    ) -> f64 {
        let devices = slice_cards::slice_devices(self.node, inventory);
        let counted = || devices.iter().filter(|each| !each.is_alternative);
        let listed: f64 = counted().map(|each| each.fraction).sum();
        let mut left = listed;
        for each in &devices {
            let cause = match allocations
                .of_device(each.number)
                .map(|claim| claim.users.first())
            {
                Some(user) => {
                    let pod = user.and_then(|user| {
                        self.usage
                            .pods_with_claims
                            .iter()
                            .find(|it| std::sync::Arc::ptr_eq(it, user))
                    });
                    pod.map_or(StateCause::UnusedClaim, |pod| self.held_by(pod))
                }
                None if !each.is_alternative && !each.device.taints.is_empty() => {
                    StateCause::DeviceTainted
                }
                None => continue,
            };
            self.add(each.fraction.min(left), cause, states);
            left -= each.fraction.min(left);
        }
        self.has_whole_cards = devices.iter().all(|each| each.fraction == 1.0);
        let fraction = devices.last().map_or(1.0, |smallest| smallest.fraction);
        self.idle.push(Idle {
            resource: Resource::NVIDIA,
            units: left / fraction,
            fraction,
        });
        let whole = (listed - EPSILON).ceil();
        self.add(
            whole - listed,
            self.offline_cause().unwrap_or(StateCause::NotPartitioned),
            states,
        );
        whole
    }

    /// Gives each idle GPU its state.
    pub fn add_idle(&self, states: &mut GpuStates<'a>) {
        let usual = states
            .usual_sizes
            .get(self.model)
            .copied()
            .unwrap_or_default();
        let offline = self.offline_cause();
        for idle in &self.idle {
            if let Some(cause) = &offline {
                self.add(idle.units * idle.fraction, cause.clone(), states);
                continue;
            }
            let (free, lacking) = self.usable_units(idle, usual);
            self.add(free * idle.fraction, StateCause::Free, states);
            self.add(
                (idle.units - free) * idle.fraction,
                StateCause::TooLittle(lacking),
                states,
            );
        }
    }

    /// The idle units that pods of the usual size can take, and the resource that runs out first. A part of a card is
    /// judged by a pod that takes one part, and needs no CPU or memory.
    fn usable_units(&self, idle: &Idle, usual: UsualSize) -> (f64, Resource) {
        let size = if idle.fraction == 1.0 {
            usual
        } else {
            UsualSize::default()
        };
        let (mut pods, mut lacking) = (
            (idle.units / size.gpus as f64 + EPSILON).floor(),
            idle.resource.clone(),
        );
        for (resource, amount) in [
            (Resource::CPU, size.cpu),
            (Resource::MEMORY, size.memory),
            (Resource::PODS, 1),
        ] {
            let available =
                node_resources::available(&resource, self.node, &self.usage.requested).max(0);
            if let Some(room) = available.checked_div(amount)
                && (room as f64) < pods
            {
                (pods, lacking) = (room as f64, resource);
            }
        }
        ((pods * size.gpus as f64).min(idle.units), lacking)
    }
}
