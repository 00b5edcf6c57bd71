//! A pod against a cluster, as the default kube-scheduler filters it. One file per filter.

mod candidate;
mod capacity;
mod fit;
pub mod host_ports;
pub mod node_affinity;
mod pod_affinity;
pub mod resources;
pub mod selectors;
mod shortlist;
mod spread;
pub mod taints;

pub use candidate::Candidate;
pub use fit::{Cause, Fit, World};
pub use shortlist::Shortlist;
