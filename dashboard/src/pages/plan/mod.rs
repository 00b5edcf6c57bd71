//! What draining, removing or adding nodes would do.

mod form;
mod steps;

pub use steps::KeptPlans;

use crate::components::changes::{self, Changes};
use crate::components::table::Column::{Number, Optional, Text};
use crate::components::table::{Cell, Column, Row, Table, rows};
use crate::components::{Assumptions, Heading, Link, Problems, Prose};
use crate::route::Route;
use crate::store::Query;
use crate::ui::Ui;
use form::StepForm;
use leptos::prelude::*;
use slotwise_api::{Fate, Plan, PodMove, PodRef, Unchecked, ask};
use std::sync::Arc;
use steps::Steps;

const LEAD: &str =
    "See what draining, removing or adding nodes would do. Nothing changes on the cluster.";

/// `None` until the answer has arrived.
type Answer = Signal<Option<Arc<Plan>>>;

#[component]
pub fn PlanPage() -> impl IntoView {
    let ui = Ui::current();
    let steps = Steps::from_navigation(ui);
    let has_steps = Memo::new(move |_| !steps.all().is_empty());
    let not_loaded = move || {
        let text = ui.store.pools.read().not_loaded(None)?.message();
        Some(view! { <p class="notice">{text}</p> })
    };
    view! {
        <Heading title="Plan" lead=LEAD />
        <Show when=move || !has_steps.get()>{not_loaded}</Show>
        <StepForm steps />
        <Show when=move || has_steps.get()><Outcome steps /></Show>
        <p class="muted">
            "If a task waits because the free GPUs are spread over several nodes, open it from "
            <Link to=Route::Pending text="the Pending pods" />
            " or paste it in the validator. Slotwise then names the fewest pods to move."
        </p>
    }
}

#[component]
fn Outcome(steps: Steps) -> impl IntoView {
    let question = move || ask::Plan {
        changes: Unchecked::new(&steps.changes()),
    };
    let plan = Query::new(Ui::current().store, question).answer();
    let pools = rows(plan, |plan| &plan.pools, |_, pool| changes::row(pool));
    let is_refused = move || plan.get().is_none_or(|plan| !plan.diagnostics.is_empty());
    view! {
        <div class="verdict-box" role="status">{move || plan.get().map(|plan| view! { <Summary plan /> })}</div>
        <div class="stack" hidden=is_refused>
            <Changes rows=pools empty="No pool of this cluster has been counted." />
            <Displaced plan />
            <Unblocked plan />
        </div>
    }
}

#[component]
fn Summary(plan: Arc<Plan>) -> impl IntoView {
    if !plan.diagnostics.is_empty() {
        return view! { <div class="judgement invalid"><Problems all=plan.diagnostics.clone() /></div> }.into_any();
    }
    let tone = match plan.displaced.first().map(|pod| pod.fate) {
        Some(Fate::Pending | Fate::Lost) => "never",
        Some(_) => "assuming",
        None => "valid",
    };
    view! {
        <div class=format!("judgement {tone}") part="verdict">
            <p class="verdict"><b><Prose text=plan.summary.clone() /></b></p>
            <Assumptions all=plan.assumes.clone() />
        </div>
    }
    .into_any()
}

#[component]
fn Displaced(plan: Answer) -> impl IntoView {
    const COLUMNS: &[Column] = &[
        Text("Pod"),
        Text("Namespace"),
        Number("GPUs"),
        Optional(&Number("Other devices")),
        Text("From"),
        Text("Fate"),
        Text("To"),
    ];
    fn row(_: &Plan, pod: &PodMove) -> Row {
        vec![
            Cell::pod(&pod.manager, &pod.namespace, &pod.name),
            Cell::text(&pod.namespace),
            Cell::whole(pod.gpus - pod.other_devices.unwrap_or(0)),
            Cell::whole_or_blank(pod.other_devices),
            Cell::node(&pod.manager, &pod.from),
            Cell::text(pod.fate.words()),
            match &pod.to {
                Some(node) => Cell::node(&pod.manager, node),
                None => Cell::Prose(pod.reason.clone()),
            },
        ]
    }
    let rows = rows(plan, |plan| &plan.displaced, row);
    view! { <Table name="Pods that must leave" columns=COLUMNS rows empty="No pod must leave its node." /> }
}

#[component]
fn Unblocked(plan: Answer) -> impl IntoView {
    const COLUMNS: &[Column] = &[Text("Pod"), Text("Namespace"), Text("On")];
    fn row(_: &Plan, pod: &PodRef) -> Row {
        vec![
            Cell::pod(&pod.manager, &pod.namespace, &pod.name),
            Cell::text(&pod.namespace),
            Cell::text(&pod.node),
        ]
    }
    let rows = rows(plan, |plan| &plan.unblocked, row);
    view! { <Table name="Pending pods that start" columns=COLUMNS rows empty="No Pending pod would start." /> }
}
