//! Matches labels against selectors, for node affinity, pod affinity and topology spread.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/apimachinery/pkg/labels/selector.go`.

use slotwise_cluster::Labels;
use slotwise_cluster::constraints::{LabelSelector, Requirement};

/// Whether a label's value, or its absence, meets a requirement.
pub fn meets(requirement: &Requirement, found: Option<&str>) -> bool {
    let listed = || {
        found.is_some_and(|found| {
            requirement
                .values
                .iter()
                .any(|value| slotwise_json::bytes_equal(value.as_bytes(), found.as_bytes()))
        })
    };
    let compared = || {
        Some(
            found?
                .parse::<i64>()
                .ok()?
                .cmp(&requirement.values.first()?.parse().ok()?),
        )
    };
    match requirement.operator.as_bytes() {
        b"In" => listed(),
        b"NotIn" => !listed(),
        b"Exists" => found.is_some(),
        b"DoesNotExist" => found.is_none(),
        b"Gt" => compared().is_some_and(|order| order.is_gt()),
        b"Lt" => compared().is_some_and(|order| order.is_lt()),
        _ => false,
    }
}

/// Whether the selector matches the labels. An absent selector matches nothing, and an empty
/// selector matches everything.
pub fn selects(selector: Option<&LabelSelector>, labels: &Labels) -> bool {
    selector.is_some_and(|selector| {
        labels.includes(&selector.match_labels)
            && selector
                .match_expressions
                .iter()
                .all(|requirement| meets(requirement, labels.get(&requirement.key)))
    })
}
