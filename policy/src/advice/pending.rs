//! What is said only of a pod that exists already.

use slotwise_api::{Assumption, FileKind, Report, Verdict, WaitsFor};
use slotwise_cluster::Pod;
use slotwise_document::words::quote;

/// A pod for which there is room is still Pending, so it is never plainly green.
pub fn heed_scheduler(pod: &Pod, report: &mut Report) {
    let is_idle_preemption =
        report.waits_for == [WaitsFor::Preemption] && pod.nominated_node.is_empty();
    match pod.pending_info.as_ref().map_or("", |wait| &wait.message) {
        message if is_idle_preemption && !message.is_empty() => {
            report.summary += &format!(" Its scheduler has not begun that, and said: {message}");
        }
        _ if report.verdict != Verdict::Fits => return,
        "" => {
            report.summary += " Its scheduler has said nothing of it yet.";
            report.assumes.push(Assumption {
                code: "scheduler".to_owned(),
                message: "It assumes that the pod is new, and that its scheduler is running."
                    .to_owned(),
            });
        }
        message => {
            report.verdict = Verdict::Valid;
            report.unchecked = None;
            report.summary = format!(
                "Slotwise finds room for it, but its scheduler did not, and said: {message}"
            );
        }
    }
    for workload in &mut report.workloads {
        (workload.verdict, workload.summary) = (report.verdict, report.summary.clone());
    }
}

pub fn not_pending(pod: &Pod) -> Report {
    let (verdict, summary) = match pod {
        Pod { ended: true, .. } => (Verdict::Valid, "It has ended.".to_owned()),
        Pod {
            terminating: true, ..
        } => (Verdict::Valid, "It is being deleted.".to_owned()),
        _ => (
            Verdict::Fits,
            format!("It has its node, {}.", quote(&pod.node_name)),
        ),
    };
    Report {
        verdict,
        summary,
        kind: Some(FileKind::Manifest),
        nodes: Vec::from_iter((verdict == Verdict::Fits).then(|| pod.node_name.clone())),
        ..Report::default()
    }
}

pub fn not_tried(limit: usize) -> Report {
    Report {
        summary: format!(
            "It was not tried: the limit is {limit} different Pending pods. Explain it by itself."
        ),
        ..Report::default()
    }
}
