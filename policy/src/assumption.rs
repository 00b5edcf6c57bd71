//! What a verdict takes on trust.

use crate::document::Span;
use slotwise_api::Verdict;

#[derive(Clone, Debug)]
pub struct Assumption {
    /// Public, and listed in `docs/rules.md`.
    pub code: &'static str,
    /// Words that fit after "It starts now, if ".
    pub condition: String,
    pub bearing: Bearing,
    pub span: Span,
    /// How to find out, or to do without it.
    pub help: String,
    /// A diagnostic with a code of its own already says so.
    pub is_reported: bool,
}

/// What could come of it, if an assumption is wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bearing {
    /// The pod does not start after all.
    Stops,
    /// The pod starts sooner, or after all.
    Helps,
    /// A pod that waits does so for something else.
    Hastens,
    Either,
    /// The API server takes the pod that we refuse.
    Admits,
    /// We cannot tell at all, so the verdict is `valid`.
    Decides,
}

impl Assumption {
    pub fn new(code: &'static str, bearing: Bearing, condition: impl Into<String>) -> Assumption {
        Assumption {
            code,
            condition: condition.into(),
            bearing,
            span: Span::NONE,
            help: String::new(),
            is_reported: false,
        }
    }

    /// The field that it is about.
    pub fn at(self, span: Span) -> Assumption {
        Assumption { span, ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Assumption {
        Assumption {
            help: help.into(),
            ..self
        }
    }

    pub fn already_reported(self) -> Assumption {
        Assumption {
            is_reported: true,
            ..self
        }
    }

    pub fn decides(&self) -> bool {
        self.bearing == Bearing::Decides
    }

    pub fn could_change(&self, verdict: Verdict) -> bool {
        match (self.bearing, verdict) {
            (Bearing::Admits, verdict) => verdict == Verdict::Invalid,
            (_, Verdict::Invalid) => false,
            (Bearing::Stops, verdict) => verdict != Verdict::Never,
            (Bearing::Helps, verdict) => verdict != Verdict::Fits,
            (Bearing::Hastens, verdict) => verdict == Verdict::Waits,
            (Bearing::Either | Bearing::Decides, _) => true,
        }
    }
}
