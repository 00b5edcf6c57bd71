//! The few fields of nodes and pods that scheduling reads.

pub mod conventions;
pub mod dump;
pub mod event;
pub mod labels;
pub mod objects;
pub mod placement;
pub mod quantity;
pub mod requests;
pub mod resources;
pub mod slim;
mod state;
pub mod wire;

pub use labels::{Key, Labels};
pub use objects::{HostPort, Kind, Machine, Object, Pod};
pub use quantity::Quantity;
pub use resources::{Resource, Resources};
pub use state::{Cluster, Host, Touch};
