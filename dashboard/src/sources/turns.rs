//! A browser opens at most six HTTP/1.1 connections to one host, and a watch holds one for good.
//! So all watches of a page share four per origin, and take turns when there are more.

use crate::bridge::limited_origin;
use async_lock::{Semaphore, SemaphoreGuardArc};
use std::cell::RefCell;
use std::sync::Arc;

const CONNECTIONS: usize = 4;

struct Budget {
    origin: String,
    free: Arc<Semaphore>,
    /// Each task that holds a turn or waits for one has a clone.
    claims: Arc<()>,
}

thread_local! {
    static BUDGETS: RefCell<Vec<Budget>> = const { RefCell::new(Vec::new()) };
}

pub struct Turn(Option<(SemaphoreGuardArc, Arc<()>)>);

impl Turn {
    pub async fn take(url: &str) -> Turn {
        let origin = limited_origin(url);
        let shared = BUDGETS.with_borrow_mut(|budgets| {
            if !origin.is_empty() && budgets.iter().all(|budget| budget.origin != origin) {
                budgets.push(Budget {
                    origin: origin.clone(),
                    free: Arc::new(Semaphore::new(CONNECTIONS)),
                    claims: Arc::new(()),
                });
            }
            budgets
                .iter()
                .find(|budget| budget.origin == origin)
                .map(|budget| (budget.free.clone(), budget.claims.clone()))
        });
        let Some((free, claim)) = shared else {
            return Turn(None);
        };
        Turn(Some((free.acquire_arc().await, claim)))
    }

    /// Whether another task is waiting.
    pub fn is_wanted(&self) -> bool {
        self.0
            .as_ref()
            .is_some_and(|(_, claims)| Arc::strong_count(claims) > CONNECTIONS + 1)
    }
}
