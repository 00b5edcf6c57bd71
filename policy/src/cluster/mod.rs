//! The few fields of nodes and pods that scheduling reads.

pub mod constraints;
pub mod conventions;
pub mod dump;
pub mod event;
pub mod hardware;
mod host;
mod interner;
mod label_index;
pub mod labels;
pub mod objects;
mod pod_table;
pub mod quantity;
pub mod requests;
pub mod resources;
pub mod slim;
mod state;
pub mod wire;

pub use host::{Host, Load};
pub use labels::{Key, Labels};
pub use objects::{HostPort, Kind, Machine, Object, Pod};
pub use quantity::Quantity;
pub use resources::{Resource, Resources};
pub use state::{Cluster, HostChange, Touch};
