//! Why a pod set never starts, on the line that causes it.

use super::{agents, kueue, no_node, quota, rollout, scale_up};
use crate::subject::Subject;
use slotwise_decide::cause::Never;
use slotwise_document::{Code, Finding};
use slotwise_frontends::admission::plugins::Mutation;

/// The first sentence of the message also goes into the summary. `mutations` are what admission added to the pod.
pub fn finding(why: &Never, subject: Subject<'_>, mutations: &[Mutation]) -> Finding {
    let size = subject.set.places.size;
    match why {
        Never::NotScheduled(finding) => finding.clone(),
        Never::Quota(shortage) => quota::too_small(shortage, subject),
        Never::Kueue(queue, refusal) => kueue::never::finding(queue, refusal, subject),
        Never::Rollout(stall) => rollout::finding(*stall, subject),
        Never::NoNode(why) => {
            let mut finding = no_node::finding(why, subject);
            // What admission added has no line of its own, so the finding goes on the line that caused the addition.
            if let Some(mutation) = mutations.first()
                && !finding.span.is_written()
            {
                finding.span = mutation.span;
                finding.fixes.clear();
                finding.help = format!("{} {}", mutation.message, mutation.help);
            }
            finding.span = finding.span.or(size);
            finding
        }
        Never::NoNodeEvenIfIdle => Code::NoMatchingNode
            .at(size, "No node takes the pod, even if all other pods end.")
            .help("Look at each node's reasons."),
        Never::NodeGroupAtLimit(group, limit) => scale_up::at_limit(group, limit, subject),
        Never::NewNodeRejects {
            group,
            reasons,
            span,
        } => scale_up::new_node_rejects(group, reasons, *span),
        Never::OtherGroupsReject(names) => scale_up::other_groups_reject(names, size),
        Never::Stuck(fault) => crate::why::fault::finding(fault),
        Never::Agents(shortage) => agents::shortage(shortage),
    }
}
