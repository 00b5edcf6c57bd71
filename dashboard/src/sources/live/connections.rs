//! Shares the browser's connections between watches.
//!
//! A browser opens at most six HTTP/1.1 connections to one host, and each watch occupies one. So
//! all watches of a page share five connections per origin, and take turns if there are more
//! watches. Four are reserved for nodes and pods. The browser's limit covers all tabs, so while
//! another tab is open, no watch keeps its connection for long.

use crate::bridge::{has_other_tabs, limited_origin};
use crate::tasks::now;
use futures::channel::oneshot;
use slotwise_api::Kind;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

thread_local! {
    static QUEUES: RefCell<BTreeMap<ConnectionGroup, Rc<RefCell<Queue>>>> = RefCell::default();
}

/// Requests that share connections.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum ConnectionGroup {
    Required {
        origin: String,
    },
    Others {
        origin: String,
    },
    /// Servers commonly allow 100 streams on an HTTP/2 connection.
    MultiplexedOthers,
}

impl ConnectionGroup {
    /// `None` if there is no limit.
    fn of(url: &str, kind: Kind) -> Option<ConnectionGroup> {
        match (limited_origin(url), kind.is_required()) {
            (Some(origin), true) => Some(ConnectionGroup::Required { origin }),
            (Some(origin), false) => Some(ConnectionGroup::Others { origin }),
            (None, true) => None,
            (None, false) => Some(ConnectionGroup::MultiplexedOthers),
        }
    }

    fn queue(&self) -> Rc<RefCell<Queue>> {
        let free = match self {
            ConnectionGroup::Required { .. } => 4,
            ConnectionGroup::Others { .. } => 1,
            ConnectionGroup::MultiplexedOthers => 60,
        };
        let origin = match self {
            ConnectionGroup::Required { origin } | ConnectionGroup::Others { origin } => {
                Some(origin.clone())
            }
            ConnectionGroup::MultiplexedOthers => None,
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
    /// The origin, if other tabs compete for the same connections.
    origin: Option<String>,
    free: usize,
    /// The waiting requests, each with the time at which it is due, earliest first.
    waiting: Vec<(f64, oneshot::Sender<ConnectionPermit>)>,
}

/// Permission to use a connection. Dropping the permit passes it to the next request.
pub struct ConnectionPermit(Option<Rc<RefCell<Queue>>>);

impl ConnectionPermit {
    pub const UNLIMITED: ConnectionPermit = ConnectionPermit(None);

    /// Waits for a permit. The request is queued as if it had come `queue_delay` milliseconds later.
    pub async fn take(url: &str, kind: Kind, queue_delay: f64) -> ConnectionPermit {
        let Some(group) = ConnectionGroup::of(url, kind) else {
            return ConnectionPermit::UNLIMITED;
        };
        let shared = QUEUES.with_borrow_mut(|all| {
            all.entry(group)
                .or_insert_with_key(ConnectionGroup::queue)
                .clone()
        });
        let (sender, receiver) = oneshot::channel();
        {
            let mut queue = shared.borrow_mut();
            if queue.free > 0 {
                queue.free -= 1;
                return ConnectionPermit(Some(shared.clone()));
            }
            let due = now() + queue_delay;
            let place = queue.waiting.partition_point(|(other, _)| *other <= due);
            queue.waiting.insert(place, (due, sender));
        }
        // The queue drops a sender only after its receiver is gone, so the fallback is never used.
        receiver.await.unwrap_or(ConnectionPermit::UNLIMITED)
    }

    /// Whether another task is waiting, or another tab may be.
    pub fn is_contended(&self) -> bool {
        let is_waiting =
            |(_, sender): &(f64, oneshot::Sender<ConnectionPermit>)| !sender.is_canceled();
        let Some(queue) = &self.0 else { return false };
        self.has_other_tabs_open() || queue.borrow().waiting.iter().any(is_waiting)
    }

    /// Whether other tabs use the same connections.
    pub fn has_other_tabs_open(&self) -> bool {
        let Some(queue) = &self.0 else { return false };
        queue.borrow().origin.as_deref().is_some_and(has_other_tabs)
    }
}

impl Drop for ConnectionPermit {
    fn drop(&mut self) {
        let Some(shared) = self.0.take() else { return };
        let mut queue = shared.borrow_mut();
        queue.waiting.retain(|(_, sender)| !sender.is_canceled());
        if queue.waiting.is_empty() {
            queue.free += 1;
            return;
        }
        let (_, sender) = queue.waiting.remove(0);
        drop(queue);
        drop(sender.send(ConnectionPermit(Some(shared))));
    }
}
