//! The settings in a master config that decide how one pool gives out its slots.

#[derive(Clone, Debug, PartialEq)]
pub struct AgentRules {
    pub scheduler: Scheduler,
    /// The value of `allow_heterogeneous_fits`: a task may span agents of different sizes.
    pub allows_heterogeneous_fits: bool,
    pub is_fair_share: bool,
    /// How many tasks without slots one agent runs.
    pub aux_per_agent: i64,
    /// The value of `launch_error`: the master refuses an experiment that is larger than the pool.
    pub refuses_oversized: bool,
    pub provider: Option<Provider>,
    /// The Slurm or PBS partition that the pool is another name for.
    pub alias_of: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scheduler {
    Agent,
    Slurm,
    Pbs,
}

/// A provider starts cloud instances as agents.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Provider {
    /// The slots of one instance, if that number is known.
    pub slots: Option<i64>,
    pub max_instances: i64,
}

impl Scheduler {
    /// Returns the resource manager's `type`, as a config writes it.
    pub fn kind(self) -> &'static str {
        match self {
            Scheduler::Agent => "agent",
            Scheduler::Slurm => "slurm",
            Scheduler::Pbs => "pbs",
        }
    }

    /// Returns the name of the external workload manager that queues the tasks, if there is one.
    pub fn queue(self) -> Option<&'static str> {
        match self {
            Scheduler::Agent => None,
            Scheduler::Slurm => Some("Slurm"),
            Scheduler::Pbs => Some("PBS"),
        }
    }
}
