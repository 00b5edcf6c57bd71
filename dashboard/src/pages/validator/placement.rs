//! The nodes that have room for a pod, and why the other nodes reject it.

use super::Shown;
use super::pod::linked_manager;
use crate::components::{NodeName, Note, Panel, Prose};
use crate::ui::Ui;
use crate::words::{amount, count};
use leptos::prelude::*;
use slotwise_api::{Reason, Report};

const NODES_SHOWN: usize = 12;
/// How many groups of rejecting nodes are visible at first. The closest to fitting come first.
const REFUSALS_OPEN: usize = 3;
const REFUSALS_SHOWN: usize = 20;

/// Nodes that accept the pod, or that reject it for the same reasons.
struct Group {
    accepts_pod: bool,
    why: String,
    size: usize,
    first_nodes: Vec<String>,
    manager: Option<String>,
}

fn groups(report: &Report, ui: Ui) -> Vec<Group> {
    let group = |accepts_pod, why, nodes: &slotwise_api::NodeNames| Group {
        accepts_pod,
        why,
        size: nodes.len(),
        first_nodes: nodes.iter().take(NODES_SHOWN).cloned().collect(),
        manager: linked_manager(report, ui),
    };
    let room = match report.capacity {
        Some(copies) => format!(", with room for {}", count(copies as usize, "such pod")),
        None => String::new(),
    };
    let mut groups = vec![group(
        true,
        format!("can run the pod now{room}"),
        &report.nodes,
    )];
    if report.preferred_nodes.len() < report.nodes.len() {
        let why = "preferred by the pod's affinity, but the scheduler also considers load";
        groups.push(group(true, why.to_owned(), &report.preferred_nodes));
    }
    for refusal in report.refusals.iter().take(REFUSALS_SHOWN) {
        let reasons: Vec<String> = refusal.reasons.iter().map(in_words).collect();
        groups.push(group(false, reasons.join("; "), &refusal.nodes));
    }
    groups.retain(|group| group.size > 0);
    groups
}

fn in_words(reason: &Reason) -> String {
    let shortfalls = || reason.shortfalls.iter().flatten().copied();
    let (least, most) = (shortfalls().reduce(f64::min), shortfalls().reduce(f64::max));
    let (Some(resource), Some(least), Some(most)) = (&reason.resource, least, most) else {
        return reason.message.clone();
    };
    let mut short = amount(resource, least);
    if most > least {
        short += &format!(" to {}", amount(resource, most));
    }
    format!("{} ({short} short)", reason.message)
}

#[component]
pub fn Placement(report: Shown) -> impl IntoView {
    let hidden = Signal::derive(move || {
        report
            .get()
            .is_none_or(|report| report.nodes.is_empty() && report.refusals.is_empty())
    });
    let ui = Ui::current();
    let item = |group| view! { <NodeGroup group /> };
    let items = move || {
        let mut first = groups(&*report.get()?, ui);
        let taking = first.iter().filter(|group| group.accepts_pod).count();
        let further = first.split_off(first.len().min(taking + REFUSALS_OPEN));
        let has_no_more = further.is_empty();
        let title = count(further.iter().map(|group| group.size).sum(), "node");
        Some(view! {
            <ul class="groups">{first.into_iter().map(item).collect_view()}</ul>
            <details hidden=has_no_more>
                <summary>{title}" further from fitting the pod"</summary>
                <ul class="groups">{further.into_iter().map(item).collect_view()}</ul>
            </details>
        })
    };
    let rest = move || {
        let report = report.get()?;
        let left_out = report.refusals.iter().skip(REFUSALS_SHOWN);
        let nodes: usize = left_out.map(|refusal| refusal.nodes.len()).sum();
        let text = format!(
            "The pod does not fit on {} for other reasons.",
            count(nodes, "more node")
        );
        (nodes > 0).then(|| view! { <Note text /> })
    };
    view! { <Panel title="Nodes" hidden>{items}{rest}</Panel> }
}

#[component]
fn NodeGroup(group: Group) -> impl IntoView {
    let left_out = group.size - group.first_nodes.len();
    let node = |name| view! { <li><NodeName manager=group.manager.clone() name /></li> };
    let nodes = group.first_nodes.into_iter().map(node).collect_view();
    let more = (left_out > 0).then(|| view! { <li class="muted">"and "{left_out}" more"</li> });
    view! {
        <li class=if group.accepts_pod { "takes" } else { "refuses" }>
            <p><b>{count(group.size, "node")}</b>": "<Prose text=group.why /></p>
            <ul class="tags">{nodes}{more}</ul>
        </li>
    }
}
