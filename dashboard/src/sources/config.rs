//! Loads a pool config.

use super::input::read_text;
use super::{Fault, Input};
use crate::store::{Notice, Store};
use leptos::prelude::*;
use slotwise_api::ask;

pub async fn load(store: Store, name: String, text: String) {
    let loaded = store.load(|afresh| ask::LoadConfig { text, afresh }).await;
    if loaded.accepted {
        store.config_diagnostics.set(loaded.diagnostics);
        store.notices.dismiss(&name);
    } else {
        store
            .notices
            .show(Notice::of_load(&name, false, loaded.diagnostics));
    }
}

pub async fn fetch(store: Store, url: String) {
    let input = Input::Url(url);
    match read(store, &input).await {
        Ok(text) => load(store, input.name(), text).await,
        Err(fault) => store.notices.show(Notice::of_failure(&input.name(), fault)),
    }
}

async fn read(store: Store, input: &Input) -> Result<String, Fault> {
    read_text(&input.blob(store).await?).await
}
