//! A placement as a verdict, a sentence and findings.

use super::{Subject, causes, obstacle, queue, quota, rollout, scale_up, waiting};
use slotwise_api::{Blocker, Diagnostic, Reason, Refusal, Report, Severity, Verdict};
use slotwise_cluster::{Node, Pod};
use slotwise_document::tree::MAX_SAFE;
use slotwise_document::{Code, Finding, Findings, words};
use slotwise_engine::placement::{Outcome, Placement, Unschedulable};
use slotwise_engine::scheduling::{Capacity, node_affinity};

/// Fills in what the cluster decides. `pool` is the label of the pod set's pool.
pub fn placed(
    subject: Subject<'_>,
    placement: &Placement<'_>,
    pool: Option<&str>,
    report: &mut Report,
    findings: &mut Findings,
) {
    list_nodes(subject, placement, report);
    let there = match pool {
        Some(label) => format!(" in {}", words::quote(label)),
        None if subject.workload.pod_sets.len() > 1 => {
            format!(", for its {} pods", words::quote(&subject.set.name))
        }
        None => String::new(),
    };

    let refusals = refusals(subject, placement);
    if let Some(first) = refusals.first() {
        report.verdict = Verdict::Never;
        report.summary = format!(
            "It never runs{there}: {}.{}",
            words::clause(&first.message),
            nodes_without_room(subject, placement)
        );
        refusals
            .into_iter()
            .for_each(|finding| findings.add(finding));
        return;
    }
    if matches!(placement.outcome, Outcome::TooManyToTry) {
        let limit = Capacity::MAX_SIMULATED;
        report.verdict = Verdict::Valid;
        report.summary = format!(
            "It is valid, but only {limit} pods that constrain each other are tried, which is the limit."
        );
        return;
    }
    if matches!(placement.outcome, Outcome::SearchCutShort) {
        report.verdict = Verdict::Valid;
        report.summary = "It is valid, but the search for a way to fit all the pods together was cut short at its limit.".to_owned();
        return;
    }
    let delays = waiting::delays(subject, placement);
    if delays.is_empty() {
        report.verdict = Verdict::Fits;
        report.summary = starts(subject, placement, pool);
        return;
    }

    report.verdict = Verdict::Waits;
    report.summary = match (&placement.outcome, delays.len()) {
        (Outcome::Preempts(victims), 1) => {
            format!("It starts{there} by {}.", waiting::evicting(victims))
        }
        _ => {
            let clauses: Vec<&str> = delays.iter().map(|delay| delay.clause.as_str()).collect();
            format!(
                "It waits{there}: {}.{}",
                clauses.join("; "),
                nodes_without_room(subject, placement)
            )
        }
    };
    for delay in &delays {
        findings.add(delay.finding());
        report.waits_for.extend(&delay.waits_for);
    }
    for finding in scale_up::limits(subject, &placement.growth)
        .into_iter()
        .chain(rollout::stalled(subject))
    {
        findings.add(finding);
    }
    report.waits_for.sort_unstable();
    report.waits_for.dedup();
    let blockers = placement
        .outcome
        .blockers()
        .iter()
        .chain(&placement.quota_check.blockers);
    report.blockers = blockers.map(|pod| blocker(pod)).collect();
}

/// The report of a task that its platform accepts, and never starts.
pub fn never(pool: Option<&str>, why: &Finding) -> Report {
    let there = pool.map(|label| format!(" in {}", words::quote(label)));
    let why = words::clause(&why.message);
    Report {
        verdict: Verdict::Never,
        summary: format!("It never runs{}: {why}.", there.unwrap_or_default()),
        ..Report::default()
    }
}

/// Why it never runs, the main reason first. Empty if it can.
fn refusals(subject: Subject<'_>, placement: &Placement<'_>) -> Vec<Finding> {
    let quota_limits = placement.quota_check.short.iter();
    let exceeded = quota_limits.filter(|quota_limit| {
        quota_limit.copies_at_best() < subject.set.least.unwrap_or(subject.set.count)
    });
    let mut found: Vec<Finding> = exceeded
        .map(|quota_limit| quota::exceeded(subject, quota_limit))
        .collect();
    if let Outcome::Never(obstacles) = &placement.outcome {
        found.extend(scale_up::limits(subject, &placement.growth));
        found.extend(obstacles.iter().map(|each| located(subject, each)));
        if obstacles.is_empty() {
            let message = "No node takes it, even when idle.";
            found.push(
                Code::NoMatchingNode
                    .at(subject.set.places.size, message)
                    .help("See each node's reasons."),
            );
        }
        found.extend(scale_up::refusals(subject, &placement.growth));
    }
    found.extend(queue::refusal(subject));
    if found.is_empty() && subject.stall.is_some_and(|stall| stall.is_permanent) {
        found.extend(rollout::stalled(subject));
    }
    found
}

