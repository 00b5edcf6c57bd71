//! Loading files, following a live API, the settings, and snapshots.

mod files;
mod live;
mod loader;
mod settings;
mod url_form;

pub use loader::Loader;

use crate::components::{Choice, Heading, Select};
use files::{Files, HowToMakeThem};
use leptos::prelude::*;
use live::LiveCluster;
use settings::SettingsPanel;

const LEAD: &str = "Slotwise needs a cluster's nodes and pods, and a pool config if you have one. It \
    reads them in this tab, and sends nothing anywhere.";

#[component]
pub fn DataPage() -> impl IntoView {
    let loader: Loader = expect_context();
    let choices = Memo::new(move |_| {
        let managers = loader.managers();
        managers
            .iter()
            .map(|name| Choice::named(name))
            .collect::<Vec<_>>()
    });
    let has_one_choice = move || choices.read().len() < 2;
    view! {
        <Heading title="Data" lead=LEAD />
        <div class="tools" hidden=has_one_choice>
            <Select label="The next dump or API is for" choices chosen=loader.target />
        </div>
        <div class="split">
            <Files loader />
            <HowToMakeThem />
            <LiveCluster loader />
            <SettingsPanel />
        </div>
    }
}
