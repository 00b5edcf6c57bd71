//! The message, the help and the fixes for each cause.

pub mod agents;
pub mod devices;
pub mod kueue;
pub mod never;
mod no_node;
pub mod quota;
pub mod rollout;
pub mod scale_up;
pub mod unmatched;
pub mod volumes;
pub mod waits;

use crate::subject::Subject;
use crate::units::count;
use slotwise_document::{Change, Finding};

/// Offers a smaller number of slots, or of pods where the workload has no slots.
fn suggest_count(finding: Finding, number: i64, subject: Subject<'_>) -> Finding {
    if number <= 0 {
        return finding;
    }
    let noun = if subject.set.slots.is_some() {
        "slot"
    } else {
        "pod"
    };
    let change = Change::Replace(subject.set.places.count, number.into());
    finding.fix(format!("Ask for {}", count(number, noun)), change)
}
