//! The physical cards of a node, and how much of a card each unit that it offers is.
//!
//! The labels follow NVIDIA's k8s-device-plugin, `internal/lm/resource.go` and `mig-strategy.go`.

use slotwise_api::SlotUnit;
use slotwise_cluster::hardware::Sharing;
use slotwise_cluster::hardware::accelerators::{GAUDI, NEURON, TPU, Unit};
use slotwise_cluster::inventory::{Device, DeviceKind, Inventory, Scalar};
use slotwise_cluster::{Node, Resource};

/// The model of a node that no label names.
const UNLABELLED: &str = "unlabelled";

/// One accelerator resource of a node.
#[derive(Clone)]
pub struct Offer {
    pub resource: Resource,
    /// How much of a card one unit is.
    pub fraction: f64,
    /// The units in the node's `capacity`, and in its `allocatable`.
    pub installed: i64,
    pub offered: i64,
}

#[derive(Default)]
pub struct Cards {
    pub offers: Vec<Offer>,
    /// The cards that the node's labels count, and that no resource covers. MIG leaves parts of cards unused.
    pub not_offered: f64,
    /// Nothing says how many cards the node has, or how many shares make one card.
    pub is_uncertain: bool,
}

impl Cards {
    /// The cards that a device plugin offers, or should offer.
    pub fn of(node: &Node) -> Cards {
        let mut cards = Cards::default();
        let only_allocatable = node
            .allocatable
            .iter()
            .filter(|(it, _)| node.capacity.get(it) == 0);
        for (resource, listed) in node.capacity.iter().chain(only_allocatable) {
            if !resource.is_gpu_device() || node.offers_as_alias(&resource) {
                continue;
            }
            let offered = node.allocatable.get(&resource).min(i32::MAX.into());
            let installed = listed.min(i32::MAX.into()).max(offered);
            let fraction = fraction_of(&resource, installed, node);
            cards.is_uncertain |= fraction.is_none();
            cards.offers.push(Offer {
                fraction: fraction.unwrap_or(1.0),
                resource,
                installed,
                offered,
            });
        }
        cards.not_offered = cards.missing(node);
        cards.is_uncertain |=
            cards.offers.is_empty() && cards.not_offered == 0.0 && node.gpu_label().is_some();
        cards
    }

    fn missing(&self, node: &Node) -> f64 {
        let is_mig = |offer: &&Offer| {
            matches!(
                node.hardware.part_of_a_gpu(&offer.resource),
                Some(Sharing::Mig { .. })
            )
        };
        let size = |offer: &Offer| offer.installed as f64 * offer.fraction;
        let in_partitions: f64 = self.offers.iter().filter(is_mig).map(size).sum();
        let listed: f64 = self.offers.iter().map(size).sum();
        // Partitions come from whole cards.
        let unpartitioned = (in_partitions - 1e-6).ceil().max(0.0) - in_partitions;
        let labelled = node.labelled_devices().unwrap_or(0) as f64;
        // With the `single` strategy, the label counts partitions.
        let labelled = match &node.hardware.sharing {
            Some(Sharing::Mig { profile })
                if node.labels.value("nvidia.com/gpu.count").is_some() =>
            {
                (labelled * mig_fraction(profile, node).unwrap_or(1.0) - 1e-6).ceil()
            }
            _ => labelled,
        };
        let missing = (labelled - listed).max(unpartitioned);
        if missing > 1e-6 { missing } else { 0.0 }
    }
}

/// `None` if the node does not say.
fn fraction_of(resource: &Resource, installed: i64, node: &Node) -> Option<f64> {
    let by_count = |cards: i64| (cards > 0).then(|| (cards as f64 / installed as f64).min(1.0));
    if let Some(cards) = node.hardware.hami_cards
        && *resource == Resource::NVIDIA
    {
        return by_count(cards.into());
    }
    match node.hardware.part_of_a_gpu(resource) {
        Some(Sharing::Mig { profile }) => {
            let profile = profile.trim_end_matches(".shared");
            let replicas = node
                .labels
                .value(&format!("nvidia.com/mig-{profile}.replicas"));
            let replicas = replicas
                .and_then(|it| it.parse::<u16>().ok())
                .unwrap_or(1)
                .max(1);
            Some(mig_fraction(profile, node)? / f64::from(replicas))
        }
        Some(
            Sharing::TimeSlices {
                per_gpu: Some(shares),
            }
            | Sharing::Mps { per_gpu: shares },
        ) => {
            let product = node.hardware.gpu_model.as_deref().unwrap_or_default();
            let profile = product.split_once("-MIG-").map(|(_, profile)| profile);
            match profile.or(node.labels.value("cloud.google.com/gke-gpu-partition-size")) {
                Some(profile) => Some(mig_fraction(profile, node)? / shares as f64),
                None => Some(1.0 / shares as f64),
            }
        }
        Some(Sharing::AmdPartition { mode }) => Some(1.0 / amd_partitions(&mode, node)?),
        Some(Sharing::TimeSlices { per_gpu: None }) => by_count(node.labelled_devices()?),
        None if matches!(resource.unit(), Some(Unit::Gpu | Unit::Device)) => Some(1.0),
        None => by_count(node.labelled_devices()?),
    }
}

fn mig_fraction(profile: &str, node: &Node) -> Option<f64> {
    compute_share(
        profile,
        node.hardware.gpu_model.as_deref().unwrap_or_default(),
    )
}

