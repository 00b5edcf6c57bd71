//! Many rulings as one report: a workload is its worst pod set, and a file its worst workload.

use super::judge::{Entry, Ruling};
use super::reading::{Reading, Skip};
use crate::advice::{doubts, verdict};
use slotwise_api::{
    FileKind, PodLine, PodSetReport, Report, Severity, Skipped, Verdict, WorkloadReport,
};
use slotwise_document::diagnostic::{Files, Positions};
use slotwise_document::words::quote;
use slotwise_document::{Findings, Origin, Span, emit, words};
use slotwise_frontends::assumption::Assumption;
use slotwise_frontends::submission::PodSet;

pub fn of_file(reading: Reading, files: Files<'_>) -> Report {
    let Reading {
        entries,
        skipped,
        mut findings,
        ..
    } = reading;
    let positions = files.task.map(|source| Positions::new(&source.text));
    let line = |span: Span| {
        let positions = positions.as_ref().filter(|_| span.origin == Origin::Task)?;
        Some(positions.of(span.start).line)
    };
    let own = entries.iter().filter(|entry| !entry.is_foreign).count();
    let (mut rows, mut rulings): (Vec<WorkloadReport>, Vec<Ruling>) = entries
        .into_iter()
        .filter(|entry| !entry.is_foreign || has_a_fault(entry))
        .map(|entry| of_workload(entry, &line, &mut findings))
        .unzip();
    // A workload's own headline has its assumptions, and these can change its verdict.
    let worst = worst_of(rows.iter().map(|row| row.verdict));
    let Ruling {
        mut report,
        assumptions,
    } = combine(&mut rulings, worst);
    if (rows.len() > 1 || own == 0)
        && let Some(row) = rows.get(worst)
    {
        report.summary = match row.verdict {
            Verdict::Fits => format!("All {} workloads start now.", rows.len()),
            _ if row.summary == verdict::NO_CLUSTER => row.summary.clone(),
            _ => format!("{} {}: {}", row.kind, quote(&row.name), report.summary),
        };
    }
    if rows.is_empty() {
        report.summary = "Nothing here makes pods.".to_owned();
        report.kind = skipped.first().map(|_| FileKind::Manifest);
    }
    doubts::state(assumptions, &mut report, &mut findings);
    hold_back(&skipped, rows.is_empty(), &mut report);
    if !matches!(report.verdict, Verdict::Fits | Verdict::Waits) {
        report.unchecked = None;
    }
    // Those of foreign kinds come last, and are listed as skipped.
    rows.truncate(own);
    report.workloads = rows;
    let listed = |Skip {
                      kind,
                      name,
                      span,
                      reason,
                      ..
                  }| Skipped {
        kind,
        name,
        line: line(span),
        reason,
    };
    report.skipped = skipped.into_iter().map(listed).collect();
    verdict::conclude(report, files.resolve(findings))
}

fn has_a_fault(entry: &Entry) -> bool {
    let mut findings = entry.findings.iter();
    findings.any(|finding| finding.severity != Severity::Info)
}

