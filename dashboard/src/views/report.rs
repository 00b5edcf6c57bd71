//! A verdict, and how it came about.

use crate::erased::{Views, derived, live};
use crate::parts::{amount, copy_button, count, link, note, prose};
use crate::route::Route;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_policy::{Origin, PodLine, Reason, Refusal, Report, Verdict};

const NODES: usize = 12;
const GROUPS: usize = 20;

pub fn verdict(report: &Report) -> AnyView {
    let (class, word) = match report.verdict {
        Verdict::Fits => ("fits", "Fits"),
        Verdict::Valid => ("valid", "Valid"),
        Verdict::Waits => ("waits", "Waits"),
        Verdict::Never => ("never", "Never"),
        Verdict::Invalid => ("invalid", "Invalid"),
    };
    view! { <p class=format!("verdict {class}") part="verdict"><strong>{word}</strong>" "<span>{prose(&report.summary)}</span></p> }.into_any()
}

fn nodes(ui: Ui, report: &Report, names: &[String]) -> AnyView {
    let node = |name: &String| match report.pool.as_ref().filter(|_| ui.standalone) {
        Some(pool) => link(
            ui,
            Route::Node(pool.manager.clone(), name.clone()),
            name.clone(),
        ),
        None => name.clone().into_any(),
    };
    let more = (names.len() > NODES)
        .then(|| view! { <li class="muted">{format!("and {} more", names.len() - NODES)}</li> });
    view! { <ul class="tags">{names.iter().take(NODES).map(|name| view! { <li>{node(name)}</li> }).joined()}{more}</ul> }.into_any()
}

fn reason(reason: &Reason) -> String {
    let shortfalls = || reason.shortfalls.iter().flatten().copied();
    let (Some(resource), Some(least), Some(most)) = (
        &reason.resource,
        shortfalls().reduce(f64::min),
        shortfalls().reduce(f64::max),
    ) else {
        return reason.message.clone();
    };
    let range = if least == most {
        String::new()
    } else {
        format!(" to {}", amount(resource, most))
    };
    format!(
        "{} ({}{range} short)",
        reason.message,
        amount(resource, least)
    )
}

fn placement(ui: Ui, report: &Report) -> AnyView {
    let group = |class: &'static str, title: String, names: &[String]| {
        (!names.is_empty()).then(|| view! { <li class=class><p><b>{count(names.len(), "node")}</b>": "{prose(&title)}</p>{nodes(ui, report, names)}</li> })
    };
    let refusal = |each: &Refusal| {
        group(
            "refuses",
            each.reasons
                .iter()
                .map(reason)
                .collect::<Vec<_>>()
                .join("; "),
            &each.nodes,
        )
    };
    let room = report
        .capacity
        .map(|copies| format!(", with room for {}", count(copies as usize, "such pod")))
        .unwrap_or_default();
    let preferred = if report.preferred_nodes.len() < report.nodes.len() {
        &report.preferred_nodes[..]
    } else {
        &[]
    };
    let rest = report
        .refusals
        .iter()
        .skip(GROUPS)
        .map(|each| each.nodes.len())
        .sum::<usize>();
    view! {
        <ul class="groups">
            {group("takes", format!("open to it now{room}"), &report.nodes)}
            {group("takes", "preferred by its affinity, though the scheduler also weighs load".to_owned(), preferred)}
            {report.refusals.iter().take(GROUPS).map(refusal).joined()}
        </ul>
        {(rest > 0).then(|| note(&format!("{} refuse for other reasons.", count(rest, "more node"))))}
    }
    .into_any()
}

fn pod(lines: &[PodLine]) -> AnyView {
    let line = |(index, line): (usize, &PodLine)| {
        let layer = match line.layer {
            Origin::Task => "task",
            Origin::Config => "config",
            Origin::Platform => "platform",
            Origin::Preference => "preference",
        };
        let is_new = index
            .checked_sub(1)
            .is_none_or(|before| lines[before].layer != line.layer);
        view! { <div class=layer><span>{if is_new { layer } else { "" }}</span><code>{line.text.clone()}</code></div> }
    };
    lines
        .iter()
        .enumerate()
        .take(1000)
        .map(line)
        .joined()
        .into_any()
}

pub fn details(ui: Ui, report: Memo<Option<Report>>) -> AnyView {
    let part = move |make: fn(Ui, &Report) -> AnyView| {
        move || report.read().as_ref().map(|report| make(ui, report))
    };
    let lacks = move |has: fn(&Report) -> bool| move || !report.read().as_ref().is_some_and(has);
    let choice = part(|ui, report| {
        let pools = ui.store.pools.read();
        let pool = report.pool.as_ref().and_then(|own| {
            pools
                .pools
                .iter()
                .find(|pool| pool.manager == own.manager && pool.name == own.name)
        });
        let title = pool.map(|pool| view! { <p><b>{pool.label.clone()}</b></p> });
        view! { {title}{report.choices.iter().map(|sentence| note(sentence)).joined()} }.into_any()
    });
    let yaml = derived(move || {
        report
            .read()
            .iter()
            .flat_map(|report| &report.pod_lines)
            .map(|line| format!("{}\n", line.text))
            .collect()
    });
    view! {
        <section class="panel" part="panel" hidden=derived(lacks(|report| !report.choices.is_empty()))><h2>"Pool and pod spec"</h2>{live(choice)}</section>
        <section class="panel" part="panel" hidden=derived(lacks(|report| !report.nodes.is_empty() || !report.refusals.is_empty()))><h2>"Nodes"</h2>{live(part(placement))}</section>
        <section class="panel" part="panel" hidden=derived(lacks(|report| !report.pod_lines.is_empty()))>
            <header><h2>"Merged pod"</h2>{copy_button("Copy", yaml)}</header>
            <div class="layers" tabindex="0">{live(part(|_, report| pod(&report.pod_lines)))}</div>
        </section>
    }
    .into_any()
}
