//! An update whose new pods need the room that its old pods hold, in words.

use crate::subject::{Subject, sentence};
use slotwise_decide::values::{RolloutStall, Surge};
use slotwise_document::{Code, Finding, Span};
use slotwise_frontends::submission::Strategy;

fn strategy(subject: Subject<'_>) -> Option<&Strategy> {
    Some(&subject.workload.update.as_ref()?.strategy)
}

pub fn span(subject: Subject<'_>) -> Span {
    match strategy(subject) {
        Some(Strategy::Surges { span, .. }) => *span,
        _ => Span::NONE,
    }
}

pub fn help(stall: RolloutStall) -> &'static str {
    match stall.by {
        Surge::OnePod => {
            "Let an old pod stop first: set `maxUnavailable: 1`, or use the strategy `Recreate`."
        }
        Surge::AllPods => {
            "Let the old pods stop first, or stop the workload before you apply the update."
        }
    }
}

/// `name` is what to call the workload.
pub fn describe(stall: RolloutStall, name: &str) -> String {
    let what = if stall.is_on_quota { "quota" } else { "room" };
    match stall.by {
        Surge::OnePod => format!(
            "the rollout of {name} needs {what} for one more pod, because `maxUnavailable` is 0 and the old pods keep running"
        ),
        Surge::AllPods => format!(
            "the rollout of {name} needs {what} for all new pods while the old pods still run"
        ),
    }
}

pub fn finding(stall: RolloutStall, subject: Subject<'_>) -> Finding {
    let message = sentence(&describe(stall, &subject.short_name()));
    let mut finding = Code::RolloutStalls
        .at(span(subject), message)
        .help(help(stall));
    if let Some(Strategy::Surges { fix, .. }) = strategy(subject) {
        finding.fixes.extend(fix.clone());
    }
    finding
}
