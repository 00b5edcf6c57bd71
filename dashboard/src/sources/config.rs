//! Loads a pool config.

use super::input::read_text;
use super::{Input, LoadError, Outcome};
use crate::store::{Notice, Store};
use leptos::prelude::*;
use slotwise_api::ask;

pub async fn load(store: Store, name: String, text: String) -> Outcome {
    let loaded = store
        .load(|replaces_site| ask::LoadConfig {
            text,
            replaces_site,
        })
        .await;
    if !loaded.accepted {
        let notice = Notice::of_load(&name, false, loaded.diagnostics);
        store.notices.show(notice);
        return Outcome::Refused;
    }
    store.config_diagnostics.set(loaded.diagnostics);
    store.notices.dismiss(&name);
    Outcome::Loaded
}

pub async fn fetch(store: Store, url: String) -> Outcome {
    let input = Input::Url(url);
    match read(store, &input).await {
        Ok(text) => load(store, input.name(), text).await,
        Err(error) => {
            store
                .notices
                .show(Notice::of_failure(&input.name(), &error));
            Outcome::Missed(error)
        }
    }
}

async fn read(store: Store, input: &Input) -> Result<String, LoadError> {
    read_text(&input.blob(store).await?).await
}
