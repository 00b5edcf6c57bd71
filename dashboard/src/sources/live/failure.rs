//! Why a list or a watch came to nothing, with what only a page makes use of.

use crate::sources::Fault;
use crate::sources::http::current_at;
use crate::tasks::within;
use gloo_net::http::Response;
use slotwise_api::{Setback, Verb};

/// What a failure says of the tries to come.
#[derive(Clone, Copy, PartialEq)]
pub enum Outlook {
    /// `slotwise serve` has yet to end its own list.
    Listing,
    /// The server has the kind, and asks for time.
    Throttled,
    /// The server has left the request open.
    Unanswered,
    Unknown,
}

pub struct Failure {
    pub setback: Setback,
    pub outlook: Outlook,
    /// When the copy of a server in between was last current.
    pub as_of: Option<f64>,
}

impl From<Setback> for Failure {
    fn from(setback: Setback) -> Failure {
        Failure {
            setback,
            outlook: Outlook::Unknown,
            as_of: None,
        }
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Failure {
        let outlook = match fault {
            Fault::NoAnswer | Fault::ListStalled => Outlook::Unanswered,
            _ => Outlook::Unknown,
        };
        Failure {
            outlook,
            ..Setback::because(fault).into()
        }
    }
}

/// The body of an API server's refusal.
#[derive(Default, serde::Deserialize)]
struct Status {
    message: String,
}

impl Failure {
    pub async fn of_response(response: Response, verb: Verb) -> Failure {
        let retry_after = response.headers().get("retry-after");
        let retry_after = retry_after.and_then(|seconds| seconds.parse().ok());
        let body = within(5000.0, response.text()).await.and_then(Result::ok);
        let Status { message } =
            serde_json::from_str(&body.unwrap_or_default()).unwrap_or_default();
        let code = response.status();
        Failure {
            setback: Setback::of_status(code, &message, verb, retry_after.unwrap_or(0)),
            outlook: match code {
                429 => Outlook::Throttled,
                503 if message.contains("still listing") => Outlook::Listing,
                _ => Outlook::Unknown,
            },
            as_of: current_at(&response),
        }
    }
}
