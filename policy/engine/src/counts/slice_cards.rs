//! The physical cards behind the devices of a node's ResourceSlices.

use super::cards::compute_share;
use slotwise_cluster::Node;
use slotwise_cluster::inventory::{Device, DeviceKind, Inventory, Scalar};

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
