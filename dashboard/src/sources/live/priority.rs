//! How much of a shared connection each kind gets. Times are in milliseconds.

use slotwise_api::{Kind, Verb};

#[derive(Clone, Copy)]
pub enum WatchPriority {
    /// Nodes and pods.
    High,
    /// Kinds that change as pods start and end.
    Medium,
    /// Kinds that change only when an admin edits them.
    Low,
}

impl WatchPriority {
    pub fn of(kind: Kind) -> WatchPriority {
        match kind {
            _ if kind.is_required() => WatchPriority::High,
            Kind::ResourceQuota
            | Kind::PersistentVolumeClaim
            | Kind::ResourceClaim
            | Kind::Workload
            | Kind::Job
            | Kind::Deployment
            | Kind::ReplicaSet
            | Kind::StatefulSet
            | Kind::Event => WatchPriority::Medium,
            _ => WatchPriority::Low,
        }
    }

    /// How long a watch keeps its connection while other requests are waiting.
    pub fn time_slice(self) -> f64 {
        match self {
            WatchPriority::High => 700.0,
            WatchPriority::Medium | WatchPriority::Low => 200.0,
        }
    }

    /// How long a watch pauses after it has given up its connection.
    pub fn pause(self, has_other_tabs_open: bool) -> f64 {
        match self {
            // Otherwise the tabs' watches fill every connection, and each list waits for one to end.
            WatchPriority::High if has_other_tabs_open => 2000.0,
            WatchPriority::High => 50.0,
            WatchPriority::Medium => 2000.0,
            WatchPriority::Low => 8000.0,
        }
    }

    /// How long later requests may overtake this request. Lists go first, because verdicts wait for
    /// them.
    pub fn queue_delay(self, verb: Verb) -> f64 {
        match (self, verb) {
            (_, Verb::List) | (WatchPriority::High, Verb::Watch) => 0.0,
            (WatchPriority::Medium, Verb::Watch) => 15_000.0,
            (WatchPriority::Low, Verb::Watch) => 30_000.0,
        }
    }
}
