//! Keeps track of how much of each shared counter the allocated partitions consume.
//!
//! Follows `checkAvailableCounters` in `k8s.io/dynamic-resource-allocation/structured`.

use foldhash::HashMap;
use slotwise_cluster::Quantity;
use slotwise_cluster::inventory::{Device, Inventory};

/// The consumed amounts, by the counter's index in the inventory.
#[derive(Clone, Default)]
pub struct ConsumedCounters(HashMap<usize, Quantity>);

impl ConsumedCounters {
    /// Sums the counters that `devices` need, over every device whose number `is_taken` accepts.
    pub fn new<'a>(
        devices: impl Iterator<Item = &'a Device>,
        inventory: &Inventory,
        is_taken: impl Fn(usize) -> bool,
    ) -> ConsumedCounters {
        let mut consumed = ConsumedCounters::default();
        for (index, _) in devices.flat_map(|device| &device.consumes) {
            if let Some(counter) = inventory.counters.get(*index) {
                consumed.0.entry(*index).or_insert_with(|| {
                    let taken = counter
                        .consumers
                        .iter()
                        .filter(|(number, _)| is_taken(*number));
                    taken.fold(Quantity::default(), |sum, (_, amount)| sum.plus(*amount))
                });
            }
        }
        consumed
    }

    pub fn has_room_for(&self, device: &Device, inventory: &Inventory) -> bool {
        device.consumes.iter().all(|(index, amount)| {
            let consumed = self.0.get(index).copied().unwrap_or_default();
            let counter = inventory.counters.get(*index);
            counter.is_some_and(|counter| consumed.plus(*amount) <= counter.capacity)
        })
    }

    pub fn add(&mut self, device: &Device) {
        for (index, amount) in &device.consumes {
            let consumed = self.0.entry(*index).or_default();
            *consumed = consumed.plus(*amount);
        }
    }

    /// Returns how many of the devices can be allocated together, if the smallest are taken first.
    pub fn pack(&mut self, mut devices: Vec<&Device>, inventory: &Inventory) -> usize {
        devices.sort_by_key(|device| {
            let amounts = device.consumes.iter();
            amounts.fold(Quantity::default(), |sum, (_, amount)| sum.plus(*amount))
        });
        let mut packed = 0;
        for device in devices {
            if self.has_room_for(device, inventory) {
                self.add(device);
                packed += 1;
            }
        }
        packed
    }
}
