//! A site's pools, and the causes behind their counts. The counts come from the filters that also decide a verdict.

pub mod agent_pool;
mod clusters;
pub mod device_plugin;
pub mod drift;
pub mod faults;
pub mod gpu_label;
mod inferred;
pub mod limit;
pub mod membership;
pub mod offerings;
pub mod overlap;
mod pool;
mod pool_set;
pub mod room;
mod site;
pub mod sizes;
mod sources;
pub mod unusable;
pub mod waste;

pub use agent_pool::AgentPool;
pub use clusters::{Clusters, Discarded};
pub use pool::PoolState;
pub use pool_set::PoolSet;
pub use site::{CountedPool, SiteSnapshot};
pub use sources::PoolSource;
