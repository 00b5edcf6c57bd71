//! How much of a shared connection each kind gets. Times are in milliseconds.

use slotwise_api::{Kind, Verb};

#[derive(Clone, Copy)]
pub enum Pace {
    /// Nodes and pods.
    Prompt,
    /// What changes as pods come and go.
    Brisk,
    /// What changes when an admin changes it.
    Slow,
}

impl Pace {
    pub fn of(kind: Kind) -> Pace {
        match kind {
            _ if kind.is_required() => Pace::Prompt,
            Kind::ResourceQuota | Kind::PersistentVolumeClaim | Kind::ResourceClaim => Pace::Brisk,
            _ => Pace::Slow,
        }
    }

    /// How long a quiet watch keeps a connection that others wait for.
    pub fn turn(self) -> f64 {
        match self {
            Pace::Prompt => 700.0,
            Pace::Brisk | Pace::Slow => 200.0,
        }
    }

    /// How long a watch stays away after it has given up its connection.
    pub fn rest(self, is_beside_tabs: bool) -> f64 {
        match self {
            // Otherwise the tabs' watches fill every connection, and each list waits for one to end.
            Pace::Prompt if is_beside_tabs => 2000.0,
            Pace::Prompt => 50.0,
            Pace::Brisk => 2000.0,
            Pace::Slow => 8000.0,
        }
    }

    /// For how long a request lets later ones pass. Verdicts wait for lists, so these go first.
    pub fn handicap(self, verb: Verb) -> f64 {
        match (self, verb) {
            (_, Verb::List) | (Pace::Prompt, Verb::Watch) => 0.0,
            (Pace::Brisk, Verb::Watch) => 15_000.0,
            (Pace::Slow, Verb::Watch) => 30_000.0,
        }
    }
}
