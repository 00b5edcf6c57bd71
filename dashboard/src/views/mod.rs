//! The pages.

mod app;
mod data;
mod drift;
mod explain;
mod node;
mod node_map;
mod pool;
mod pools;
mod report;
mod spawn;
mod status;
mod validator;
mod what_if;

use crate::erased::{effect, keyed, live, memo};
use crate::route::Route;
use crate::ui::Ui;
use leptos::html::Div;
use leptos::prelude::*;

pub fn root(kind: &str, ui: Ui) -> AnyView {
    if ui.standalone {
        return app::view(ui);
    }
    ui.route.set(if kind == "validator" {
        Route::Validator
    } else {
        Route::Pools
    });
    view! { {status::view(ui)} {page(ui)} }.into_any()
}

fn page(ui: Ui) -> AnyView {
    let (route, container) = (memo(move || ui.route.get()), NodeRef::<Div>::new());
    // The link that was followed is gone, so the keyboard's place moves to the new page.
    let is_first = std::cell::Cell::new(true);
    effect(move || {
        route.track();
        container
            .get_untracked()
            .filter(|_| !is_first.replace(false))
            .iter()
            .for_each(|page| _ = page.focus());
    });
    let page = move |route| match route {
        Route::Pools => pools::view(ui),
        Route::Pool(manager, name) => pool::view(ui, manager, name),
        Route::Node(manager, name) => node::view(ui, manager, name),
        Route::Validator => validator::view(ui),
        Route::Overlap => explain::overlap(ui),
        Route::Waste => explain::waste(ui),
        Route::Drift => drift::view(ui),
        Route::WhatIf => what_if::view(ui),
        Route::Data => data::view(ui),
    };
    // Keyed, so that no part of one page is reused for the next.
    view! { <div class="page" tabindex="-1" node_ref=container>{keyed(move || vec![route.read().hash()], move |hash| page(Route::parse(&hash)))}</div> }.into_any()
}

/// A page's title and what it is for.
fn heading(title: &'static str, lead: &'static str) -> AnyView {
    view! { <div class="heading"><h1>{title}</h1><p class="muted">{crate::parts::prose(lead)}</p></div> }.into_any()
}

/// The title of a pool's or a node's page, with the way back.
fn detail_heading(ui: Ui, title: Signal<String>, lead: Signal<String>) -> AnyView {
    let title = if ui.standalone {
        view! { <h1>{live(move || title.get())}</h1> }.into_any()
    } else {
        view! { <h2 class="title">{live(move || title.get())}</h2> }.into_any()
    };
    view! { <div class="heading"><p>{crate::parts::link(ui, Route::Pools, "‹ All pools".to_owned())}</p>{title}<p class="muted">{live(move || lead.get())}</p></div> }.into_any()
}
