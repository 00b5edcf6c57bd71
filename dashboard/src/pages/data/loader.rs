//! Loads what the user drops, picks, pastes or names.

use crate::route::Route;
use crate::sources::Input;
use crate::sources::site::dropped;
use crate::store::Notice;
use crate::tasks::next_task;
use crate::ui::Ui;
use leptos::prelude::*;
use web_sys::FileList;

#[derive(Clone, Copy)]
pub struct Loader {
    ui: Ui,
}

impl Loader {
    pub fn new(ui: Ui) -> Loader {
        Loader { ui }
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
            let is_on_data = move || ui.navigation.route.get_untracked() == Route::Data;
            let was_on_data = is_on_data();
            dropped::load(ui, inputs).await;
            // Parsing the counts and drawing them get a task each, so that the page stays
            // responsive.
            next_task().await;
            if was_on_data && is_on_data() && self.has_nothing_to_add() {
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
        untrack(|| self.ui.store.notices.all()).is_empty()
            && !pools.pools.is_empty()
            && !lacks_a_cluster
    }
}
