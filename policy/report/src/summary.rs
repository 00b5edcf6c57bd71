//! The verdict in a few sentences, which start with the name of the workload.

use crate::assumptions::Stated;
use crate::causes::{kueue, never, waits};
use crate::subject::{Subject, sentence};
use crate::units::{HAS, count, count_with_verb};
use slotwise_api::{NotChecked, Verdict};
use slotwise_decide::Decision;
use slotwise_decide::cause::{Cause, Never, Unknown};
use slotwise_decide::check::{FileDecision, PodSetDecision, WorkloadDecision};
use slotwise_decide::note::PodSetNote;
use slotwise_document::words::{self, quote};
use slotwise_document::{Code, Findings};

/// How many assumptions a summary spells out. The report has them all.
const ASSUMPTIONS_SHOWN: usize = 3;

/// The summary of a whole file. The caller may have added causes or assumptions to the file's own
/// decision, so `decision` is passed separately. `findings` are those of the file itself and of
/// its worst workload.
pub fn of_file(file: &FileDecision, decision: &Decision, findings: &Findings) -> String {
    let worst = file.workloads.get(file.worst);
    if file.findings.has_errors() {
        return refused("the input is invalid", findings);
    }
    let is_why_not_checked = |code| matches!(code, Code::TooLarge | Code::WrongKind);
    if let Some(why) = file.findings.iter().find(|it| is_why_not_checked(it.code)) {
        return format!("The file was not checked. {}", why.message);
    }
    let starting = file
        .workloads
        .iter()
        .filter(|it| !it.is_foreign && it.decision.verdict() == Verdict::Fits)
        .count();
    let of_workloads = worst.map(|worst| {
        if starting > 1 && worst.decision.verdict() == Verdict::Fits {
            let which = match starting {
                _ if starting < file.workloads.len() => starting.to_string(),
                2 => "Both".to_owned(),
                _ => format!("All {starting}"),
            };
            return if_assumptions_hold(&format!("{which} workloads start now"), decision);
        }
        of_workload(worst, decision, findings)
    });
    let mut not_judged = Vec::new();
    for cause in decision.causes() {
        if let Cause::Unknown(why @ (Unknown::Kinds(_) | Unknown::HasConfig)) = cause {
            not_judged.push(unknown(why, "the file", None));
        }
        if let Cause::Unknown(why @ Unknown::NotChecked(_)) = cause
            && file.workloads.len() > 1
            && not_judged.is_empty()
        {
            not_judged.push(unknown(why, "one of the workloads", None));
        }
    }
    let not_judged = (!not_judged.is_empty()).then(|| not_judged.join(" "));
    match (of_workloads, not_judged) {
        (Some(summary), Some(rest)) if decision.verdict() == Verdict::Valid => {
            format!("No mistake was found. {rest} Apart from that: {summary}")
        }
        (Some(summary), Some(rest)) if decision.verdict() == Verdict::Waits => {
            format!("{summary} {rest}")
        }
        (Some(summary), _) => summary,
        (None, Some(rest)) => format!("No mistake was found. {rest}"),
        (None, None) => unknown(&Unknown::NoWorkloads, "the file", None),
    }
}

