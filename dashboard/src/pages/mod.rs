//! The pages, each in a folder of its own.

mod app;
mod attention;
mod data;
mod drift;
mod gpus;
mod node;
mod overlap;
mod pending;
mod plan;
mod pool;
mod pools;
mod queues;
mod status;
mod teams;
mod validator;
mod waste;
mod what_if;
mod workloads;

use crate::route::Route;
use crate::ui::Ui;
use leptos::html::Div;
use leptos::prelude::*;

#[component]
pub fn Root() -> impl IntoView {
    let ui = Ui::current();
    provide_context(validator::SpawnDraft::default());
    provide_context(plan::KeptPlans::default());
    if ui.standalone {
        return view! { <app::App /> }.into_any();
    }
    if ui.navigation.route.get_untracked() == Route::Pools {
        let home = Memo::new(move |_| ui.options.read().view.clone().unwrap_or(Route::Pools));
        ui.go(home.get_untracked());
        Effect::watch(
            move || home.get(),
            move |home, _, _| ui.go(home.clone()),
            false,
        );
        pools::emit_to_host(ui);
    }
    view! { <Content /> }.into_any()
}

/// Shows the status lines and the current page, or the policy's failure if it has stopped.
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
    let route = Memo::new(move |_| (ui.navigation.route.get(), ui.navigation.visit.get()));
    let container = NodeRef::<Div>::new();
    // The clicked link is gone after a navigation, so the keyboard focus moves to the new page.
    let focus = move |_: &_, _: Option<&_>, _: Option<()>| {
        if let Some(container) = container.get_untracked() {
            drop(container.focus());
        }
    };
    Effect::watch(move || route.get(), focus, false);
    // Keyed, so that no part of one page is reused for the next.
    view! {
        <div class="page" tabindex="-1" node_ref=container>
            <For each=move || [route.get()] key=Clone::clone children=|(route, _)| page(route) />
        </div>
    }
}

fn page(route: Route) -> AnyView {
    match route {
        Route::Pools => view! { <pools::PoolsPage /> }.into_any(),
        Route::Pool { manager, name } => view! { <pool::PoolPage manager name /> }.into_any(),
        Route::Node { manager, name } => view! { <node::NodePage manager name /> }.into_any(),
        Route::Pod(pod) => view! { <validator::ValidatorPage pod=Some(pod) /> }.into_any(),
        Route::Validator => view! { <validator::ValidatorPage pod=None /> }.into_any(),
        Route::Workloads => view! { <workloads::WorkloadsPage /> }.into_any(),
        Route::Workload(id) => view! { <workloads::WorkloadPage id /> }.into_any(),
        Route::Attention => view! { <attention::AttentionPage /> }.into_any(),
        Route::Gpus => view! { <gpus::GpusPage /> }.into_any(),
        Route::Pending => view! { <pending::PendingPage /> }.into_any(),
        Route::Teams => view! { <teams::TeamsPage /> }.into_any(),
        Route::Plan => view! { <plan::PlanPage /> }.into_any(),
        Route::Overlap => view! { <overlap::OverlapPage /> }.into_any(),
        Route::Waste => view! { <waste::WastePage /> }.into_any(),
        Route::Drift => view! { <drift::DriftPage /> }.into_any(),
        Route::WhatIf => view! { <what_if::WhatIfPage /> }.into_any(),
        Route::Data if Ui::current().store.is_on_server.get() => {
            view! { <p class="notice">"The server loads the cluster, so this page has no data of its own."</p> }.into_any()
        }
        Route::Data => view! { <data::DataPage /> }.into_any(),
    }
}
