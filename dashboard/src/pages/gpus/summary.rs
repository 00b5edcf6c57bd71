//! The top of the first page: one bar of all physical GPUs.

use super::bar::{FullLegend, GpuBar, parts};
use super::breakdown::{ByModel, ByTeam};
use super::gpu_count;
use crate::components::Prose;
use crate::pages::pools::node_noun;
use crate::store::Query;
use crate::ui::Ui;
use crate::words::count;
use leptos::prelude::*;
use slotwise_api::{ClusterTotal, SlotUnit, Summary, ask};
use std::sync::Arc;

#[component]
pub fn GpuSummary() -> impl IntoView {
    let store = Ui::current().store;
    let answer = Query::new(store, || ask::Summary {}).answer();
    let summary = Memo::new(move |_| answer.get());
    let has_devices = Memo::new(move |_| {
        store
            .pools
            .read()
            .pools
            .iter()
            .any(|pool| pool.unit == Some(SlotUnit::Device))
    });
    let title = move || {
        summary.get().map_or("Loading…".to_owned(), |summary| {
            title(&summary, has_devices.get())
        })
    };
    let states = move || summary.get().map(|summary| view! { <States summary /> });
    let has_gpus = move || {
        summary
            .get()
            .is_some_and(|summary| !summary.models.is_empty())
    };
    view! {
        <section class="panel total" part="total">
            <header><h2>{title}</h2><Clusters /></header>
            {states}
        </section>
        <Show when=has_gpus><div class="columns"><ByModel summary /><ByTeam summary /></div></Show>
    }
}

fn title(summary: &Summary, has_other_devices: bool) -> String {
    let total = summary.gpus.rounded().total;
    if total == 0.0 {
        "No GPUs were found".to_owned()
    } else if has_other_devices {
        gpu_count(total, "physical accelerator")
    } else {
        gpu_count(total, "physical GPU")
    }
}

#[component]
fn States(summary: Arc<Summary>) -> impl IntoView {
    let parts = parts(summary.gpus, summary.usage_known, None);
    let bar = (summary.gpus.total > 0.0)
        .then(|| view! { <GpuBar parts=parts.clone() /><FullLegend parts /> });
    let gaps = summary
        .gaps
        .iter()
        .map(|gap| view! { <p class="gap"><Prose text=gap.message.clone() /></p> });
    view! { {bar}{gaps.collect_view()} }
}

/// What was counted.
#[component]
fn Clusters() -> impl IntoView {
    let pools = Ui::current().store.pools;
    let lines = Memo::new(move |_| {
        let pools = pools.read();
        let line = |cluster| cluster_in_words(cluster, pools.has_several_managers());
        pools.clusters.iter().map(line).collect::<Vec<_>>()
    });
    let items = move || {
        lines
            .get()
            .into_iter()
            .map(|line| view! { <li>{line}</li> })
            .collect_view()
    };
    view! { <ul class="counted muted" aria-label="Counted">{items}</ul> }
}

fn cluster_in_words(cluster: &ClusterTotal, is_named: bool) -> String {
    let manager_type = cluster.manager_type.as_deref();
    let nodes = count(cluster.nodes, node_noun(manager_type));
    let pods = if cluster.usage_known {
        count(cluster.pods, manager_type.map_or("pod", |_| "container"))
    } else {
        "usage unknown".to_owned()
    };
    if is_named {
        format!("{}: {nodes}, {pods}", cluster.manager)
    } else {
        format!("{nodes}, {pods}")
    }
}
