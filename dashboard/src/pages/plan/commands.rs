//! The kubectl commands of a plan, or of each of its waves. Slotwise never runs them.

use super::Answer;
use crate::components::table::Column::Text;
use crate::components::table::{Cell, Column, Row, Table, rows};
use crate::components::{Limit, Note, Panel, ShowMore, Snippet};
use crate::words::{count, first_few, number};
use leptos::prelude::*;
use slotwise_api::{Plan, PlanOutcome, Undrainable, WaveCommands};

const WAVES_SHOWN: usize = 8;
const NODES_SHOWN: usize = 12;
const ABOUT_WAVES: &str = "Drain a wave, do your work on its nodes, and uncordon them. Wait until the moved pods are \
    ready before you start the next wave. Slotwise runs none of these commands.";

#[component]
pub fn Commands(plan: Answer) -> impl IntoView {
    let script = Memo::new(move |_| {
        plan.get()
            .map(|it| it.commands.join("\n"))
            .unwrap_or_default()
    });
    let note = move || {
        Some(match plan.get()?.outcome {
            PlanOutcome::Harmless => "Slotwise runs none of these commands.",
            PlanOutcome::Harmful => "These commands do the harm that is listed above.",
            PlanOutcome::Unknown => "Slotwise cannot tell whether these commands do harm.",
        })
    };
    view! {
        <Panel title="Commands" hidden=Signal::derive(move || script.read().is_empty())>
            <p class="muted">{note}</p>
            {move || view! { <Snippet label="Copy" text=script.get() /> }}
        </Panel>
    }
}

#[component]
pub fn Waves(plan: Answer) -> impl IntoView {
    let limit = Limit::new(WAVES_SHOWN);
    let total = Signal::derive(move || plan.get().map_or(0, |it| it.waves.len()));
    let shown = Memo::new(move |_| {
        let plan = plan.get()?;
        let waves = plan
            .waves
            .iter()
            .cloned()
            .zip(plan.wave_commands.iter().cloned());
        Some(waves.take(limit.get()).enumerate().collect::<Vec<_>>())
    });
    let waves = move || shown.get().unwrap_or_default();
    // Keyed by all that a wave shows, so that "Show more" draws only the new waves.
    let key = |(index, (_, commands)): &(usize, (Vec<String>, WaveCommands))| {
        (*index, commands.drain.clone())
    };
    let wave = |(index, (nodes, commands))| view! { <Wave index nodes commands /> };
    view! {
        <Panel title="Waves" hidden=Signal::derive(move || total.get() == 0)>
            <Note text=ABOUT_WAVES />
            <ul class="waves"><For each=waves key children=wave /></ul>
            <ShowMore limit total noun="waves" />
        </Panel>
    }
}

#[component]
fn Wave(index: usize, nodes: Vec<String>, commands: WaveCommands) -> impl IntoView {
    let title = format!(
        "Wave {}, {}",
        number(index as i64 + 1),
        count(nodes.len(), "node")
    );
    view! {
        <li>
            <p><b>{title}</b>": "{first_few(&nodes, NODES_SHOWN, String::clone)}</p>
            <Snippet label="Copy drain" text=commands.drain />
            <Snippet label="Copy uncordon" text=commands.uncordon />
        </li>
    }
}

#[component]
pub fn UndrainableNodes(plan: Answer) -> impl IntoView {
    const COLUMNS: &[Column] = &[Text("Node"), Text("Reason")];
    fn row(plan: &Plan, it: &Undrainable) -> Row {
        // A plan is about one cluster, and its pools name that cluster.
        let node = match plan.pools.first() {
            Some(pool) => Cell::node(&pool.manager, &it.node),
            None => Cell::text(&it.node),
        };
        vec![node, Cell::Prose(it.reason.clone())]
    }
    let rows = rows(plan, |plan| &plan.undrainable, row);
    view! { <Table name="Nodes in no wave" columns=COLUMNS rows empty="Every node is in a wave." /> }
}
