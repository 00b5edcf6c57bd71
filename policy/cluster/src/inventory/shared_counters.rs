//! The counters through which the partitions of one physical device exclude each other.
//!
//! Follows `checkAvailableCounters` in `k8s.io/dynamic-resource-allocation/structured`.

use crate::Quantity;
use crate::stores::devices::{Device, SliceSpec};
use foldhash::HashMap;

#[derive(Debug, Default)]
pub struct Counter {
    pub capacity: Quantity,
    /// The number of each device that consumes the counter, with the amount.
    pub consumers: Vec<(usize, Quantity)>,
}

/// The indexes of one pool's counters, by the names of the counter set and the counter. Each index comes with the
/// position of its ResourceSlice in the pool.
pub(super) struct PoolCounters<'a>(HashMap<(&'a str, &'a str), Vec<(usize, usize)>>);

impl<'a> PoolCounters<'a> {
    /// Appends the pool's counters to `all`.
    pub fn add(pool: &[&'a SliceSpec], all: &mut Vec<Counter>) -> PoolCounters<'a> {
        let mut indexes = PoolCounters(HashMap::default());
        for (position, slice) in pool.iter().enumerate() {
            for set in &slice.counter_sets {
                for (name, amount) in &set.counters.0 {
                    let same_name = indexes.0.entry((&set.name, name)).or_default();
                    same_name.push((position, all.len()));
                    all.push(Counter {
                        capacity: amount.value.unwrap_or_default(),
                        consumers: Vec::new(),
                    });
                }
            }
        }
        indexes
    }

    /// Records what the device with this number consumes, and returns the amounts by counter index. `slice` is the
    /// position of the device's ResourceSlice in the pool.
    pub fn add_consumer(
        &self,
        device: &Device,
        number: usize,
        slice: usize,
        all: &mut Vec<Counter>,
    ) -> Vec<(usize, Quantity)> {
        let mut consumes = Vec::new();
        for consumption in &device.counters {
            for (name, amount) in &consumption.counters.0 {
                let amount = amount.value.unwrap_or_default();
                // A counter that the pool does not publish has nothing to give.
                let index = self
                    .find(&consumption.counter_set, name, slice)
                    .unwrap_or_else(|| {
                        all.push(Counter::default());
                        all.len() - 1
                    });
                if let Some(counter) = all.get_mut(index) {
                    counter.consumers.push((number, amount));
                }
                consumes.push((index, amount));
            }
        }
        consumes
    }

    /// In Kubernetes 1.34, a counter set belongs to its ResourceSlice. In later versions, it belongs to the pool.
    fn find(&self, set: &str, name: &str, slice: usize) -> Option<usize> {
        let same_name = self.0.get(&(set, name))?;
        let own = same_name.iter().find(|(position, _)| *position == slice);
        own.or(same_name.first()).map(|(_, index)| *index)
    }
}
