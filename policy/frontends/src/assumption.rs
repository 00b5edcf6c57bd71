//! A condition that a verdict depends on, and that Slotwise cannot check.

use slotwise_document::Span;

#[derive(Clone, Debug)]
pub struct Assumption {
    /// A stable identifier, which reports show and `docs/verdicts.md` lists.
    pub code: &'static str,
    /// A clause with its own subject, which reads well after "Assumes: " and after "if ".
    pub condition: String,
    pub impact: Impact,
    pub span: Span,
    /// How the user can check the condition, or stop depending on it.
    pub help: String,
    /// Whether another diagnostic already tells the user about the condition.
    pub is_reported: bool,
}

/// What could happen if an assumption is wrong.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Impact {
    /// A pod that is expected to start does not start.
    MayNotStart,
    /// The pod starts sooner than predicted, or starts although the verdict is `never`.
    MayStartSooner,
    /// A waiting pod waits for a different reason.
    MayChangeWait,
    /// The real outcome could be better or worse than the verdict.
    MayChangeEitherWay,
    /// The API server accepts a pod that Slotwise calls `invalid`.
    MayBeAdmitted,
    /// Slotwise cannot predict the outcome at all, so the verdict is `valid`.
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

    /// Sets the field that the assumption is about.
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
}