/// It speaks for all the sets of the workload.
fn starts(subject: Subject<'_>, placement: &Placement<'_>, pool: Option<&str>) -> String {
    let sets = &subject.workload.pod_sets;
    let what = match sets
        .iter()
        .fold(0, |sum: i64, set| sum.saturating_add(set.count))
    {
        0 => return "It starts nothing, since it asks for no pods.".to_owned(),
        1 => "It starts".to_owned(),
        count if sets.iter().any(|set| set.stage > 0) => {
            format!("Its {count} pods start in stages, the first")
        }
        count => format!("Its {count} pods start"),
    };
    let there = pool
        .map(|label| format!(" in {}", words::quote(label)))
        .unwrap_or_default();
    let instead = match subject.replaced {
        0 => String::new(),
        old => format!(", in place of its {}", words::count(old, "running pod")),
    };
    if sets.len() > 1 || subject.pod.is_one_per_node {
        return format!("{what} now{there}{instead}.");
    }
    let nodes = words::count(placement.now.passed.len(), "node");
    format!("{what} now{there}{instead}, with {nodes} to choose from.")
}

/// For a DaemonSet, a sentence with a space before it.
fn nodes_without_room(subject: Subject<'_>, placement: &Placement<'_>) -> String {
    let groups = placement
        .now
        .rejected
        .iter()
        .filter(|group| subject.pod.is_one_per_node && group.matches_the_pod());
    let nodes = groups
        .flat_map(|group| &group.nodes)
        .filter_map(|index| subject.cluster.node(*index));
    match words::sorted(nodes.map(|node| node.name.as_str())).as_slice() {
        [] => String::new(),
        names => format!(" It has no room on {}.", words::list(names, "and")),
    }
}

/// What a gate has added has no line of its own, so its finding goes on the line that brought it on.
fn located(subject: Subject<'_>, obstacle: &Unschedulable<'_>) -> Finding {
    let mut finding = obstacle::explain(subject, obstacle);
    if let Some(mutations) = subject
        .mutations
        .first()
        .filter(|_| !finding.span.is_written())
    {
        finding.span = mutations.span.or(subject.set.places.size);
        finding.fixes.clear();
        finding.help = format!("{} {}", mutations.message, mutations.help);
    }
    finding.span = finding.span.or(subject.set.places.size);
    finding
}

fn blocker(pod: &Pod) -> Blocker {
    Blocker {
        namespace: pod.namespace.clone(),
        name: pod.name.clone(),
        node: (!pod.node_name.is_empty()).then(|| pod.node_name.clone()),
    }
}

fn list_nodes(
    Subject { pod, cluster, .. }: Subject<'_>,
    placement: &Placement<'_>,
    report: &mut Report,
) {
    let Placement {
        now,
        capacity,
        quota_check,
        ..
    } = placement;
    let bindable = now.bindable(cluster);
    let open = || bindable.iter().filter_map(|index| cluster.node(*index));
    let name = |node: &Node| node.name.clone();
    report.nodes = open().map(name).collect();
    report.preferred_nodes = node_affinity::best(&pod.constraints, open())
        .into_iter()
        .map(name)
        .collect();
    let rejected = now.rejected.iter().filter(|group| !group.is_bindable());
    let mut refusals: Vec<(bool, Refusal)> = rejected
        .map(|group| {
            (
                group.matches_the_pod(),
                causes::refusal(group, pod, cluster),
            )
        })
        .collect();
    refusals
        .sort_by_cached_key(|(is_meant, it)| (!is_meant, it.reasons.len(), least_shortfall(it)));
    report.refusals = refusals.into_iter().map(|(_, refusal)| refusal).collect();
    report.capacity = capacity.is_exact.then(|| {
        capacity
            .total()
            .min(quota_check.copies.unwrap_or(MAX_SAFE))
            .min(MAX_SAFE)
    });
}

/// What the nearest of its nodes lacks, in percent of the requests. Any other reason counts as all of one.
fn least_shortfall(refusal: &Refusal) -> u64 {
    let share = |reason: &Reason, node: usize| {
        let lacking = reason.shortfalls.as_ref().and_then(|all| all.get(node));
        lacking
            .zip(reason.requested)
            .map_or(100, |(lacking, all)| (100.0 * lacking / all) as u64)
    };
    let on_node = |node| {
        refusal
            .reasons
            .iter()
            .map(|it| share(it, node).min(100))
            .sum()
    };
    (0..refusal.nodes.len()).map(on_node).min().unwrap_or(0)
}

/// Attaches a file's diagnostics. Any error among them overrules what the cluster said.
pub fn conclude(mut report: Report, diagnostics: Vec<Diagnostic>) -> Report {
    let errors = diagnostics
        .iter()
        .filter(|each| each.severity == Severity::Error);
    if let Some(summary) = refused(errors.map(|each| each.message.as_str())) {
        if report.verdict != Verdict::Invalid {
            report.assumes.clear();
        }
        report.verdict = Verdict::Invalid;
        report.summary = summary;
        report.capacity = None;
        report.unchecked = None;
        report.waits_for.clear();
        report.blockers.clear();
        report.rearrangement = None;
        report.nodes.clear();
        report.preferred_nodes.clear();
        report.refusals.clear();
    } else if report.summary.is_empty() {
        report.summary = NO_CLUSTER.to_owned();
    }
    report.diagnostics = diagnostics;
    report
}

pub const NO_CLUSTER: &str = "It is valid, and there is no cluster to try it on.";

/// The summary for these errors. `None` if there are none.
pub fn refused<'a>(mut errors: impl Iterator<Item = &'a str>) -> Option<String> {
    let first = words::clause(errors.next()?);
    Some(match errors.count() {
        0 => format!("It would be refused: {first}."),
        count => format!(
            "It would be refused: {first} (and {}).",
            words::count(count, "other error")
        ),
    })
}