/// `decision` is the workload's own, or that of a file whose worst workload it is.
pub fn of_workload(
    workload: &WorkloadDecision,
    decision: &Decision,
    findings: &Findings,
) -> String {
    let subject = Subject::of(workload, workload.worst);
    let name = subject.name();
    if decision.verdict() == Verdict::Invalid {
        return refused(&format!("{name} would be refused"), findings);
    }
    if decision
        .assumptions()
        .iter()
        .any(|it| it.leaves_outcome_unknown())
    {
        return sentence(&format!(
            "{name} is valid, but Slotwise cannot tell whether it starts. That depends on whether {}",
            conditions(decision)
        ));
    }
    let pod_set = workload.pod_sets.get(workload.worst);
    let admission = |starts_now| {
        let queue = workload.queue.as_ref();
        let text = queue.and_then(|it| kueue::admission(it, &subject.short_name(), starts_now));
        text.map_or(String::new(), |text| format!(" {text}"))
    };
    let mut summary = match decision.causes().first() {
        None | Some(Cause::Refused | Cause::Unknown(Unknown::Kinds(_) | Unknown::HasConfig)) => {
            return starts(subject, workload.is_foreign, pod_set, decision) + &admission(true);
        }
        Some(Cause::Unknown(why)) => unknown(why, &name, subject.pool),
        Some(Cause::Waits(_)) => waits::summary(subject, decision.causes()),
        Some(Cause::Never(why)) => {
            let mut what = subject.in_pool();
            if subject.has_roles() && !matches!(why, Never::Kueue(..)) {
                what = format!(" its {}s{what}", subject.pod_noun());
            }
            let why = words::clause(&never::finding(why, subject, &[]).message);
            sentence(&format!("{name} cannot start{what}: {why}"))
        }
    };
    if let Some(pod_set) = pod_set
        && !pod_set.nodes_without_room.is_empty()
        && decision.verdict() >= Verdict::Waits
    {
        let nodes = words::list_of(&pod_set.nodes_without_room, "and");
        summary += &format!(" There is no room for its pod on {nodes}.");
    }
    let mut notes = pod_set.iter().flat_map(|set| &set.notes);
    if let Some(devices) = notes.find_map(|note| match note {
        PodSetNote::MissingDevices(devices) => Some(devices),
        _ => None,
    }) {
        summary += &format!(" {}", crate::site::device_plugin::missing(devices));
    }
    summary += &admission(false);
    if !decision.assumptions().is_empty() {
        summary += &format!(" Assumes: {}.", conditions(decision));
    }
    summary
}

/// `what` is a clause such as "Job `train` would be refused".
pub fn refused(what: &str, findings: &Findings) -> String {
    let errors = findings.iter().filter(|finding| finding.is_error());
    refused_for(what, errors.map(|error| error.message.as_str()))
}

pub fn refused_for<'a>(what: &str, mut errors: impl Iterator<Item = &'a str>) -> String {
    let Some(first) = errors.next() else {
        return sentence(what);
    };
    let others = match errors.count() {
        0 => String::new(),
        others => format!(" (and {})", words::count(others, "other error")),
    };
    sentence(&format!("{what}: {}{others}", words::clause(first)))
}

/// Speaks for all pod sets of the workload.
fn starts(
    subject: Subject<'_>,
    is_foreign: bool,
    pod_set: Option<&PodSetDecision>,
    decision: &Decision,
) -> String {
    let (name, sets) = (subject.name(), &subject.workload.pod_sets);
    let pods = sets
        .iter()
        .fold(0, |sum: i64, set| sum.saturating_add(set.count));
    let is_on_agents = sets.is_empty() && subject.pool.is_some();
    let mut starts = match pods {
        1.. if is_foreign && sets.len() > 1 => {
            format!(
                "Each of the {} pod templates of {name}, tried alone, has room now",
                sets.len()
            )
        }
        1.. if is_foreign => {
            format!(
                "The pod template of {name} has room now for {}",
                words::count(usize::try_from(pods).unwrap_or(usize::MAX), "pod")
            )
        }
        0 if !is_on_agents => {
            return if_assumptions_hold(
                &format!("{name} asks for no pods, so nothing starts"),
                decision,
            );
        }
        0 | 1 => format!("{name} starts now"),
        _ if sets.iter().any(|set| set.stage > 0) => {
            format!("{name} runs {pods} pods in stages, and the first stage starts now")
        }
        _ => format!("{name} starts its {pods} pods now"),
    };
    starts += &subject.in_pool();
    let Some(pod_set) = pod_set else {
        return if_assumptions_hold(&starts, decision);
    };
    if pod_set.replaced_pods > 0 {
        starts += &format!(
            ", in place of its {}",
            words::count(pod_set.replaced_pods, "running pod")
        );
    }
    if pod_set.whole_agents > 0 {
        starts += &format!(", on {} whole agents", pod_set.whole_agents);
    }
    let mut summary = if_assumptions_hold(&starts, decision);
    if sets.len() <= 1 && pod_set.whole_agents == 0 && !subject.is_daemon_set() {
        let noun = if is_on_agents { "agent" } else { "node" };
        let what = if pods > 1 {
            "at least one of its pods"
        } else {
            "it"
        };
        summary += &format!(
            " {} room for {what}.",
            count_with_verb(pod_set.open_nodes, noun, HAS)
        );
    }
    summary
}

