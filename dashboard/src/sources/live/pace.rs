//! How much of a shared connection each kind gets. Times are in milliseconds.

use super::failure::Verb;
use slotwise_api::Kind;

/// The longest wait before a kind that is forbidden or absent is tried again.
const RARELY: f64 = 300_000.0;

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
    pub fn rest(self) -> f64 {
        match self {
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

    /// The wait after one more than this many failures in a row.
    pub fn backoff(self, failures: i32) -> f64 {
        let doublings = match self {
            Pace::Prompt => 5,
            Pace::Brisk | Pace::Slow => 8,
        };
        let jitter = 0.75 + js_sys::Math::random() / 2.0;
        250.0 * 2f64.powi(failures.min(doublings)) * jitter
    }
}

/// The wait after a 403 or a 404. An API server that is starting refuses for a moment what it gave
/// before.
pub fn after_refusal(has_listed: bool, failures: i32) -> f64 {
    if has_listed {
        RARELY.min(5000.0 * 2f64.powi(failures))
    } else {
        RARELY
    }
}
