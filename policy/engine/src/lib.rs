//! What the scheduler would do with pods: filters, placement, quota and queue accounting, and pool counts.
//!
//! Every result is a value. This crate writes no sentence, and knows no platform and no workload kind.

pub mod agents;
pub mod counts;
mod destination;
pub mod placement;
pub mod scheduling;

pub use destination::Destination;
