//! CPU work on GPU nodes, and the switch that previews the cure.

use super::{data, heading};
use crate::erased::{derived, live, memo};
use crate::parts::problems::problems;
use crate::parts::table::{Cell, table, text, whole};
use crate::parts::{button, copy_button, note, number, panel, snippet, stat, switch};
use crate::route::Route;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_policy::{CpuPreference, Drifter, Site};

fn pod(each: &Drifter) -> Vec<Cell> {
    let node = Cell::Link(
        each.node.clone(),
        Route::Node(each.manager.clone(), each.node.clone()),
    );
    vec![
        text(&each.name),
        text(&each.namespace),
        node,
        Cell::Number(each.cpu),
        Cell::Number(each.memory / 1_073_741_824.0),
        whole(each.stranded_on_node),
    ]
}

pub fn view(ui: Ui) -> AnyView {
    let store = ui.store;
    let drift = memo(move || store.ask(Site::drift));
    let is_on = memo(move || store.ask(|site| site.settings().prefer_cpu_nodes.is_some()));
    let prefer = move |preference: Option<CpuPreference>| {
        data::change_settings(store, |settings| settings.prefer_cpu_nodes = preference)
    };
    let advice = move || {
        let drift = drift.read();
        let offer = drift.suggestion.clone().map(|better| {
            button(format!("Use the label {}", better.key), move || {
                prefer(Some(better.clone()))
            })
        });
        view! { {problems(&drift.diagnostics, None)} <div class="tools">{offer}</div> }
    };
    let placements = memo(move || {
        let cells = |each: &slotwise_policy::CpuPlacement| {
            [each.nodes, each.gpu_nodes_before, each.gpu_nodes_after]
                .map(|nodes| whole(nodes as i64))
        };
        drift
            .read()
            .pools
            .iter()
            .map(|each| {
                std::iter::once(text(&each.label))
                    .chain(cells(each))
                    .collect()
            })
            .collect()
    });
    let patch = memo(move || drift.read().patch.clone());
    let paste = move || {
        match patch.get() {
        patch if patch.yaml.is_empty() => note("The config has this preference already."),
        patch => view! {
            {note(&patch.place)}
            {store.ask(|site| site.config().starts_with("# Only the fields")).then(|| note("This page has only the scheduling fields of your config, so take only the `affinity` from here. `slotwise explain drift` merges it into the whole file."))}
            {snippet("Copy the YAML", Signal::stored(patch.yaml))}
            <div class="tools">{patch.config.map(|config| copy_button("Copy the whole config", Signal::stored(config)))}</div>
        }
        .into_any(),
    }
    };
    let figures = move || {
        drift.with(|drift| {
            (
                stat(
                    number(drift.pods.len() as i64),
                    "pods without GPUs on GPU nodes",
                ),
                stat(number(drift.stranded), "GPUs that they strand"),
            )
        })
    };
    view! {
        {heading("CPU work on GPU nodes", "Big GPU nodes look emptiest to the scheduler, so pods without GPUs drift onto them, and leave too little CPU or memory for the GPUs.")}
        <div class="columns">
            {panel("Now", view! { <div class="stats">{live(figures)}</div>{note("DaemonSets are left out.")} })}
            {panel("The cure", view! {
                {switch("Prefer CPU nodes", is_on.into(), move |on| prefer(on.then(CpuPreference::default)))}
                {note("A soft affinity for new pods without GPUs. They still spill onto GPU nodes when the others are full. This only previews it, here and in the validator.")}
                {live(advice)}
            })}
        </div>
        <div class="columns" hidden=derived(move || !is_on.get())>
            {panel("YAML to paste", live(paste))}
            {table(ui, "Where a task without GPUs goes", &["Pool", "#Open nodes", "#GPU nodes preferred before", "#After"], "No pool has been counted.", placements)}
        </div>
        {table(ui, "Pods without GPUs", &["Pod", "Namespace", "Node", "#CPU", "#Memory (Gi)", "#Stranded on the node"], "None is on a GPU node.", memo(move || drift.read().pods.iter().map(pod).collect()))}
    }
    .into_any()
}
