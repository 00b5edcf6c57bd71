//! The whole report on a checked file.

use crate::assumptions::Stated;
use crate::causes::{never, waits};
use crate::documents::Documents;
use crate::subject::Subject;
use crate::{moves, node_reasons, notes, summary};
use slotwise_api::{
    Assumption, Diagnostic, DocumentName, FileKind, NotChecked, PodLine, PodSetReport, Report,
    Severity, Skipped, Verdict, WorkloadReport,
};
use slotwise_decide::Decision;
use slotwise_decide::cause::{Cause, Unknown};
use slotwise_decide::check::{FileDecision, SkipReason, WorkloadDecision};
use slotwise_decide::kueue::QueueDecision;
use slotwise_decide::note::WorkloadNote;
use slotwise_document::diagnostic::{Files, Positions, by_severity};
use slotwise_document::{Code, Findings, Origin, Span, emit};
use std::collections::BTreeMap;

/// `files` are the texts that the decision's spans point into.
pub fn of_file(mut file: FileDecision, files: Files<'_>) -> Report {
    let positions = files.task.map(|source| Positions::new(&source.text));
    let line = |span: Span| match &positions {
        Some(positions) if span.origin == Origin::Task => Some(positions.of(span.start).line),
        _ => None,
    };
    let documents = match files.task {
        Some(source) => Documents::new(&file, &source.text),
        None => Documents::default(),
    };
    let mut findings = file.findings.clone();
    findings.name_documents(|span| documents.name_at(span));
    let mut rows = Vec::new();
    for workload in &file.workloads {
        let span = workload.submission.workload.span;
        let (mut own, name) = (findings_of(workload), documents.name_at(span));
        own.name_documents(|_| name.clone());
        // A workload of a foreign kind is listed under `skipped`.
        if !workload.is_foreign {
            rows.push(workload_row(
                workload,
                &own,
                documents.source_file(span),
                &line,
            ));
        }
        findings.extend(own);
    }
    let mut report = Report {
        kind: file.skipped.first().map(|_| FileKind::Manifest),
        document: document_of_summary(&file, &documents),
        assumes: assumptions(&file, &documents),
        workloads: rows,
        ..headline(&file.decision, summary_of(&file, &file.decision))
    };
    for skipped in file.skipped {
        let (kind, reason) = match skipped.reason {
            SkipReason::CreatesNoPods => (skipped.kind, "This kind creates no pods."),
            SkipReason::UnknownKind => (
                skipped.kind,
                "Slotwise does not know what pods this kind creates.",
            ),
            SkipReason::PoolConfig => (
                FileKind::Config.name().to_owned(),
                "This pool config is checked for mistakes, but the workloads do not use it.",
            ),
        };
        report.skipped.push(Skipped {
            kind,
            name: skipped.name,
            source_file: documents.source_file(skipped.span),
            line: line(skipped.span),
            reason: reason.to_owned(),
        });
    }
    if file.worst < file.workloads.len() {
        add_worst_workload(file.workloads.swap_remove(file.worst), &mut report);
    }
    report.diagnostics = files.resolve(findings);
    report
}

fn document_of_summary(file: &FileDecision, documents: &Documents) -> Option<DocumentName> {
    if let Some(error) = file.findings.iter().find(|finding| finding.is_error()) {
        return documents.name_at(error.span);
    }
    let worst = file.workloads.get(file.worst)?;
    if file.workloads.len() > 1 && worst.decision.verdict() == Verdict::Fits {
        return None;
    }
    documents.name_at(worst.submission.workload.span)
}

/// The file's assumptions. An assumption that only one workload makes has that workload's name.
fn assumptions(file: &FileDecision, documents: &Documents) -> Vec<Assumption> {
    let mut owners: BTreeMap<String, Vec<Span>> = BTreeMap::new();
    for workload in &file.workloads {
        for stated in Stated::all(&workload.decision) {
            let spans = owners.entry(stated.condition).or_default();
            spans.push(workload.submission.workload.span);
        }
    }
    let mut all = Vec::new();
    for stated in Stated::all(&file.decision) {
        let document = match owners.get(&stated.condition).map(Vec::as_slice) {
            Some([span]) => documents.name_at(*span),
            _ => None,
        };
        all.push(Assumption {
            document,
            ..stated.public()
        });
    }
    all
}

