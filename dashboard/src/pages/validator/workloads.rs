//! A row for each workload of a file, each of its pod sets, and each document that was skipped.

use super::Shown;
use super::report::BLOCKERS_SHOWN;
use crate::components::{Blockers, Editor, LinePosition, Note, Panel, Prose, QueueFacts};
use crate::words::{count, first_few};
use leptos::prelude::*;
use slotwise_api::{PodSetReport, Report, Skipped, Verdict, WorkloadReport};

const NODES_SHOWN: usize = 6;
const SKIPPED_SHOWN: usize = 50;

/// A single pod set needs no list, because the rest of the page describes it.
fn has_parts(report: &Report) -> bool {
    let sets: usize = report
        .workloads
        .iter()
        .map(|each| each.pod_sets.len())
        .sum();
    sets > 1 || !report.skipped.is_empty()
}

#[component]
pub fn Workloads(report: Shown, editor: Editor) -> impl IntoView {
    let shown = move || report.get().filter(|report| has_parts(report));
    let hidden = Signal::derive(move || shown().is_none());
    let rows = move || {
        let report = shown()?;
        let judged = report.workloads.iter().cloned();
        let judged = judged
            .map(|workload| view! { <Workload workload editor /> })
            .collect_view();
        let skipped = report.skipped.iter().take(SKIPPED_SHOWN).cloned();
        let skipped = skipped
            .map(|skip| view! { <SkippedRow skip editor /> })
            .collect_view();
        let left_out = report.skipped.len().saturating_sub(SKIPPED_SHOWN);
        let text = format!("And {}.", count(left_out, "more skipped document"));
        let rest = (left_out > 0).then(|| view! { <Note text /> });
        Some(view! { <ul class="groups workloads">{judged}{skipped}</ul>{rest} })
    };
    view! { <Panel title="Workloads" hidden>{rows}</Panel> }
}

#[component]
fn Workload(workload: WorkloadReport, editor: Editor) -> impl IntoView {
    let heading = workload.blockers_heading();
    let WorkloadReport {
        kind,
        name,
        source_file,
        line,
        verdict,
        summary,
        assumes,
        blockers,
        queue,
        pod_sets,
        ..
    } = workload;
    let needs_arrangement = assumes.iter().any(|it| it.code == "order");
    let (class, state) = match verdict {
        Verdict::Fits if !assumes.is_empty() => ("assuming", "fits, if…"),
        _ => (verdict.name(), verdict.name()),
    };
    let set = |set| view! { <PodSet set verdict needs_arrangement editor /> };
    view! {
        <li class=class>
            <Heading state title=format!("{kind} {name}") source_file line editor />
            <p><Prose text=summary /></p>
            <QueueFacts queue />
            <Blockers heading manager=None all=blockers limit=BLOCKERS_SHOWN />
            <ul>{pod_sets.into_iter().map(set).collect_view()}</ul>
        </li>
    }
}

#[component]
fn PodSet(
    set: PodSetReport,
    verdict: Verdict,
    needs_arrangement: bool,
    editor: Editor,
) -> impl IntoView {
    let names = first_few(&set.nodes.to_vec(), NODES_SHOWN, String::clone);
    let nodes = match (set.nodes.len(), verdict) {
        (0, Verdict::Valid | Verdict::Invalid) => String::new(),
        (0, _) => ". No node has room now.".to_owned(),
        (_, Verdict::Waits | Verdict::Never) => {
            format!(". There is room for at least one on {names}.")
        }
        (1, _) => format!(", on {names}"),
        _ if needs_arrangement => format!(", on some of {names}"),
        _ => format!(", on any of {names}"),
    };
    let text = format!(": {}{nodes} ", count(set.pods as usize, "pod"));
    view! { <li><b>{set.name}</b>{text}<LineLink line=set.line editor /></li> }
}

#[component]
fn SkippedRow(skip: Skipped, editor: Editor) -> impl IntoView {
    let title = format!("{} {}", skip.kind, skip.name);
    view! {
        <li class="skipped">
            <Heading state="skipped" title source_file=skip.source_file line=skip.line editor />
            <p class="muted">{skip.reason}</p>
        </li>
    }
}

#[component]
fn Heading(
    state: &'static str,
    title: String,
    source_file: Option<String>,
    line: Option<usize>,
    editor: Editor,
) -> impl IntoView {
    view! {
        <p>
            <span class="badge">{state}</span>" "<b>{title}</b>" "
            {source_file.map(|file| view! { <code>{file}</code>" " })}
            <LineLink line editor />
        </p>
    }
}

#[component]
fn LineLink(line: Option<usize>, editor: Editor) -> impl IntoView {
    line.map(|line| view! { <LinePosition line column=1 is_in_config=false editor=Some(editor) /> })
}
