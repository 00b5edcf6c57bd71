//! Caches a value that is computed from whole tables of objects, until one of the tables changes.

use std::sync::{Arc, Mutex, PoisonError};

/// The cache holds this many values, which is enough for the clusters of one site.
const MAX_CACHED: usize = 8;

type Revisions = [u64; 3];

/// The most recently used value is last.
pub struct RevisionCache<T>(Mutex<Vec<(Revisions, Arc<T>)>>);

impl<T> RevisionCache<T> {
    pub const fn new() -> RevisionCache<T> {
        RevisionCache(Mutex::new(Vec::new()))
    }

    pub fn get(&self, revisions: Revisions, make: impl FnOnce() -> T) -> Arc<T> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let value = match kept.iter().position(|(known, _)| *known == revisions) {
            Some(at) => kept.remove(at).1,
            None => Arc::new(make()),
        };
        if kept.len() == MAX_CACHED {
            kept.remove(0);
        }
        kept.push((revisions, value.clone()));
        value
    }
}
