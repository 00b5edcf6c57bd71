//! The notices that report failed loads and warnings.

use leptos::prelude::*;
use slotwise_api::Diagnostic;
use std::fmt::Display;

#[derive(Clone, PartialEq)]
pub struct Notice {
    pub source: String,
    pub failed: bool,
    pub text: String,
    pub diagnostics: Vec<Diagnostic>,
}

impl Notice {
    /// The notice for an input that the policy has accepted or refused.
    pub fn of_load(source: &str, accepted: bool, diagnostics: Vec<Diagnostic>) -> Notice {
        let text = if accepted {
            "was loaded, with these notes."
        } else {
            "was not loaded. Nothing has changed."
        };
        Notice {
            source: source.to_owned(),
            failed: !accepted,
            text: text.to_owned(),
            diagnostics,
        }
    }

    /// The notice for an input that could not be fetched or read.
    pub fn of_failure(source: &str, why: impl Display) -> Notice {
        Notice {
            source: source.to_owned(),
            failed: true,
            text: format!("was not loaded: {why}."),
            diagnostics: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Notices(RwSignal<Vec<Notice>>);

impl Notices {
    pub fn all(self) -> Vec<Notice> {
        self.0.get()
    }

    /// Replaces the last notice from the same source. A success without diagnostics only removes
    /// it.
    pub fn show(self, notice: Notice) {
        self.dismiss(&notice.source);
        if notice.failed || !notice.diagnostics.is_empty() {
            self.0.write().push(notice);
        }
    }

    pub fn dismiss(self, source: &str) {
        self.0.write().retain(|notice| notice.source != source);
    }

    pub fn clear(self) {
        self.0.write().clear();
    }
}
