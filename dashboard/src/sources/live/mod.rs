//! Lists and watches a Kubernetes API, whoever serves it: `kubectl proxy`, a host's proxy or
//! `slotwise serve`.

mod config;
mod connections;
mod failure;
mod priority;
mod server_version;
mod shared;
mod watcher;

pub use config::ConfigUrl;

use crate::store::Store;
use shared::Shared;
use slotwise_api::Kind;
use std::rc::Rc;
use watcher::Watcher;

/// Watches every kind until the store's feeds stop the tasks. Anything that the manager had from a
/// file or another URL is removed.
pub fn follow(store: Store, base: &str, manager: Option<String>) {
    let before = store.feeds.state_of(manager.as_ref());
    if before.is_some_and(|before| before.api.as_deref() != Some(base)) {
        store.remove_cluster(manager.clone());
    }
    let shared = Rc::<Shared>::default();
    // Pods are listed first, so that nodes never look idle only because their pods are missing.
    let other_kinds = Kind::WATCHED.into_iter().filter(|kind| *kind != Kind::Pod);
    let mut tasks = Vec::new();
    for kind in std::iter::once(Kind::Pod).chain(other_kinds) {
        let watcher = Watcher::new(store, base, manager.clone(), kind, Rc::clone(&shared));
        tasks.push(store.spawn(watcher.run()));
    }
    store.feeds.follow(&manager, Some(base.to_owned()), tasks);
}
