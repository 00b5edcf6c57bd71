//! Reports for a person at a terminal.

use super::Checked;
use crate::files::File;
use crate::{diagnostics, print};
use slotwise_policy::{PodMove, Rearrangement, Report, Skipped, WorkloadReport};
use std::collections::BTreeSet;

const BLOCKERS_SHOWN: usize = 12;

pub(super) fn render(all: &[Checked], config: &[File]) -> String {
    let mut text = String::new();
    for each in all {
        let (report, own) = (&each.report, std::slice::from_ref(&each.file));
        if each.is_skipped {
            text += &print::plain(&format!("{}: skipped. {}", each.file.name, report.summary));
            text += "\n";
            continue;
        }
        text += &diagnostics::render(&report.diagnostics, own, config);
        text += &(verdict_line(each) + &condition_lines(report) + &document_lines(report));
    }
    text + &unchecked_lines(all)
}

/// For a pod of the cluster, which has no file.
pub fn of_pod(report: &Report) -> String {
    let headline = print::plain(&format!("{}. {}", report.headline(), report.summary));
    let findings = diagnostics::render(&report.diagnostics, &[], &[]);
    format!("{findings}{headline}\n{}", condition_lines(report))
}

/// A line for each document, where there are several.
pub fn document_lines(report: &Report) -> String {
    if report.workloads.len() + report.skipped.len() < 2 {
        return String::new();
    }
    let judged = report.workloads.iter().map(
        |WorkloadReport {
             kind,
             name,
             line,
             verdict,
             summary,
             ..
         }| {
            (
                *line,
                format!("{kind} {name}: {}. {summary}", verdict.name()),
            )
        },
    );
    let skipped = report.skipped.iter().map(
        |Skipped {
             kind,
             name,
             line,
             reason,
         }| { (*line, format!("{kind} {name}: skipped. {reason}")) },
    );
    let mut rows: Vec<_> = judged.chain(skipped).collect();
    rows.sort_by_key(|(line, _)| *line);
    let row = |(line, text): (Option<usize>, String)| {
        format!("  line {}, {}\n", line.unwrap_or(1), print::plain(&text))
    };
    rows.into_iter().map(row).collect()
}

fn verdict_line(
    Checked {
        file,
        report,
        fixes_applied,
        ..
    }: &Checked,
) -> String {
    let headline = report.headline().to_lowercase();
    let stop = if headline.ends_with('…') { "" } else { "." };
    let mut line = format!("{}: {headline}{stop} {}", file.name, report.summary);
    if *fixes_applied > 0 {
        line += &format!(" Fixes applied: {fixes_applied}.");
    }
    print::plain(&line) + "\n"
}

/// What the verdict takes on trust, and the pods that are in the way.
fn condition_lines(report: &Report) -> String {
    let mut lines = Vec::new();
    for assumption in &report.assumes {
        lines.push(format!("on trust: {}", assumption.message));
    }
    let heading = report.blockers_heading().to_lowercase();
    for blocker in report.blockers.iter().take(BLOCKERS_SHOWN) {
        lines.push(format!("{heading}: {blocker}"));
    }
    if let left_out @ 1.. = report.blockers.len().saturating_sub(BLOCKERS_SHOWN) {
        lines.push(format!(
            "{heading}: {left_out} more, which --output json lists"
        ));
    }
    if let Some(Rearrangement { summary, moves }) = &report.rearrangement {
        lines.push(summary.clone());
        for PodMove {
            namespace,
            name,
            from,
            to,
            ..
        } in moves
        {
            lines.push(format!(
                "move: {namespace}/{name} from {from} to {}",
                to.as_deref().unwrap_or_default()
            ));
        }
    }
    let indented = |line: &String| format!("  {}\n", print::plain(line));
    lines.iter().map(indented).collect()
}

/// Each sentence once, however many files it holds for.
fn unchecked_lines(reports: &[Checked]) -> String {
    let sentences: BTreeSet<&str> = reports
        .iter()
        .filter_map(|each| each.report.unchecked.as_deref())
        .collect();
    let line = |sentence| format!("note: {}\n", print::plain(sentence));
    sentences.into_iter().map(line).collect()
}
