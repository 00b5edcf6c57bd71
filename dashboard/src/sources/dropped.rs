//! Files of any kind, as a user drops them.

use super::input::{MAX_TEXT_BYTES, read_text};
use super::{Fault, Input, config, dump};
use crate::route::Route;
use crate::store::{Notice, Store};
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{Loading, Role, ask};

enum Sorted {
    Config(String),
    Task(String),
    Dump(Input),
}

/// Configs go first, because they name the managers.
pub async fn load(ui: Ui, inputs: Vec<Input>, manager: Option<String>) {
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
            Ok(Sorted::Dump(dump)) => dumps.push(dump),
            Err(fault) => store.notices.show(Notice::of_failure(&input.name(), fault)),
        }
    }
    if !configs.is_empty() {
        config::load(store, config_names.join(", "), configs.join("\n---\n")).await;
    }
    let loading = if dumps.len() == 1 {
        Loading::ReplaceIfComplete
    } else {
        Loading::Add
    };
    for input in dumps {
        let manager = namesake(store, &input.name()).await.or(manager.clone());
        dump::load(store, input, manager, loading).await;
    }
}

async fn sort(store: Store, input: &Input) -> Result<Sorted, Fault> {
    let (name, blob) = (input.name(), input.blob(store).await?);
    if blob.size() > MAX_TEXT_BYTES {
        return Ok(Sorted::Dump(Input::Blob { name, blob }));
    }
    let text = read_text(&blob).await?;
    Ok(
        match store.policy.ask(ask::RoleOf { text: text.clone() }).await {
            Role::Config => Sorted::Config(text),
            Role::Task => Sorted::Task(text),
            // A text that the browser has decoded, as from UTF-16, goes on as that text.
            Role::Cluster => Sorted::Dump(Input::text(name, &text)?),
        },
    )
}

/// The manager that a file is named after. The demo's do not count, as the file will replace it.
async fn namesake(store: Store, file: &str) -> Option<String> {
    if store.demo.get_untracked() {
        return None;
    }
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let managers = store.policy.ask(ask::Overview {}).await.managers;
    managers.into_iter().find(|manager| manager == stem)
}
