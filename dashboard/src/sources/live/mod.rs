//! Lists and watches a Kubernetes API, whoever serves it: `kubectl proxy`, a host's proxy or
//! `slotwise serve`.

mod failure;
mod follower;
mod pace;
mod turns;

use crate::store::Store;
use follower::{Follower, Shared};
use futures::future::AbortHandle;
use slotwise_api::Kind;
use std::rc::Rc;

/// One cluster's watches. Dropping it closes them.
pub struct Connection {
    pub manager: Option<String>,
    tasks: Vec<AbortHandle>,
}

impl Connection {
    pub fn open(store: Store, base: &str, manager: Option<String>) -> Connection {
        let shared = Rc::<Shared>::default();
        // Pods come first, so that nodes never show as idle for want of them.
        let mut kinds = Kind::ALL;
        kinds.sort_by_key(|kind| *kind != Kind::Pod);
        let follow = |kind| {
            let follower = Follower::new(store, base, manager.clone(), kind, Rc::clone(&shared));
            store.spawn(follower.run())
        };
        let tasks = kinds.into_iter().map(follow).collect();
        Connection { manager, tasks }
    }

    /// For a Determined master's agents, which have no watch.
    pub fn poll(store: Store, url: String, manager: Option<String>) -> Connection {
        let tasks = vec![store.spawn(super::agents::follow(store, url, manager.clone()))];
        Connection { manager, tasks }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        for task in &self.tasks {
            task.abort();
        }
    }
}
