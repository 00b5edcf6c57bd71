//! What a config says about how one pool hands out its slots.

#[derive(Clone, Debug, PartialEq)]
pub struct AgentRules {
    pub scheduler: Scheduler,
    /// `allow_heterogeneous_fits`.
    pub mixes_sizes: bool,
    pub is_fair_share: bool,
    /// How many tasks without slots one agent runs.
    pub aux_per_agent: i64,
    /// `launch_error`: an experiment that is larger than the pool is refused.
    pub refuses_oversized: bool,
    pub provider: Option<Provider>,
    /// The partition that the pool is another name for.
    pub alias_of: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scheduler {
    Agent,
    Slurm,
    Pbs,
}

/// Starts cloud instances as agents.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Provider {
    /// Of one instance, if that is known.
    pub slots: Option<i64>,
    pub max_instances: i64,
}

impl Scheduler {
    /// The manager's `type`.
    pub fn kind(self) -> &'static str {
        match self {
            Scheduler::Agent => "agent",
            Scheduler::Slurm => "slurm",
            Scheduler::Pbs => "pbs",
        }
    }

    /// The workload manager whose queue decides, if one does.
    pub fn queue(self) -> Option<&'static str> {
        match self {
            Scheduler::Agent => None,
            Scheduler::Slurm => Some("Slurm"),
            Scheduler::Pbs => Some("PBS"),
        }
    }
}
