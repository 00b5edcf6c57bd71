//! Lists and watches a Kubernetes API, whoever serves it: `kubectl proxy`, a host's proxy or
//! `slotwise serve`.

mod failure;
mod follower;
mod pace;
mod turns;

use crate::store::Store;
use follower::{Follower, Shared};
use slotwise_api::Kind;
use std::rc::Rc;

/// Until the store's feeds stop it. Nothing of a file that the manager had stays.
pub fn follow(store: Store, base: &str, manager: Option<String>) {
    let before = store.feeds.state_of(manager.as_ref());
    if before.is_some_and(|before| before.api.as_deref() != Some(base)) {
        store.remove_cluster(manager.clone());
    }
    let shared = Rc::<Shared>::default();
    // Pods come first, so that nodes never show as idle for want of them.
    let mut kinds = Kind::ALL;
    kinds.sort_by_key(|kind| *kind != Kind::Pod);
    let start = |kind| {
        let follower = Follower::new(store, base, manager.clone(), kind, Rc::clone(&shared));
        store.spawn(follower.run())
    };
    let tasks = kinds.into_iter().map(start).collect();
    store.feeds.follow(&manager, Some(base.to_owned()), tasks);
}
