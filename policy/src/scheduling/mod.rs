//! One pod against a view of a cluster, as the default kube-scheduler filters it. One file per filter.

mod candidate;
mod capacity;
mod cause;
pub mod devices;
mod fit;
pub mod host_ports;
pub mod kubelet;
pub mod node_affinity;
mod nominees;
mod pod_affinity;
pub mod queue;
pub mod resources;
pub mod scoring;
pub mod selectors;
mod shortlist;
mod spread;
pub mod taints;
mod view;
pub mod volumes;

pub use candidate::Candidate;
pub use capacity::{Capacity, Interaction};
pub use cause::Cause;
pub use fit::{Fit, Reach, node_causes};
pub use pod_affinity::{attracts, repelling};
pub use shortlist::shortlist;
pub use view::{Moment, View};
