//! A workload that waits for Kueue or for a node, in the words of a check.

use super::{Explanation, NEEDS_MORE_RIGHTS, Step, fault};
use crate::causes::{kueue, never, waits};
use crate::site::device_plugin;
use crate::subject::{Subject, sentence};
use crate::units::{IS, count_with_verb};
use crate::{file, notes};
use slotwise_api::{Verdict, WaitsFor};
use slotwise_decide::Decision;
use slotwise_decide::cause::{Cause, Never, NoNode, Unknown, Unmatched};
use slotwise_decide::check::FileDecision;
use slotwise_decide::kueue::{KueueRefusal, KueueWait, QueueDecision, QueueOutcome};
use slotwise_decide::note::PodSetNote;
use slotwise_decide::pending::MAX_DIFFERENT_PODS;
use slotwise_document::words::{self, quote};
use slotwise_frontends::submission::Workload;

pub(super) fn in_queue(name: &str, decision: &QueueDecision) -> Explanation {
    let queue = &decision.queue;
    let mut said = match &decision.outcome {
        QueueOutcome::Admitted => Explanation::new(format!(
            "{name} waits in ClusterQueue {}, which has quota for it now.",
            quote(&queue.cluster)
        ))
        .then(Step::admin("Kueue should admit the workload within seconds. If this lasts, ask an admin to check Kueue.")),
        QueueOutcome::Waits(wait) => {
            let mut summary = sentence(&kueue::waits::describe(queue, wait, name));
            let help = kueue::waits::help(wait);
            match wait {
                KueueWait::NotKnown => {
                    summary += &format!(" Finding its place and the quota in its way {NEEDS_MORE_RIGHTS}.");
                    Explanation::new(summary).then(Step::user(help)).partial()
                }
                KueueWait::Stopped { .. } => {
                    summary += &format!(" {} ahead.", count_with_verb(decision.ahead, "workload", IS));
                    Explanation::new(summary).then(Step::admin(help))
                }
                KueueWait::NoQuota(in_use) if in_use.ahead == 0 => {
                    Explanation::new(summary + " No workload is ahead.").then(Step::user(help))
                }
                _ => Explanation::new(summary).then(Step::user(help)),
            }
        }
        QueueOutcome::Never(refusal) => {
            let workload = Workload::default();
            let finding = kueue::never::finding(queue, refusal, Subject::without_pods(&workload));
            let step = match refusal {
                KueueRefusal::NoClusterQueue | KueueRefusal::Inactive(_) | KueueRefusal::NamespaceNotSelected => Step::admin(&finding.help),
                _ => Step::user(&finding.help),
            };
            let summary = format!("{name} cannot leave its queue. {}", finding.message);
            Explanation {
                verdict: Some(Verdict::Never),
                findings: vec![finding],
                ..Explanation::new(summary).then(step)
            }
        }
    };
    said.queue = decision.position();
    said
}

/// `lead` is the sentence that names the workload.
pub(super) fn pending(lead: &str, check: &FileDecision, decision: &Decision) -> Explanation {
    if let [Cause::Unknown(Unknown::SchedulerDisagrees(message))] = decision.causes() {
        // The scheduler sees every object, so its reason leads.
        let summary = format!(
            "{lead} The scheduler says: {} Slotwise cannot confirm this from the objects that are loaded.",
            fault::quoted(message)
        );
        let step = "Create or correct what the scheduler names. If the message names nothing of yours, ask an admin.";
        return Explanation {
            verdict: Some(decision.verdict()),
            ..Explanation::new(summary).then(Step::user(step))
        };
    }
    let mut said = Explanation {
        verdict: Some(decision.verdict()),
        blockers: decision.blockers().to_vec(),
        ..Explanation::new(format!("{lead} {}", file::summary_of(check, decision)))
    };
    let Some(workload) = check.workloads.get(check.worst) else {
        return said;
    };
    let subject = Subject::of(workload, workload.worst);
    for cause in decision.causes() {
        match cause {
            Cause::Never(why) => said.findings.push(never::finding(why, subject, &[])),
            Cause::Waits(wait) => said.findings.push(waits::finding(wait, subject)),
            Cause::Refused | Cause::Unknown(_) => {}
        }
    }
    // A check's summary has only the finding's first sentence. The others say what the nodes have.
    if let Some(Cause::Never(Never::NoNode(NoNode::Unmatched(_)))) = decision.causes().first()
        && let Some(finding) = said.findings.first()
        && let Some(rest) = finding.message.get(words::clause(&finding.message).len()..)
        && let Some(rest) = rest.strip_prefix(". ")
        && !said.summary.contains(rest)
    {
        said.summary += &format!(" {rest}");
    }
    let help = said.findings.first().map(|it| it.help.clone());
    let help = help.filter(|it| !it.is_empty());
    let mut missing_devices = None;
    for note in workload.pod_sets.iter().flat_map(|set| &set.notes) {
        if let PodSetNote::MissingDevices(devices) = note {
            missing_devices = missing_devices.or(Some(devices));
        }
        said.findings.push(notes::of_pod_set(note, subject));
    }
    let step = match (decision.causes().first(), missing_devices, help) {
        (Some(Cause::Never(_)), Some(devices), _) => Step::admin(device_plugin::help(devices)),
        (
            Some(Cause::Never(
                Never::NodeGroupAtLimit(..) | Never::NoNode(NoNode::Unmatched(Unmatched::NoNodes)),
            )),
            _,
            Some(help),
        ) => Step::admin(help),
        _ if decision.waits_for() == [WaitsFor::Node] => {
            Step::admin("Ask an admin to bring the offline nodes back.")
        }
        (_, _, Some(help)) => Step::user(help),
        (Some(Cause::Never(_)), ..) => {
            Step::user("Correct the pod's spec, and submit the workload again.")
        }
        _ => Step::admin(
            "The scheduler should place the pod soon. If this lasts, ask an admin to check the scheduler.",
        ),
    };
    said.then(step)
}

pub(super) fn unchecked(lead: &str, scheduler_message: &str, lacks_nodes: bool) -> Explanation {
    let summary = match scheduler_message {
        "" => format!("{lead} The scheduler has given no reason yet."),
        message => format!("{lead} The scheduler says: {}", fault::quoted(message)),
    };
    let step = if lacks_nodes {
        format!("Checking the pod against the nodes {NEEDS_MORE_RIGHTS}.")
    } else {
        format!(
            "Ask about this workload by name. One list checks at most {}.",
            words::count(MAX_DIFFERENT_PODS, "different Pending pod")
        )
    };
    Explanation::new(summary).then(Step::user(step)).partial()
}
