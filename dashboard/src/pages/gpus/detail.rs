//! The nodes and workloads behind a number of the summary.

use super::bar::is_known_without_pods;
use super::gpu_count;
use crate::components::table::Column::{Cluster, Number, Optional, Text};
use crate::components::table::{Cell, Column, Row, Table, rows};
use crate::components::{Choice, Heading, Note, Prose, Select};
use crate::store::Query;
use crate::ui::Ui;
use crate::words::{first_few, non_empty};
use leptos::prelude::*;
use slotwise_api::{GpuDetail, GpuQuery, GpuState, NotLoaded, Summary, ask};
use std::collections::BTreeSet;
use std::sync::Arc;

const LEAD: &str = "The nodes and workloads behind each number of the first page. A MIG partition \
    or a time slice counts as its fraction of a card.";
const NODES_SHOWN: usize = 4;
const COLUMNS: &[Column] = &[
    Text("Name"),
    Optional(&Text("Namespace")),
    Cluster,
    Text("Model"),
    Text("State"),
    Number("GPUs"),
    Optional(&Text("Runs on")),
    Optional(&Text("Why")),
];

struct Listing {
    details: Arc<Vec<GpuDetail>>,
    is_usage_known: bool,
}

fn state_named(name: &str) -> Option<GpuState> {
    GpuState::ALL.into_iter().find(|state| state.name() == name)
}

#[component]
pub fn GpusPage() -> impl IntoView {
    let ui = Ui::current();
    let [state, model, team] = ["state", "model", "team"].map(|key| ui.navigation.param(key));
    let query = Memo::new(move |_| GpuQuery {
        state: state_named(&state.read()),
        model: non_empty(&model.read()),
        team: non_empty(&team.read()),
    });
    let summary = Query::new(ui.store, || ask::Summary {}).answer();
    let details = Query::new(ui.store, move || ask::ExplainGpus { query: query.get() }).answer();
    // Without pods, held GPUs look free, so a list of the free GPUs would be wrong.
    let lacks_pods = Memo::new(move |_| {
        let needs_pods = query
            .read()
            .state
            .is_some_and(|it| !is_known_without_pods(it));
        needs_pods && summary.get().is_some_and(|it| !it.usage_known)
    });
    let listing = Signal::derive(move || {
        Some(Arc::new(Listing {
            details: if lacks_pods.get() {
                Arc::default()
            } else {
                details.get()?
            },
            is_usage_known: summary.get()?.usage_known,
        }))
    });
    let rows = rows(listing, |listing| &listing.details, row);
    let empty = Signal::derive(move || match ui.store.pools.read().not_loaded(None) {
        _ if lacks_pods.get() => "Unknown until the pods of every cluster are loaded.",
        Some(not_loaded @ (NotLoaded::Cluster | NotLoaded::Pods)) => not_loaded.message(),
        _ => "No GPU matches these choices.",
    });
    let total = move || {
        let listing = listing.get().filter(|it| !it.details.is_empty())?;
        let gpus = listing.details.iter().map(|it| it.gpus).sum();
        Some(match query.read().state {
            Some(state) => format!(
                "{}: {}.",
                gpu_count(gpus, &format!("{} GPU", state.name())),
                state.meaning()
            ),
            None => format!("{}.", gpu_count(gpus, "GPU")),
        })
    };
    let gaps = move || {
        let gaps = summary.get()?.gaps.clone().into_iter();
        Some(
            gaps.map(|gap| view! { <p class="notice"><Prose text=gap.message /></p> })
                .collect_view(),
        )
    };
    let usual = move || {
        Some(
            usual_pods(&*summary.get()?, &query.read())
                .into_iter()
                .map(|text| view! { <Note text /> })
                .collect_view(),
        )
    };
    let states =
        Memo::new(|_| Choice::none_or("All", &GpuState::ALL.map(|it| it.name().to_owned())));
    let models = choices(summary, model, |all| {
        all.models.iter().map(|it| it.model.clone()).collect()
    });
    let teams = choices(summary, team, |all| {
        all.teams.iter().map(|it| it.name.clone()).collect()
    });
    view! {
        <Heading title="GPUs" lead=LEAD />
        <div class="tools fields">
            <Select label="State" choices=states chosen=state />
            <Select label="Model" choices=models chosen=model />
            <Select label="Team" choices=teams chosen=team />
        </div>
        {gaps}
        <div class="heading"><p role="status"><b>{total}</b></p>{usual}</div>
        <Table name="Nodes and workloads" columns=COLUMNS rows empty />
    }
}

/// A link may name a model or a team that is not loaded, so the chosen name is always a choice.
fn choices(
    summary: Signal<Option<Arc<Summary>>>,
    chosen: RwSignal<String>,
    names: fn(&Summary) -> Vec<String>,
) -> Memo<Vec<Choice>> {
    Memo::new(move |_| {
        let mut all = BTreeSet::new();
        all.extend(summary.get().map(|it| names(&it)).unwrap_or_default());
        all.extend(non_empty(&chosen.read()));
        Choice::none_or("All", &Vec::from_iter(all))
    })
}

/// The size that tells free from stranded, for each model in a list of either.
fn usual_pods(summary: &Summary, query: &GpuQuery) -> Vec<String> {
    let mut sentences = Vec::new();
    for model in &summary.models {
        let listed = match query.state {
            Some(GpuState::Free) => model.gpus.free,
            Some(GpuState::Stranded) => model.gpus.stranded,
            _ => 0.0,
        };
        if summary.usage_known
            && listed > 0.0
            && query.model.as_ref().is_none_or(|it| *it == model.model)
        {
            sentences.push(format!(
                "The usual pod on {} has {}.",
                model.model, model.usual_pod.description
            ));
        }
    }
    sentences
}

fn row(listing: &Listing, detail: &GpuDetail) -> Row {
    let nodes = match detail.nodes.as_slice() {
        [node] => Cell::node(&detail.manager, node),
        several => Cell::Shortened {
            shown: first_few(several, NODES_SHOWN, String::clone),
            whole: several.join(", "),
        },
    };
    let (name, namespace, runs_on) = match &detail.workload {
        // An agent's task has no namespace, and no page.
        Some(task) if task.namespace.is_empty() => (Cell::text(&task.name), "", nodes),
        Some(it) => (
            Cell::workload(&detail.manager, &it.namespace, &it.kind, &it.name),
            it.namespace.as_str(),
            nodes,
        ),
        None => (nodes, "", Cell::text("")),
    };
    let is_known =
        listing.is_usage_known || detail.workload.is_some() || is_known_without_pods(detail.state);
    let (state, reason) = if is_known {
        (detail.state.name(), detail.reason.as_str())
    } else {
        ("unknown", "")
    };
    vec![
        name,
        Cell::text(namespace),
        Cell::text(&detail.manager),
        Cell::text(&detail.model),
        Cell::text(state),
        Cell::Number(detail.gpus),
        runs_on,
        Cell::Prose(reason.to_owned()),
    ]
}
