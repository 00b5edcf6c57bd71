//! Predicts what Kueue does with a workload. Start reading at [`Snapshot::submit`].
//!
//! The modules and their terms follow Kueue 0.19.2 with its default configuration and feature gates.

mod flavor_assigner;
mod flavor_match;
mod pods;
mod preemption;
mod queue_state;
mod quota_tree;
mod scheduler;
mod snapshot;
mod starts_now;
mod topology;
mod topology_assignment;
mod workload;

pub use flavor_assigner::{
    Assignment, FlavorRejection, PodSetAssignment, RejectedFlavor, Unassignable,
};
pub use pods::{add_flavor, pods_find_nodes};
pub use queue_state::{InactiveQueue, LocalQueueState, find_queue};
pub use quota_tree::{Account, NodeId, QuotaTree};
pub use scheduler::{Admitted, NotAdmitted};
pub use snapshot::Snapshot;
pub use starts_now::flavor_nodes;
pub use topology_assignment::{AssignedDomain, TopologyShortage};
pub use workload::{QueuedPodSet, QueuedWorkload};
