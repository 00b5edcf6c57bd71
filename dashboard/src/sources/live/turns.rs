//! A browser opens at most six HTTP/1.1 connections to one host, and a watch holds one for good.
//! So all watches of a page share five per origin, and take turns when there are more. Nodes and
//! pods have four of these to themselves, so the other kinds never hold them up.

use crate::bridge::limited_origin;
use async_lock::{Semaphore, SemaphoreGuardArc};
use slotwise_api::Kind;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

thread_local! {
    static BUDGETS: RefCell<BTreeMap<Lane, Budget>> = RefCell::default();
}

/// Requests that share connections.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Lane {
    Required {
        origin: String,
    },
    Others {
        origin: String,
    },
    /// Servers commonly allow 100 streams on an HTTP/2 connection.
    MultiplexedOthers,
}

impl Lane {
    /// `None` if there is no limit.
    fn of(url: &str, kind: Kind) -> Option<Lane> {
        match (limited_origin(url), kind.is_required()) {
            (Some(origin), true) => Some(Lane::Required { origin }),
            (Some(origin), false) => Some(Lane::Others { origin }),
            (None, true) => None,
            (None, false) => Some(Lane::MultiplexedOthers),
        }
    }

    fn budget(&self) -> Budget {
        let size = match self {
            Lane::Required { .. } => 4,
            Lane::Others { .. } => 1,
            Lane::MultiplexedOthers => 60,
        };
        Budget {
            size,
            free: Arc::new(Semaphore::new(size)),
            claims: Arc::new(()),
        }
    }
}

#[derive(Clone)]
pub struct Budget {
    size: usize,
    free: Arc<Semaphore>,
    /// Each task that holds a turn or waits for one has a clone, as has `BUDGETS`.
    claims: Arc<()>,
}

pub enum Turn {
    Unlimited,
    Held {
        _connection: SemaphoreGuardArc,
        budget: Budget,
    },
}

impl Turn {
    pub async fn take(url: &str, kind: Kind) -> Turn {
        let Some(lane) = Lane::of(url, kind) else {
            return Turn::Unlimited;
        };
        let budget =
            BUDGETS.with_borrow_mut(|all| all.entry(lane).or_insert_with_key(Lane::budget).clone());
        Turn::Held {
            _connection: budget.free.acquire_arc().await,
            budget,
        }
    }

    /// Whether another task is waiting.
    pub fn is_wanted(&self) -> bool {
        match self {
            Turn::Unlimited => false,
            Turn::Held { budget, .. } => Arc::strong_count(&budget.claims) > budget.size + 1,
        }
    }
}
