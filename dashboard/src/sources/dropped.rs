//! Loads the files that a user drops on the page, whatever they hold.

use super::input::{MAX_TEXT_BYTES, read_text, read_whole_text};
use super::{Input, LoadError, Outcome, config, dump};
use crate::route::Route;
use crate::store::{Notice, Store};
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{DumpFormat, Loading, Role, ask};

/// How many bytes of a large dump are enough to detect its format.
const OPENING_BYTES: f64 = 4096.0;

enum Classified {
    Config(String),
    Task(String),
    /// A dump and its text. For a large dump, only the start of the text.
    Dump(Input, String),
}

/// Loads configs first, because they name the managers. If a dump's file name is not a manager's
/// name, `ask_manager` is called, and may return `None` to skip the dump.
pub async fn load(ui: Ui, inputs: Vec<Input>, ask_manager: impl AsyncFn(String) -> Option<String>) {
    let store = ui.store;
    store.notices.clear();
    let (mut config_names, mut configs, mut dumps) = (Vec::new(), Vec::new(), Vec::new());
    for input in inputs {
        match classify(store, &input).await {
            Ok(Classified::Config(text)) => {
                config_names.push(input.name());
                configs.push(text);
            }
            Ok(Classified::Task(text)) => {
                ui.open(text);
                ui.go(Route::Validator);
            }
            Ok(Classified::Dump(dump, text)) => dumps.push((dump, text)),
            Err(error) => store.notices.show(Notice::of_failure(&input.name(), error)),
        }
    }
    let has_new_config = !configs.is_empty()
        && config::load(store, config_names.join(", "), configs.join("\n---\n")).await
            == Outcome::Loaded;
    store.settle().await;
    if load_dumps(store, dumps, ask_manager).await && has_new_config {
        remove_other_sites_clusters(store);
    }
}

/// The files of one manager make one dump. Returns whether a cluster has been replaced as a whole.
async fn load_dumps(
    store: Store,
    dumps: Vec<(Input, String)>,
    ask_manager: impl AsyncFn(String) -> Option<String>,
) -> bool {
    let mut by_manager: Vec<(Option<String>, Vec<Input>)> = Vec::new();
    for (input, text) in dumps {
        let (managers, name) = (managers(store), input.name());
        let stem = name.rsplit_once('.').map_or(&*name, |(stem, _)| stem);
        let mut manager = managers.iter().find(|it| *it == stem).cloned();
        match store.policy.ask(ask::FormatOf { text }).await {
            DumpFormat::Objects => {}
            DumpFormat::Snapshot => {
                load_snapshot(store, input, manager).await;
                continue;
            }
            DumpFormat::Reply => {
                load_reply(store, input, manager).await;
                continue;
            }
        }
        if managers.len() < 2 {
            manager = None;
        } else if manager.is_none() {
            let Some(picked) = ask_manager(name).await else {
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

/// Snapshots do not hold workspaces or templates, so the text of such a reply is saved separately.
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
        Err(error) => store.notices.show(Notice::of_failure(&input.name(), error)),
    }
}

async fn whole_text(store: Store, input: &Input) -> Result<String, LoadError> {
    read_whole_text(&input.blob(store).await?).await
}

/// The config's managers. The demo has none here, because the first file replaces the demo.
pub fn managers(store: Store) -> Vec<String> {
    if store.demo.get() {
        Vec::new()
    } else {
        store.overview.read().managers.clone()
    }
}

/// A config together with a cluster is a new site, so the clusters of other managers are removed.
fn remove_other_sites_clusters(store: Store) {
    let managers = managers(store);
    for name in store.cluster_names() {
        if !managers.contains(&name) {
            store.remove_cluster(Some(name));
        }
    }
}

/// A snapshot replaces every cluster of the previous snapshot, so their status lines are removed.
fn forget_files_without_a_cluster(store: Store) {
    let pools = store.pools.get_untracked();
    for state in store.feeds.states() {
        if state.file.is_some() && pools.clusters.iter().all(|it| it.manager != state.name) {
            store.feeds.remove(&state.manager);
        }
    }
}

async fn classify(store: Store, input: &Input) -> Result<Classified, LoadError> {
    let (name, blob) = (input.name(), input.blob(store).await?);
    if blob.size() > MAX_TEXT_BYTES {
        let opening = blob.slice_with_f64_and_f64(0.0, OPENING_BYTES);
        let opening = read_text(&opening.map_err(|_| LoadError::Unreadable)?).await?;
        return Ok(Classified::Dump(Input::Blob { name, blob }, opening));
    }
    let text = read_text(&blob).await?;
    Ok(
        match store.policy.ask(ask::RoleOf { text: text.clone() }).await {
            Role::Config => Classified::Config(text),
            Role::Task => Classified::Task(text),
            Role::Cluster => Classified::Dump(input.decoded(&text)?, text),
        },
    )
}
