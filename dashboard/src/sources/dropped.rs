//! Files of any kind, as a user drops them.

use super::input::{MAX_TEXT_BYTES, read_text, read_whole_text};
use super::{Fault, Input, Outcome, config, dump};
use crate::route::Route;
use crate::store::{Notice, Store};
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{DumpSort, Loading, Role, ask};

/// How much of a large dump tells its sort.
const OPENING_BYTES: f64 = 4096.0;

enum Sorted {
    Config(String),
    Task(String),
    /// With its text, or else the start of that.
    Dump(Input, String),
}

/// Configs go first, because they name the managers. `whose` is asked for the manager of a dump whose
/// name does not tell, and gives `None` to leave it out.
pub async fn load(ui: Ui, inputs: Vec<Input>, whose: impl AsyncFn(String) -> Option<String>) {
    let store = ui.store;
    store.notices.clear();
    let (mut config_names, mut configs, mut dumps) = (Vec::new(), Vec::new(), Vec::new());
    for input in inputs {
        match sort(store, &input).await {
            Ok(Sorted::Config(text)) => {
                config_names.push(input.name());
                configs.push(text);
            }
            Ok(Sorted::Task(text)) => {
                ui.open(text);
                ui.go(Route::Validator);
            }
            Ok(Sorted::Dump(dump, text)) => dumps.push((dump, text)),
            Err(fault) => store.notices.show(Notice::of_failure(&input.name(), fault)),
        }
    }
    let has_new_config = !configs.is_empty()
        && config::load(store, config_names.join(", "), configs.join("\n---\n")).await
            == Outcome::Loaded;
    store.settle().await;
    if load_dumps(store, dumps, whose).await && has_new_config {
        remove_other_sites_clusters(store);
    }
}

/// The files of one manager make one dump. Returns whether a cluster has been replaced as a whole.
async fn load_dumps(
    store: Store,
    dumps: Vec<(Input, String)>,
    whose: impl AsyncFn(String) -> Option<String>,
) -> bool {
    let mut by_manager: Vec<(Option<String>, Vec<Input>)> = Vec::new();
    for (input, text) in dumps {
        let (managers, name) = (managers(store), input.name());
        let stem = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
        let mut manager = managers.iter().find(|it| *it == stem).cloned();
        match store.policy.ask(ask::SortOf { text }).await {
            DumpSort::Objects => {}
            DumpSort::Snapshot => {
                load_snapshot(store, input, manager).await;
                continue;
            }
            DumpSort::Reply => {
                load_reply(store, input, manager).await;
                continue;
            }
        }
        if managers.len() < 2 {
            manager = None;
        } else if manager.is_none() {
            let Some(picked) = whose(name).await else {
                continue;
            };
            manager = Some(picked);
        }
        match by_manager.iter_mut().find(|(known, _)| *known == manager) {
            Some((_, inputs)) => inputs.push(input),
            None => by_manager.push((manager, vec![input])),
        }
    }
    let mut has_replaced = false;
    for (manager, inputs) in by_manager {
        let (_, filled) = dump::load(store, &inputs, manager, Loading::ReplaceIfComplete).await;
        has_replaced |= filled.iter().any(|cluster| cluster.is_whole);
    }
    has_replaced
}

async fn load_snapshot(store: Store, input: Input, manager: Option<String>) {
    let (outcome, _) = dump::load(store, &[input], manager, Loading::ReplaceIfComplete).await;
    if outcome == Outcome::Loaded {
        forget_files_without_a_cluster(store);
    }
}

/// A master's reply that fills no cluster is in no snapshot, so its text is set aside.
async fn load_reply(store: Store, input: Input, manager: Option<String>) {
    let inputs = std::slice::from_ref(&input);
    let (outcome, filled) = dump::load(store, inputs, manager, Loading::ReplaceIfComplete).await;
    if outcome != Outcome::Loaded || !filled.is_empty() {
        return;
    }
    match whole_text(store, &input).await {
        Ok(text) => store.replies.update(|all| {
            all.retain(|known| *known != text);
            all.push(text);
        }),
        Err(fault) => store.notices.show(Notice::of_failure(&input.name(), fault)),
    }
}

async fn whole_text(store: Store, input: &Input) -> Result<String, Fault> {
    read_whole_text(&input.blob(store).await?).await
}

/// The demo's do not count, as the first file replaces it.
pub fn managers(store: Store) -> Vec<String> {
    match store.demo.get() {
        true => Vec::new(),
        false => store.overview.read().managers.clone(),
    }
}

/// A config with a cluster is another site, so the clusters of managers that it lacks go.
fn remove_other_sites_clusters(store: Store) {
    let managers = managers(store);
    for name in store.cluster_names() {
        if !managers.contains(&name) {
            store.remove_cluster(Some(name));
        }
    }
}

/// A snapshot takes the place of all that the last one brought.
fn forget_files_without_a_cluster(store: Store) {
    let pools = store.pools.get_untracked();
    for state in store.feeds.states() {
        if state.file.is_some() && pools.clusters.iter().all(|it| it.manager != state.name) {
            store.feeds.remove(&state.manager);
        }
    }
}

async fn sort(store: Store, input: &Input) -> Result<Sorted, Fault> {
    let (name, blob) = (input.name(), input.blob(store).await?);
    if blob.size() > MAX_TEXT_BYTES {
        let opening = blob.slice_with_f64_and_f64(0.0, OPENING_BYTES);
        let opening = read_text(&opening.map_err(|_| Fault::Unreadable)?).await?;
        return Ok(Sorted::Dump(Input::Blob { name, blob }, opening));
    }
    let text = read_text(&blob).await?;
    Ok(
        match store.policy.ask(ask::RoleOf { text: text.clone() }).await {
            Role::Config => Sorted::Config(text),
            Role::Task => Sorted::Task(text),
            Role::Cluster => Sorted::Dump(input.decoded(&text)?, text),
        },
    )
}
