//! Each pool's slots, and the causes behind them, as values. They come from the filters that judge a task.

pub mod agent_pool;
mod clusters;
pub mod drift;
pub mod faults;
pub mod gpu_label;
mod inferred;
pub mod limit;
pub mod offerings;
pub mod overlap;
pub mod pending;
mod pool;
mod pool_set;
pub mod room;
mod site;
pub mod sizes;
mod sources;
pub mod stranding;
pub mod waste;

pub use agent_pool::AgentPool;
pub use clusters::{Clusters, Discarded};
pub use pool::PoolState;
pub use pool_set::PoolSet;
pub use site::{CountedPool, SiteSnapshot};
pub use sources::PoolSource;
