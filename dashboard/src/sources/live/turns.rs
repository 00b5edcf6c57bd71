//! A browser opens at most six HTTP/1.1 connections to one host, and a watch holds one for good.
//! So all watches of a page share five per origin, and take turns when there are more. Nodes and
//! pods have four of these to themselves, so the other kinds never hold them up. The limit is on
//! all tabs together, so beside another tab no watch keeps its connection for long.

use crate::bridge::{has_other_tabs, limited_origin};
use crate::tasks::now;
use futures::channel::oneshot;
use slotwise_api::Kind;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

thread_local! {
    static QUEUES: RefCell<BTreeMap<Lane, Rc<RefCell<Queue>>>> = RefCell::default();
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

    fn queue(&self) -> Rc<RefCell<Queue>> {
        let free = match self {
            Lane::Required { .. } => 4,
            Lane::Others { .. } => 1,
            Lane::MultiplexedOthers => 60,
        };
        let origin = match self {
            Lane::Required { origin } | Lane::Others { origin } => Some(origin.clone()),
            Lane::MultiplexedOthers => None,
        };
        let waiting = Vec::new();
        Rc::new(RefCell::new(Queue {
            origin,
            free,
            waiting,
        }))
    }
}

struct Queue {
    /// Whose connections other tabs may want.
    origin: Option<String>,
    free: usize,
    /// Each with the time that it counts as having come at, earliest first.
    waiting: Vec<(f64, oneshot::Sender<Turn>)>,
}

/// The use of a connection. Dropping it passes that on.
pub struct Turn(Option<Rc<RefCell<Queue>>>);

impl Turn {
    pub const UNLIMITED: Turn = Turn(None);

    /// It queues as if it had come `handicap` milliseconds later.
    pub async fn take(url: &str, kind: Kind, handicap: f64) -> Turn {
        let Some(lane) = Lane::of(url, kind) else {
            return Turn::UNLIMITED;
        };
        let shared =
            QUEUES.with_borrow_mut(|all| all.entry(lane).or_insert_with_key(Lane::queue).clone());
        let (give, given) = oneshot::channel();
        {
            let mut queue = shared.borrow_mut();
            if queue.free > 0 {
                queue.free -= 1;
                return Turn(Some(shared.clone()));
            }
            let due = now() + handicap;
            let place = queue.waiting.partition_point(|(other, _)| *other <= due);
            queue.waiting.insert(place, (due, give));
        }
        // A queue lets go only of waiters that are gone.
        given.await.unwrap_or(Turn::UNLIMITED)
    }

    /// Whether another task is waiting, or another tab may be.
    pub fn is_wanted(&self) -> bool {
        let is_there = |(_, give): &(f64, oneshot::Sender<Turn>)| !give.is_canceled();
        let Some(queue) = &self.0 else { return false };
        self.is_beside_tabs() || queue.borrow().waiting.iter().any(is_there)
    }

    /// Whether other tabs use the same connections.
    pub fn is_beside_tabs(&self) -> bool {
        let Some(queue) = &self.0 else { return false };
        queue.borrow().origin.as_deref().is_some_and(has_other_tabs)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        let Some(shared) = self.0.take() else { return };
        let mut queue = shared.borrow_mut();
        queue.waiting.retain(|(_, give)| !give.is_canceled());
        if queue.waiting.is_empty() {
            queue.free += 1;
            return;
        }
        let (_, give) = queue.waiting.remove(0);
        drop(queue);
        drop(give.send(Turn(Some(shared))));
    }
}
