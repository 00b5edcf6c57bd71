//! A placement as a verdict, a sentence and findings.

use super::{Subject, causes, obstacle};
use crate::cluster::Machine;
use crate::document::tree::MAX_SAFE;
use crate::document::{Code, Findings, words};
use crate::placement::{Hindrance, Outcome, Placement};
use crate::scheduling::{Capacity, node_affinity};
use slotwise_api::{Diagnostic, Report, Severity, Verdict};

/// Fills in what the cluster decides. `pool` is the label of the pod set's pool.
pub fn placed(
    subject: Subject<'_>,
    placement: &Placement<'_>,
    pool: Option<&str>,
    report: &mut Report,
    findings: &mut Findings,
) {
    list_nodes(subject, placement, report);
    let count = subject.set.count;
    if !placement.capacity.is_exact && count > 1 {
        let message = "These pods constrain each other, \
                       so how many start depends on the order that the scheduler picks.";
        let finding = Code::OrderMatters.at(subject.set.places.size, message);
        findings.add(finding.help("The verdict assumes a good order."));
    }
    let there = pool
        .map(|label| format!(" in {}", words::quote(label)))
        .unwrap_or_default();
    (report.verdict, report.summary) = match &placement.outcome {
        Outcome::Starts => {
            let what = if count == 1 {
                "It starts".to_owned()
            } else {
                format!("Its {count} pods start")
            };
            let nodes = words::count(placement.now.passed.len(), "node");
            (
                Verdict::Fits,
                format!("{what} now{there}, with {nodes} to choose from."),
            )
        }
        Outcome::Waits(hindrances) => {
            let why = waiting(subject, placement.capacity.total(), hindrances, findings);
            (Verdict::Waits, format!("It waits{there}: {why}."))
        }
        Outcome::Never(obstacles) => {
            let found: Vec<_> = obstacles
                .iter()
                .map(|each| obstacle::explain(subject, each))
                .collect();
            let why = found
                .first()
                .map(|first| words::clause(&first.message))
                .unwrap_or_default();
            found.into_iter().for_each(|finding| findings.add(finding));
            (Verdict::Never, format!("It never runs{there}: {why}."))
        }
        Outcome::TooManyToTry => {
            let limit = Capacity::MAX_SIMULATED;
            let summary = format!(
                "It is valid, but only {limit} pods that constrain each other are tried, which is the limit."
            );
            (Verdict::Valid, summary)
        }
    };
}

fn list_nodes(
    Subject { pod, cluster, .. }: Subject<'_>,
    placement: &Placement<'_>,
    report: &mut Report,
) {
    let Placement { now, capacity, .. } = placement;
    let open = || {
        now.passed
            .iter()
            .filter_map(|index| cluster.machine(*index))
    };
    let name = |machine: &Machine| machine.name.clone();
    report.nodes = open().map(name).collect();
    report.preferred_nodes = node_affinity::best(&pod.constraints, open())
        .into_iter()
        .map(name)
        .collect();
    report.refusals = now
        .refusing
        .iter()
        .map(|group| causes::refusal(group, pod, cluster))
        .collect();
    report.capacity = capacity.is_exact.then(|| capacity.total().min(MAX_SAFE));
}

/// Adds the finding, and returns its cause as a clause.
fn waiting(
    subject: Subject<'_>,
    starting: i64,
    hindrances: &[Hindrance<'_>],
    findings: &mut Findings,
) -> String {
    let mut parts = Vec::new();
    let mut span = subject.set.places.size;
    if starting > 0 {
        parts.push(format!(
            "only {starting} of its {} pods fit now",
            subject.set.count
        ));
    }
    if let Some(commonest) = hindrances.first() {
        parts.push(causes::commonest(hindrances, subject.pod));
        span = subject.span_of(&commonest.cause).or(span);
    }
    let why = parts.join("; ");
    let finding = Code::Waiting.at(span, format!("It has to wait: {why}."));
    findings.add(finding.help("It starts once pods end, or offline nodes come back."));
    why
}

/// Attaches a file's diagnostics. Any error among them overrules what the cluster said.
pub fn conclude(mut report: Report, diagnostics: Vec<Diagnostic>) -> Report {
    let errors: Vec<&Diagnostic> = diagnostics
        .iter()
        .filter(|each| each.severity == Severity::Error)
        .collect();
    if let [first, others @ ..] = errors.as_slice() {
        let more = match others.len() {
            0 => String::new(),
            count => format!(" (and {})", words::count(count, "other error")),
        };
        report.verdict = Verdict::Invalid;
        report.summary = format!(
            "It would be refused: {}{more}.",
            words::clause(&first.message)
        );
        report.capacity = None;
        report.nodes.clear();
        report.preferred_nodes.clear();
        report.refusals.clear();
    } else if report.summary.is_empty() {
        report.summary = "It is valid, and there is no cluster to try it on.".to_owned();
    }
    report.diagnostics = diagnostics;
    report
}