/// Its row, and its ruling before any assumption is stated. Its findings join the file's.
fn of_workload(
    mut entry: Entry,
    line: &dyn Fn(Span) -> Option<usize>,
    all: &mut Findings,
) -> (WorkloadReport, Ruling) {
    let (workload, route) = (entry.submission.workload, entry.submission.route);
    let nodes = |at: usize| {
        entry
            .rulings
            .get(at)
            .map(|ruling| ruling.report.nodes.clone())
    };
    let row_of = |(at, set): (usize, &PodSet)| PodSetReport {
        name: if set.name.is_empty() {
            &workload.name
        } else {
            &set.name
        }
        .clone(),
        line: line(set.places.size),
        pods: set.count,
        pod: serde_json::to_value(&set.template.pod).ok(),
        nodes: nodes(at).unwrap_or_default(),
    };
    let pod_sets: Vec<PodSetReport> = workload.pod_sets.iter().enumerate().map(row_of).collect();

    let worst = worst_of(entry.rulings.iter().map(|ruling| ruling.report.verdict));
    let mut ruling = combine(&mut entry.rulings, worst);
    ruling.assumptions.extend(entry.assumptions);
    let errors = entry.findings.iter().filter(|finding| finding.is_error());
    if let Some(summary) = verdict::refused(errors.map(|finding| finding.message.as_str())) {
        (ruling.report.verdict, ruling.report.summary) = (Verdict::Invalid, summary);
    } else if entry.rulings.is_empty() {
        ruling.report.summary = verdict::NO_CLUSTER.to_owned();
        ruling.assumptions.retain(Assumption::decides);
    }
    if let Some(task) = entry
        .task
        .as_ref()
        .filter(|_| ruling.report.verdict <= Verdict::Waits)
    {
        let parts = ruling
            .report
            .unchecked
            .as_deref()
            .into_iter()
            .chain(task.unchecked);
        ruling.report.unchecked =
            Some(parts.collect::<Vec<_>>().join(" ")).filter(|it| !it.is_empty());
    }
    let shown = workload.pod_sets.get(worst);
    let lines = shown
        .map(|set| emit::lines(&set.template.pod))
        .unwrap_or_default();
    ruling.report = Report {
        kind: entry.kind,
        pool: entry.pool,
        pod_spec: route.device,
        choices: route.choices,
        profiles: route.profiles,
        pod: pod_sets.get(worst).and_then(|set| set.pod.clone()),
        pod_lines: lines
            .into_iter()
            .map(|(text, span)| PodLine {
                text,
                layer: span.origin,
            })
            .collect(),
        pods: shown.map_or(entry.submission.unbuilt_pods, |set| set.count),
        ..ruling.report
    };

    let mut headline = Report {
        verdict: ruling.report.verdict,
        summary: ruling.report.summary.clone(),
        ..Report::default()
    };
    doubts::state(
        ruling.assumptions.clone(),
        &mut headline,
        &mut entry.findings,
    );
    all.extend(entry.findings);
    let Report {
        verdict, summary, ..
    } = headline;
    (
        WorkloadReport {
            kind: workload.kind,
            name: workload.name,
            line: line(workload.span),
            verdict,
            summary,
            pod_sets,
        },
        ruling,
    )
}

/// A position. Of equals, the first.
fn worst_of(verdicts: impl Iterator<Item = Verdict>) -> usize {
    let ranked = verdicts
        .enumerate()
        .min_by_key(|(_, verdict)| std::cmp::Reverse(*verdict));
    ranked.map_or(0, |(position, _)| position)
}

/// The worst ruling. If that starts, it also rests on all that the others wait for and assume.
fn combine(rulings: &mut [Ruling], worst: usize) -> Ruling {
    let mut combined = rulings
        .get_mut(worst)
        .map(std::mem::take)
        .unwrap_or_default();
    if !matches!(combined.report.verdict, Verdict::Fits | Verdict::Waits) {
        return combined;
    }
    let report = &mut combined.report;
    for other in rulings {
        let verdict = other.report.verdict;
        combined.assumptions.extend(
            other
                .assumptions
                .drain(..)
                .filter(|each| each.could_change(verdict)),
        );
        report.waits_for.append(&mut other.report.waits_for);
        for blocker in other.report.blockers.drain(..) {
            if !report.blockers.contains(&blocker) {
                report.blockers.push(blocker);
            }
        }
    }
    report.waits_for.sort_unstable();
    report.waits_for.dedup();
    combined
}

/// A document of an unknown kind might make pods, so the file is not green.
fn hold_back(skipped: &[Skip], is_all: bool, report: &mut Report) {
    let unknown = words::sorted(
        skipped
            .iter()
            .filter(|skip| skip.is_unknown)
            .map(|skip| skip.kind.as_str()),
    );
    if unknown.is_empty() || report.verdict > Verdict::Waits {
        return;
    }
    let kinds = words::list(&unknown, "or");
    if report.verdict == Verdict::Waits {
        report.summary += &format!(" Slotwise does not know what pods {kinds} makes.");
        return;
    }
    let rest = if is_all {
        String::new()
    } else {
        format!(" Of the rest: {}", report.summary)
    };
    report.verdict = Verdict::Valid;
    report.summary =
        format!("No mistake was found, but Slotwise does not know what pods {kinds} makes.{rest}");
}
