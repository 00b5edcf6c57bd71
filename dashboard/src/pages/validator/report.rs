//! A verdict, and the details that explain it.

use super::Shown;
use super::placement::Placement;
use super::pod::{NodeOfPod, linked_manager};
use crate::bridge;
use crate::components::{
    Assumptions, Blockers, Conditions, CopyButton, NodeName, Note, Panel, PodName, Prose,
    QueueFacts,
};
use crate::ui::Ui;
use crate::words::count;
use leptos::html::Div;
use leptos::prelude::*;
use slotwise_api::{Freshness, Origin, PodLine, PodMove, Pool, Report, SourceState, Verdict};
use std::sync::Arc;
use wasm_bindgen::JsValue;

const INVITATION: &str = "Paste a Determined experiment or task config, or a Kubernetes manifest, \
    to see whether it would start.";
pub const BLOCKERS_SHOWN: usize = 12;
const MOVES_SHOWN: usize = 50;
const POD_LINES_SHOWN: usize = 1000;

#[component]
pub fn VerdictBox(report: Shown, is_blank: Memo<bool>) -> impl IntoView {
    let ui = Ui::current();
    let busy = ui.store.busy;
    let (pinned, end) = (NodeRef::<Div>::new(), NodeRef::<Div>::new());
    Effect::new(move || {
        if let (Some(pinned), Some(end)) = (pinned.get(), end.get())
            && !ui.options.read().no_editor
        {
            let stop = StoredValue::new_local(bridge::pin_when_passed(&pinned, &end));
            on_cleanup(move || drop(stop.try_with_value(|stop| stop.call0(&JsValue::NULL))));
        }
    });
    let content = move || match report.get() {
        Some(report) => view! { <VerdictSummary report /> }.into_any(),
        None if is_blank.get() && !busy.get() => view! { <Note text=INVITATION /> }.into_any(),
        None => view! { <Note text="Loading…" /> }.into_any(),
    };
    view! {
        <div class="verdict-box" role="status" tabindex="0" node_ref=pinned>{content}</div>
        <div class="verdict-end" node_ref=end></div>
    }
}

/// The verdict, with its assumptions and the pods that block it.
#[component]
fn VerdictSummary(report: Arc<Report>) -> impl IntoView {
    let staleness = report.source.as_ref().and_then(staleness);
    let tone = match report.verdict {
        Verdict::Fits if report.assumes.is_empty() && staleness.is_none() => "fits",
        Verdict::Fits => "assuming",
        Verdict::Valid => "valid",
        Verdict::Waits => "waits",
        Verdict::Never => "never",
        Verdict::Invalid => "invalid",
    };
    let manager = linked_manager(&report, Ui::current());
    let source_file = report
        .document
        .as_ref()
        .and_then(|it| it.source_file.as_ref());
    let source_file = source_file.map(|file| format!("`{file}`"));
    view! {
        <div class=format!("judgement {tone}") part="verdict">
            <p class="verdict">
                <strong>{report.headline()}</strong>" "
                <span><Prose text=report.summary.clone() /></span>
            </p>
            <Conditions heading="File" texts=Vec::from_iter(source_file) />
            <QueueFacts queue=report.queue.clone() />
            <Blockers heading=report.blockers_heading() manager all=report.blockers.clone() limit=BLOCKERS_SHOWN />
            <Conditions heading="Not current" texts=Vec::from_iter(staleness) />
            <Assumptions all=report.assumes.clone() />
            <NodeOfPod pod=report.stored_pod.clone() />
            <Conditions heading="Workloads" texts=Vec::from_iter(verdict_counts(&report)) />
            {report.unchecked.clone().map(|text| view! { <Note text /> })}
        </div>
    }
}

/// "1 never, 2 fits", worst first. `None` for a single workload.
fn verdict_counts(report: &Report) -> Option<String> {
    let mut verdicts: Vec<Verdict> = report.workloads.iter().map(|it| it.verdict).collect();
    verdicts.sort_unstable();
    let groups = verdicts.chunk_by(|a, b| a == b).rev();
    let counts = groups.filter_map(|same| Some(format!("{} {}", same.len(), same.first()?.name())));
    (verdicts.len() > 1).then(|| Vec::from_iter(counts).join(", "))
}

fn staleness(source: &SourceState) -> Option<String> {
    if source.state < Freshness::Stale {
        return None;
    }
    let why = source.reason.as_ref()?;
    Some(format!("The verdict may be out of date: {why}."))
}

