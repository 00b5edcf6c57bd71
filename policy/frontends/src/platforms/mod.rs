//! Each platform turns its config into pools, and a task into a submission. No platform depends on
//! another.

mod config;
pub mod determined;
mod jupyterhub;
mod platform;
pub mod shared;
mod z2jh;

pub use config::{Config, format_of};
use platform::invalidates_pod;
pub use platform::{
    AgentManager, DEFAULT_MANAGER, FleetOf, Format, Notebooks, Offering, Patch, Platform,
    PoolDefinition, Size, Spawner, TaskRunner, Uncountable,
};

/// A document is read by the first format that recognises it. One file can configure several
/// platforms. Determined comes first, because a hub's pools are put on Determined's first cluster.
static FORMATS: [Format; 3] = [determined::FORMAT, jupyterhub::FORMAT, z2jh::FORMAT];
