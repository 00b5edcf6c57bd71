//! A failed list or watch, with the details that only the page uses.

use crate::sources::LoadError;
use crate::sources::http::current_at;
use crate::tasks::within;
use gloo_net::http::Response;
use slotwise_api::{ServeReason, Verb, WatchError};

/// The causes that change how the page retries, or whether it still shows "loading".
#[derive(Clone, Copy, PartialEq)]
pub enum FailureCause {
    /// `slotwise serve` has not finished its own first list.
    Listing,
    /// The server answered 429.
    Throttled,
    /// The server did not answer in time.
    Unanswered,
    Unknown,
}

pub struct Failure {
    pub error: WatchError,
    pub cause: FailureCause,
    /// When the copy held by a server in between, such as `slotwise serve`, was last current.
    pub as_of: Option<f64>,
}

impl From<WatchError> for Failure {
    fn from(error: WatchError) -> Failure {
        Failure {
            error,
            cause: FailureCause::Unknown,
            as_of: None,
        }
    }
}

impl From<LoadError> for Failure {
    fn from(error: LoadError) -> Failure {
        let cause = match error {
            LoadError::NoAnswer | LoadError::ListStalled => FailureCause::Unanswered,
            _ => FailureCause::Unknown,
        };
        Failure {
            cause,
            ..WatchError::because(error).into()
        }
    }
}

/// The Kubernetes `Status` object in the body of a refusal.
#[derive(Default, serde::Deserialize)]
struct Status {
    message: String,
    reason: Option<ServeReason>,
}

impl Failure {
    pub async fn of_response(response: Response, verb: Verb) -> Failure {
        let retry_after = response.headers().get("retry-after");
        let retry_after = retry_after.and_then(|seconds| seconds.parse().ok());
        let body = within(5000.0, response.text()).await.and_then(Result::ok);
        let Status { message, reason } =
            serde_json::from_str(&body.unwrap_or_default()).unwrap_or_default();
        let code = response.status();
        let of_serve = reason.and_then(|reason| WatchError::of_serve_reason(reason, &message));
        let retry_after = retry_after.unwrap_or(0);
        Failure {
            error: of_serve
                .unwrap_or_else(|| WatchError::of_status(code, &message, verb, retry_after)),
            cause: match (code, reason) {
                (429, _) => FailureCause::Throttled,
                (_, Some(ServeReason::StillListing)) => FailureCause::Listing,
                _ => FailureCause::Unknown,
            },
            as_of: current_at(&response),
        }
    }
}
