//! Who holds the GPUs.

use crate::components::table::Column::{Number, Optional, Text};
use crate::components::table::{Cell, Column, Row, Table, rows};
use crate::components::{Choice, Heading, Note, Panel, Select, SuggestingField, UsageNote};
use crate::store::Query;
use crate::ui::Ui;
use crate::words::{count, first_few, non_empty, number};
use leptos::prelude::*;
use slotwise_api::{NotLoaded, Team, ask};
use std::sync::Arc;

const LEAD: &str = "The GPUs that each team holds, waits for and may use. A team is a namespace, \
    or the value of a label on the pod or on its namespace.";
const USUAL_LABELS: [&str; 5] = [
    "team",
    "app.kubernetes.io/part-of",
    "determined.ai/user",
    "hub.jupyter.org/username",
    "kueue.x-k8s.io/queue-name",
];
const IN_THE_CHART: usize = 15;
const QUEUES_SHOWN: usize = 6;
const COLUMNS: &[Column] = &[
    Text("Team"),
    Number("Held"),
    Number("Pending"),
    Number("Allowed"),
    Number("Of which slices"),
    Number("Other devices"),
    Optional(&Text("ClusterQueues")),
];

#[component]
pub fn TeamsPage() -> impl IntoView {
    let ui = Ui::current();
    let (label, manager) = (ui.navigation.param("by"), ui.navigation.param("manager"));
    let cluster = move || non_empty(&manager.read()).or(ui.options.read().manager.clone());
    let question = move || ask::Teams {
        manager: cluster(),
        group_by: non_empty(label.read().trim()),
    };
    let teams = Query::new(ui.store, question).answer();
    let choices = Memo::new(move |_| Choice::none_or("All", &ui.store.cluster_names()));
    let rows = rows(teams, |teams| teams, |_, team| row(team));
    let empty = Signal::derive(move || {
        let not_loaded = ui.store.pools.read().not_loaded(cluster().as_deref());
        not_loaded.map_or(
            "No loaded pod holds or waits for a GPU.",
            NotLoaded::message,
        )
    });
    let known = Signal::stored(USUAL_LABELS.map(str::to_owned).to_vec());
    view! {
        <Heading title="Teams" lead=LEAD />
        <UsageNote />
        <div class="tools">
            <SuggestingField label="Group by label" value=label known />
            <div hidden=move || { choices.read().len() < 3 }><Select label="Cluster" choices chosen=manager /></div>
        </div>
        <Chart teams />
        <Table name="GPUs by team" columns=COLUMNS rows empty />
    }
}

fn row(team: &Team) -> Row {
    let allowed = match team.quota {
        Some(quota) => Cell::whole(quota),
        None if team.quota_known => Cell::Figure("No quota of its own".to_owned(), f64::MAX),
        None => Cell::unknown(),
    };
    vec![
        Cell::text(&team.name),
        Cell::whole(team.gpus),
        Cell::whole(team.pending),
        allowed,
        Cell::whole(team.gpu_parts),
        Cell::whole(team.other_devices),
        Cell::Shortened {
            shown: first_few(&team.queues, QUEUES_SHOWN, String::clone),
            whole: team.queues.join(", "),
        },
    ]
}

#[component]
fn Chart(teams: Signal<Option<Arc<Vec<Team>>>>) -> impl IntoView {
    let largest = Memo::new(move |_| {
        teams
            .get()
            .iter()
            .flat_map(|all| all.iter().take(IN_THE_CHART))
            .cloned()
            .collect::<Vec<_>>()
    });
    let bars = move || {
        let shown = largest.get();
        let reach = |team: &Team| (team.gpus + team.pending).max(team.quota.unwrap_or(0));
        let scale = shown.iter().map(reach).max().unwrap_or(0).max(1);
        shown
            .into_iter()
            .map(|team| view! { <Bar team scale /> })
            .collect_view()
    };
    let rest = move || {
        let left_out = teams.get()?.len().saturating_sub(IN_THE_CHART);
        let text = format!("The table has {}.", count(left_out, "more team"));
        (left_out > 0).then(|| view! { <Note text /> })
    };
    view! {
        <Panel title="Held, Pending and allowed" hidden=Signal::derive(move || largest.read().is_empty())>
            <ul class="chart">{bars}</ul>
            <ul class="legend">
                <li><i class="used"></i>"held"</li>
                <li><i class="stranded"></i>"Pending"</li>
                <li><i class="quota"></i>"quota"</li>
            </ul>
            {rest}
        </Panel>
    }
}

#[component]
fn Bar(team: Team, scale: i64) -> impl IntoView {
    let share = move |gpus: i64| format!("{}%", 100.0 * gpus as f64 / scale as f64);
    let allowed = team
        .quota
        .map(|quota| format!(" of {}", number(quota)))
        .unwrap_or_default();
    let pending = if team.pending > 0 {
        format!(", {} Pending", number(team.pending))
    } else {
        String::new()
    };
    let others = match team.other_devices {
        0 => String::new(),
        devices => format!(" + {}", count(devices as usize, "other device")),
    };
    view! {
        <li>
            <b>{team.name}</b>
            <div class="bar" part="bar" aria-hidden="true">
                <i class="used" hidden=team.gpus == 0 style:width=share(team.gpus)></i>
                <i class="stranded" hidden=team.pending == 0 style:width=share(team.pending)></i>
                {team.quota.map(|quota| view! { <i class="quota" style:left=share(quota)></i> })}
            </div>
            <span class="muted">{format!("{}{allowed}{others}{pending}", number(team.gpus))}</span>
        </li>
    }
}
