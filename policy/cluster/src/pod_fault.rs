//! Why a pod that has a node does not run, or why it failed, as the pod's own status says.
//!
//! Follows `printPod` in Kubernetes 1.34, `pkg/printers/internalversion/printers.go`.

use crate::api_json;
use slotwise_json::{Error, FromJson, Reader, json_structs};

/// A longer message is cut.
const MAX_MESSAGE_CHARS: usize = 500;

/// The reason of a bound pod about whose containers the kubelet has said nothing.
pub const NOT_STARTED: &str = "Pending";
/// The reason of a pod whose node has stopped reporting.
pub const NODE_LOST: &str = "NodeLost";

/// A `reason`, such as `ImagePullBackOff`. Anyone may write a sentence there, and a sentence reads `Unknown`.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct ReasonCode(String);

impl ReasonCode {
    pub fn new(text: &str) -> ReasonCode {
        let is_code = text.len() <= 80
            && text
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "./-".contains(c));
        ReasonCode(if is_code { text } else { "Unknown" }.to_owned())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl<'a> FromJson<'a> for ReasonCode {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        *self = ReasonCode::new(&reader.text()?);
        Ok(())
    }
}

/// Free text that may hold a secret. It cannot be serialised, so it reaches no snapshot and no viewer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PrivateMessage(String);

impl PrivateMessage {
    /// One line without credentials, for the user who read the object from the cluster.
    pub fn shown(&self) -> Option<String> {
        let full = slotwise_privacy::without_credentials(self.0.trim());
        let mut line: String = full
            .chars()
            .take(MAX_MESSAGE_CHARS)
            .map(|c| if c.is_control() { ' ' } else { c })
            .collect();
        if full.chars().nth(MAX_MESSAGE_CHARS).is_some() {
            line.push('…');
        }
        (!line.is_empty()).then_some(line)
    }
}

impl<'a> FromJson<'a> for PrivateMessage {
    fn fill(&mut self, reader: &mut Reader<'a>) -> Result<(), Error> {
        self.0.fill(reader)
    }
}

api_structs! {
    struct PodFault {
        "reason" reason: ReasonCode,
        /// Empty if the fault is the whole pod's, such as an eviction.
        "container" container: String,
        "restartCount" restarts: i64,
        /// Why the container last ended, such as `OOMKilled`.
        "lastReason" last_reason: ReasonCode,
        "exitCode" exit_code: i64,
        #[serde(skip)]
        "message" message: PrivateMessage,
    }
}

json_structs! {
    struct ContainerState {
        "waiting" waiting: Option<StateDetail>,
        "terminated" terminated: Option<StateDetail>,
    }

    struct StateDetail {
        "reason" reason: ReasonCode,
        "exitCode" exit_code: i64,
        "message" message: PrivateMessage,
    }
}

impl PodFault {
    pub fn because(reason: &str) -> PodFault {
        PodFault {
            reason: ReasonCode::new(reason),
            ..PodFault::default()
        }
    }

    /// Whether every healthy pod passes through this state.
    pub fn is_starting(&self) -> bool {
        matches!(
            self.reason.as_str(),
            "ContainerCreating" | "PodInitializing" | NOT_STARTED
        )
    }

    /// `None` for a pod that runs, has succeeded, or waits for a node.
    pub(crate) fn of(status: &api_json::Status<'_>, is_bound: bool) -> Option<PodFault> {
        if status.fault.is_set() {
            return status.fault.read().ok();
        }
        let has_failed = status.phase == "Failed";
        if status.phase == "Succeeded" || !(is_bound || has_failed) {
            return None;
        }
        if has_failed && !status.reason.is_empty() {
            return Some(PodFault {
                message: status.message.read().unwrap_or_default(),
                ..PodFault::because(&status.reason)
            });
        }
        let mut starting = None;
        let containers = status.init_container_statuses.iter();
        for container in containers.chain(&status.container_statuses) {
            match PodFault::of_container(container) {
                Some(fault) if !fault.is_starting() => return Some(fault),
                fault => starting = starting.or(fault),
            }
        }
        match &*status.phase {
            "Failed" => Some(PodFault::because("Failed")),
            "Unknown" => Some(PodFault::because(NODE_LOST)),
            "Pending" => starting.or_else(|| Some(PodFault::because(NOT_STARTED))),
            _ => starting,
        }
    }

    fn of_container(status: &api_json::Container<'_>) -> Option<PodFault> {
        // Nearly every container runs, and is spared the parsing.
        if !status.state.is_set() || status.state.mentions(r#""running""#) {
            return None;
        }
        let state: ContainerState = status.state.read().ok()?;
        let mut fault = PodFault {
            container: status.name.to_string(),
            restarts: status.restarts,
            ..PodFault::default()
        };
        let current = match state.waiting {
            Some(waiting) => {
                let last: ContainerState = status.last_state.read().unwrap_or_default();
                let last = last.terminated.unwrap_or_default();
                (fault.last_reason, fault.exit_code) = (last.reason, last.exit_code);
                waiting
            }
            None => {
                let ended = state.terminated.filter(|it| it.exit_code != 0)?;
                (fault.reason, fault.exit_code) = (ReasonCode::new("Error"), ended.exit_code);
                ended
            }
        };
        if !current.reason.as_str().is_empty() {
            fault.reason = current.reason;
        } else if fault.reason.as_str().is_empty() {
            fault.reason = ReasonCode::new("ContainerCreating");
        }
        fault.message = current.message;
        Some(fault)
    }
}
