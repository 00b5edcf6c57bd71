//! A workload that is running already, in words.

use super::Subject;
use super::waiting::Delay;
use slotwise_api::WaitsFor;
use slotwise_document::{Code, Finding, words};
use slotwise_engine::placement::Placement;
use slotwise_engine::placement::rollout::{Stall, Surge};
use slotwise_frontends::assumption::{Assumption, Impact};
use slotwise_frontends::submission::Strategy;

fn help(stall: Stall) -> &'static str {
    match stall.by {
        Surge::OnePod => {
            "Let an old pod go first, with `maxUnavailable: 1` or the strategy `Recreate`."
        }
        Surge::AllPods => "Let the old pods go first, or stop it before you apply this.",
    }
}

fn strategy(subject: Subject<'_>) -> Option<&Strategy> {
    let update = subject
        .workload
        .update
        .as_ref()
        .filter(|_| subject.replaced > 0)?;
    Some(&update.strategy)
}

fn clause(stall: Stall) -> String {
    let what = if stall.is_on_quota { "quota" } else { "room" };
    match stall.by {
        Surge::OnePod => format!(
            "its rollout needs {what} for one more pod, since with a `maxUnavailable` of 0 its old pods keep theirs"
        ),
        Surge::AllPods => {
            format!("its rollout needs {what} for all its new pods beside the old ones")
        }
    }
}

/// With the fix, whether it stalls for now or for good.
pub fn stalled(subject: Subject<'_>) -> Option<Finding> {
    let (stall, Strategy::Surges { span, fix, .. }) = (subject.stall?, strategy(subject)?) else {
        return None;
    };
    let finding = Code::RolloutStalls.at(*span, format!("As an update, {}.", clause(stall)));
    let mut finding = finding.help(help(stall));
    finding.fixes.extend(fix.clone());
    Some(finding)
}

pub fn delay(subject: Subject<'_>) -> Option<Delay> {
    let (stall, Strategy::Surges { span, .. }) = (subject.stall?, strategy(subject)?) else {
        return None;
    };
    let waits_for = vec![if stall.is_on_quota {
        WaitsFor::Quota
    } else {
        WaitsFor::Capacity
    }];
    Some(Delay {
        waits_for,
        clause: clause(stall),
        span: *span,
        help: help(stall),
    })
}

pub fn assumptions(subject: Subject<'_>, _: &Placement<'_>) -> Vec<Assumption> {
    let old = words::count(subject.replaced, "running pod");
    match strategy(subject) {
        Some(Strategy::OnDelete(span)) => {
            let assumption = Assumption::new(
                "rollout",
                Impact::MayNotStart,
                format!("someone deletes its {old}"),
            );
            vec![
                assumption
                    .at(*span)
                    .help("Its controller does not replace them by itself."),
            ]
        }
        Some(Strategy::Surges { span, .. }) if subject.stall.is_some() => {
            let assumption = Assumption::new(
                "rollout",
                Impact::MayStartSooner,
                format!("its pod template differs from that of its {old}"),
            );
            vec![
                assumption
                    .at(*span)
                    .help("An unchanged template starts no rollout."),
            ]
        }
        _ => Vec::new(),
    }
}
