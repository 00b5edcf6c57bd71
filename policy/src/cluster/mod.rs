//! The few fields of a cluster's objects that the rules read.

#[macro_use]
mod api_structs;

pub mod constraints;
pub mod conventions;
pub mod device_claims;
pub mod dump;
pub mod event;
pub mod hardware;
pub mod head;
pub mod holdings;
mod host;
mod interner;
pub mod inventory;
mod label_index;
pub mod labels;
pub mod likeness;
pub mod mounts;
pub mod objects;
mod pod_table;
pub mod quantity;
pub mod quota;
pub mod records;
pub mod requests;
pub mod resources;
pub mod slim;
mod state;
pub mod tenancy;
pub mod wire;

pub use host::{Host, Load};
pub use labels::{Key, Labels};
pub use objects::{HostPort, Kind, Machine, Object, Pod, Tenure};
pub use quantity::Quantity;
pub use resources::{Resource, Resources};
pub use state::{Changes, Cluster, HostChange, Touch};
