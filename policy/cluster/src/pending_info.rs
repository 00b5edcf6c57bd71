//! What a Pending pod's own status says about its wait.

use crate::api_json;
use slotwise_json::json_structs;

/// A longer message is cut. The scheduler's list of reasons never needs this much.
const MAX_MESSAGE_CHARS: usize = 2000;

json_structs! {
    struct Condition {
        "type" kind: String,
        "status" status: String,
        "reason" reason: String,
        "message" message: String,
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PendingInfo {
    /// The pod's `creationTimestamp`, or "" if it has none.
    pub created_at: String,
    /// Why the scheduler has not bound the pod. This is empty until the scheduler has tried.
    pub message: String,
}

impl PendingInfo {
    pub fn of(created_at: &str, status: &api_json::Status<'_>) -> PendingInfo {
        let conditions: Vec<Condition> = status.conditions.read().unwrap_or_default();
        let unscheduled = conditions
            .iter()
            .find(|condition| condition.kind == "PodScheduled" && condition.status == "False");
        let full_message = match unscheduled {
            None => "",
            Some(condition) if !condition.message.is_empty() => &condition.message,
            Some(condition) if !condition.reason.is_empty() => &condition.reason,
            Some(_) => "Unschedulable",
        };
        let full_message = slotwise_privacy::without_credentials(full_message);
        let mut message: String = full_message.chars().take(MAX_MESSAGE_CHARS).collect();
        if message.len() < full_message.len() {
            message.push('…');
        }
        PendingInfo {
            created_at: created_at.to_owned(),
            message,
        }
    }
}
