//! Edits of pool configs. Each belongs to the config that it was made from.

use crate::components::{Button, Link};
use crate::route::Route;
use crate::store::{Notice, Store};
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::ask;

/// An edit that the other views show in place of the config that was loaded.
#[derive(Clone, PartialEq)]
struct Trial {
    original: String,
    edited: String,
}

#[derive(Clone, Copy)]
pub struct Drafts {
    /// Each config, and its edit.
    pub edits: RwSignal<Vec<(String, String)>>,
    trial: RwSignal<Option<Trial>>,
}

impl Drafts {
    pub fn new(ui: Ui) -> Drafts {
        Drafts {
            edits: ui.edits,
            trial: RwSignal::new(None),
        }
    }

    /// Set for as long as an edit is in use. Loading another config ends that.
    pub fn replaced(self, store: Store) -> Option<String> {
        let trial = self.trial.get()?;
        (store.overview.read().config == trial.edited).then_some(trial.original)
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
        edits.extend(
            text.filter(|text| *text != original)
                .map(|text| (original, text)),
        );
    }

    pub async fn try_out(self, store: Store) {
        let (original, edited) = untrack(|| (self.original(store), self.text(store)));
        if put_in_place(store, edited.clone()).await {
            self.trial
                .set((original != edited).then_some(Trial { original, edited }));
        }
    }

    async fn go_back(self, store: Store) {
        match untrack(|| self.replaced(store)) {
            Some(original) if original.is_empty() => {
                store.send(ask::RemoveConfig {});
                store.config_diagnostics.set(Vec::new());
            }
            Some(original) => _ = put_in_place(store, original).await,
            None => {}
        }
    }
}

/// The clusters stay, those of the demo too. Returns whether it could be read.
async fn put_in_place(store: Store, text: String) -> bool {
    let name = "The edited config";
    let loaded = store
        .change(ask::LoadConfig {
            text,
            afresh: false,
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
pub fn TrialBanner() -> impl IntoView {
    let (store, drafts) = (Ui::current().store, expect_context::<Drafts>());
    let back = move || _ = store.spawn(drafts.go_back(store));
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
