//! The agents of resource managers other than Kubernetes: Determined's own agents, and Slurm and PBS nodes. They come
//! from the Determined master's API, and only their slots count. A fleet is the set of agents of one manager.

mod fleet;
mod fleets;

pub use fleet::{Agent, AgentState, Fleet, PoolSummary, TaskAllocation};
pub use fleets::Fleets;
