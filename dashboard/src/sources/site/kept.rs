//! Opens and saves the site that the browser keeps, which all tabs share.

use super::host::{Stored, StoredFormat};
use super::migration;
use super::parts::Parts;
use super::show::{Shown, managers_of, show};
use super::staging::{Failure, Staged};
use crate::bridge::json;
use crate::sources::LoadError;
use crate::store::{Notice, Store};
use leptos::prelude::*;
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;

const SOURCE: &str = "Your site";
const DAMAGED: &str = "is damaged in this browser's storage. Load its files again.";
const TOO_NEW: &str =
    "was saved by a newer Slotwise, and this version cannot open it. Load its files again.";
const CANCELLED: &str = "was not opened, because you cancelled. Reload the page to open it.";
const NOT_SAVED: &str = "could not be saved, because this browser's storage is full or blocked. \
    It will be lost when you close or reload the page.";

/// Shows the kept site, if this tab has not seen it yet. Returns false if the user cancels. The
/// site then stays unseen, so that no change can write over it.
pub async fn catch_up(store: Store) -> bool {
    let Some(host) = store.site.host.get_value().filter(|it| !it.is_served()) else {
        return true;
    };
    let stored = JsFuture::from(host.read_if_changed()).await;
    let Some(stored) = stored.ok().filter(JsValue::is_object) else {
        return true;
    };
    let stored: Stored = stored.unchecked_into();
    let opened = open(store, &stored).await;
    if let Err(Failure::Missed(LoadError::Cancelled)) = opened {
        report(store, CANCELLED);
        return false;
    }
    stored.mark_seen();
    match (stored.format(), opened) {
        (StoredFormat::TooNew, _) => report(store, TOO_NEW),
        (_, Err(_)) => report(store, DAMAGED),
        (StoredFormat::Version1, Ok(())) => drop(save(store).await),
        (_, Ok(())) => store.notices.dismiss(SOURCE),
    }
    true
}

/// Opens a site completely or not at all. A partial site would look complete.
async fn open(store: Store, stored: &Stored) -> Result<(), Failure> {
    let mut staged = Staged::default();
    let parts = match stored.format() {
        StoredFormat::Absent => Parts::default(),
        StoredFormat::Current => read(store, stored)?,
        StoredFormat::Version1 => migration::read(store, stored, &mut staged).await?,
        _ => return Err(LoadError::Unreadable.into()),
    };
    if parts.parts.is_empty() && store.site.shown.read_untracked().parts.parts.is_empty() {
        return Ok(());
    }
    let managers = managers_of(store, &parts).await?;
    show(store, Shown::of(store, parts, &managers).await, &mut staged).await?;
    // Going back would undo the other tab's changes too.
    store.site.undos.set(Vec::new());
    Ok(())
}

fn read(store: Store, stored: &Stored) -> Result<Parts, LoadError> {
    let parts: Parts = serde_json::from_str(&stored.json()).map_err(|_| LoadError::Unreadable)?;
    for (part, file) in parts.parts.iter().zip(stored.files()) {
        if let (None, Ok(file)) = (store.site.file(part.id), file.dyn_into()) {
            store.site.files.write_value().push((part.id, file));
        }
    }
    Ok(parts)
}

/// Returns false, and saves nothing, if another tab has saved a site that this tab has not seen.
pub async fn save(store: Store) -> bool {
    let Some(host) = store.site.host.get_value().filter(|it| !it.is_served()) else {
        return true;
    };
    let shown = store.site.shown.get_untracked();
    let files = shown.parts.parts.iter().map(|it| store.site.file(it.id));
    let writing = host.write(&json(&shown.parts), files.map(JsValue::from).collect());
    let Ok(is_written) = JsFuture::from(writing).await else {
        report(store, NOT_SAVED);
        return true;
    };
    store.notices.dismiss(SOURCE);
    is_written.is_truthy()
}

fn report(store: Store, text: &str) {
    store.notices.show(Notice {
        source: SOURCE.to_owned(),
        failed: true,
        text: text.to_owned(),
        diagnostics: Vec::new(),
    });
}
