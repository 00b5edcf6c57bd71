//! Why a list or a watch ended, and what that calls for.

use crate::sources::Fault;
use crate::store::Health;
use crate::tasks::within;
use gloo_net::http::Response;
use slotwise_api::Kind;

#[derive(Clone, Copy)]
pub enum Verb {
    List,
    Watch,
}

pub enum Failure {
    /// The version is gone, so list again.
    Expired,
    Forbidden(Verb),
    Other {
        fault: Fault,
        wait_seconds: u32,
    },
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Failure {
        Failure::Other {
            fault,
            wait_seconds: 0,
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
        let status: Status = serde_json::from_str(&body.unwrap_or_default()).unwrap_or_default();
        Failure::of_status(
            response.status(),
            status.message,
            verb,
            retry_after.unwrap_or(0),
        )
    }

    /// Two cases have no code of their own, so only the server's words tell them.
    pub fn of_status(code: u16, message: String, verb: Verb, retry_after: u32) -> Failure {
        let is_restored_server = message.contains("Too large resource version");
        let is_guard_of_serve = message.contains("--allow-");
        match code {
            410 => Failure::Expired,
            504 if is_restored_server => Failure::Expired,
            403 if !is_guard_of_serve => Failure::Forbidden(verb),
            401 => Failure::Other {
                fault: Fault::SignInWanted,
                wait_seconds: 5,
            },
            429 => Failure::Other {
                fault: Fault::Throttled,
                wait_seconds: retry_after,
            },
            _ => Failure::Other {
                fault: Fault::Status { code, message },
                wait_seconds: retry_after,
            },
        }
    }

    /// The server will not give this kind, or has none such.
    pub fn is_refusal(&self) -> bool {
        matches!(self, Failure::Forbidden(_)) || self.is_absence()
    }

    fn is_absence(&self) -> bool {
        matches!(self.fault(), Some(Fault::Status { code: 404, .. }))
    }

    /// The server has the kind, and asks for time: `slotwise serve` does until its own list ends.
    pub fn is_delay(&self) -> bool {
        match self.fault() {
            Some(Fault::Status { message, .. }) => message.contains("still listing"),
            fault => fault == Some(&Fault::Throttled),
        }
    }

    pub fn is_silence(&self) -> bool {
        matches!(self.fault(), Some(Fault::NoAnswer | Fault::ListStalled))
    }

    fn fault(&self) -> Option<&Fault> {
        match self {
            Failure::Other { fault, .. } => Some(fault),
            Failure::Expired | Failure::Forbidden(_) => None,
        }
    }

    pub fn health(&self, kind: Kind) -> Health {
        match self {
            _ if self.is_absence() && !kind.is_required() => Health::Absent,
            Failure::Expired => Health::Failing("listing the cluster again".to_owned()),
            Failure::Forbidden(verb) => {
                let verb = match verb {
                    Verb::List => "list",
                    Verb::Watch => "watch",
                };
                let plural = kind.plural();
                Health::Forbidden(format!(
                    "it needs permission to `{verb}` `{plural}` in the whole cluster"
                ))
            }
            Failure::Other { fault, .. } => Health::Failing(fault.to_string()),
        }
    }

    /// The least time before the next try, in milliseconds.
    pub fn least_wait(&self) -> f64 {
        let seconds = match self {
            Failure::Expired => 0,
            Failure::Forbidden(_) => 10,
            Failure::Other { wait_seconds, .. } => (*wait_seconds).min(300),
        };
        f64::from(seconds) * 1000.0
    }
}
