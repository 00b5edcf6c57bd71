//! Managers that are not Kubernetes: Determined's own agents, and Slurm and PBS behind its launcher.
//! Their machines come from the master's replies, and only slots count.

mod fleet;
mod fleets;
pub mod placement;
mod rules;

pub use fleet::{Agent, AgentState, Fleet, Holding, PoolSummary};
pub use fleets::Fleets;
pub use rules::{AgentRules, Provider, Scheduler};
