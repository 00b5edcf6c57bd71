//! Places a task on Determined's agents, for resource managers that do not use Kubernetes.

pub mod placement;
mod rules;

pub use rules::{AgentRules, Provider, Scheduler};
