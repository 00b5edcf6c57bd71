//! Counts the nodes and pods that the filters read, so that tests can bound growth without a clock. Release builds count
//! nothing.

use std::cell::Cell;

thread_local!(static STEPS: Cell<u64> = const { Cell::new(0) });

#[inline]
pub(crate) fn step() {
    if cfg!(debug_assertions) {
        STEPS.set(STEPS.get() + 1);
    }
}

/// The steps that this thread has taken so far.
pub fn steps() -> u64 {
    STEPS.get()
}
