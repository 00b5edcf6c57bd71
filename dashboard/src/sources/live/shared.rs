//! What all watchers of one cluster share.

use async_lock::Mutex;
use futures::channel::oneshot;
use std::cell::{Cell, RefCell};

#[derive(Default)]
pub struct Shared {
    /// Held during a list of nodes or pods, so that a cluster that hangs does not hold the
    /// connections that other clusters need.
    pub listing: Mutex<()>,
    /// Only nodes and pods are requested until this time.
    pub cool_down_until: Cell<f64>,
    outage_listeners: RefCell<Vec<oneshot::Sender<String>>>,
}

impl Shared {
    /// Resolves to the reason, the next time that nodes or pods lose the server.
    pub fn next_outage(&self) -> oneshot::Receiver<String> {
        let (sender, receiver) = oneshot::channel();
        let mut listeners = self.outage_listeners.borrow_mut();
        listeners.retain(|listener| !listener.is_canceled());
        listeners.push(sender);
        receiver
    }

    pub fn announce_outage(&self, why: &str) {
        // The outage explains the unanswered requests, and all kinds now wait for the nodes anyway.
        self.cool_down_until.set(0.0);
        for listener in self.outage_listeners.take() {
            drop(listener.send(why.to_owned()));
        }
    }
}