/// The running pods to move, for a task that waits because free capacity is spread over nodes.
#[component]
pub fn Moves(report: Shown) -> impl IntoView {
    let found = Memo::new(move |_| report.get()?.rearrangement.clone());
    let ui = Ui::current();
    let item = move |pod: &PodMove| {
        let manager = report
            .get_untracked()
            .and_then(|report| linked_manager(&report, ui));
        let node = |name| view! { <NodeName manager=manager.clone() name /> };
        let (from, to) = (node(pod.from.clone()), pod.to.clone().map(node));
        let (namespace, name) = (pod.namespace.clone(), pod.name.clone());
        view! { <li><PodName manager namespace name />", from "{from}" to "{to}</li> }
    };
    let content = move || {
        let found = found.get()?;
        let left_out = found.moves.len().saturating_sub(MOVES_SHOWN);
        let rest = format!(
            "And {}, which `slotwise check --moves` lists.",
            count(left_out, "more pod")
        );
        Some(view! {
            <p><Prose text=found.summary /></p>
            <ul class="moves">{found.moves.iter().take(MOVES_SHOWN).map(item).collect_view()}</ul>
            {(left_out > 0).then(|| view! { <Note text=rest /> })}
        })
    };
    view! { <Panel title="Making room" hidden=Signal::derive(move || found.read().is_none())>{content}</Panel> }
}

#[component]
pub fn Details(report: Shown) -> impl IntoView {
    // These panels describe one workload, which is the worst.
    let about = move || {
        let report = report.get()?;
        if report.workloads.len() < 2 || report.pod_lines.is_empty() {
            return None;
        }
        let name = match &report.document {
            Some(document) if !document.kind.is_empty() => document.to_string(),
            // The summary is about all workloads, or about a document that cannot be read.
            _ if report.verdict == Verdict::Invalid => return None,
            _ => {
                let first = report
                    .workloads
                    .iter()
                    .find(|it| it.verdict == Verdict::Fits)?;
                format!("{} `{}`", first.kind, first.name)
            }
        };
        let text = format!("The details below are about {name}.");
        Some(view! { <Note text /> })
    };
    view! {
        {about}
        <Choices report />
        <Placement report />
        <MergedPod report />
    }
}

#[component]
fn Choices(report: Shown) -> impl IntoView {
    let pools = Ui::current().store.pools;
    let hidden =
        Signal::derive(move || report.get().is_none_or(|report| report.choices.is_empty()));
    let title = move || {
        // A spawn has no kind, and its pool's name lists other profiles too.
        let own = report.get().filter(|it| it.kind.is_some())?.pool.clone()?;
        let is_own = |pool: &&Pool| pool.manager == own.manager && pool.name == own.name;
        let label = pools.read().pools.iter().find(is_own)?.label.clone();
        Some(view! { <p><b>{label}</b></p> })
    };
    let sentence = |text: String| view! { <Note text /> };
    let sentences = move || {
        Some(
            report
                .get()?
                .choices
                .iter()
                .cloned()
                .map(sentence)
                .collect_view(),
        )
    };
    view! { <Panel title="Pool and pod spec" hidden>{title}{sentences}</Panel> }
}

#[component]
fn MergedPod(report: Shown) -> impl IntoView {
    let lines = Memo::new(move |_| {
        report
            .get()
            .map(|report| report.pod_lines.clone())
            .unwrap_or_default()
    });
    let yaml = Signal::derive(move || {
        lines
            .read()
            .iter()
            .map(|line| line.text.clone() + "\n")
            .collect()
    });
    let rest = move || {
        let left_out = lines.read().len().saturating_sub(POD_LINES_SHOWN);
        let text = format!("And {}, which Copy includes.", count(left_out, "more line"));
        (left_out > 0).then(|| view! { <Note text /> })
    };
    view! {
        <section class="panel" part="panel" hidden=move || lines.read().is_empty()>
            <header><h2>"Merged pod"</h2><CopyButton label="Copy" text=yaml /></header>
            <div class="layers" tabindex="0">{move || view! { <Layers lines=lines.get() /> }}</div>
            {rest}
        </section>
    }
}

/// The pod's YAML. The first line of each block says who wrote the block.
#[component]
fn Layers(lines: Vec<PodLine>) -> impl IntoView {
    let mut previous = None;
    let line = |line: PodLine| {
        let layer = match line.layer {
            Origin::Task => "task",
            Origin::Config => "config",
            Origin::Platform => "platform",
            Origin::Preference => "preference",
        };
        let starts_run = previous.replace(line.layer) != Some(line.layer);
        let label = if starts_run { layer } else { "" };
        view! { <div class=layer><span>{label}</span><code>{line.text}</code></div> }
    };
    lines
        .into_iter()
        .take(POD_LINES_SHOWN)
        .map(line)
        .collect_view()
}
