//! Why an input did not arrive whole.

use std::fmt::{self, Display, Formatter};

#[derive(Clone, PartialEq)]
pub enum Fault {
    NoHeaders,
    Unreachable,
    NoAnswer,
    Status(u16),
    SignInWanted,
    Empty,
    BrokeOff,
    Unreadable,
    Cancelled,
    AnotherIsLoading,
    ListStalled,
    NotAList,
}

impl Display for Fault {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Fault::Status(code) => return write!(out, "the server answered {code}"),
            Fault::NoHeaders => "the page could not supply its request headers",
            Fault::Unreachable => {
                "the server cannot be reached, or does not allow this page's origin"
            }
            Fault::NoAnswer => "the server does not answer",
            Fault::SignInWanted => "the server wants a sign-in (401)",
            Fault::Empty => "the answer is empty",
            Fault::BrokeOff => "it broke off while it was being read",
            Fault::Unreadable => "it cannot be read",
            Fault::Cancelled => "it was cancelled",
            Fault::AnotherIsLoading => "another is still being read",
            Fault::ListStalled => "the list stalled",
            Fault::NotAList => "the answer is not a whole Kubernetes list",
        })
    }
}

/// What has become of a config or a dump. A notice has told the user.
#[derive(PartialEq)]
pub enum Outcome {
    Loaded,
    /// The policy cannot read it.
    Refused,
    Missed(Fault),
}

impl Outcome {
    /// As a clause.
    pub fn failure(&self) -> Option<String> {
        match self {
            Outcome::Loaded => None,
            Outcome::Refused => Some("it has an error".to_owned()),
            Outcome::Missed(fault) => Some(fault.to_string()),
        }
    }

    pub fn is_worth_another_try(&self) -> bool {
        matches!(self, Outcome::Missed(fault) if *fault != Fault::Cancelled)
    }
}
