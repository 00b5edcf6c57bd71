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
    edited: String,
}

#[derive(Clone, Copy)]
pub struct Drafts {
    /// Pairs of a config and its edited text.
    pub edits: RwSignal<Vec<(String, String)>>,
    preview: RwSignal<Option<Preview>>,
}

impl Drafts {
    pub fn new(ui: Ui) -> Drafts {
        Drafts {
            edits: ui.edits,
            preview: RwSignal::new(None),
        }
    }

    /// The original config, while an edit is being previewed. Loading another config ends the
    /// preview.
    pub fn replaced(self, store: Store) -> Option<String> {
        let preview = self.preview.get()?;
        (store.overview.read().config == preview.edited).then_some(preview.original)
    }

    fn original(self, store: Store) -> String {
        self.replaced(store)
            .unwrap_or_else(|| store.overview.read().config.clone())
    }

    pub fn text(self, store: Store) -> String {
        let (original, edits) = (self.original(store), self.edits.read());
        let own = edits.iter().find(|(config, _)| *config == original);
        own.map_or(original, |(_, edit)| edit.clone())
    }

    /// `None` undoes all edits.
    pub fn edit(self, store: Store, text: Option<String>) {
        let original = untrack(|| self.original(store));
        let mut edits = self.edits.write();
        edits.retain(|(config, _)| *config != original);
        if let Some(text) = text
            && text != original
        {
            edits.push((original, text));
        }
    }

    pub async fn start_preview(self, store: Store) {
        let (original, edited) = untrack(|| (self.original(store), self.text(store)));
        if replace_config(store, edited.clone()).await {
            self.preview
                .set((original != edited).then_some(Preview { original, edited }));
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
}

/// Loads a config and keeps the clusters, even the demo's. Returns whether the config was accepted.
async fn replace_config(store: Store, text: String) -> bool {
    let name = "The edited config";
    let loaded = store
        .change(ask::LoadConfig {
            text,
            replaces_site: false,
        })
        .await;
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
