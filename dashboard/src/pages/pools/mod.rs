//! The first page: physical GPUs, what needs attention, a card for each pool, and the queues.

mod card;
mod export;

pub use card::{Figures, PoolFigures, node_noun};

use super::attention::Attention;
use super::gpus::GpuSummary;
use super::queues::Queues;
use crate::components::{Problems, Prose, ScreenReaderHeading};
use crate::tasks::{drawn_so_far, next_task, rerun};
use crate::ui::{Event, Options, Ui};
use crate::words::count;
use card::PoolCard;
use leptos::prelude::*;
use slotwise_api::{Pool, PoolRef, Severity};
use std::sync::Arc;

/// Drawing more new cards than this in one frame would make the page unresponsive.
const CARDS_AT_ONCE: usize = 4;
const CARDS_LEAD: &str = "Each pool counts slots for a task of one slot. The physical GPUs above are counted for a pod of the usual size, so fewer may be free.";

impl Options {
    /// Whether the element shows the whole site, with its summary and findings.
    fn shows_site(&self) -> bool {
        !self.compact && self.pool.is_none()
    }

    pub(super) fn shows_manager(&self, manager: &str) -> bool {
        self.manager.as_ref().is_none_or(|wanted| wanted == manager)
    }

    fn shows_pool(&self, pool: &Pool) -> bool {
        let is_named = self.pool.as_ref().is_none_or(|wanted| *wanted == pool.name);
        is_named && self.shows_manager(&pool.manager)
    }
}

#[component]
pub fn PoolsPage() -> impl IntoView {
    let Ui {
        standalone,
        store,
        options,
        ..
    } = Ui::current();
    // The attention list covers only Kubernetes, and the cards say what else is not loaded.
    let has_attention = Memo::new(move |_| standalone && !store.cluster_names().is_empty());
    let shows_site = Memo::new(move |_| options.read().shows_site());
    // The summary counts every cluster, so an element that shows one of several has none.
    let has_summary = Memo::new(move |_| {
        let (pools, options) = (store.pools.read(), options.read());
        let shows_all = pools
            .clusters
            .iter()
            .all(|it| options.shows_manager(&it.manager));
        options.shows_site() && shows_all && !pools.clusters.is_empty()
    });
    view! {
        <ScreenReaderHeading title="Pools" />
        <Show when=move || has_summary.get()><GpuSummary /></Show>
        <Show when=move || has_attention.get()><Attention /></Show>
        <Show when=move || has_summary.get()><p class="muted">{CARDS_LEAD}</p></Show>
        <Cards />
        {standalone.then(|| view! { <export::Export /> })}
        <Show when=move || shows_site.get()><Queues /></Show>
        <Findings />
    }
}

/// Emits the counts after each load and each change, in a separate task from the drawing.
pub fn emit_to_host(ui: Ui) {
    let feeds = ui.store.feeds;
    let sources = Memo::new(move |_| {
        let of_pool = |pool: &Pool| feeds.source_of(Some(&pool.manager));
        let of_pools: Vec<_> = ui.store.pools.read().pools.iter().map(of_pool).collect();
        (feeds.source(), of_pools)
    });
    let last_emitted = StoredValue::new(None);
    // The host may have heard that the source is loading, so even unchanged counts are emitted again.
    Effect::new(move || {
        ui.store.busy.track();
        last_emitted.set_value(None);
    });
    let track = move || {
        ui.store.busy.track();
        ui.store.pools.track();
        sources.with(|_| ());
    };
    rerun(track, async move || {
        next_task().await;
        if ui.store.busy.get_untracked() {
            return;
        }
        let mut pools = Arc::unwrap_or_clone(ui.store.pools.get_untracked());
        let of_pools;
        (pools.source, of_pools) = sources.get_untracked();
        for (pool, source) in pools.pools.iter_mut().zip(of_pools) {
            pool.source = source;
        }
        if last_emitted.with_value(|last| last.as_ref() != Some(&pools)) {
            ui.emit(Event::Pools(&pools));
            last_emitted.try_set_value(Some(pools));
        }
    });
}

#[component]
fn Cards() -> impl IntoView {
    let ui = Ui::current();
    let wanted = Memo::new(move |_| {
        let (all, options) = (ui.store.pools.read(), ui.options.read());
        let shown = all.pools.iter().filter(|pool| options.shows_pool(pool));
        let id = |pool: &Pool| PoolRef {
            manager: pool.manager.clone(),
            name: pool.name.clone(),
        };
        shown.map(id).collect::<Vec<_>>()
    });
    let drawn = drawn_so_far(Memo::new(move |_| wanted.read().len()), CARDS_AT_ONCE);
    let so_far = move || wanted.get().into_iter().take(drawn.get());
    let key = |id: &PoolRef| (id.manager.clone(), id.name.clone());
    view! {
        <div class="cards"><For each=so_far key let:id><PoolCard id /></For></div>
        <Show when=move || wanted.read().is_empty()><NoPools /></Show>
    }
}

#[component]
fn NoPools() -> impl IntoView {
    let ui = Ui::current();
    let text = move || match &ui.options.read().pool {
        _ if ui.store.busy.get() => "Loading…".to_owned(),
        _ if ui.store.feeds.is_any_awaited() => {
            "The pools will show once the cluster has answered.".to_owned()
        }
        Some(name) => format!("There is no pool named `{name}`."),
        None if ui.store.pools.read().clusters.is_empty() => {
            "There are no pools until a cluster or a config is loaded.".to_owned()
        }
        None => "No node offers a GPU, so no pool is inferred.".to_owned(),
    };
    view! { <p class="panel muted">{move || view! { <Prose text=text() /> }}</p> }
}

#[component]
fn Findings() -> impl IntoView {
    let ui = Ui::current();
    let is_followed = Memo::new(move |_| ui.store.feeds.are_all_followed());
    let is_awaited = Memo::new(move |_| ui.store.feeds.is_any_awaited());
    let findings = Memo::new(move |_| {
        if ui.store.busy.get() || !ui.options.read().shows_site() {
            return Vec::new();
        }
        let mut all = ui.store.config_diagnostics.get();
        all.extend_from_slice(&ui.store.pools.read().diagnostics);
        if is_followed.get() {
            // The status line already names the missing kinds, and an API lists all namespaces.
            all.retain(|found| !["not-loaded", "one-namespace"].contains(&found.code.as_str()));
        }
        if is_awaited.get() {
            super::status::drop_requests_for_a_dump(&mut all);
        }
        // Three passes make a smaller download than a sort does.
        let mut worst_first = Vec::new();
        for severity in [Severity::Error, Severity::Warning, Severity::Info] {
            for found in &all {
                if found.severity == severity {
                    worst_first.push(found.clone());
                }
            }
        }
        worst_first
    });
    let is_empty = move || findings.read().is_empty();
    view! {
        <details class="panel" part="findings" open=ui.standalone hidden=is_empty>
            <summary>{move || count(findings.read().len(), "finding")}</summary>
            {move || view! { <Problems all=findings.get() /> }}
        </details>
    }
}
