//! The agents of managers that are not Kubernetes: Determined's own, and Slurm and PBS nodes.
//! They come from the Determined master's replies, and only their slots count.

mod fleet;
mod fleets;

pub use fleet::{Agent, AgentState, Fleet, Holding, PoolSummary};
pub use fleets::Fleets;
