//! Placing a task on agents, for managers that are not Kubernetes.

pub mod placement;
mod rules;

pub use rules::{AgentRules, Provider, Scheduler};