/// The share of a card's compute slices that a MIG profile has, such as 3/7 for `3g.40gb`. In `1c.3g.40gb`, it is 1/7.
fn compute_share(profile: &str, model: &str) -> Option<f64> {
    let (slices, _) = profile.split_once(['g', 'c'])?;
    let has_four = ["A30", "RTX-PRO-6000", "RTX PRO 6000"]
        .iter()
        .any(|name| model.contains(name));
    let per_card = if has_four { 4.0 } else { 7.0 };
    Some((f64::from(slices.parse::<u8>().ok()?) / per_card).min(1.0))
}

/// In CPX mode each compute die is a partition. An MI300A has six, and the other cards have eight.
fn amd_partitions(mode: &str, node: &Node) -> Option<f64> {
    let model = node.hardware.gpu_model.as_deref().unwrap_or_default();
    match mode.split('_').next()? {
        "dpx" => Some(2.0),
        "tpx" => Some(3.0),
        "qpx" => Some(4.0),
        "cpx" if model.contains("MI300A") => Some(6.0),
        "cpx" => Some(8.0),
        _ => None,
    }
}

/// What one slot of this resource is, on a node or by the resource's name alone.
pub fn unit_of(resource: &Resource, node: Option<&Node>) -> SlotUnit {
    let has_hami = node.is_some_and(|node| node.hardware.hami_cards.is_some());
    match node.and_then(|node| node.hardware.part_of_a_gpu(resource)) {
        Some(Sharing::Mig { .. }) => SlotUnit::MigPartition,
        Some(Sharing::AmdPartition { .. }) => SlotUnit::GpuPartition,
        Some(Sharing::TimeSlices { .. }) => SlotUnit::TimeSlice,
        Some(Sharing::Mps { .. }) => SlotUnit::GpuShare,
        None if *resource == Resource::CPU => SlotUnit::Cpu,
        None if *resource == Resource::MEMORY => SlotUnit::Memory,
        None => match resource.unit() {
            Some(Unit::Gpu) if !has_hami => SlotUnit::Gpu,
            Some(Unit::Gpu | Unit::PartOfGpu | Unit::Amount) => SlotUnit::GpuShare,
            _ => SlotUnit::Device,
        },
    }
}

/// The card's model, without the suffixes that say how it is shared.
pub fn model_of(node: &Node) -> &str {
    if let Some(product) = &node.hardware.gpu_model {
        return product
            .split("-MIG-")
            .next()
            .unwrap_or(product)
            .trim_end_matches("-SHARED");
    }
    let is_installed = |name: &&str| {
        node.capacity
            .get(&Resource::new(name))
            .max(node.allocatable.get(&Resource::new(name)))
            > 0
    };
    [TPU, GAUDI, NEURON]
        .into_iter()
        .find(is_installed)
        .unwrap_or(UNLABELLED)
}

/// The model that a DRA driver publishes, for a node that has no label with the model.
pub fn model_in_slices<'a>(node: &Node, inventory: &'a Inventory) -> Option<&'a str> {
    let (_, device) = inventory
        .on(&node.name)
        .find(|(_, it)| it.form != DeviceKind::Other)?;
    node.hardware
        .gpu_model
        .is_none()
        .then(|| product_of(device, inventory))
}

/// A GPU device of a ResourceSlice.
pub struct SliceDevice<'a> {
    pub number: usize,
    pub device: &'a Device,
    /// How much of a card the device is.
    pub fraction: f64,
    /// The device is another way to hand out a card that is counted already.
    pub is_alternative: bool,
}

/// The node's GPU devices. Devices that consume the same counters overlap, and only the largest counts as installed.
pub fn slice_devices<'a>(node: &Node, inventory: &'a Inventory) -> Vec<SliceDevice<'a>> {
    let mut devices = Vec::new();
    for (number, device) in inventory.on(&node.name) {
        let fraction = match device.form {
            DeviceKind::Other => continue,
            DeviceKind::Gpu => 1.0,
            DeviceKind::PartOfGpu => {
                compute_share(inventory.model(device), product_of(device, inventory)).unwrap_or(1.0)
            }
        };
        devices.push(SliceDevice {
            number,
            device,
            fraction,
            is_alternative: false,
        });
    }
    devices.sort_by(|a, b| b.fraction.total_cmp(&a.fraction));
    let has_whole = devices.iter().any(|it| it.device.form == DeviceKind::Gpu);
    let mut consumed: Vec<(usize, i64)> = Vec::new();
    for each in &mut devices {
        let is_exhausted = |(counter, amount): &(usize, slotwise_cluster::Quantity)| {
            let taken = consumed.iter().filter(|(it, _)| it == counter);
            let taken = taken.fold(amount.units(), |sum, (_, amount)| {
                sum.saturating_add(*amount)
            });
            inventory
                .counters
                .get(*counter)
                .is_none_or(|it| taken > it.capacity.units())
        };
        // A `vfio` device is a whole card that is also listed as a GPU.
        let is_passthrough =
            has_whole && each.device.form == DeviceKind::PartOfGpu && each.fraction == 1.0;
        each.is_alternative = each.device.consumes.iter().any(is_exhausted)
            || (is_passthrough && each.device.consumes.is_empty());
        if !each.is_alternative {
            consumed.extend(
                each.device
                    .consumes
                    .iter()
                    .map(|(counter, amount)| (*counter, amount.units())),
            );
        }
    }
    devices
}

/// The model of the card that a device is, or is a part of.
fn product_of<'a>(device: &Device, inventory: &'a Inventory) -> &'a str {
    match inventory.attribute(device, inventory.driver(device), "productName") {
        Some(Scalar::Text(product)) => product,
        _ if device.form == DeviceKind::Gpu => inventory.model(device),
        _ => inventory.driver(device),
    }
}
