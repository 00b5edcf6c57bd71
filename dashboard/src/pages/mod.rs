//! The pages, each in a folder of its own.

mod app;
mod data;
mod drift;
mod node;
mod overlap;
mod pool;
mod pools;
mod status;
mod validator;
mod waste;
mod what_if;

use crate::route::Route;
use crate::ui::Ui;
use leptos::html::Div;
use leptos::prelude::*;

#[component]
pub fn Root() -> impl IntoView {
    if Ui::current().standalone {
        view! { <app::App /> }.into_any()
    } else {
        view! { <Content /> }.into_any()
    }
}

/// The state of the sources and the current page, for as long as the policy answers.
#[component]
fn Content() -> impl IntoView {
    let failure = Ui::current().store.policy.failure;
    move || match failure.get() {
        Some(why) => {
            view! { <p class="notice failed" part="notice" role="alert">{why}</p> }.into_any()
        }
        None => view! { <status::Status /><CurrentPage /> }.into_any(),
    }
}

#[component]
fn CurrentPage() -> impl IntoView {
    let ui = Ui::current();
    let route = Memo::new(move |_| ui.route.get());
    let container = NodeRef::<Div>::new();
    // The link that was followed is gone, so the keyboard's place moves to the new page.
    let focus = move |_: &Route, _: Option<&Route>, _: Option<()>| {
        if let Some(container) = container.get_untracked() {
            drop(container.focus());
        }
    };
    Effect::watch(move || route.get(), focus, false);
    // Keyed, so that no part of one page is reused for the next.
    view! {
        <div class="page" tabindex="-1" node_ref=container>
            <For each=move || [route.get()] key=Route::clone children=page />
        </div>
    }
}

fn page(route: Route) -> AnyView {
    match route {
        Route::Pools => view! { <pools::PoolsPage /> }.into_any(),
        Route::Pool { manager, name } => view! { <pool::PoolPage manager name /> }.into_any(),
        Route::Node { manager, name } => view! { <node::NodePage manager name /> }.into_any(),
        Route::Validator => view! { <validator::ValidatorPage /> }.into_any(),
        Route::Overlap => view! { <overlap::OverlapPage /> }.into_any(),
        Route::Waste => view! { <waste::WastePage /> }.into_any(),
        Route::Drift => view! { <drift::DriftPage /> }.into_any(),
        Route::WhatIf => view! { <what_if::WhatIfPage /> }.into_any(),
        Route::Data => view! { <data::DataPage /> }.into_any(),
    }
}
