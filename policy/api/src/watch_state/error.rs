//! Why a list or a watch failed.
//!
//! Follows `isExpiredError` and `isTooLargeResourceVersionError` in Kubernetes,
//! `staging/src/k8s.io/client-go/tools/cache/reflector.go`.

use crate::{Kind, ServeReason};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verb {
    List,
    Watch,
}

/// Why a list or a watch failed.
#[derive(Clone, Debug, PartialEq)]
pub enum WatchError {
    /// The `resourceVersion` can no longer be used, so a new list is needed.
    Expired,
    /// A watch stayed open past its `timeoutSeconds`.
    TimedOut,
    /// No watch was open for so long that the server may have been away, as when a laptop sleeps.
    Unwatched,
    Forbidden(Verb),
    /// The server does not have the kind.
    Absent,
    /// `why` is a clause, without a capital or a full stop.
    Other {
        why: String,
        wait_seconds: u32,
        /// The server is running, and declined this request.
        is_declined: bool,
    },
}

impl WatchError {
    pub fn because(why: impl ToString) -> WatchError {
        WatchError::Other {
            why: why.to_string(),
            wait_seconds: 0,
            is_declined: false,
        }
    }

    fn declined(why: impl ToString, wait_seconds: u32) -> WatchError {
        WatchError::Other {
            why: why.to_string(),
            wait_seconds,
            is_declined: true,
        }
    }

    /// Classifies the status of a response, or of a watch's `ERROR` event.
    pub fn of_status(code: u16, message: &str, verb: Verb, retry_after: u32) -> WatchError {
        match code {
            410 => WatchError::Expired,
            // The API server was restored from a backup. This error has no status code of its own, so
            // client-go looks for these words too.
            504 if message.contains("Too large resource version") => WatchError::Expired,
            403 => WatchError::Forbidden(verb),
            404 => WatchError::Absent,
            401 => WatchError::declined(UNAUTHORIZED, 5),
            429 => WatchError::declined("the server asks for fewer requests (429)", retry_after),
            _ => WatchError::Other {
                why: describe_status(code, message),
                wait_seconds: retry_after,
                is_declined: false,
            },
        }
    }

    /// Classifies a refusal by `slotwise serve`. Returns `None` if the status code alone decides.
    pub fn of_serve_reason(reason: ServeReason, message: &str) -> Option<WatchError> {
        match reason {
            ServeReason::ListForbidden => Some(WatchError::Forbidden(Verb::List)),
            ServeReason::WatchForbidden => Some(WatchError::Forbidden(Verb::Watch)),
            ServeReason::HostNotAllowed | ServeReason::OriginNotAllowed => {
                Some(WatchError::declined(describe_status(403, message), 10))
            }
            ServeReason::ClusterUnreachable => Some(WatchError::because(
                "`slotwise serve` cannot reach the API server, and its log says why",
            )),
            ServeReason::StillListing | ServeReason::TookTooLong | ServeReason::Other => None,
        }
    }

    /// Whether the API server may have been away. A proxy reports that as a 5xx, or as a 404.
    pub(super) fn may_be_outage(&self) -> bool {
        match self {
            WatchError::TimedOut | WatchError::Unwatched | WatchError::Absent => true,
            WatchError::Expired | WatchError::Forbidden(_) => false,
            WatchError::Other { is_declined, .. } => !is_declined,
        }
    }

    /// Describes the error as a clause.
    pub fn why(&self, kind: Kind) -> String {
        let plural = kind.plural();
        let needs =
            |verb| format!("Slotwise needs permission to `{verb}` `{plural}` in the whole cluster");
        match self {
            WatchError::Expired => {
                "the watch expired, so Slotwise is listing the cluster again".to_owned()
            }
            WatchError::TimedOut => "the watch stopped responding".to_owned(),
            WatchError::Unwatched => {
                "the watch was paused for too long, so Slotwise is listing the cluster again"
                    .to_owned()
            }
            WatchError::Forbidden(Verb::List) => needs("list"),
            WatchError::Forbidden(Verb::Watch) => needs("watch"),
            WatchError::Absent => format!("the server has no `{plural}` (404)"),
            WatchError::Other { why, .. } => why.clone(),
        }
    }
}

/// Describes a 401, as a clause.
pub const UNAUTHORIZED: &str = "the server needs a valid sign-in or token (401)";

fn describe_status(code: u16, message: &str) -> String {
    const SHOWN: usize = 200;
    let message = message.trim_end().trim_end_matches('.');
    if message.is_empty() {
        return format!("the server answered {code}");
    }
    let start: String = message.chars().take(SHOWN).collect();
    let cut = if start.len() < message.len() {
        "…"
    } else {
        ""
    };
    format!("the server answered {code} (“{start}{cut}”)")
}
