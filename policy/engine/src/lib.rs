//! Predicts what the scheduler would do with pods.
//!
//! `scheduling` tries one pod on one node, with a module for each filter. `placement` uses the
//! filters to find whether a set of pods starts now, later or never. `counts` uses them to count a
//! pool's slots. `kueue` predicts whether Kueue admits a workload, before any pod exists.
//! `disruption` predicts what an eviction does. `agents` places tasks for Determined's resource managers that do not use
//! Kubernetes.
//!
//! Every result is a value, which other crates put into words. This crate knows no workload kind.

pub mod agents;
pub mod counts;
mod destination;
pub mod disruption;
pub mod kueue;
pub mod placement;
pub mod scheduling;
#[cfg(test)]
mod testing;

pub use destination::Destination;
pub mod work;
