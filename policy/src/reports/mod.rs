//! Pool counts and task verdicts, behind [`Site`].

mod clusters;
mod complete;
mod diff;
mod drift;
mod node_detail;
mod overlap;
mod pool_detail;
mod pool_findings;
mod pools;
mod reasons;
mod role;
mod site;
mod snapshot;
mod tally;
mod verdict;
mod waste;

pub use clusters::Discarded;
pub use role::role_of;
pub use site::{Site, event_diagnostics};
pub use verdict::{read_options, read_spawn};
