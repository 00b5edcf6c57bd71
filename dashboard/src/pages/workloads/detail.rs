//! One workload: its state, the cause, and who has to do what.

use super::nearest::{Nearest, names_in};
use super::state::{self, LoadingNote, is_loading};
use super::{UnreadNote, route_of};
use crate::bridge::format_number;
use crate::components::table::Column::{Number, Optional, Text};
use crate::components::table::{Cell, Column, Row, Table, rows};
use crate::components::{
    Blockers, Conditions, CopyButton, DetailHeading, Note, Panel, Problems, Prose, QueueFacts,
};
use crate::route::{Route, WorkloadId};
use crate::store::Query;
use crate::ui::Ui;
use crate::words::number;
use leptos::prelude::*;
use slotwise_api::{Actor, Diagnostic, WhyAnswer, WhyQuery, WorkloadPod, WorkloadStatus, ask};
use std::sync::Arc;

const BLOCKERS_SHOWN: usize = 12;
const PARTIAL: &str =
    "This answer may be incomplete, because some of the cluster's objects are not loaded.";
const COLUMNS: &[Column] = &[
    Text("Pod"),
    Text("State"),
    Optional(&Text("Reason")),
    Optional(&Text("Node")),
    Number("GPUs"),
];

#[component]
pub fn WorkloadPage(id: WorkloadId) -> impl IntoView {
    let ui = Ui::current();
    let question = ask::Why {
        query: WhyQuery {
            manager: Some(id.manager.clone()),
            namespace: Some(id.namespace.clone()),
            kind: Some(id.kind.clone()),
            name: Some(id.name.clone()),
            ..WhyQuery::default()
        },
    };
    let manager = Signal::stored(Some(id.manager.clone()));
    let id = StoredValue::new(id);
    let latest = Query::new(ui.store, move || question.clone()).answer();
    // Memos, so that an event about another workload redraws nothing.
    let answer = Memo::new(move |_| latest.get());
    let workload = Memo::new(move |_| answer.get()?.workloads.first().cloned().map(Arc::new));

    // The route may spell the kind in any way that kubectl accepts.
    let title = Signal::derive(move || {
        workload
            .get()
            .map_or(id.get_value().name, |it| it.name.clone())
    });
    let lead = Signal::derive(move || {
        let WorkloadId {
            manager,
            namespace,
            kind,
            ..
        } = id.get_value();
        let kind = workload.get().map_or(kind, |it| it.kind.clone());
        if ui.store.pools.read().has_several_managers() {
            format!("{kind} in namespace {namespace}, in cluster {manager}")
        } else {
            format!("{kind} in namespace {namespace}")
        }
    });
    let is_loading = Memo::new(move |_| is_loading(ui, manager.get().as_deref()));
    let content = move || match (workload.get(), answer.get()) {
        (Some(workload), _) => view! { <Answer workload /> }.into_any(),
        (None, Some(answer)) if !is_loading.get() => {
            view! { <NotFound id=id.get_value() answer /> }.into_any()
        }
        (None, _) => view! { <Note text="Loading…" /> }.into_any(),
    };
    let url = Memo::new(move |_| ui.url_of(&route_of(&*workload.get()?), ""));
    let diagnostics = Memo::new(move |_| {
        workload
            .get()
            .map(|it| further_problems(&it))
            .unwrap_or_default()
    });
    let pods = rows(workload.into(), |workload| &workload.pods, pod_row);
    view! {
        <DetailHeading title lead back=(Route::Workloads, "‹ All workloads") />
        <LoadingNote manager />
        <div class="stack" role="status">{content}</div>
        <div class="tools" hidden=move || url.read().is_none()>
            <CopyButton label="Copy link" text=Signal::derive(move || url.get().unwrap_or_default()) />
            <span class="muted grow">"The link shows the current state to anyone whose dashboard has this cluster."</span>
        </div>
        <Panel title="Problems" hidden=Signal::derive(move || diagnostics.read().is_empty())>
            {move || view! { <Problems all=diagnostics.get() /> }}
        </Panel>
        <Show when=move || workload.get().is_some_and(|it| !it.pods.is_empty())>
            <Table name="Pods" columns=COLUMNS rows=pods empty="This workload has no pods." />
        </Show>
    }
}