/// Joins the reports on a text that has both workloads and a pool config. The worse report leads.
pub fn beside_config(mut of_workloads: Report, of_config: Report) -> Report {
    let mut diagnostics = std::mem::take(&mut of_workloads.diagnostics);
    for found in &of_config.diagnostics {
        let is_same = |known: &Diagnostic| {
            (&known.code, known.line, known.column) == (&found.code, found.line, found.column)
        };
        if !diagnostics.iter().any(is_same) {
            diagnostics.push(found.clone());
        }
    }
    let diagnostics = by_severity(diagnostics.into_iter());
    if of_config.verdict > of_workloads.verdict {
        return Report {
            diagnostics,
            workloads: of_workloads.workloads,
            skipped: of_workloads.skipped,
            ..of_config
        };
    }
    Report {
        diagnostics,
        not_checked: of_workloads.not_checked.or(of_config.not_checked),
        ..of_workloads
    }
}

/// For a pool config that is checked like any other file.
pub fn of_config(mut diagnostics: Vec<Diagnostic>) -> Report {
    let mut limit = None;
    for diagnostic in &mut diagnostics {
        if diagnostic.code == Code::TooLarge.name() {
            diagnostic.severity = Severity::Warning;
            limit.get_or_insert(diagnostic.message.clone());
        }
    }
    let errors = errors_among(&diagnostics);
    let report = if let (Some(limit), []) = (limit, errors.as_slice()) {
        let cause = Cause::Unknown(Unknown::NotChecked(NotChecked::TooLarge));
        let summary = format!("The config was not checked. {limit}");
        headline(&Decision::because(cause), summary)
    } else if errors.is_empty() {
        let summary = summary::unknown(&Unknown::IsConfig, "the config", None);
        headline(
            &Decision::because(Cause::Unknown(Unknown::IsConfig)),
            summary,
        )
    } else {
        refusal("the config is invalid", errors)
    };
    Report {
        kind: Some(FileKind::Config),
        diagnostics,
        ..report
    }
}

/// For a check whose options cannot be read.
pub fn of_wrong_options(findings: Findings) -> Report {
    let diagnostics = Files::NONE.resolve(findings);
    let report = refusal("the options are invalid", errors_among(&diagnostics));
    Report {
        diagnostics,
        ..report
    }
}

fn errors_among(diagnostics: &[Diagnostic]) -> Vec<&str> {
    let errors = diagnostics
        .iter()
        .filter(|it| it.severity == Severity::Error);
    errors.map(|error| error.message.as_str()).collect()
}

fn refusal(what: &str, errors: Vec<&str>) -> Report {
    headline(
        &Decision::because(Cause::Refused),
        summary::refused_for(what, errors.into_iter()),
    )
}

/// The part of a report that a decision alone gives.
pub fn headline(decision: &Decision, summary: String) -> Report {
    Report {
        verdict: decision.verdict(),
        summary,
        not_checked: decision.causes().iter().find_map(|cause| match cause {
            Cause::Unknown(Unknown::NotChecked(why)) => Some(*why),
            _ => None,
        }),
        waits_for: decision.waits_for().to_vec(),
        blockers: decision.blockers().to_vec(),
        assumes: Stated::all(decision).iter().map(Stated::public).collect(),
        ..Report::default()
    }
}

/// The summary, which counts only the errors of what it names.
pub fn summary_of(file: &FileDecision, decision: &Decision) -> String {
    let mut findings = file.findings.clone();
    if decision.verdict() == Verdict::Invalid
        && let Some(worst) = file.workloads.get(file.worst)
    {
        findings.extend(findings_of(worst));
    }
    summary::of_file(file, decision, &findings)
}

