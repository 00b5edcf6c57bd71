//! Loads a cluster's dump, with progress and a way to cancel.

use super::{Fault, Input};
use crate::policy::Dump;
use crate::store::{Health, Notice, Progress, Store};
use futures::future::{AbortHandle, Abortable, join};
use leptos::prelude::*;
use slotwise_api::{Loading, ask};

/// The codes of findings that the pools view shows for as long as they hold.
const LASTING: [&str; 2] = ["gpus-not-advertised", "unknown-manager"];

pub async fn load(store: Store, input: Input, manager: Option<String>, loading: Loading) {
    let name = input.name();
    let (cancel, registration) = AbortHandle::new_pair();
    store.progress.set(Some(Progress {
        name: name.clone(),
        done: 0.0,
        total: input.size(),
        cancel,
    }));
    let read = Abortable::new(read(store, &input), registration).await;
    match read.unwrap_or(Err(Fault::Cancelled)) {
        Ok(dump) => finish(store, name, dump, manager, loading).await,
        Err(fault) => store.notices.show(Notice::of_failure(&name, fault)),
    }
    store.progress.set(None);
}

/// Fetches each piece while the policy reads the one before.
async fn read(store: Store, input: &Input) -> Result<Dump, Fault> {
    let pieces = input.pieces(store).await?;
    let dump = Dump::open(store.policy, input.size().unwrap_or(0.0) as u64);
    let mut next = pieces.next().await?;
    while let Some(piece) = next {
        if let Some(progress) = &mut *store.progress.write() {
            progress.done += f64::from(piece.length());
        }
        let (is_readable, fetched) = join(dump.read(piece), pieces.next()).await;
        if !is_readable {
            break;
        }
        next = fetched?;
    }
    Ok(dump)
}

async fn finish(store: Store, name: String, dump: Dump, manager: Option<String>, loading: Loading) {
    let request = |afresh| ask::LoadDump {
        dump: dump.id,
        manager: manager.clone(),
        loading,
        afresh,
    };
    let mut loaded = store.load(request).await;
    loaded
        .diagnostics
        .retain(|found| !LASTING.contains(&found.code.as_str()));
    store
        .notices
        .show(Notice::of_load(&name, loaded.accepted, loaded.diagnostics));
    if !loaded.accepted {
        return;
    }
    // A host's inputs settle once, after the last of them.
    if !store.busy.get_untracked() {
        store.settle().await;
    }
    store.feeds.report(
        &manager,
        None,
        Health::File {
            name,
            saved_at: loaded.saved_at,
        },
    );
}
