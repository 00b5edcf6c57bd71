//! Loads a cluster's dump, with progress and a way to cancel.

use super::{Input, LoadError, Outcome};
use crate::policy::Dump;
use crate::store::{LoadedFile, Notice, Progress, Store};
use crate::tasks::now;
use futures::future::{AbortHandle, Abortable, join};
use leptos::prelude::*;
use slotwise_api::{FilledCluster, Loaded, Loading, ask};

/// The codes that a load's notice leaves out, because the Pools view shows them while they apply.
const SHOWN_WITH_POOLS: [&str; 2] = ["gpus-not-advertised", "unknown-manager"];

/// Loads the inputs as one dump, completely or not at all. Also returns the clusters that it
/// filled.
pub async fn load(
    store: Store,
    inputs: &[Input],
    manager: Option<String>,
    loading: Loading,
) -> (Outcome, Vec<FilledCluster>) {
    let (cancel, registration) = AbortHandle::new_pair();
    let total: Option<f64> = inputs.iter().map(Input::size).sum();
    store.progress.set(Some(Progress {
        name: names(inputs),
        done: 0.0,
        total,
        cancel,
    }));
    let dump = Dump::open(store.policy, total.unwrap_or(0.0) as u64);
    let read = Abortable::new(read_all(store, &dump, inputs), registration).await;
    let result = match read.unwrap_or(Err(LoadError::Cancelled)) {
        Ok(read) => finish(store, read, dump, manager, loading).await,
        Err(error) => {
            store
                .notices
                .show(Notice::of_failure(&names(inputs), &error));
            (Outcome::Missed(error), Vec::new())
        }
    };
    store.progress.set(None);
    result
}

fn names(inputs: &[Input]) -> String {
    inputs
        .iter()
        .map(Input::name)
        .collect::<Vec<_>>()
        .join(", ")
}

/// Returns all the inputs, or only the first input that is unreadable.
async fn read_all<'a>(
    store: Store,
    dump: &Dump,
    inputs: &'a [Input],
) -> Result<&'a [Input], LoadError> {
    for input in inputs {
        read(store, dump, input).await?;
        if !store.policy.ask(ask::EndFile { dump: dump.id }).await {
            return Ok(std::slice::from_ref(input));
        }
    }
    Ok(inputs)
}

/// Fetches each chunk while the policy reads the previous chunk.
async fn read(store: Store, dump: &Dump, input: &Input) -> Result<(), LoadError> {
    let chunks = input.chunks(store).await?;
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

async fn finish(
    store: Store,
    inputs: &[Input],
    dump: Dump,
    manager: Option<String>,
    loading: Loading,
) -> (Outcome, Vec<FilledCluster>) {
    let request = |replaces_site| ask::LoadDump {
        dump: dump.id,
        manager,
        loading,
        replaces_site,
    };
    let mut loaded = store.load(request).await;
    mark_as_file(store, inputs, &loaded, loading);
    loaded
        .diagnostics
        .retain(|found| !SHOWN_WITH_POOLS.contains(&found.code.as_str()));
    let notice = Notice::of_load(&names(inputs), loaded.accepted, loaded.diagnostics);
    store.notices.show(notice);
    if !loaded.accepted {
        return (Outcome::Refused, Vec::new());
    }
    // While a host loads several inputs, the views refresh only after the last input.
    if !store.busy.get_untracked() {
        store.settle().await;
    }
    (Outcome::Loaded, loaded.filled)
}

/// A cluster that gets a file is no longer watched, unless the host is only adding objects to it.
fn mark_as_file(store: Store, inputs: &[Input], loaded: &Loaded, loading: Loading) {
    let of_snapshot = loaded.saved_at.as_deref().map(js_sys::Date::parse);
    let of_files = || inputs.iter().filter_map(Input::saved_at).reduce(f64::min);
    let file = LoadedFile {
        name: names(inputs),
        is_snapshot: of_snapshot.is_some(),
        saved_at: of_snapshot.filter(|it| it.is_finite()).or_else(of_files),
        loaded_at: now(),
    };
    for FilledCluster { manager, is_whole } in &loaded.filled {
        let was_file = store
            .feeds
            .state_of(manager.as_ref())
            .is_some_and(|it| it.file.is_some());
        if *is_whole || (!was_file && loading != Loading::Add) {
            store.feeds.remove(manager);
        }
        store.feeds.add_file(manager, file.clone());
    }
}
