//! A map by a node's name. Such names are long and alike, and WebAssembly compares strings one byte at a time.

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use slotwise_json::bytes_equal;
use std::hash::BuildHasher;

#[derive(Clone, Debug, Default)]
pub struct ByName<T> {
    entries: HashTable<(String, T)>,
    hasher: RandomState,
}

fn has_name<T>(name: &str) -> impl Fn(&(String, T)) -> bool {
    move |(known, _)| bytes_equal(known.as_bytes(), name.as_bytes())
}

impl<T: Default> ByName<T> {
    pub fn get(&self, name: &str) -> Option<&T> {
        let found = self
            .entries
            .find(self.hasher.hash_one(name), has_name(name));
        found.map(|(_, value)| value)
    }

    /// Adds the default value if the name has none.
    pub fn get_or_default(&mut self, name: &str) -> &mut T {
        let hash = |name: &str| self.hasher.hash_one(name);
        let entry = self
            .entries
            .entry(hash(name), has_name(name), |(known, _)| hash(known));
        &mut entry
            .or_insert_with(|| (name.to_owned(), T::default()))
            .into_mut()
            .1
    }

    pub fn remove(&mut self, name: &str) {
        if let Ok(entry) = self
            .entries
            .find_entry(self.hasher.hash_one(name), has_name(name))
        {
            entry.remove();
        }
    }

    /// In no particular order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().map(|(name, _)| name.as_str())
    }
}
