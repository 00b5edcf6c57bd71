//! Following an API, and keeping or forgetting what is loaded.

use super::Loader;
use super::url_form::UrlForm;
use crate::bridge;
use crate::components::{Button, Note, Panel};
use crate::policy::Policy;
use crate::ui::{Event, Ui};
use leptos::prelude::*;
use slotwise_api::ask;

const ABOUT: &str = "It must allow this page's origin. `kubectl proxy --www=dist` serves the page \
    at `/static/` and the API at `/`. `slotwise serve` connects by itself.";

#[component]
pub fn LiveCluster(loader: Loader) -> impl IntoView {
    let ui = Ui::current();
    let follow = move |url: String| {
        ui.emit(Event::Connect {
            url: &url,
            manager: loader.manager(),
            replaces_demo: ui.store.demo.get_untracked(),
        });
    };
    let save = move || _ = ui.store.spawn(save_snapshot(ui.store.policy));
    let forget = move || _ = ui.emit(Event::Reset);
    view! {
        <Panel title="Live cluster">
            <UrlForm label="URL of a Kubernetes API" example="/" button="Follow" submit=follow />
            <Note text=ABOUT />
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
