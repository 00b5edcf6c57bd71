//! The preference for CPU nodes: its switch, its YAML and its effect.

use super::Answer;
use crate::components::table::Column::{Number, Text};
use crate::components::table::{Cell, Column, Row, Table, rows};
use crate::components::{Button, CopyButton, Note, Panel, Problems, Snippet, Switch};
use crate::sources::site::change_settings;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{CpuPlacement, CpuPreference, Drift, PreferencePatch};

const ABOUT: &str = "Adds a preferred node affinity to new pods without GPUs. They still use GPU nodes \
    when the other nodes are full. The switch only previews the change, here and in the validator.";
const REDUCED: &str = "This page has only the scheduling fields of your config, so copy only the \
    `affinity` from here. `slotwise explain drift` merges it into the whole file.";

#[component]
pub fn PreferencePanel(drift: Answer, is_on: Memo<bool>) -> impl IntoView {
    let store = Ui::current().store;
    let prefer = move |preference: Option<CpuPreference>| {
        change_settings(store, move |it| it.prefer_cpu_nodes.clone_from(&preference));
    };
    let set = move |is_on: bool| prefer(is_on.then(CpuPreference::default));
    let problems = move || {
        let all = drift.get()?.diagnostics.clone();
        Some(view! { <Problems all /> })
    };
    let offer = move || {
        let better = drift.get()?.suggestion.clone()?;
        let label = format!("Use the label {}", better.key);
        Some(view! { <Button label action=move || prefer(Some(better.clone())) /> })
    };
    view! {
        <Panel title="Keep CPU work off GPU nodes">
            <div hidden=move || store.is_on_server.get()><Switch label="Prefer CPU nodes" is_on set /></div>
            <Note text=ABOUT />
            {problems}
            <div class="tools" hidden=move || store.is_on_server.get()>{offer}</div>
        </Panel>
    }
}

#[component]
pub fn Patch(drift: Answer) -> impl IntoView {
    let patch = Memo::new(move |_| Some(drift.get()?.patch.clone()));
    view! {
        <Panel title="YAML to paste">
            {move || patch.get().map(|patch| view! { <PatchText patch /> })}
        </Panel>
    }
}

#[component]
fn PatchText(patch: PreferencePatch) -> impl IntoView {
    if patch.yaml.is_empty() {
        return view! { <Note text="The config has this preference already." /> }.into_any();
    }
    let overview = Ui::current().store.overview;
    let whole = patch.config.map(Signal::stored).map(|text| {
        view! { <CopyButton label="Copy the whole config" text /> }
    });
    view! {
        <Note text=patch.place />
        <Show when=move || overview.read().config_is_reduced><Note text=REDUCED /></Show>
        <Snippet label="Copy the YAML" text=patch.yaml />
        <div class="tools">{whole}</div>
    }
    .into_any()
}

#[component]
pub fn Placements(drift: Answer) -> impl IntoView {
    const COLUMNS: &[Column] = &[
        Text("Pool"),
        Number("Open nodes"),
        Number("GPU nodes preferred before"),
        Number("After"),
    ];
    fn row(_: &Drift, pool: &CpuPlacement) -> Row {
        vec![
            Cell::text(&pool.label),
            Cell::whole(pool.nodes as i64),
            Cell::whole(pool.gpu_nodes_before as i64),
            Cell::whole(pool.gpu_nodes_after as i64),
        ]
    }
    let rows = rows(drift, |drift| &drift.pools, row);
    let empty = "No pool has been counted.";
    view! { <Table name="Where a task without GPUs goes" columns=COLUMNS rows empty /> }
}
