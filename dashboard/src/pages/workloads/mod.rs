//! Every workload and its state. The workloads that are not running come first.

mod detail;
mod nearest;
mod state;

pub use detail::WorkloadPage;

use crate::components::table::Column::{Cluster, Number, Optional, Text};
use crate::components::table::{Cell, Column, Row, Table, rows};
use crate::components::{Choice, Heading, Link, Prose, Select, UsageNote};
use crate::route::Route;
use crate::store::Query;
use crate::ui::Ui;
use crate::words::{count, kubectl_name, non_empty, number};
use leptos::prelude::*;
use nearest::NearestToSearch;
use slotwise_api::{Actor, NotLoaded, WhyAnswer, WhyQuery, WorkloadStatus, ask};
use state::{LoadingNote, is_loading};
use std::sync::Arc;

const LEAD: &str = "Why each workload is or is not running. Open a workload to see its next step.";
const COLUMNS: &[Column] = &[
    Text("Workload"),
    Text("Namespace"),
    Cluster,
    Text("State"),
    Number("GPUs"),
    Text("Cause"),
    Optional(&Text("Who acts")),
];

#[component]
pub fn WorkloadsPage() -> impl IntoView {
    let ui = Ui::current();
    let (search, namespace) = (
        ui.navigation.param("search"),
        ui.navigation.param("namespace"),
    );
    // An element's attribute is only the first choice, so the user can still pick "All".
    let given = Memo::new(move |_| ui.options.read().namespace.clone());
    if let Some(given) = given.get_untracked() {
        namespace.set(given);
    }
    Effect::watch(
        move || given.get(),
        move |given, _, _| namespace.set(given.clone().unwrap_or_default()),
        false,
    );
    let manager = Memo::new(move |_| ui.options.read().manager.clone());
    let question = move || ask::Why {
        query: WhyQuery {
            namespace: non_empty(&namespace.read()),
            manager: manager.get(),
            all: Some(true),
            ..WhyQuery::default()
        },
    };
    let answer = Query::new(ui.store, question).answer();
    let rows = rows(
        answer,
        |answer| &answer.workloads,
        |_, workload| row(workload),
    );
    let empty = Signal::derive(move || {
        if is_loading(ui, manager.get().as_deref()) {
            return "Loading…";
        }
        let none = if namespace.read().is_empty() {
            "No workload is loaded."
        } else {
            "No workload is loaded in this namespace."
        };
        let not_loaded = ui.store.pools.read().not_loaded(manager.get().as_deref());
        not_loaded.map_or(none, NotLoaded::message)
    });
    let unmatched = move || view! { <NearestToSearch search manager /> };
    view! {
        <Heading title="Workloads" lead=LEAD />
        <div class="tools fields finder" role="search">
            <label class="field grow">
                <span>"Find a workload"</span>
                <input type="search" placeholder="A name, or job/NAME" autocomplete="off" bind:value=search />
            </label>
            <NamespaceFilter namespace manager />
        </div>
        <UsageNote />
        <LoadingNote manager />
        <p role="status"><b>{move || answer.get().and_then(|answer| totals(&answer.workloads))}</b></p>
        <Table name="Workloads" columns=COLUMNS rows empty search unmatched />
        <UnreadNote answer />
    }
}

#[component]
fn NamespaceFilter(namespace: RwSignal<String>, manager: Memo<Option<String>>) -> impl IntoView {
    let question = move || ask::Namespaces {
        manager: manager.get(),
    };
    let known = Query::new(Ui::current().store, question).answer();
    let choices = Memo::new(move |_| {
        let mut names = known.get().map(|names| names.to_vec()).unwrap_or_default();
        // A link may name a namespace that is not loaded.
        names.extend(non_empty(&namespace.read()).filter(|own| !names.contains(own)));
        Choice::none_or("All", &names)
    });
    view! { <div><Select label="Namespace" choices chosen=namespace /></div> }
}

/// Names the kinds of controller that are not loaded, since the workloads would otherwise look complete.
#[component]
fn UnreadNote(answer: Signal<Option<Arc<WhyAnswer>>>) -> impl IntoView {
    let is_standalone = Ui::current().standalone;
    let unread = Memo::new(move |_| {
        let kinds: Vec<&str> = answer
            .get()?
            .unread
            .iter()
            .map(|kind| kind.plural())
            .collect();
        non_empty(&kinds.join(", "))
    });
    move || {
        let text = format!(
            "Workloads without pods may be missing, because these kinds are not loaded: {}. ",
            unread.get()?
        );
        let help =
            is_standalone.then(|| view! { <Link to=Route::Data text="See how to load them" /> });
        Some(view! { <p class="muted"><Prose text />{help}</p> })
    }
}

/// "10 of 95 workloads are not running." `None` for an empty list.
fn totals(all: &[WorkloadStatus]) -> Option<String> {
    let unhealthy = all.iter().filter(|it| !it.state.is_healthy()).count();
    let total = count(all.len(), "workload");
    match unhealthy {
        _ if all.is_empty() => None,
        0 => Some(format!("{total}, running or finished.")),
        1 => Some(format!("1 of {total} is not running.")),
        several => Some(format!(
            "{} of {total} are not running.",
            number(several as i64)
        )),
    }
}

fn route_of(workload: &WorkloadStatus) -> Route {
    Route::workload(
        &workload.manager,
        &workload.namespace,
        &workload.kind,
        &workload.name,
    )
}

fn row(workload: &WorkloadStatus) -> Row {
    vec![
        Cell::workload(
            &workload.manager,
            &workload.namespace,
            &workload.kind,
            &workload.name,
        ),
        Cell::text(&workload.namespace),
        Cell::text(&workload.manager),
        state::cell(workload.state, workload.verdict),
        Cell::Number(workload.gpus),
        Cell::Prose(workload.summary.clone()),
        Cell::text(match workload.next_step_by {
            Some(Actor::User) => "User",
            Some(Actor::Admin) => "Admin",
            None => "",
        }),
    ]
}
