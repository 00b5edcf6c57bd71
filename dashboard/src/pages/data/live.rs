//! The panels that watch an API, and that save or forget what is loaded.

use super::url_form::UrlForm;
use crate::bridge;
use crate::components::{Button, Note, Panel};
use crate::pages::validator::SpawnDraft;
use crate::pages::what_if::Drafts;
use crate::sources::site;
use crate::store::Store;
use crate::ui::{Event, Ui};
use leptos::prelude::*;
use slotwise_api::ask;

const ABOUT: &str = "The API must allow this page's origin. `kubectl proxy --www=dist` serves the page \
    at `/static/` and the API at `/`. `slotwise serve` connects by itself.";

const ABOUT_KEEPING: &str = "This browser saves the site and your drafts, including any passwords in the \
    config, until you click Forget everything. A page of `slotwise serve` saves only the drafts.";

const ABOUT_EDIT: &str = "A snapshot holds the loaded config, and not your edit from What if.";

const QUESTION: &str = "Delete the site, your drafts and your edits from this browser, in all tabs? \
    This cannot be undone.";

#[component]
pub fn LiveCluster() -> impl IntoView {
    let store = Ui::current().store;
    view! {
        <Panel title="Live cluster">
            <UrlForm label="URL of a Kubernetes API" example="/" button="Follow" submit=move |url| site::follow(store, url) />
            <Note text=ABOUT />
        </Panel>
    }
}

#[component]
pub fn ThisBrowser() -> impl IntoView {
    let (store, drafts) = (Ui::current().store, expect_context::<Drafts>());
    let save = move || _ = store.spawn(save_snapshot(store, drafts));
    let is_asking = RwSignal::new(false);
    view! {
        <Panel title="In this browser">
            <Note text=ABOUT_KEEPING />
            <p class="muted" hidden=move || drafts.replaced(store).is_none()>{ABOUT_EDIT}</p>
            <div class="tools" hidden=is_asking>
                <Button label="Save a snapshot" action=save />
                <Button label="Forget everything" action=move || is_asking.set(true) />
            </div>
            {move || is_asking.get().then(|| view! { <ForgetQuestion is_asking /> })}
        </Panel>
    }
}

#[component]
fn ForgetQuestion(is_asking: RwSignal<bool>) -> impl IntoView {
    let (ui, SpawnDraft(spawn)) = (Ui::current(), expect_context());
    let forget = move |event: leptos::ev::MouseEvent| {
        // The second click of a double click on "Forget everything" is not an answer.
        if event.detail() > 1 {
            return;
        }
        is_asking.set(false);
        ui.store.spawn(site::forget(ui.store, move || {
            spawn.set(Default::default());
            ui.emit(Event::Forget);
        }));
    };
    let cancel = NodeRef::<leptos::html::Button>::new();
    cancel.on_load(|button| drop(button.focus()));
    view! {
        <div class="notice failed question" role="alertdialog" aria-label="Forget everything">
            <p>{QUESTION}</p>
            <div class="tools">
                <button type="button" on:click=forget>"Yes, forget everything"</button>
                <button type="button" node_ref=cancel on:click=move |_| is_asking.set(false)>"Cancel"</button>
            </div>
        </div>
    }
}

async fn save_snapshot(store: Store, drafts: Drafts) {
    // A snapshot is as old as its oldest cluster.
    let states = untrack(|| store.feeds.states());
    let times = states.iter().filter_map(|cluster| cluster.whole.as_of);
    let oldest = times.fold(js_sys::Date::now(), f64::min);
    let saved_at = js_sys::Date::new(&oldest.into()).to_iso_string().into();
    let saving = || store.policy.ask_for_file(ask::Snapshot { saved_at });
    let file = drafts.without_preview(store, saving).await;
    bridge::download("slotwise-snapshot.json", &js_sys::Array::of1(&file));
}
