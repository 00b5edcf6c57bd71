//! A hash table of pods by namespace and name. The pod itself is the key, so no key is allocated.

use crate::Pod;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;
use std::hash::BuildHasher;
use std::sync::Arc;

/// The pods of one namespace. The hash of each name is stored, so that growing the table reads no pod.
type PodsByName = HashTable<(u64, Arc<Pod>)>;

#[derive(Clone, Debug, Default)]
pub(super) struct PodTable {
    namespaces: HashMap<String, PodsByName>,
    len: usize,
    hasher: RandomState,
}

impl PodTable {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn iter(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.namespaces.values().flatten().map(|(_, pod)| pod)
    }

    pub fn within<'a>(&'a self, namespace: &str) -> impl Iterator<Item = &'a Arc<Pod>> + use<'a> {
        let by_name = self.namespaces.get(namespace);
        by_name.into_iter().flatten().map(|(_, pod)| pod)
    }

    pub fn get(&self, namespace: &str, name: &str) -> Option<&Arc<Pod>> {
        let by_name = self.namespaces.get(namespace)?;
        let found = by_name.find(self.hasher.hash_one(name), |(_, pod)| pod.name == name);
        found.map(|(_, pod)| pod)
    }

    /// Returns the previous pod of the same name.
    pub fn insert(&mut self, pod: Arc<Pod>) -> Option<Arc<Pod>> {
        if !self.namespaces.contains_key(&pod.namespace) {
            self.namespaces
                .insert(pod.namespace.clone(), PodsByName::new());
        }
        let by_name = self.namespaces.get_mut(&pod.namespace)?;
        let hash = self.hasher.hash_one(pod.name.as_str());
        match by_name.entry(hash, |(_, other)| other.name == pod.name, |(hash, _)| *hash) {
            Entry::Occupied(mut old) => Some(std::mem::replace(&mut old.get_mut().1, pod)),
            Entry::Vacant(place) => {
                place.insert((hash, pod));
                self.len += 1;
                None
            }
        }
    }

    pub fn remove(&mut self, namespace: &str, name: &str) -> Option<Arc<Pod>> {
        let by_name = self.namespaces.get_mut(namespace)?;
        let found = by_name.find_entry(self.hasher.hash_one(name), |(_, pod)| pod.name == name);
        let ((_, pod), _) = found.ok()?.remove();
        if by_name.is_empty() {
            self.namespaces.remove(namespace);
        }
        self.len -= 1;
        Some(pod)
    }

    /// Drops up to this many pods.
    pub fn drop_some(&mut self, count: usize) {
        let all = self
            .namespaces
            .values_mut()
            .flat_map(|by_name| by_name.extract_if(|_| true));
        self.len -= all.take(count).count();
    }
}
