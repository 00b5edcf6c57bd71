//! Why an input could not be fetched or read completely.

use slotwise_api::UNAUTHORIZED;
use std::fmt::{self, Display, Formatter};

#[derive(Clone, PartialEq)]
pub enum LoadError {
    NoHeaders,
    Unreachable,
    NoAnswer,
    Status(u16),
    Unauthorized,
    Empty,
    Interrupted,
    Unreadable,
    Cancelled,
    ListStalled,
    NotAList,
}

impl Display for LoadError {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            LoadError::Status(code) => return write!(out, "the server answered {code}"),
            LoadError::NoHeaders => "the page could not supply its request headers",
            LoadError::Unreachable => {
                "the server cannot be reached, or does not allow this page's origin"
            }
            LoadError::NoAnswer => "the server does not answer",
            LoadError::Unauthorized => UNAUTHORIZED,
            LoadError::Empty => "the server's reply is empty",
            LoadError::Interrupted => "the transfer stopped before the end",
            LoadError::Unreadable => "the browser cannot read the file",
            LoadError::Cancelled => "you cancelled the load",
            LoadError::ListStalled => "the server stopped sending the list",
            LoadError::NotAList => "the server's reply is not a complete Kubernetes list",
        })
    }
}

/// The outcome of loading a config or a dump. A notice has already shown it to the user.
#[derive(PartialEq)]
pub enum Outcome {
    Loaded,
    /// The input arrived, but the policy refused it.
    Refused,
    /// The input did not arrive completely.
    Missed(LoadError),
}

impl Outcome {
    /// Why the load failed, as a clause.
    pub fn failure(&self) -> Option<String> {
        match self {
            Outcome::Loaded => None,
            Outcome::Refused => Some("the file has an error".to_owned()),
            Outcome::Missed(error) => Some(error.to_string()),
        }
    }

    pub fn should_retry(&self) -> bool {
        matches!(self, Outcome::Missed(error) if *error != LoadError::Cancelled)
    }
}