/// In the order in which the workload meets them.
fn findings_of(workload: &WorkloadDecision) -> Findings {
    let mut findings = workload.findings.clone();
    let whole = Subject::of(workload, workload.worst);
    let is_about_the_spec = |note: &&WorkloadNote| matches!(note, WorkloadNote::LeavesPool { .. });
    for note in workload.notes.iter().filter(is_about_the_spec) {
        findings.add(notes::of_workload(note, whole));
    }
    for (position, pod_set) in workload.pod_sets.iter().enumerate() {
        let subject = Subject::of(workload, position);
        for cause in pod_set.decision.causes() {
            match cause {
                Cause::Never(why) => findings.add(never::finding(why, subject, &pod_set.mutations)),
                Cause::Waits(wait) => findings.add(waits::finding(wait, subject)),
                Cause::Refused | Cause::Unknown(_) => {}
            }
        }
        for note in &pod_set.notes {
            findings.add(notes::of_pod_set(note, subject));
        }
    }
    for note in workload.notes.iter().filter(|it| !is_about_the_spec(it)) {
        findings.add(notes::of_workload(note, whole));
    }
    for assumption in Stated::all(&workload.decision) {
        if !assumption.has_own_finding {
            findings.add(assumption.finding());
        }
    }
    findings
}

fn workload_row(
    decided: &WorkloadDecision,
    findings: &Findings,
    source_file: Option<String>,
    line: &dyn Fn(Span) -> Option<usize>,
) -> WorkloadReport {
    let workload = &decided.submission.workload;
    let mut pod_sets = Vec::new();
    for (position, set) in workload.pod_sets.iter().enumerate() {
        let name = if set.name.is_empty() {
            &workload.name
        } else {
            &set.name
        };
        let nodes = decided
            .pod_sets
            .get(position)
            .map(|it| it.nodes.passed.clone());
        pod_sets.push(PodSetReport {
            name: name.clone(),
            line: line(set.places.size),
            pods: set.count,
            pod: serde_json::to_value(&set.template.pod).ok(),
            nodes: nodes.unwrap_or_default(),
        });
    }
    let mut summary = summary::of_workload(decided, &decided.decision, findings);
    if let Some(command) = decided.hook.and_then(|hook| hook.only_by) {
        summary += &format!(" Helm creates this hook only for `{command}`.");
    }
    WorkloadReport {
        source_file,
        kind: workload.kind.clone(),
        name: workload.name.clone(),
        line: line(workload.span),
        verdict: decided.decision.verdict(),
        summary,
        assumes: Stated::all(&decided.decision)
            .into_iter()
            .map(|it| it.public())
            .collect(),
        waits_for: decided.decision.waits_for().to_vec(),
        blockers: decided.decision.blockers().to_vec(),
        queue: decided.queue.as_ref().and_then(QueueDecision::position),
        pod_sets,
    }
}

/// The report's top-level fields describe the worst pod set of the worst workload.
fn add_worst_workload(mut worst: WorkloadDecision, report: &mut Report) {
    let route = worst.submission.route;
    report.kind = worst.kind;
    report.queue = worst.queue.as_ref().and_then(QueueDecision::position);
    report.pool = worst.pool.map(|(pool, _)| pool);
    report.pod_spec = route.device;
    report.choices = route.choices;
    report.profiles = route.profiles;
    report.pods = worst.submission.unbuilt_pods;
    if let Some(set) = worst.submission.workload.pod_sets.get(worst.worst) {
        report.pods = set.count;
        report.pod = serde_json::to_value(&set.template.pod).ok();
        for (text, span) in emit::lines(&set.template.pod) {
            report.pod_lines.push(PodLine {
                text,
                layer: span.origin,
            });
        }
    }
    if report.verdict == Verdict::Invalid || worst.worst >= worst.pod_sets.len() {
        return;
    }
    let pod_set = worst.pod_sets.swap_remove(worst.worst);
    if matches!(report.verdict, Verdict::Fits | Verdict::Waits) {
        report.unchecked = notes::unchecked(pod_set.kinds_not_loaded.as_deref(), worst.unchecked);
    }
    if report.verdict == Verdict::Waits {
        report.rearrangement = pod_set.moves.map(moves::rearrangement);
    }
    report.nodes = pod_set.nodes.passed;
    report.preferred_nodes = pod_set.nodes.preferred;
    report.capacity = pod_set.nodes.capacity;
    report.refusals = pod_set
        .nodes
        .rejected
        .into_iter()
        .map(node_reasons::refusal)
        .collect();
}
