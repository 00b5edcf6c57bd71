//! Why an input did not arrive whole.

use std::fmt::{self, Display, Formatter};

/// How much of a server's own message is shown.
const MAX_MESSAGE_CHARS: usize = 200;

#[derive(Clone, PartialEq)]
pub enum Fault {
    NoHeaders,
    Unreachable,
    NoAnswer,
    Status { code: u16, message: String },
    SignInWanted,
    Throttled,
    Empty,
    BrokeOff,
    Unreadable,
    Cancelled,
    AnotherIsLoading,
    ListStalled,
    NotAList,
    WatchSilent,
    WatchClosed,
}

impl Display for Fault {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Fault::Status { code, message } => return write_status(out, *code, message),
            Fault::NoHeaders => "the page could not supply its request headers",
            Fault::Unreachable => {
                "the server cannot be reached, or does not allow this page's origin"
            }
            Fault::NoAnswer => "the server does not answer",
            Fault::SignInWanted => "the server wants a sign-in (401)",
            Fault::Throttled => "the server asks for fewer requests (429)",
            Fault::Empty => "the answer is empty",
            Fault::BrokeOff => "it broke off while it was being read",
            Fault::Unreadable => "it cannot be read",
            Fault::Cancelled => "it was cancelled",
            Fault::AnotherIsLoading => "another is still being read",
            Fault::ListStalled => "the list stalled",
            Fault::NotAList => "the answer is not a whole Kubernetes list",
            Fault::WatchSilent => "the watch has gone silent",
            Fault::WatchClosed => "the server closes the watch at once",
        })
    }
}

fn write_status(out: &mut Formatter<'_>, code: u16, message: &str) -> fmt::Result {
    write!(out, "the server answered {code}")?;
    let message = message.trim_end().trim_end_matches('.');
    match message.char_indices().nth(MAX_MESSAGE_CHARS) {
        Some((cut, _)) => write!(out, " {}…", &message[..cut]),
        None if message.is_empty() => Ok(()),
        None => write!(out, " {message}"),
    }
}
