//! A browser opens at most six HTTP/1.1 connections to one host, and a watch holds one for good.
//! So all watches of a page share four per origin, and take turns when there are more.

use crate::bridge::limited_origin;
use async_lock::{Semaphore, SemaphoreGuardArc};
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

const CONNECTIONS: usize = 4;

thread_local! {
    /// The free connections of each origin.
    static BUDGETS: RefCell<BTreeMap<String, Budget>> = RefCell::default();
}

#[derive(Clone)]
struct Budget {
    free: Arc<Semaphore>,
    /// Each task that holds a turn or waits for one has a clone, as has `BUDGETS`.
    claims: Arc<()>,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget {
            free: Arc::new(Semaphore::new(CONNECTIONS)),
            claims: Arc::new(()),
        }
    }
}

pub enum Turn {
    Unlimited,
    Held {
        _connection: SemaphoreGuardArc,
        claims: Arc<()>,
    },
}

impl Turn {
    pub async fn take(url: &str) -> Turn {
        let Some(origin) = limited_origin(url) else {
            return Turn::Unlimited;
        };
        let budget = BUDGETS.with_borrow_mut(|all| all.entry(origin).or_default().clone());
        Turn::Held {
            _connection: budget.free.acquire_arc().await,
            claims: budget.claims,
        }
    }

    /// Whether another task is waiting.
    pub fn is_wanted(&self) -> bool {
        match self {
            Turn::Unlimited => false,
            Turn::Held { claims, .. } => Arc::strong_count(claims) > CONNECTIONS + 1,
        }
    }
}
