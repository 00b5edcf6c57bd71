//! A ResourceQuota that holds pods back, in words.

use super::suggest_count;
use crate::subject::Subject;
use slotwise_decide::cause::QuotaShortage;
use slotwise_document::words::quote;
use slotwise_document::{Code, Finding};

/// "ResourceQuota `gpus` in namespace `vision`".
pub fn title(name: &str, namespace: &str) -> String {
    format!(
        "ResourceQuota {} in namespace {}",
        quote(name),
        quote(namespace)
    )
}

/// "ResourceQuota `gpus` in namespace `vision` has 2 of 4 left".
pub fn what_is_left(quota: &QuotaShortage) -> String {
    let (left, hard) = (
        quota.unit.rounded(quota.left),
        quota.unit.quantity(quota.hard),
    );
    format!(
        "{} has {left} of {hard} left",
        title(&quota.name, &quota.namespace)
    )
}

fn needs(quota: &QuotaShortage, pods: i64) -> String {
    let total = quota.unit.quantity(quota.per_pod.saturating_mul(pods));
    format!("needs {total} of {}", quote(&quota.key))
}

pub fn waits(quota: &QuotaShortage, name: &str, subject: Subject<'_>) -> String {
    let mut text = format!(
        "{name} waits for quota: it {}, but {}",
        needs(quota, subject.set.count),
        what_is_left(quota)
    );
    if quota.pods_now > 0 && subject.set.least.is_some() {
        text += &format!(", which is enough for {} of its pods", quota.pods_now);
    }
    text
}

pub fn too_small(quota: &QuotaShortage, subject: Subject<'_>) -> Finding {
    let mut message = format!(
        "The workload is above its quota: it {}, but {} allows {}",
        needs(quota, subject.needed_pods()),
        title(&quota.name, &quota.namespace),
        quota.unit.quantity(quota.hard),
    );
    if quota.held_permanently > 0 {
        let held = quota.unit.quantity(quota.held_permanently);
        message += &format!(", and pods that do not end or must run at the same time hold {held}");
    }
    let finding = Code::QuotaExceeded
        .at(quota.span, message + ".")
        .help("Request less, or ask an admin to raise the quota.");
    let slots = subject.set.slots.unwrap_or(1);
    suggest_count(finding, quota.pods_at_best.saturating_mul(slots), subject)
}
