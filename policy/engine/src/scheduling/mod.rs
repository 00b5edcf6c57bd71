//! Tries one pod against a view of a cluster, as the default kube-scheduler does.
//!
//! Each filter is a module in `plugins`, which also says how to add a filter.

mod capacity;
pub mod extended_resource_toleration;
pub mod extenders;
mod filters;
mod plugins;
mod pod_info;
mod rejection;
pub mod scoring;
pub mod selectors;
mod shortlist;
mod view;

pub use capacity::{Capacity, Interaction};
pub use filters::{AffectedNodes, Filters};
pub use plugins::inter_pod_affinity::{matches_affinity, matching_anti_affinity_terms};
pub use plugins::{
    dynamic_resources, hami, kubelet, node_affinity, node_rejections, node_resources,
    node_unschedulable, taint_toleration, volume_binding,
};
pub use pod_info::PodInfo;
pub use rejection::{FilterReason, Rejection};
pub use shortlist::{Preselection, shortlist};
pub use view::{ClusterView, Moment};
