//! The summary by model and by team.

use super::GpuLink;
use super::bar::{GpuBar, ShortLegend, parts};
use crate::bridge::format_number;
use crate::components::{Limit, Panel, ShowMore};
use leptos::prelude::*;
use slotwise_api::{GpuQuery, ModelGpus, Summary, TeamGpus};
use std::collections::HashMap;
use std::sync::Arc;

const MODELS_SHOWN: usize = 4;
const TEAMS_SHOWN: usize = 6;

/// `None` until the answer has arrived.
type Answer = Memo<Option<Arc<Summary>>>;

#[component]
pub fn ByModel(summary: Answer) -> impl IntoView {
    let limit = Limit::new(MODELS_SHOWN);
    let total = Signal::derive(move || summary.get().map_or(0, |it| it.models.len()));
    let items = move || {
        let summary = summary.get()?;
        let item = |model: &ModelGpus| view! { <Model model=model.clone() is_usage_known=summary.usage_known /> };
        Some(
            summary
                .models
                .iter()
                .take(limit.get())
                .map(item)
                .collect_view(),
        )
    };
    view! {
        <Panel title="By model">
            <ul class="breakdown models">{items}</ul>
            <ShowMore limit total noun="models" />
        </Panel>
    }
}

#[component]
fn Model(model: ModelGpus, is_usage_known: bool) -> impl IntoView {
    let parts = parts(model.gpus, is_usage_known, Some(&model.model));
    let gpus = GpuQuery {
        model: Some(model.model.clone()),
        ..GpuQuery::default()
    };
    let usual_pod = is_usage_known.then(|| format!("Usual pod: {}", model.usual_pod.description));
    view! {
        <li>
            <div class="name"><GpuLink gpus text=model.model />" "<b>{format_number(model.gpus.rounded().total)}</b></div>
            <div>
                <GpuBar parts=parts.clone() />
                <ShortLegend parts />
                <p class="muted">{usual_pod}</p>
            </div>
        </li>
    }
}

/// What one team holds.
#[derive(Clone, PartialEq)]
struct Holdings {
    team: String,
    total: f64,
    models: Vec<TeamGpus>,
}

/// The team with the most GPUs comes first.
fn by_team(rows: &[TeamGpus]) -> Vec<Holdings> {
    let mut teams: HashMap<&str, Vec<TeamGpus>> = HashMap::new();
    for row in rows {
        teams.entry(&row.name).or_default().push(row.clone());
    }
    let mut all = Vec::new();
    for (team, models) in teams {
        all.push(Holdings {
            team: team.to_owned(),
            total: models.iter().map(|it| it.gpus).sum(),
            models,
        });
    }
    all.sort_unstable_by(|a, b| b.total.total_cmp(&a.total).then(a.team.cmp(&b.team)));
    all
}

#[component]
pub fn ByTeam(summary: Answer) -> impl IntoView {
    let limit = Limit::new(TEAMS_SHOWN);
    let teams = Memo::new(move |_| {
        summary
            .get()
            .map(|it| by_team(&it.teams))
            .unwrap_or_default()
    });
    let total = Signal::derive(move || teams.read().len());
    let items = move || {
        let teams = teams.read();
        let largest = teams.first()?.total;
        let item = |holdings: &Holdings| view! { <Team holdings=holdings.clone() largest /> };
        Some(teams.iter().take(limit.get()).map(item).collect_view())
    };
    let note = move || match (summary.get().is_some_and(|it| it.usage_known), total.get()) {
        (true, 0) => "No pod holds a GPU.",
        (true, _) => "The GPUs that each namespace holds, working or stuck.",
        (false, 0) => "Unknown until pods are loaded.",
        (false, _) => "Teams may hold more than this, because not all pods are loaded.",
    };
    view! {
        <Panel title="By team">
            <ul class="breakdown teams" hidden=move || total.get() == 0>{items}</ul>
            <ShowMore limit total noun="teams" />
            <p class="muted more">{note}</p>
        </Panel>
    }
}

#[component]
fn Team(holdings: Holdings, largest: f64) -> impl IntoView {
    let Holdings {
        team,
        total,
        models,
    } = holdings;
    let query = |model| GpuQuery {
        state: None,
        model,
        team: Some(team.clone()),
    };
    let model = |row: TeamGpus| {
        let text = format!("{} × {}", format_number(row.gpus), row.model);
        view! { <li><GpuLink gpus=query(Some(row.model)) text subject=row.name /></li> }
    };
    let (gpus, models) = (query(None), models.into_iter().map(model).collect_view());
    let width = format!("{}%", (100.0 * total / largest).round() as i64);
    view! {
        <li>
            <div class="name"><GpuLink gpus text=team />" "<b>{format_number(total)}</b></div>
            <div>
                <div class="bar" part="bar" aria-hidden="true"><i class="held" style:width=width></i></div>
                <ul class="legend">{models}</ul>
            </div>
        </li>
    }
}
