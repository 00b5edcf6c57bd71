//! A workload whose controller cannot create pods, in words.

use super::{Explanation, Step, describe_command, fault, pods_in, title};
use crate::causes::quota;
use crate::subject::sentence;
use crate::units::{argument, count};
use slotwise_api::{Verdict, WorkloadState};
use slotwise_decide::why::{Explained, Refusal, Warning};
use slotwise_document::Code;
use slotwise_document::words::{self, quote};

pub(super) fn explain(
    workload: &Explained,
    missing: i64,
    refusal: Option<&Refusal>,
    failed_create: Option<&Warning>,
    failed_pods: i64,
) -> Explanation {
    let (name, describe) = (title(&workload.id), describe_command(&workload.id));
    let running = pods_in(workload, WorkloadState::Running).len();
    let lead = match (running, missing) {
        (1.., _) => format!(
            "{name} runs {}, and cannot create {missing} more",
            words::count(running, "pod")
        ),
        (0, 1) => format!("{name} cannot create a pod"),
        (0, _) => format!("{name} cannot create {}", count(missing, "pod")),
    };
    let mut said = match (refusal, failed_create) {
        (Some(refusal), _) => refused(&lead, &workload.id.namespace, refusal),
        (None, Some(Warning { message: Some(_), .. })) => Explanation::new(sentence(&lead))
            .then(Step::user("Correct what the warning names in the pod template. If the warning names a webhook or a policy, ask an admin about it.")),
        (None, Some(_)) => Explanation::new(sentence(&lead))
            .then(Step::user(format!(
                "The cause may be Pod Security, a webhook or a policy. Read the warning's text: `kubectl events -n {} --types=Warning`.",
                argument(&workload.id.namespace)
            )))
            .partial(),
        (None, None) if failed_pods > 0 => Explanation::new(format!(
            "{name} has no pod now. {} failed, and a Job waits up to 6 minutes before it tries again.",
            count(failed_pods, "pod")
        ))
        .then(Step::user("Read the log of a failed pod, or wait for the next try.")),
        (None, None) => Explanation::new(format!("{name} has no pods, and nothing that is loaded says why."))
            .then(Step::user(format!("Wait a moment if it is new. Otherwise read its Events: {describe}.")))
            .partial(),
    };
    // The API server's own words come last, because it may have stopped at a rule that Slotwise cannot see.
    if let Some(warning) = failed_create {
        said.summary += &format!(" {}", fault::warning(warning));
    }
    said
}

fn refused(lead: &str, namespace: &str, refusal: &Refusal) -> Explanation {
    match refusal {
        Refusal::Rule(finding) => {
            let step = match finding.help.as_str() {
                "" => "Correct the pod template.",
                help => help,
            };
            Explanation {
                verdict: Some(Verdict::Never),
                findings: vec![finding.clone()],
                ..Explanation::new(format!("{lead}. {}", finding.message)).then(Step::user(step))
            }
        }
        Refusal::Quota {
            name,
            key,
            unit,
            hard,
            left,
            per_pod,
            fits_later,
            blockers,
        } => {
            let message = format!(
                "A pod needs {} of {}, but {} has {} of {} left.",
                unit.quantity(*per_pod),
                quote(key),
                quota::title(name, namespace),
                unit.rounded(*left),
                unit.quantity(*hard)
            );
            let (verdict, step, blockers) = if *fits_later {
                let step = "Wait for other pods in the namespace to end, or ask an admin to raise the quota. The controller retries by itself.";
                (Verdict::Waits, step, blockers.clone())
            } else {
                (
                    Verdict::Never,
                    "Request less, or ask an admin to raise the quota.",
                    Vec::new(),
                )
            };
            Explanation {
                verdict: Some(verdict),
                blockers,
                findings: vec![Code::QuotaExceeded.anywhere(message.clone()).help(step)],
                ..Explanation::new(format!("{lead}. {message}")).then(Step::user(step))
            }
        }
    }
}
