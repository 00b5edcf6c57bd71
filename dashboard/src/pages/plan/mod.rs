//! What draining, removing or adding nodes would do.

mod commands;
mod form;
mod steps;
mod verdict;

pub use steps::KeptPlans;

use crate::components::changes::{self, Changes};
use crate::components::table::Column::{Number, Optional, Text};
use crate::components::table::{Cell, Column, Row, Table, rows};
use crate::components::{Heading, Link};
use crate::route::Route;
use crate::store::Query;
use crate::ui::Ui;
use crate::words::first_few;
use commands::{Commands, UndrainableNodes, Waves};
use form::StepForm;
use leptos::prelude::*;
use slotwise_api::{Plan, PodMove, PodRef, Unchecked, ask};
use std::sync::Arc;
use steps::Steps;
use verdict::PlanVerdict;

const PODS_SHOWN: usize = 4;
const LEAD: &str = "See what draining, uncordoning, removing or adding nodes would do. Nothing changes on the cluster.";

/// `None` until the answer has arrived.
type Answer = Signal<Option<Arc<Plan>>>;

#[component]
pub fn PlanPage() -> impl IntoView {
    let ui = Ui::current();
    let steps = Steps::from_navigation(ui);
    let has_steps = Memo::new(move |_| steps.is_rolling() || !steps.all().is_empty());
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
    let query = Query::new(Ui::current().store, question);
    // The answer for earlier steps must not pass for the answer for these steps.
    let plan: Answer = Signal::derive(move || {
        let answered = query.current()?;
        (answered.question == question()).then_some(answered.answer)
    });
    let pools = rows(plan, |plan| &plan.pools, |_, pool| changes::row(pool));
    let is_refused = move || plan.get().is_none_or(|plan| !plan.diagnostics.is_empty());
    view! {
        <PlanVerdict plan />
        <div class="stack" hidden=is_refused>
            <Show when=move || steps.is_rolling()><UndrainableNodes plan /><Waves plan /></Show>
            <Displaced plan />
            <Changes rows=pools empty="No pool of this cluster has been counted." />
            <Unblocked plan />
            <Commands plan />
        </div>
    }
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
        Optional(&Text("Why")),
        Optional(&Text("Ends with it")),
        Optional(&Text("Data lost")),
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
                None => Cell::text(""),
            },
            Cell::Prose(pod.reason.clone()),
            Cell::Shortened {
                shown: first_few(&pod.ends_with, PODS_SHOWN, String::clone),
                whole: pod.ends_with.join(", "),
            },
            Cell::Prose(pod.lost_data.join(", ")),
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
