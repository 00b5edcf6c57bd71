//! One pool: where every slot went.

mod map;
mod names;
mod tables;

use super::pools::{Figures, PoolFigures};
use crate::components::{Choice, DetailHeading, Note, Panel, Select, Stat};
use crate::store::Query;
use crate::ui::Ui;
use crate::words::{count, first_few, non_empty, number};
use leptos::prelude::*;
use map::NodeMap;
use slotwise_api::{Overlap, PoolDetail, Share, Startable, ask};
use std::sync::Arc;
use tables::{Groups, Holders, Nodes, PendingPods, StrandingPods, Sums, Tasks};

const SHARES_SHOWN: usize = 8;

/// `None` until the answer has arrived, or if there is no such pool.
type Detail = Signal<Option<Arc<PoolDetail>>>;

#[component]
pub fn PoolPage(manager: String, name: String) -> impl IntoView {
    let group_by = Ui::current().navigation.param("by");
    let own_name = name.clone();
    let question = move || ask::ExplainPool {
        name: name.clone(),
        manager: Some(manager.clone()),
        group_by: non_empty(&group_by.read()),
    };
    let answer = Query::new(Ui::current().store, question).answer();
    let detail = Signal::derive(move || answer.get().flatten());
    let title = Signal::derive(move || match detail.get() {
        Some(detail) => detail.pool.label.clone(),
        None => own_name.clone(),
    });
    let lead = Signal::derive(move || match answer.get() {
        Some(Some(detail)) => detail.pool.description.clone(),
        Some(None) => "There is no such pool.".to_owned(),
        None => "Loading…".to_owned(),
    });
    // Agents have no labels, and do not show what is queued.
    let has_pods = Memo::new(move |_| detail.get().is_none_or(|it| it.pool.manager_type.is_none()));
    // The summary says why a pool has no counts, such as that its cluster is not loaded.
    let is_counted = Memo::new(move |_| detail.get().is_none_or(|it| it.pool.slots.is_some()));
    let knows_use = Memo::new(move |_| detail.get().is_none_or(|it| it.pool.usage_known));
    view! {
        <DetailHeading title lead />
        <div class="stack" hidden=move || detail.read().is_none()>
            <div class="columns">
                <Summary detail />
                <Show when=move || knows_use.get()><StartableTasks detail /></Show>
            </div>
            <Show when=move || knows_use.get()><Panel title="Map"><NodeMap detail /></Panel></Show>
            <Show when=move || is_counted.get()>
                <Show when=move || has_pods.get()><Grouping detail group_by /></Show>
                <Nodes detail />
            </Show>
            <Show when=move || knows_use.get() && has_pods.get()>
                <StrandingPods detail /><PendingPods detail /><Sums detail /><Holders detail />
            </Show>
            <Show when=move || knows_use.get() && !has_pods.get()><Tasks detail /></Show>
        </div>
    }
}

#[component]
fn Summary(detail: Detail) -> impl IntoView {
    let figures = move || {
        let figures = Figures::of(&detail.get()?.pool);
        Some(view! { <PoolFigures figures /> })
    };
    let sharing = move || {
        let text = sharing_in_words(detail.get()?.overlap.as_ref()?)?;
        Some(view! { <Note text /> })
    };
    view! { <section class="panel card" part="card">{figures}{sharing}</section> }
}

fn sharing_in_words(overlap: &Overlap) -> Option<String> {
    if overlap.shared == 0 {
        return None;
    }
    let share = |share: &Share| format!("`{}` ({})", share.name, number(share.slots));
    let others = first_few(&overlap.with, SHARES_SHOWN, share);
    Some(format!(
        "This pool shares {} of its slots with {others}.",
        number(overlap.shared)
    ))
}

#[component]
fn StartableTasks(detail: Detail) -> impl IntoView {
    let stat = |size: &Startable| {
        let (value, slots) = (number(size.tasks), count(size.slots as usize, "slot"));
        view! { <Stat value name=format!("of {slots}") /> }
    };
    let stats = move || Some(detail.get()?.startable.iter().map(stat).collect_view());
    let note = move || {
        let text = match detail.get()?.pool.manager_type.as_deref() {
            Some("slurm" | "pbs") => "The Slurm or PBS queue decides when a task starts.",
            _ => "Each number assumes that no other task starts.",
        };
        Some(view! { <Note text /> })
    };
    view! {
        <Panel title="Tasks that start now">
            <div class="stats">{stats}</div>
            {note}
        </Panel>
    }
}

#[component]
fn Grouping(detail: Detail, group_by: RwSignal<String>) -> impl IntoView {
    let choices = Memo::new(move |_| match detail.get() {
        Some(detail) => Choice::none_or("No label", &detail.label_keys),
        None => Vec::new(),
    });
    view! {
        <div class="tools"><Select label="Group nodes by" choices chosen=group_by /></div>
        <div hidden=move || group_by.read().is_empty()><Groups detail /></div>
    }
}
