//! The answers about a pod that the cluster already has.

use crate::why::fault;
use crate::{file, summary};
use slotwise_api::{FileKind, PodState, Report, StoredPod};
use slotwise_decide::Decision;
use slotwise_decide::cause::Cause;
use slotwise_decide::check::FileDecision;
use slotwise_decide::pending::PodAnswer;
use slotwise_document::Findings;
use slotwise_document::diagnostic::Files;
use slotwise_document::words::quote;

/// For one row of a list of Pending pods. `check` is `None` if the pod was not checked.
pub fn summary(check: Option<&FileDecision>, decision: &Decision) -> String {
    match check {
        Some(check) => file::summary_of(check, decision),
        None => without_a_check(decision),
    }
}

pub fn report((pod, answer): (StoredPod, PodAnswer)) -> Report {
    let report = match (answer, &pod.node) {
        (PodAnswer::Pending(check), _) => file::of_file(*check, Files::NONE),
        (PodAnswer::Stuck(decision, stuck), _) => {
            let summary = format!(
                "The pod {}. {}",
                fault::predicate(&stuck),
                fault::describe(&stuck)
            );
            let mut findings = Findings::default();
            findings.add(fault::finding(&stuck));
            Report {
                diagnostics: Files::NONE.resolve(findings),
                ..file::headline(&decision, summary)
            }
        }
        (PodAnswer::NotPending(decision), Some(node)) if pod.state == PodState::Bound => Report {
            nodes: [node.clone()].into_iter().collect(),
            ..file::headline(
                &decision,
                format!("The pod is bound to node {}.", quote(node)),
            )
        },
        (PodAnswer::NotPending(decision), _) => {
            file::headline(&decision, without_a_check(&decision))
        }
    };
    Report {
        kind: Some(FileKind::Manifest),
        stored_pod: Some(pod),
        ..report
    }
}

fn without_a_check(decision: &Decision) -> String {
    match decision.causes().first() {
        Some(Cause::Unknown(why)) => summary::unknown(why, "the pod", None),
        _ => String::new(),
    }
}
