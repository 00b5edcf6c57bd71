//! Loads a pool config.

use super::Outcome;
use crate::store::{Notice, Store};
use leptos::prelude::*;
use slotwise_api::ask;

pub async fn load(store: Store, name: String, text: String) -> Outcome {
    let loaded = store.change(ask::LoadConfig { text }).await;
    if !loaded.accepted {
        let notice = Notice::of_load(&name, false, loaded.diagnostics);
        store.notices.show(notice);
        return Outcome::Refused;
    }
    store.config_diagnostics.set(loaded.diagnostics);
    store.notices.dismiss(&name);
    Outcome::Loaded
}