#[component]
fn Answer(workload: Arc<WorkloadStatus>) -> impl IntoView {
    let tone = state::tone(workload.state, workload.verdict);
    let actor = workload.next_step_by.map(|actor| match actor {
        Actor::User => "The user who owns the workload".to_owned(),
        Actor::Admin => "An admin of the cluster".to_owned(),
    });
    let gpus = (workload.gpus > 0.0).then(|| format_number(workload.gpus));
    view! {
        <div class=format!("panel answer {tone}") part="verdict">
            <p class="verdict">
                <strong>{state::word(workload.state)}</strong>" "
                <span><Prose text=workload.summary.clone() /></span>
            </p>
            <Conditions heading="Next step" texts=Vec::from_iter(workload.next_step.clone()) />
            <Conditions heading="Who acts" texts=Vec::from_iter(actor) />
            <QueueFacts queue=workload.queue.clone() />
            <Blockers heading="Blocked by" manager=Some(workload.manager.clone()) all=workload.blockers.clone() limit=BLOCKERS_SHOWN />
            <Conditions heading="GPUs" texts=Vec::from_iter(gpus) />
            <Conditions heading="Pods" texts=Vec::from_iter(pod_counts(&workload.pods)) />
            {workload.is_partial.then(|| view! { <Note text=PARTIAL /> })}
        </div>
    }
}

/// The diagnostics that say more than the summary and the next step do.
fn further_problems(workload: &WorkloadStatus) -> Vec<Diagnostic> {
    let mut all = workload.diagnostics.clone();
    all.retain(|found| {
        let has_own_help = found.help.is_some() && found.help != workload.next_step;
        has_own_help || !workload.summary.contains(&found.message)
    });
    all
}

/// "1 stuck, 3 running". `None` if there are no pods.
fn pod_counts(pods: &[WorkloadPod]) -> Option<String> {
    let groups = pods.chunk_by(|a, b| a.state == b.state);
    let counts = groups.filter_map(|same| {
        Some(format!(
            "{} {}",
            number(same.len() as i64),
            same.first()?.state.name()
        ))
    });
    counts.reduce(|text, count| format!("{text}, {count}"))
}

#[component]
fn NotFound(id: WorkloadId, answer: Arc<WhyAnswer>) -> impl IntoView {
    let pools = Ui::current().store.pools;
    let error = answer.error.clone();
    let why = move || {
        let pools = pools.read();
        let text = match (pools.not_loaded(None), pools.not_loaded(Some(&id.manager))) {
            (Some(not_loaded), _) => not_loaded.message().to_owned(),
            (None, Some(_)) => format!("No pods are loaded for cluster `{}`.", id.manager),
            (None, None) => error.clone().unwrap_or_else(|| {
                format!(
                    "No {} named `{}` is loaded in namespace `{}`. The workload may have been deleted.",
                    id.kind, id.name, id.namespace
                )
            }),
        };
        view! { <Prose text /> }
    };
    let names = names_in(&answer);
    let answer = Signal::stored(Some(answer));
    view! {
        <div class="panel answer quiet" part="verdict">
            <p class="verdict"><strong>"Not found"</strong>" "<span>{why}</span></p>
            <Nearest names />
            <UnreadNote answer />
        </div>
    }
}

fn pod_row(workload: &WorkloadStatus, pod: &WorkloadPod) -> Row {
    let node = pod
        .node
        .as_ref()
        .map(|node| Cell::node(&workload.manager, node));
    vec![
        Cell::pod(&workload.manager, &workload.namespace, &pod.name),
        state::cell(pod.state, workload.verdict),
        Cell::Text(pod.reason.clone().unwrap_or_default()),
        node.unwrap_or(Cell::text("")),
        Cell::Number(pod.gpus),
    ]
}
