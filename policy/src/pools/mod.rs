//! Each pool's slots, and the causes behind them, as values. They come from the filters that judge a task.

mod census;
mod clusters;
pub mod drift;
pub mod faults;
pub mod gpu_label;
pub mod gpus;
mod inferred;
mod layout;
pub mod limit;
pub mod offerings;
pub mod overlap;
pub mod pending;
pub mod room;
pub mod sizes;
pub mod staffed;
pub mod stranding;
mod tally;
pub mod waste;

pub use census::{Census, Counted};
pub use clusters::{Clusters, Discarded};
pub use layout::{Layout, PoolState};
pub use staffed::Staffed;
pub use tally::{Member, Tally};
