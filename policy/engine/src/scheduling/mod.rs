//! One pod against a view of a cluster, as the default kube-scheduler filters it. One file per filter.

mod capacity;
mod cause;
pub mod dynamic_resources;
pub mod extended_resource_toleration;
pub mod extenders;
mod filters;
mod inter_pod_affinity;
pub mod kubelet;
pub mod node_affinity;
pub mod node_ports;
pub mod node_resources;
mod nominees;
mod pod_info;
mod pod_topology_spread;
pub mod queue;
pub mod scoring;
pub mod selectors;
mod shortlist;
pub mod taint_toleration;
mod view;
pub mod volume_binding;

pub use capacity::{Capacity, Interaction};
pub use cause::Rejection;
pub use filters::{Filters, Reach, node_rejections};
pub use inter_pod_affinity::{matches_affinity, matching_anti_affinity_terms};
pub use pod_info::PodInfo;
pub use shortlist::shortlist;
pub use view::{ClusterView, Moment};
