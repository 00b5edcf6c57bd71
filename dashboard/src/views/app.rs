//! The standalone page: its tabs, its URL, and files dropped anywhere on it.

use super::{data, page, status, what_if};
use crate::erased::{Views, derived, effect};
use crate::parts::{button, link};
use crate::route::{Route, TABS};
use crate::ui::Ui;
use leptos::ev;
use leptos::prelude::*;

pub fn view(ui: Ui) -> AnyView {
    let follow = move || {
        ui.route.set(Route::parse(
            &window().location().hash().unwrap_or_default(),
        ))
    };
    follow();
    window_event_listener(ev::hashchange, move |_| follow());
    effect(move || document().set_title(&format!("{} · Slotwise", ui.route.read().title())));

    let target = data::Target::provide();
    what_if::Draft::provide();
    let is_hovering = RwSignal::new(false);
    let has_files = |event: &ev::DragEvent| {
        event
            .data_transfer()
            .is_some_and(|data| data.types().includes(&"Files".into(), 0))
    };
    window_event_listener(ev::dragover, move |event| {
        if has_files(&event) {
            event.prevent_default();
            is_hovering.set(true);
        }
    });
    window_event_listener(ev::dragleave, move |_| is_hovering.set(false));
    window_event_listener(ev::drop, move |event| {
        is_hovering.set(false);
        if has_files(&event) && !event.default_prevented() {
            event.prevent_default();
            target.load_files(ui, event.data_transfer().and_then(|data| data.files()));
        }
    });

    let tab = move |(route, _, title): (Route, &str, &'static str)| {
        let hash = route.hash();
        view! { <a href=hash aria-current=move || (ui.route.read().tab() == route).then_some("page")>{title}</a> }
    };
    let demo = move |name: &'static str, title: &'static str| {
        button(title, move || _ = ui.emit("demo", &name))
    };
    view! {
        <header class="top">
            <span class="brand"><i></i>"Slotwise"</span>
            <nav aria-label="Views">{TABS.into_iter().map(tab).joined()}</nav>
        </header>
        <main class:hovering=is_hovering>
            <div class="banner" hidden=derived(move || !ui.store.demo.get())>
                <p><span class="badge">"Demo"</span>" This site is made up. Drop your own config and cluster dump on the page, or "{link(ui, Route::Data, "see how".to_owned())}"."</p>
                <div class="tools">{demo("determined", "Determined demo")}{demo("jupyterhub", "JupyterHub demo")}</div>
            </div>
            {status::view(ui)}
            {page(ui)}
        </main>
    }
    .into_any()
}
