//! Renders `why` for a person: first the answer, and then the next step and who takes it.

use crate::print::{count, or_blank, sections, short_list};
use crate::table::{Table, cells};
use crate::wrap::{labelled, paragraph};
use crate::{diagnostics, print};
use slotwise_policy::{Actor, Diagnostic, Severity, WhyQuery, WorkloadName, WorkloadStatus};
use std::collections::BTreeSet;

const BLOCKERS_SHOWN: usize = 5;
const NODES_SHOWN: usize = 3;

/// `total` also counts the running and finished workloads that a list leaves out.
pub fn render(
    workloads: &[WorkloadStatus],
    total: usize,
    query: &WhyQuery,
    is_wide: bool,
) -> String {
    let Some(first) = workloads.first() else {
        return headline(0, total, query);
    };
    let has_several_managers = workloads.iter().any(|it| it.manager != first.manager);
    if query.name.is_some() {
        let render_one = |workload: &WorkloadStatus| {
            let mut text = String::new();
            if workloads.len() > 1 {
                text += &paragraph(&format!("{}:", arguments(workload, has_several_managers)));
            }
            text + &details(workload, is_wide)
        };
        return sections(&Vec::from_iter(workloads.iter().map(render_one)));
    }
    let mut parts = vec![
        headline(workloads.len(), total, query),
        table(workloads, query, has_several_managers, is_wide),
    ];
    if !is_wide {
        let example = arguments(first, has_several_managers);
        parts.push(paragraph(&format!(
            "For the next steps, add `-o wide`, or name one workload: `{example}`."
        )));
    }
    sections(&parts)
}

fn scope(query: &WhyQuery) -> String {
    let mut place = String::new();
    if let (Some(kind), None) = (&query.kind, &query.name) {
        place += &format!(" of kind `{kind}`");
    }
    if let Some(name) = &query.namespace {
        place += &format!(" in namespace `{name}`");
    }
    match &query.selector {
        Some(selector) => format!("{place} with the labels `{selector}`"),
        None => place,
    }
}

fn headline(not_running: usize, total: usize, query: &WhyQuery) -> String {
    let (all, scope) = (count(total, "workload"), scope(query));
    paragraph(&match (not_running, total) {
        (_, 0) => format!("No workloads were found{scope}."),
        (0, 1) => format!("The only workload{scope} is running or finished."),
        (0, _) => format!("All {all}{scope} are running or finished."),
        (1, _) => format!("1 of {all}{scope} is not running."),
        _ => format!("{not_running} of {all}{scope} are not running."),
    })
}

fn reference(kind: &str, name: &str) -> String {
    format!("{}/{name}", kind.to_lowercase())
}

/// The arguments of `why` that name the workload.
fn arguments(workload: &WorkloadStatus, names_manager: bool) -> String {
    let name = reference(&workload.kind, &workload.name);
    let mut text = format!("{name} -n {}", workload.namespace);
    if names_manager {
        text += &format!(" --manager {}", workload.manager);
    }
    text
}

/// A list may show other people's workloads, so the user is called the owner.
fn who(actor: Actor) -> &'static str {
    match actor {
        Actor::User => "owner",
        Actor::Admin => "admin",
    }
}

fn next_step(workload: &WorkloadStatus) -> String {
    let label = match workload.next_step_by {
        Some(Actor::User) => "  Next step, for the owner: ",
        Some(Actor::Admin) => "  Next step, for an admin: ",
        None => "  Next step: ",
    };
    or_blank(
        workload
            .next_step
            .as_ref()
            .map(|step| labelled(label, step, 4)),
    )
}

fn details(workload: &WorkloadStatus, is_wide: bool) -> String {
    let mut text = labelled("", &workload.summary, 2) + &next_step(workload);
    if !workload.blockers.is_empty() {
        let shown = if is_wide { usize::MAX } else { BLOCKERS_SHOWN };
        text += &labelled("  Blocked by: ", &short_list(&workload.blockers, shown), 4);
    }
    let mut pods = Table::new(&["POD", "STATE", "REASON", "GPUS", "NODE"]);
    if is_wide {
        for pod in &workload.pods {
            pods.row(cells![
                pod.name,
                pod.state.name(),
                or_blank(pod.reason.as_ref()),
                pod.gpus,
                or_blank(pod.node.as_ref()),
            ]);
        }
    }
    // The diagnostic that gives the next step only repeats the summary.
    let is_shown = |found: &&Diagnostic| {
        print::is_verbose()
            || (found.severity != Severity::Info && found.help != workload.next_step)
    };
    let mut shown: Vec<&Diagnostic> = Vec::new();
    for found in workload.diagnostics.iter().filter(is_shown) {
        if print::is_verbose() || !workload.summary.contains(&found.message) {
            shown.push(found);
        } else if let Some(help) = &found.help {
            text += &labelled("  Also: ", help, 4);
        }
    }
    sections(&[text, pods.render(), diagnostics::render(&shown, &[], &[])])
}

fn table(
    workloads: &[WorkloadStatus],
    query: &WhyQuery,
    names_managers: bool,
    is_wide: bool,
) -> String {
    let mut table = Table::new(&[
        "WORKLOAD",
        "NAMESPACE",
        "MANAGER",
        "STATE",
        "GPUS",
        "WHO ACTS",
        "NODES",
    ]);
    for workload in workloads {
        let pods = workload.pods.iter();
        let nodes: BTreeSet<&str> = pods.filter_map(|pod| pod.node.as_deref()).collect();
        table.row(cells![
            reference(&workload.kind, &workload.name),
            or_blank(query.namespace.is_none().then_some(&workload.namespace)),
            or_blank(names_managers.then_some(&workload.manager)),
            workload.state.name(),
            workload.gpus,
            or_blank(workload.next_step_by.map(who)),
            or_blank(is_wide.then(|| short_list(&Vec::from_iter(nodes), NODES_SHOWN))),
        ]);
        table.below_row(&labelled("  ", &workload.summary, 2));
        if is_wide {
            table.below_row(&next_step(workload));
        }
    }
    table.render()
}

pub fn not_found(query: &WhyQuery, nearest: &[WorkloadName]) -> String {
    let name = query.name.as_deref().unwrap_or_default();
    let wanted = match &query.kind {
        Some(kind) => format!("`{kind}/{name}`"),
        None => format!("a workload or a pod named `{name}`"),
    };
    let quoted =
        |it: &WorkloadName| format!("`{} -n {}`", reference(&it.kind, &it.name), it.namespace);
    let kind = query.kind.as_deref();
    let is_in_namespace_of_kind =
        |it: &&WorkloadName| it.name == name && Some(it.namespace.as_str()) == kind;
    let advice = if let Some(meant) = nearest.iter().find(is_in_namespace_of_kind) {
        format!("Give the namespace with `-n`: {}.", quoted(meant))
    } else if !nearest.is_empty() {
        let nearest: Vec<String> = nearest.iter().map(quoted).collect();
        format!("Did you mean {}?", nearest.join(" or "))
    } else if query.namespace.is_some() {
        "Name another namespace with `-n`, or search all namespaces with `-A`.".to_owned()
    } else {
        "Leave the name out to list every workload that is not running.".to_owned()
    };
    format!("cannot find {wanted}{}. {advice}", scope(query))
}
