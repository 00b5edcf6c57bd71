//! Reads and loads a cluster's dump, with progress and a way to cancel.

use super::http::Chunks;
use super::{Input, LoadError, Outcome};
use crate::policy::Dump;
use crate::store::{LoadedFile, Notice, Progress, Store};
use crate::tasks::now;
use futures::future::{AbortHandle, Abortable, join};
use leptos::prelude::*;
use slotwise_api::{FilledCluster, Loaded, Loading, ask};

/// The codes that a load's notice leaves out, because the Pools view shows them while they apply.
const SHOWN_WITH_POOLS: [&str; 2] = ["gpus-not-advertised", "unknown-manager"];

/// Loads a host's dump, completely or not at all.
pub async fn load(
    store: Store,
    input: &Input,
    manager: Option<String>,
    loading: Loading,
) -> Outcome {
    let dump = match read(store, input).await {
        Ok(dump) => dump,
        Err(error) => {
            store
                .notices
                .show(Notice::of_failure(&input.name(), &error));
            return Outcome::Missed(error);
        }
    };
    let request = ask::LoadDump {
        dump: dump.id,
        manager,
        loading,
    };
    let mut loaded = store.change(request).await;
    mark_as_file(store, input, &loaded);
    loaded
        .diagnostics
        .retain(|found| !SHOWN_WITH_POOLS.contains(&found.code.as_str()));
    let notice = Notice::of_load(&input.name(), loaded.accepted, loaded.diagnostics);
    store.notices.show(notice);
    if !loaded.accepted {
        return Outcome::Refused;
    }
    // While a host loads several inputs, the views refresh only after the last input.
    if !store.busy.get_untracked() {
        store.settle().await;
    }
    Outcome::Loaded
}

/// Sends the input to the policy, and changes nothing in the site.
pub async fn read(store: Store, input: &Input) -> Result<Dump, LoadError> {
    let dump = Dump::open(store.policy, input.size().unwrap_or(0.0) as u64);
    let reading = async { read_chunks(store, &dump, input.chunks(store).await?).await };
    with_progress(store, input.name(), input.size(), reading).await?;
    Ok(dump)
}

/// Shows the progress of a task, with a button that cancels it. `total` is in bytes.
pub async fn with_progress(
    store: Store,
    name: String,
    total: Option<f64>,
    task: impl Future<Output = Result<(), LoadError>>,
) -> Result<(), LoadError> {
    let (cancel, registration) = AbortHandle::new_pair();
    store.progress.set(Some(Progress {
        name,
        done: 0.0,
        total,
        cancel,
    }));
    let result = Abortable::new(task, registration).await;
    store.progress.set(None);
    result.unwrap_or(Err(LoadError::Cancelled))
}

/// Fetches each chunk while the policy reads the previous chunk.
pub async fn read_chunks(store: Store, dump: &Dump, chunks: Chunks) -> Result<(), LoadError> {
    let mut next = chunks.next().await?;
    while let Some(chunk) = next {
        if let Some(progress) = &mut *store.progress.write() {
            progress.done += f64::from(chunk.length());
        }
        let (is_readable, fetched) = join(dump.read(chunk), chunks.next()).await;
        if !is_readable {
            break;
        }
        next = fetched?;
    }
    Ok(())
}

/// A cluster that gets a file is no longer watched, unless the host is only adding objects to it.
fn mark_as_file(store: Store, input: &Input, loaded: &Loaded) {
    let of_snapshot = loaded.saved_at.as_deref().map(js_sys::Date::parse);
    let file = LoadedFile {
        name: input.name(),
        is_snapshot: of_snapshot.is_some(),
        saved_at: of_snapshot.filter(|it| it.is_finite()).or(input.saved_at()),
        loaded_at: now(),
    };
    for FilledCluster { manager, is_whole } in &loaded.filled {
        if *is_whole {
            store.feeds.remove(manager);
        }
        store.feeds.add_file(manager, file.clone());
    }
}
