//! Loads what the user drops, picks, pastes or names.

use crate::components::Button;
use crate::route::Route;
use crate::sources::{Input, LoadError, dropped, live};
use crate::store::Notice;
use crate::tasks::{next_task, sleep};
use crate::ui::Ui;
use futures::channel::oneshot;
use leptos::prelude::*;
use web_sys::FileList;

#[derive(Clone, Copy)]
pub struct Loader {
    ui: Ui,
    pub is_loading: RwSignal<bool>,
    /// The file or URL whose manager the user must pick, and the channel for the answer.
    asking: RwSignal<Option<(String, oneshot::Sender<String>)>>,
}

impl Loader {
    pub fn new(ui: Ui) -> Loader {
        Loader {
            ui,
            is_loading: RwSignal::new(false),
            asking: RwSignal::new(None),
        }
    }

    /// Asks the user for a manager. Returns `None` if the user skips the file.
    async fn ask_manager(self, name: String) -> Option<String> {
        let (sender, receiver) = oneshot::channel();
        self.asking.set(Some((name, sender)));
        receiver.await.ok()
    }

    fn answer(self, manager: Option<String>) {
        let asking = self.asking.write().take();
        if let Some(((_, sender), manager)) = asking.zip(manager) {
            drop(sender.send(manager));
        }
    }

    pub fn follow(self, url: String) {
        let store = self.ui.store;
        store.spawn(async move {
            let mut manager = None;
            if dropped::managers(store).len() > 1 {
                let Some(picked) = self.ask_manager(url.clone()).await else {
                    return;
                };
                manager = Some(picked);
            }
            if store.demo.get_untracked() {
                store.reset();
                store.settle().await;
            }
            live::follow(store, &url, manager);
        });
    }

    pub fn load_files(self, files: Option<FileList>) {
        let Some(list) = files else { return };
        let files = (0..list.length()).filter_map(|index| list.get(index));
        self.load(
            files
                .map(|file| Input::Blob {
                    name: file.name(),
                    blob: file.into(),
                })
                .collect(),
        );
    }

    pub fn load_text(self, text: &str) {
        let name = "The pasted text";
        match Input::text(name.to_owned(), text) {
            Ok(input) => self.load(vec![input]),
            Err(error) => self.ui.store.notices.show(Notice::of_failure(name, error)),
        }
    }

    pub fn load(self, inputs: Vec<Input>) {
        let (ui, store) = (self.ui, self.ui.store);
        store.spawn(async move {
            // Wait, because a demo that is still loading would overwrite these files.
            while store.busy.get_untracked() {
                sleep(20.0).await;
            }
            if store.progress.read_untracked().is_some() || self.asking.read_untracked().is_some() {
                store.notices.show(Notice::of_failure(
                    "The next file",
                    LoadError::AnotherIsLoading,
                ));
                return;
            }
            self.is_loading.set(true);
            dropped::load(ui, inputs, async |name| self.ask_manager(name).await).await;
            store.settle().await;
            self.is_loading.set(false);
            // Parsing the counts and drawing them get a task each, so that the page stays
            // responsive.
            next_task().await;
            if ui.navigation.route.get_untracked() == Route::Data && self.has_nothing_to_add() {
                ui.go(Route::Pools);
            }
        });
    }

    fn has_nothing_to_add(self) -> bool {
        let pools = self.ui.store.pools.get_untracked();
        let lacks_a_cluster = pools
            .diagnostics
            .iter()
            .any(|found| found.code == "no-cluster");
        self.ui.store.notices.all().is_empty() && !pools.pools.is_empty() && !lacks_a_cluster
    }
}

#[component]
pub fn ManagerPrompt(loader: Loader) -> impl IntoView {
    let choice = move |manager: String| {
        let picked = manager.clone();
        view! { <button type="button" on:click=move |_| loader.answer(Some(picked.clone()))>{manager}</button> }
    };
    move || {
        let name = loader.asking.read().as_ref()?.0.clone();
        let choices = dropped::managers(loader.ui.store)
            .into_iter()
            .map(choice)
            .collect_view();
        Some(view! {
            <div class="banner" role="alertdialog" aria-label="Which manager">
                <p>"Which manager's cluster is "<b>{name}</b>"?"</p>
                <div class="tools">{choices}<Button label="Skip" action=move || loader.answer(None) /></div>
            </div>
        })
    }
}
