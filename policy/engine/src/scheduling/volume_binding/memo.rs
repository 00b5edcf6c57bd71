//! Keeps what is worked out from whole tables for as long as their revisions stand.

use std::sync::{Arc, Mutex, PoisonError};

/// Enough for the clusters of one site.
const KEPT: usize = 8;

type Revisions = [u64; 3];

/// The most recently used is last.
pub struct Memo<T>(Mutex<Vec<(Revisions, Arc<T>)>>);

impl<T> Memo<T> {
    pub const fn new() -> Memo<T> {
        Memo(Mutex::new(Vec::new()))
    }

    pub fn get(&self, revisions: Revisions, make: impl FnOnce() -> T) -> Arc<T> {
        let mut kept = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let value = match kept.iter().position(|(known, _)| *known == revisions) {
            Some(at) => kept.remove(at).1,
            None => Arc::new(make()),
        };
        if kept.len() == KEPT {
            kept.remove(0);
        }
        kept.push((revisions, value.clone()));
        value
    }
}