fn if_assumptions_hold(clause: &str, decision: &Decision) -> String {
    if decision.assumptions().is_empty() {
        return sentence(clause);
    }
    sentence(&format!("{clause}, if {}", conditions(decision)))
}

fn conditions(decision: &Decision) -> String {
    let all = Stated::all(decision);
    let shown: Vec<&str> = all
        .iter()
        .take(ASSUMPTIONS_SHOWN)
        .map(|it| it.condition.as_str())
        .collect();
    match all.len() - shown.len() {
        0 => shown.join(", and "),
        rest => format!(
            "{} (and {})",
            shown.join(", and "),
            words::count(rest, "other assumption")
        ),
    }
}

/// `name` is that of the workload, and `pool` the label of its pool.
pub fn unknown(why: &Unknown, name: &str, pool: Option<&str>) -> String {
    let clause = match why {
        Unknown::NoCluster => format!("{name} is valid. Load a cluster to see whether it starts"),
        Unknown::NoWorkloads => "nothing in the file creates pods".to_owned(),
        Unknown::NotChecked(NotChecked::TooLarge) => {
            format!("{name} was not checked, because it passes one of Slotwise's limits")
        }
        Unknown::NotChecked(NotChecked::UnknownFile) => {
            format!("{name} was not checked, because Slotwise does not recognise it")
        }
        Unknown::Fragment => {
            format!("{name} is valid as a fragment. Render it to see whether it starts")
        }
        Unknown::IsConfig => "the config is valid".to_owned(),
        Unknown::HasConfig => {
            "the file also has a pool config, which its workloads were not checked against"
                .to_owned()
        }
        Unknown::Kinds(kinds) => format!(
            "Slotwise does not know what pods {} creates",
            words::list_of(kinds, "or")
        ),
        Unknown::TooManyPods(limit) => format!(
            "{name} is valid, but it has too many pods to tell whether it starts. Its pods constrain each other, and Slotwise can place at most {limit} such pods"
        ),
        Unknown::SearchCutShort => format!(
            "{name} is valid, but its pods can be arranged in too many ways to tell whether they all fit"
        ),
        Unknown::BatchQueue { scheduler, slots } => {
            let mut clause =
                format!("{name} is valid, and {scheduler}'s queue decides when it starts");
            if let (Some((free, total)), Some(pool)) = (slots, pool) {
                clause += &format!(
                    ". Pool {} has {free} of {} free",
                    quote(pool),
                    count(*total, "slot")
                );
            }
            clause
        }
        Unknown::InstanceSize => format!(
            "{name} is valid, but the size of the provider's instances is not known. \
             Load the output of `det dev curl /api/v1/resource-pools`"
        ),
        Unknown::SchedulerDisagrees(message) => {
            return format!(
                "Slotwise finds room for {name}, but the scheduler did not. The scheduler said: \"{}\".",
                message.trim_end_matches('.')
            );
        }
        Unknown::PodNotStarted => format!("{name} has not started on its node"),
        Unknown::PodEnded => format!("{name} has ended"),
        Unknown::PodTerminating => format!("{name} is being deleted"),
        Unknown::TooManyPendingPods(limit) => format!(
            "{name} was not checked, because the limit is {limit} different Pending pods. Ask about this pod by name"
        ),
    };
    sentence(&clause)
}
