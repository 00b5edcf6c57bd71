//! Loads what the user drops, picks, pastes or names.

use crate::route::Route;
use crate::sources::{Fault, Input, dropped};
use crate::store::Notice;
use crate::tasks::{next_task, sleep};
use crate::ui::Ui;
use leptos::prelude::*;
use web_sys::FileList;

#[derive(Clone, Copy)]
pub struct Loader {
    ui: Ui,
    /// The manager that the next dump or API is for. "" is the first one.
    pub target: RwSignal<String>,
}

impl Loader {
    pub fn new(ui: Ui) -> Loader {
        Loader {
            ui,
            target: RwSignal::default(),
        }
    }

    /// The managers that can be picked. The demo's cannot, as a load replaces it.
    pub fn managers(self) -> Vec<String> {
        if self.ui.store.demo.get() {
            return Vec::new();
        }
        self.ui.store.overview.read().managers.clone()
    }

    pub fn manager(self) -> Option<String> {
        let target = self.target.get_untracked();
        self.managers().into_iter().find(|name| *name == target)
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
            Err(fault) => self.ui.store.notices.show(Notice::of_failure(name, fault)),
        }
    }

    pub fn load(self, inputs: Vec<Input>) {
        let (ui, store) = (self.ui, self.ui.store);
        store.spawn(async move {
            // A demo that is still loading would land on top of these.
            while store.busy.get_untracked() {
                sleep(20.0).await;
            }
            if store.progress.read_untracked().is_some() {
                store
                    .notices
                    .show(Notice::of_failure("The next file", Fault::AnotherIsLoading));
                return;
            }
            dropped::load(ui, inputs, self.manager()).await;
            store.settle().await;
            // Reading the counts and drawing them are a task each.
            next_task().await;
            if ui.place.route.get_untracked() == Route::Data && self.has_nothing_to_add() {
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
