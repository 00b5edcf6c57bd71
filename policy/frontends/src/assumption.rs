//! What a verdict takes on trust.

use slotwise_api::Verdict;
use slotwise_document::Span;

#[derive(Clone, Debug)]
pub struct Assumption {
    /// Public, and listed in `docs/rules.md`.
    pub code: &'static str,
    /// Words that fit after "It starts now, if ".
    pub condition: String,
    pub impact: Impact,
    pub span: Span,
    /// How to find out, or to do without it.
    pub help: String,
    /// A diagnostic with a code of its own already says so.
    pub is_reported: bool,
}

/// What could come of it, if an assumption is wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Impact {
    /// The pod does not start after all.
    MayNotStart,
    /// The pod starts sooner, or after all.
    MayStartSooner,
    /// A pod that waits does so for something else.
    MayChangeWait,
    MayChangeEitherWay,
    /// The API server takes the pod that we refuse.
    MayBeAdmitted,
    /// We cannot tell at all, so the verdict is `valid`.
    OutcomeUnknown,
}

impl Assumption {
    pub fn new(code: &'static str, impact: Impact, condition: impl Into<String>) -> Assumption {
        Assumption {
            code,
            condition: condition.into(),
            impact,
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
        self.impact == Impact::OutcomeUnknown
    }

    pub fn could_change(&self, verdict: Verdict) -> bool {
        match (self.impact, verdict) {
            (Impact::MayBeAdmitted, verdict) => verdict == Verdict::Invalid,
            (_, Verdict::Invalid) => false,
            (Impact::MayNotStart, verdict) => verdict != Verdict::Never,
            (Impact::MayStartSooner, verdict) => verdict != Verdict::Fits,
            (Impact::MayChangeWait, verdict) => verdict == Verdict::Waits,
            (Impact::MayChangeEitherWay | Impact::OutcomeUnknown, _) => true,
        }
    }
}
