//! CPU work on GPU nodes, and the switch that previews a fix.

mod preference;

use crate::components::table::Column::{Cluster, Number, Text};
use crate::components::table::{Cell, Column, Row, Table, rows};
use crate::components::{Heading, Note, Panel, Stat, UsageNote, if_loaded};
use crate::store::Query;
use crate::ui::Ui;
use crate::words::{GIBIBYTE, number};
use leptos::prelude::*;
use preference::{Patch, Placements, PreferencePanel};
use slotwise_api::{Drift, Drifter, ask};
use std::sync::Arc;

const LEAD: &str = "Big GPU nodes look emptiest to the scheduler, so it puts pods without GPUs on \
    them. These pods can leave too little CPU or memory for the GPUs.";

/// `None` until the answer has arrived.
type Answer = Signal<Option<Arc<Drift>>>;

#[component]
pub fn DriftPage() -> impl IntoView {
    let store = Ui::current().store;
    let drift = Query::new(store, || ask::Drift {}).answer();
    let is_on = Memo::new(move |_| store.overview.read().settings.prefer_cpu_nodes.is_some());
    view! {
        <Heading title="CPU work on GPU nodes" lead=LEAD />
        <UsageNote />
        <div class="columns"><Now drift /><PreferencePanel drift is_on /></div>
        <div class="columns" hidden=move || !is_on.get()><Patch drift /><Placements drift /></div>
        <PodsWithoutGpus drift />
    }
}

#[component]
fn Now(drift: Answer) -> impl IntoView {
    let pools = Ui::current().store.pools;
    let stats = move || {
        let drift = drift.get()?;
        let is_known = pools.read().not_loaded(None).is_none();
        let figure = |value| {
            if is_known {
                number(value)
            } else {
                "Unknown".to_owned()
            }
        };
        let (pods, stranded) = (figure(drift.pods.len() as i64), figure(drift.stranded));
        Some(view! {
            <Stat value=pods name="pods without GPUs on GPU nodes" />
            <Stat value=stranded name="GPUs stranded by these pods" />
        })
    };
    view! {
        <Panel title="Now">
            <div class="stats">{stats}</div>
            <Note text="DaemonSet pods are not counted." />
        </Panel>
    }
}

#[component]
fn PodsWithoutGpus(drift: Answer) -> impl IntoView {
    const COLUMNS: &[Column] = &[
        Text("Pod"),
        Text("Namespace"),
        Cluster,
        Text("Node"),
        Number("CPU"),
        Number("Memory (Gi)"),
        Number("Stranded on the node"),
    ];
    fn row(_: &Drift, pod: &Drifter) -> Row {
        vec![
            Cell::pod(&pod.manager, &pod.namespace, &pod.name),
            Cell::text(&pod.namespace),
            Cell::text(&pod.manager),
            Cell::node(&pod.manager, &pod.node),
            Cell::Number(pod.cpu),
            Cell::Number(pod.memory / GIBIBYTE),
            Cell::whole(pod.stranded_on_node),
        ]
    }
    let rows = rows(drift, |drift| &drift.pods, row);
    view! { <Table name="Pods without GPUs" columns=COLUMNS rows empty=if_loaded("No such pod is on a GPU node.") /> }
}
