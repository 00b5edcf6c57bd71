//! Shares one copy of each value that many nodes or pods have. A loop over them then finds the value in the CPU cache.

use foldhash::HashSet;
use std::hash::Hash;
use std::sync::Arc;

#[derive(Debug)]
pub(super) struct Interner<T: ?Sized>(HashSet<Arc<T>>);

impl<T: ?Sized> Default for Interner<T> {
    fn default() -> Interner<T> {
        Interner(HashSet::default())
    }
}

impl<T: ?Sized> Clone for Interner<T> {
    fn clone(&self) -> Interner<T> {
        Interner(self.0.clone())
    }
}

impl<T: ?Sized + Eq + Hash> Interner<T> {
    /// Points `value` at the known copy, or makes it the known copy.
    pub fn share(&mut self, value: &mut Arc<T>) {
        if let Some(known) = self.0.get(value) {
            *value = known.clone();
            return;
        }
        if self.0.len() == self.0.capacity() {
            self.0.retain(|known| Arc::strong_count(known) > 1);
            self.0.reserve(self.0.len());
        }
        self.0.insert(value.clone());
    }
}
