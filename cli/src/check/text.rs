//! Renders reports for a person at a terminal: first the verdict, and then its diagnostics.

use super::Checked;
use super::overview::Overview;
use crate::args::FailOn;
use crate::files::File;
use crate::print::{self, count, sections};
use crate::wrap::labelled;
use crate::{diagnostics, verbosity};
use slotwise_policy::{Assumption, Blocker, Diagnostic, Report, Severity, Verdict};
use std::collections::{BTreeMap, BTreeSet};

const BLOCKERS_SHOWN: usize = 12;
/// In a file with more documents than this, only the workloads that do not start are listed.
const DOCUMENTS_SHOWN: usize = 20;
const REPEATS_SHOWN: usize = 3;

pub(super) fn render(all: &[Checked], config: &[File], fail_on: FailOn) -> String {
    let Overview { mut text, listed } = Overview::of(all, fail_on);
    if !text.is_empty() {
        text.push('\n');
    }
    for checked in listed {
        let (file, report) = (&checked.input.file, &checked.report);
        if checked.is_skipped() {
            text += &labelled(
                &format!("{}: ", file.name),
                &format!("Skipped. {}", report.summary),
                2,
            );
            continue;
        }
        text += &labelled(&format!("{}: ", file.name), &report.summary, 2);
        text += &source_of_summary(report);
        text += &blockers_and_moves(report);
        let mut shown = verbosity::shown_for_report(report);
        let mut repeats = 0;
        if print::is_verbose() {
            text += &other_documents(report, false);
        } else {
            let documents = report.workloads.len() + report.skipped.len();
            text += &other_documents(
                report,
                !checked.input.is_named || documents > DOCUMENTS_SHOWN,
            );
            // The help of this info is long, and is the same for every file of a directory.
            shown.retain(|found| checked.input.is_named || found.code != "no-cluster");
            repeats = remove_repeated_infos(&mut shown);
        }
        if !shown.is_empty() {
            let rendered = diagnostics::render(&shown, std::slice::from_ref(file), config);
            text += &format!("\n{rendered}\n");
        }
        if repeats > 0 {
            let infos = count(repeats, "more info");
            text += &format!("Use `--verbose` to see {infos} with the same messages.\n\n");
        }
    }
    text.trim_end().to_owned() + "\n"
}

/// Keeps the first few infos of each message, and returns how many were removed.
fn remove_repeated_infos(shown: &mut Vec<&Diagnostic>) -> usize {
    let (before, mut counts) = (shown.len(), BTreeMap::new());
    shown.retain(|found| {
        let seen = counts.entry(found.message.clone()).or_insert(0);
        *seen += 1;
        found.severity != Severity::Info || *seen <= REPEATS_SHOWN
    });
    before - shown.len()
}

/// Renders the report of a pod in the cluster, which has no file.
pub fn render_pod(report: &Report) -> String {
    sections(&[
        labelled("", &report.summary, 2) + &blockers_and_moves(report),
        diagnostics::render(&verbosity::shown_for_report(report), &[], &[]),
    ])
}

/// Renders what was not checked. Each note appears once, however many files it applies to.
pub(super) fn unchecked_notes(all: &[Checked]) -> String {
    let notes: BTreeSet<&str> = all
        .iter()
        .filter_map(|checked| checked.report.unchecked.as_deref())
        .collect();
    let render = |note| labelled("note: ", note, 2);
    notes.into_iter().map(render).collect()
}

pub fn assumptions(assumptions: &[Assumption]) -> String {
    let render = |assumption: &Assumption| labelled("  ", &assumption.message, 4);
    assumptions.iter().map(render).collect()
}

/// Renders an indented line below a verdict.
fn detail(label: &str, text: &str) -> String {
    labelled(&format!("  {label}: "), text, 4)
}

fn source_of_summary(report: &Report) -> String {
    match report
        .document
        .as_ref()
        .and_then(|it| it.source_file.as_ref())
    {
        Some(file) => detail("Source", file),
        None => String::new(),
    }
}

fn blockers(heading: &str, blockers: &[Blocker]) -> String {
    let mut text = String::new();
    for blocker in blockers.iter().take(BLOCKERS_SHOWN) {
        text += &detail(heading, &blocker.to_string());
    }
    if blockers.len() > BLOCKERS_SHOWN {
        let more = count(blockers.len() - BLOCKERS_SHOWN, "more pod");
        text += &detail(heading, &format!("{more}, which `--output json` lists"));
    }
    text
}

/// Renders the pods that block the workload, and the pods to move. The summary and the diagnostics state the assumptions.
fn blockers_and_moves(report: &Report) -> String {
    let mut text = blockers(report.blockers_heading(), &report.blockers);
    if let Some(rearrangement) = &report.rearrangement {
        text += &labelled("  ", &rearrangement.summary, 4);
        for pod in &rearrangement.moves {
            let to = pod.to.as_deref().unwrap_or_default();
            let name = format!("{}/{}", pod.namespace, pod.name);
            text += &detail("Move", &format!("{name} from {} to {to}", pod.from));
        }
    }
    text
}

/// For a file with several documents, renders the result of each, unless the file's summary gave it.
/// With `is_brief`, only the workloads that do not start are listed.
fn other_documents(report: &Report, is_brief: bool) -> String {
    if report.workloads.len() + report.skipped.len() < 2 {
        return String::new();
    }
    let label = |line: Option<usize>, source_file: &Option<String>| match source_file {
        Some(file) => format!("Line {} ({file})", line.unwrap_or(1)),
        None => format!("Line {}", line.unwrap_or(1)),
    };
    let (mut documents, mut left_out) = (Vec::new(), 0);
    let in_summary = report
        .workloads
        .iter()
        .position(|it| it.summary == report.summary);
    for (position, workload) in report.workloads.iter().enumerate() {
        if is_brief && workload.verdict <= Verdict::Valid {
            left_out += 1;
        } else if Some(position) != in_summary {
            let mut text = detail(
                &label(workload.line, &workload.source_file),
                &workload.summary,
            );
            text += &blockers(
                &format!("  {}", workload.blockers_heading()),
                &workload.blockers,
            );
            documents.push((workload.line, text));
        }
    }
    for skipped in &report.skipped {
        if is_brief {
            left_out += 1;
            continue;
        }
        let name = match skipped.name.as_str() {
            "" => skipped.kind.clone(),
            name => format!("{} `{name}`", skipped.kind),
        };
        let text = format!("{name} gets no verdict of its own. {}", skipped.reason);
        documents.push((
            skipped.line,
            detail(&label(skipped.line, &skipped.source_file), &text),
        ));
    }
    documents.sort_by_key(|(line, _)| *line);
    let mut text: String = documents.into_iter().map(|(_, text)| text).collect();
    if left_out > 0 {
        let documents = count(left_out, "document");
        text += &detail(
            "Not listed",
            &format!("{documents}, which `--verbose` lists"),
        );
    }
    text
}
