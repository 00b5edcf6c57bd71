//! The panels that watch an API, and that save or forget what is loaded.

use super::Loader;
use super::url_form::UrlForm;
use crate::bridge;
use crate::components::{Button, Note, Panel};
use crate::pages::validator::SpawnDraft;
use crate::policy::Policy;
use crate::ui::{Event, Ui};
use leptos::prelude::*;
use slotwise_api::ask;

const ABOUT: &str = "The API must allow this page's origin. `kubectl proxy --www=dist` serves the page \
    at `/static/` and the API at `/`. `slotwise serve` connects by itself.";

const ABOUT_KEEPING: &str = "This browser saves the site and your drafts, including any passwords in the \
    config, until you click Forget everything. A page of `slotwise serve` saves only the drafts.";

#[component]
pub fn LiveCluster(loader: Loader) -> impl IntoView {
    view! {
        <Panel title="Live cluster">
            <UrlForm label="URL of a Kubernetes API" example="/" button="Follow" submit=move |url| loader.follow(url) />
            <Note text=ABOUT />
        </Panel>
    }
}

#[component]
pub fn ThisBrowser() -> impl IntoView {
    let (ui, SpawnDraft(spawn)) = (Ui::current(), expect_context());
    let save = move || _ = ui.store.spawn(save_snapshot(ui.store.policy));
    let forget = move || {
        spawn.set(Default::default());
        ui.emit(Event::Forget);
    };
    view! {
        <Panel title="In this browser">
            <Note text=ABOUT_KEEPING />
            <div class="tools">
                <Button label="Save a snapshot" action=save />
                <Button label="Forget everything" action=forget />
            </div>
        </Panel>
    }
}

async fn save_snapshot(policy: Policy) {
    let saved_at = js_sys::Date::new_0().to_iso_string().into();
    let file = policy.ask_for_file(ask::Snapshot { saved_at }).await;
    bridge::download("slotwise-snapshot.json", &js_sys::Array::of1(&file));
}
