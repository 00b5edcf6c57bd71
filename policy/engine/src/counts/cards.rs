//! The physical cards of a node, and how much of a card each unit that it offers is.
//!
//! The labels follow NVIDIA's k8s-device-plugin, `internal/lm/resource.go` and `mig-strategy.go`.

use slotwise_api::SlotUnit;
use slotwise_cluster::conventions::COUNT_LABELS;
use slotwise_cluster::hardware::Sharing;
use slotwise_cluster::hardware::accelerators::{GAUDI, NEURON, TPU, Unit};
use slotwise_cluster::{Node, Resource};

/// The model of a node that no label names.
const UNLABELLED: &str = "unlabelled";

/// The label of GPU feature discovery.
const DISCOVERED_COUNT: &str = "nvidia.com/gpu.count";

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
            if !(resource.is_gpu_device() || is_renamed_gpu(&resource, node))
                || node.offers_as_alias(&resource)
            {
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
        if let [only] = cards.offers.as_slice()
            && only.resource == Resource::NVIDIA
            && only.fraction == 1.0
        {
            cards.is_uncertain |= node
                .labelled_devices()
                .is_some_and(|labelled| labelled < only.installed);
        }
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
        let labelled = match mig_profile_of(node) {
            Some(profile) => cloud_count(node).or_else(|| cards_of_partitions(profile, node)),
            None => node.labelled_devices(),
        };
        let labelled = labelled.unwrap_or(0) as f64;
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
    // With `renameByDefault`, the cards that are not shared keep the plain name.
    if *resource == Resource::NVIDIA
        && node.hardware.sharing.is_some()
        && node
            .allocatable
            .get(&Resource::new("nvidia.com/gpu.shared"))
            > 0
        && mig_profile_of(node).is_none()
    {
        return Some(1.0);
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
        ) => match mig_profile_of(node) {
            Some(profile) => Some(mig_fraction(profile, node)? / shares as f64),
            None => Some(1.0 / shares as f64),
        },
        Some(Sharing::AmdPartition { mode }) => Some(1.0 / amd_partitions(&mode, node)?),
        Some(Sharing::TimeSlices { per_gpu: None }) => by_count(node.labelled_devices()?),
        // Without GPU feature discovery, no label says that the cards are shared.
        None if *resource == Resource::NVIDIA
            && node
                .labelled_devices()
                .is_some_and(|cards| cards < installed) =>
        {
            cloud_count(node).and_then(by_count).or(Some(1.0))
        }
        None if matches!(resource.unit(), Some(Unit::Gpu | Unit::Device)) => Some(1.0),
        None => by_count(node.labelled_devices()?),
    }
}

/// Whether a device plugin offers the node's cards under a name of its own, such as `nvidia.com/a100`, or KubeVirt's
/// `nvidia.com/GA102GL_A10`. Network cards have names with this prefix too, so the name must have the card's model.
fn is_renamed_gpu(resource: &Resource, node: &Node) -> bool {
    let Some(name) = resource.name().strip_prefix("nvidia.com/") else {
        return resource.name() == "volcano.sh/vgpu-number" && !node.capacity.has_gpu();
    };
    let model = node.hardware.gpu_model.as_deref().unwrap_or_default();
    let mut parts = model
        .split('-')
        .filter(|part| part.len() > 1 && part.contains(|c: char| c.is_ascii_digit()));
    parts.any(|part| {
        name.split(['_', '-', '.'])
            .any(|own| own.eq_ignore_ascii_case(part))
    })
}

/// The cards of the node's instance type. A cloud's label counts cards, however they are divided.
fn cloud_count(node: &Node) -> Option<i64> {
    let mut keys = COUNT_LABELS.iter().filter(|key| **key != DISCOVERED_COUNT);
    keys.find_map(|key| node.labels.value(key)?.parse::<u16>().ok())
        .map(i64::from)
}

/// The profile of all partitions, on a node that offers them as `nvidia.com/gpu`. That is MIG's `single` strategy.
pub fn mig_profile_of(node: &Node) -> Option<&str> {
    node.hardware.sharing.as_ref()?;
    let product = node.hardware.gpu_model.as_deref().unwrap_or_default();
    let profile = product.split_once("-MIG-").map(|(_, profile)| profile);
    profile.or(node.labels.value("cloud.google.com/gke-gpu-partition-size"))
}

/// The cards that hold the node's partitions. With the `single` strategy, the count label counts partitions.
fn cards_of_partitions(profile: &str, node: &Node) -> Option<i64> {
    let shares = match node.hardware.sharing {
        Some(
            Sharing::TimeSlices {
                per_gpu: Some(shares),
            }
            | Sharing::Mps { per_gpu: shares },
        ) => shares,
        _ => 1,
    };
    let partitions = node
        .labelled_devices()
        .unwrap_or(node.capacity.get(&Resource::NVIDIA) / shares);
    // In `1c.3g.40gb`, a card holds two instances of `3g.40gb`, and each has three partitions.
    let instance = profile
        .split_once("c.")
        .map_or(profile, |(_, instance)| instance);
    let (of_partition, of_instance) = (mig_fraction(profile, node)?, mig_fraction(instance, node)?);
    let fit = |whole: f64, part: f64| ((whole / part + 1e-6) as i64).max(1);
    let mut per_card = fit(1.0, of_instance).saturating_mul(fit(of_instance, of_partition));
    // A card has the memory for only four of the larger 1g profile, such as `1g.20gb` on a card of 80 GB.
    if per_card == 7 && partitions % 7 != 0 && partitions % 4 == 0 {
        per_card = 4;
    }
    Some(partitions.min(i32::MAX.into()).saturating_add(per_card - 1) / per_card)
}

fn mig_fraction(profile: &str, node: &Node) -> Option<f64> {
    compute_share(
        profile,
        node.hardware.gpu_model.as_deref().unwrap_or_default(),
    )
}

/// The share of a card's compute slices that a MIG profile has, such as 3/7 for `3g.40gb`. In `1c.3g.40gb`, it is 1/7.
pub(super) fn compute_share(profile: &str, model: &str) -> Option<f64> {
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
