//! A cluster's objects, with only the fields that scheduling reads. They come from dumps, snapshots and watches.

#[macro_use]
mod api_structs;

pub mod agents;
pub mod allocations;
pub mod api_json;
pub mod by_name;
pub mod constraints;
pub mod conventions;
pub mod device_claims;
pub mod dump;
pub mod equivalence;
pub mod event;
mod eviction;
pub mod evidence;
pub mod export;
pub mod hardware;
mod interner;
pub mod inventory;
mod label_index;
pub mod labels;
pub mod mounts;
mod node_info;
mod object_header;
pub mod objects;
pub mod owner;
pub mod pending_info;
pub mod pod_fault;
pub mod pod_index;
mod pod_table;
pub mod quantity;
pub mod queue_index;
pub mod quota;
pub mod replies;
pub mod requests;
pub mod resources;
mod state;
pub mod stores;
pub mod unreadable;
pub mod version;

pub use eviction::Readiness;
pub use labels::{Key, Labels};
pub use node_info::{NodeInfo, NodeUsage};
pub use objects::{HostPort, Kind, Node, Object, Pod, PodLifetime};
pub use quantity::Quantity;
pub use resources::{Resource, Resources};
pub use state::{Changes, Cluster, NodeChange, NodeEvent};
