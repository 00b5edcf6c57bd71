//! The few fields of a cluster's objects that the rules read.

#[macro_use]
mod api_structs;

pub mod agents;
pub mod constraints;
pub mod conventions;
pub mod device_claims;
pub mod dump;
pub mod event;
pub mod hardware;
pub mod head;
pub mod holdings;
mod interner;
pub mod inventory;
mod label_index;
pub mod labels;
pub mod likeness;
pub mod mounts;
mod node_info;
pub mod objects;
mod pod_table;
pub mod quantity;
pub mod quota;
pub mod records;
pub mod replies;
pub mod requests;
pub mod resources;
pub mod slim;
mod state;
pub mod tenancy;
pub mod wire;

pub use labels::{Key, Labels};
pub use node_info::{NodeInfo, NodeUsage};
pub use objects::{HostPort, Kind, Node, Object, Pod, PodLifetime};
pub use quantity::Quantity;
pub use resources::{Resource, Resources};
pub use state::{Changes, Cluster, NodeChange, NodeEvent};
