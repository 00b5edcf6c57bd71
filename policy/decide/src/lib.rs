//! Puts the frontends and the engine together, and decides.
//!
//! [`check`] takes a file to a [`Decision`], and [`pending`] does the same for a pod of the cluster.
//! A decision owns every name and number that explains it, so `slotwise-report` can write its
//! sentences without looking at a cluster.

pub mod assumption;
pub mod cause;
pub mod check;
mod decision;
mod evidence;
pub mod kueue;
pub mod moves;
pub mod node_reason;
pub mod note;
pub mod pending;
pub mod plan;
pub mod pools;
pub mod scattered;
mod selector;
pub mod site_notes;
pub mod summary;
pub mod why;

pub use decision::Decision;

/// The plain values of the lower crates that a decision holds. None of them gives access to a cluster.
pub mod values {
    pub use slotwise_cluster::agents::AgentState;
    pub use slotwise_cluster::constraints::{Requirement, Taint};
    pub use slotwise_cluster::hardware::Sharing;
    pub use slotwise_cluster::inventory::Feature;
    pub use slotwise_cluster::stores::devices::MAX_PER_CLAIM;
    pub use slotwise_cluster::{Kind, Resource};
    pub use slotwise_engine::agents::placement::SlotShortfall;
    pub use slotwise_engine::kueue::{
        FlavorRejection, InactiveQueue, RejectedFlavor, TopologyShortage, Unassignable,
    };
    pub use slotwise_engine::placement::moves::{MAX_FROM_A_NODE, NoMoves};
    pub use slotwise_engine::placement::rollout::{RolloutStall, Surge};
    pub use slotwise_engine::placement::scale_up::{
        AddedNodes, EXPENDABLE_CUTOFF, GroupName, Limit as GroupLimit, MAX_CHOICES,
        ScaleUpUncertainty, Source as GroupSource, Unknown as UnknownGroup, Unlikely,
    };
    pub use slotwise_engine::scheduling::dynamic_resources::demand::MAX_CONSUMERS;
    pub use slotwise_engine::scheduling::dynamic_resources::{DeviceReason, MAX_TRIES};
    pub use slotwise_engine::scheduling::node_affinity::TERMS;
    pub use slotwise_engine::scheduling::taint_toleration::toleration_for;
    pub use slotwise_engine::scheduling::volume_binding::VolumeReason;
}
