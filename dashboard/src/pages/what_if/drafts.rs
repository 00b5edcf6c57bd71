//! The user's edits of pool configs. Each edit belongs to the config that it was made from.

use crate::components::{Button, Link};
use crate::route::Route;
use crate::store::{Notice, Store};
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::ask;

/// An edit that the other views show in place of the config that was loaded.
#[derive(Clone, PartialEq)]
struct Preview {
    original: String,
    /// The original as the editor shows it.
    editable: String,
    edited: String,
}

#[derive(Clone, Copy)]
pub struct Drafts {
    /// Pairs of a config and its edited text.
    pub edits: RwSignal<Vec<(String, String)>>,
    preview: RwSignal<Option<Preview>>,
    /// The config and the edit that "Undo all edits" last took away.
    undone: RwSignal<Option<(String, String)>>,
}

impl Drafts {
    pub fn new(ui: Ui) -> Drafts {
        Drafts {
            edits: ui.edits,
            preview: RwSignal::new(None),
            undone: RwSignal::new(None),
        }
    }

    /// The original config, while an edit is being previewed. Loading another config ends the
    /// preview.
    pub fn replaced(self, store: Store) -> Option<String> {
        self.active_preview(store).map(|preview| preview.original)
    }

    fn active_preview(self, store: Store) -> Option<Preview> {
        let preview = self.preview.get()?;
        // The user may have loaded a file with the same text as the edit.
        let is_edit = store.site.has_previewed.get();
        (is_edit && store.overview.read().config == preview.edited).then_some(preview)
    }

    fn original(self, store: Store) -> String {
        self.replaced(store)
            .unwrap_or_else(|| store.overview.read().config.clone())
    }

    /// The loaded config as text to edit. A config in a Secret is decoded.
    fn editable(self, store: Store) -> String {
        if let Some(preview) = self.active_preview(store) {
            return preview.editable;
        }
        let overview = store.overview.read();
        let decoded = overview.decoded_config.as_ref();
        decoded.unwrap_or(&overview.config).clone()
    }

    pub fn text(self, store: Store) -> String {
        let (original, edits) = (self.original(store), self.edits.read());
        let own = edits.iter().find(|(config, _)| *config == original);
        own.map_or_else(|| self.editable(store), |(_, edit)| edit.clone())
    }

    pub fn edit(self, store: Store, text: String) {
        let (original, editable) = untrack(|| (self.original(store), self.editable(store)));
        let mut edits = self.edits.write();
        edits.retain(|(config, _)| *config != original);
        if text != editable {
            edits.push((original, text));
        }
    }

    /// Goes back to the loaded config, in the editor and in the other views.
    pub async fn undo_all(self, store: Store) {
        let (text, editable) = untrack(|| (self.text(store), self.editable(store)));
        if text != editable {
            self.undone
                .set(Some((untrack(|| self.original(store)), text)));
            self.edit(store, editable);
        }
        self.end_preview(store).await;
    }

    /// The edit that was undone, as long as restoring it would replace no newer edit.
    pub fn undone(self, store: Store) -> Option<String> {
        let (config, edit) = self.undone.get()?;
        let is_unedited = self.text(store) == self.editable(store);
        (is_unedited && config == self.original(store)).then_some(edit)
    }

    pub async fn start_preview(self, store: Store) {
        let preview = untrack(|| Preview {
            original: self.original(store),
            editable: self.editable(store),
            edited: self.text(store),
        });
        if preview.edited == preview.editable {
            self.end_preview(store).await;
        } else if replace_config(store, preview.edited.clone()).await {
            self.preview.set(Some(preview));
        }
    }

    async fn end_preview(self, store: Store) {
        match untrack(|| self.replaced(store)) {
            Some(original) if original.is_empty() => {
                store.send(ask::RemoveConfig {});
                store.config_diagnostics.set(Vec::new());
            }
            Some(original) => _ = replace_config(store, original).await,
            None => {}
        }
    }

    /// Calls `send` so that the requests it sends see the loaded config, and not the edit.
    pub fn without_preview<T>(self, store: Store, send: impl FnOnce() -> T) -> T {
        let Some(Preview {
            original, edited, ..
        }) = untrack(|| self.active_preview(store))
        else {
            return send();
        };
        if original.is_empty() {
            store.send(ask::RemoveConfig {});
        } else {
            drop(store.change(ask::LoadConfig { text: original }));
        }
        let sent = send();
        drop(store.change(ask::LoadConfig { text: edited }));
        sent
    }
}

/// Loads a config and keeps the clusters, even the demo's. Returns whether the config was accepted.
async fn replace_config(store: Store, text: String) -> bool {
    let name = "The edited config";
    store.site.has_previewed.set(true);
    let loaded = store.change(ask::LoadConfig { text }).await;
    if loaded.accepted {
        store.config_diagnostics.set(loaded.diagnostics);
        store.notices.dismiss(name);
    } else {
        store
            .notices
            .show(Notice::of_load(name, false, loaded.diagnostics));
    }
    loaded.accepted
}

#[component]
pub fn PreviewBanner() -> impl IntoView {
    let (store, drafts) = (Ui::current().store, expect_context::<Drafts>());
    let back = move || _ = store.spawn(drafts.end_preview(store));
    view! {
        <Show when=move || drafts.replaced(store).is_some()>
            <div class="banner">
                <p>
                    <span class="badge">"Edited"</span>
                    " Every view shows "<Link to=Route::WhatIf text="your edit" />" of the pool config."
                </p>
                <Button label="Back to the loaded config" action=back />
            </div>
        </Show>
    }
}
