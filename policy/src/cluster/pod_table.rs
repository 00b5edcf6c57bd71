//! Pods by namespace and name, without a key of their own to allocate.

use super::Pod;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use std::hash::BuildHasher;
use std::sync::Arc;

#[derive(Debug, Default)]
pub(super) struct PodTable {
    /// Each pod with its hash, so that growing the table reads no pod.
    table: HashTable<(u64, Arc<Pod>)>,
    hasher: RandomState,
}

fn is_named(pod: &Pod, namespace: &str, name: &str) -> bool {
    pod.name == name && pod.namespace == namespace
}

impl PodTable {
    pub fn len(&self) -> usize {
        self.table.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.table.iter().map(|(_, pod)| pod)
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&Arc<Pod>> {
        let hash = self.hasher.hash_one((namespace, name));
        let found = self
            .table
            .find(hash, |(_, pod)| is_named(pod, namespace, name));
        found.map(|(_, pod)| pod)
    }

    /// Returns the pod that had the name.
    pub fn insert(&mut self, pod: Arc<Pod>) -> Option<Arc<Pod>> {
        let (namespace, name) = (pod.namespace.as_str(), pod.name.as_str());
        let hash = self.hasher.hash_one((namespace, name));
        let is_it = |(_, other): &(u64, Arc<Pod>)| is_named(other, namespace, name);
        match self.table.entry(hash, is_it, |(hash, _)| *hash) {
            Entry::Occupied(mut old) => Some(std::mem::replace(&mut old.get_mut().1, pod)),
            Entry::Vacant(place) => {
                place.insert((hash, pod));
                None
            }
        }
    }

    pub fn remove(&mut self, namespace: &str, name: &str) -> Option<Arc<Pod>> {
        let hash = self.hasher.hash_one((namespace, name));
        let found = self
            .table
            .find_entry(hash, |(_, pod)| is_named(pod, namespace, name));
        let ((_, pod), _) = found.ok()?.remove();
        Some(pod)
    }

    /// Drops up to this many pods.
    pub fn drop_some(&mut self, count: usize) {
        self.table.extract_if(|_| true).take(count).for_each(drop);
    }
}
