//! What a pod set waits for.

use super::{Subject, causes, queue, quota, rollout, scale_up};
use slotwise_api::WaitsFor;
use slotwise_cluster::Pod;
use slotwise_document::{Code, Finding, Span, words};
use slotwise_engine::placement::{Outcome, Placement, RejectionCount};
use std::sync::Arc;

/// One thing that holds it up.
pub struct Delay {
    pub waits_for: Vec<WaitsFor>,
    /// Words that fit after "It waits: ".
    pub clause: String,
    pub span: Span,
    pub help: &'static str,
}

impl Delay {
    pub fn finding(&self) -> Finding {
        Code::Waiting
            .at(self.span, format!("It has to wait: {}.", self.clause))
            .help(self.help)
    }
}

/// In the order that the pod meets them. Empty if it starts now.
pub fn delays(subject: Subject<'_>, placement: &Placement<'_>) -> Vec<Delay> {
    let mut delays = Vec::from_iter(
        queue::delay(subject)
            .into_iter()
            .chain(rollout::delay(subject)),
    );
    if let Some(quota_limit) = placement.quota_check.short.first() {
        delays.push(Delay {
            waits_for: vec![WaitsFor::Quota],
            clause: quota::clause(subject, quota_limit),
            span: quota::span_of(subject, quota_limit),
            help: "The API server refuses its pods until others of the namespace end, or an admin raises the quota. \
                   A controller tries again by itself, and a bare Pod must be sent again.",
        });
    }
    if subject.pod.constraints.gated {
        delays.push(Delay {
            waits_for: vec![WaitsFor::Queue],
            clause: "it has scheduling gates".to_owned(),
            span: subject.spec().key_span("schedulingGates"),
            help: "The controller that owns a gate lifts it.",
        });
    }
    let (starting, count) = (placement.capacity.total(), subject.set.count);
    match &placement.outcome {
        Outcome::Preempts(victims) => delays.push(preemption(subject, victims)),
        Outcome::Waits { rejections, .. } => delays.push(for_nodes(subject, starting, rejections)),
        Outcome::NeedsNewNodes if starting.saturating_add(placement.growth.pods()) < count => {
            delays.push(for_nodes(subject, starting, &[]));
        }
        _ => {}
    }
    let may_grow = matches!(placement.outcome, Outcome::Waits { .. })
        && starting.saturating_add(placement.growth.pods()) >= count;
    if may_grow || matches!(placement.outcome, Outcome::NeedsNewNodes) {
        let instead = if may_grow { "or else " } else { "" };
        delays.push(Delay {
            waits_for: vec![WaitsFor::ScaleUp],
            clause: format!("{instead}{}", scale_up::clause(&placement.growth)),
            span: subject.set.places.size,
            help: "A new node takes a few minutes, if its provider has one to give.",
        });
    }
    delays
}

pub fn evicting(victims: &[Arc<Pod>]) -> String {
    let names = victims
        .iter()
        .map(|pod| format!("{}/{}", pod.namespace, pod.name));
    format!(
        "evicting {} of lower priority, {}",
        words::count(victims.len(), "pod"),
        words::list_of(names, "and")
    )
}

fn preemption(subject: Subject<'_>, victims: &[Arc<Pod>]) -> Delay {
    Delay {
        waits_for: vec![WaitsFor::Preemption],
        clause: format!("it makes room by {}", evicting(victims)),
        span: subject
            .spec()
            .get("priorityClassName")
            .span
            .or(subject.set.places.size),
        help: "They get their grace period first. The scheduler may pick other pods of no higher priority than its own.",
    }
}

fn for_nodes(subject: Subject<'_>, starting: i64, rejections: &[RejectionCount<'_>]) -> Delay {
    let mut parts = Vec::new();
    let mut span = subject.set.places.size;
    let mut waits_for: Vec<WaitsFor> = rejections
        .iter()
        .map(|each| each.cause.waits_for())
        .collect();
    if starting > 0 || rejections.is_empty() {
        parts.push(format!(
            "only {starting} of its {} pods fit now",
            subject.set.count
        ));
    }
    match rejections.first() {
        Some(commonest) => {
            parts.push(causes::commonest(rejections, subject.pod));
            span = subject.span_of(&commonest.cause).or(span);
        }
        None => waits_for.push(WaitsFor::Capacity),
    }
    let help = match waits_for.first() {
        Some(WaitsFor::Volume) => "It starts once its volume is ready, or free.",
        _ => "It starts once pods end, or offline nodes come back.",
    };
    Delay {
        waits_for,
        clause: parts.join("; "),
        span,
        help,
    }
}
