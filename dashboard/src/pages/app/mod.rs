//! The standalone page: its tabs, its URL, and files dropped anywhere on it.

use super::data::{Loader, SiteBanners};
use super::{Content, what_if};
use crate::components::{Button, Link};
use crate::route::{Route, VIEWS, View};
use crate::store::Notice;
use crate::ui::{Demo, Event, Ui};
use leptos::ev;
use leptos::prelude::*;

#[component]
pub fn App() -> impl IntoView {
    let ui = Ui::current();
    follow_url(ui);
    let loader = Loader::new(ui);
    provide_context(loader);
    provide_context(what_if::Drafts::new(ui));
    emit_edits(ui);
    let is_hovering = take_dropped_files(ui, loader);
    view! {
        <header class="top">
            <span class="brand"><i></i>"Slotwise"</span>
            <nav aria-label="Views">
                {VIEWS.iter().filter(|it| it.tab == it.route).map(|tab| view! { <TabLink tab /> }).collect_view()}
            </nav>
        </header>
        <main class:hovering=is_hovering>
            <DemoBanner />
            <SiteBanners />
            <what_if::PreviewBanner />
            <SubTabs />
            <Content />
        </main>
    }
}

#[component]
fn TabLink(tab: &'static View) -> impl IntoView {
    let route = Ui::current().navigation.route;
    let current = move || (route.read().view().tab == tab.route).then_some("page");
    let is_on_server = Ui::current().store.is_on_server;
    let is_hidden = move || tab.route == Route::Data && is_on_server.get();
    view! { <a href=tab.route.fragment() aria-current=current hidden=is_hidden>{tab.title}</a> }
}

/// Links to the views that share a tab with the current view.
#[component]
fn SubTabs() -> impl IntoView {
    let route = Ui::current().navigation.route;
    let links = move || {
        let route = route.get();
        let siblings: Vec<&View> = VIEWS
            .iter()
            .filter(|it| it.tab == route.view().tab && it.route != Route::Attention)
            .collect();
        let link = |view: &&'static View| {
            let current = (view.route == route).then_some("page");
            view! { <a href=view.route.fragment() aria-current=current>{view.title}</a> }
        };
        let is_listed = siblings.iter().any(|it| it.route == route);
        (is_listed && siblings.len() > 1).then(|| siblings.iter().map(link).collect_view())
    };
    view! { <div class="siblings">{links}</div> }
}

#[component]
fn DemoBanner() -> impl IntoView {
    let ui = Ui::current();
    let open = move |demo| move || _ = ui.emit(Event::Demo(demo));
    view! {
        <div class="banner" hidden=move || !ui.store.demo.get()>
            <p>
                <span class="badge">"Demo"</span>
                " This site is made up. Drop your own config and cluster dump on the page, or "
                <Link to=Route::Data text="see how" />
                "."
            </p>
            <div class="tools">
                <Button label="Determined demo" action=open(Demo::Determined) />
                <Button label="JupyterHub demo" action=open(Demo::JupyterHub) />
            </div>
        </div>
    }
}

/// Tells the host to save the edits of What if.
fn emit_edits(ui: Ui) {
    let tell = move |edits: &Vec<_>, _: Option<&_>, _: Option<bool>| ui.emit(Event::Edits(edits));
    Effect::watch(move || ui.edits.get(), tell, false);
}

fn follow_url(ui: Ui) {
    ui.navigation.follow_url();
    window_event_listener(ev::hashchange, move |_| ui.navigation.follow_url());
    Effect::new(move || {
        document().set_title(&format!(
            "{} · Slotwise",
            ui.navigation.route.read().title()
        ))
    });
}

/// Returns whether files are being dragged over the page.
fn take_dropped_files(ui: Ui, loader: Loader) -> RwSignal<bool> {
    let is_hovering = RwSignal::new(false);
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
            if ui.store.is_on_server.get_untracked() {
                return ui.store.notices.show(Notice {
                    source: "The file".to_owned(),
                    failed: true,
                    text: "was not loaded, because this page shows the server's cluster. To check a file, paste it into the validator.".to_owned(),
                    diagnostics: Vec::new(),
                });
            }
            loader.load_files(event.data_transfer().and_then(|data| data.files()));
        }
    });
    is_hovering
}

fn has_files(event: &ev::DragEvent) -> bool {
    event
        .data_transfer()
        .is_some_and(|data| data.types().includes(&"Files".into(), 0))
}
