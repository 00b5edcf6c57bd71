//! What the validator checks, and how its host hears of the result.

use super::check::Check;
use super::spawn::TypedSpawn;
use crate::bridge::json;
use crate::store::Query;
use crate::ui::{Event, Ui};
use leptos::prelude::*;
use slotwise_api::{CheckOptions, Request};

#[derive(Clone, PartialEq)]
pub enum Subject {
    File { text: String, options: CheckOptions },
    Notebook(TypedSpawn),
}

impl Subject {
    /// The text in the editor, as the element's attributes have it read.
    pub fn file(ui: Ui) -> Subject {
        let given = ui.options.get();
        Subject::File {
            text: ui.text.get(),
            options: CheckOptions {
                kind: given.kind,
                manager: given.manager,
                ..CheckOptions::default()
            },
        }
    }

    /// The manager that the host has named.
    pub fn manager(&self) -> Option<&String> {
        match self {
            Subject::File { options, .. } => options.manager.as_ref(),
            Subject::Notebook(_) => None,
        }
    }

    pub fn is_blank(&self) -> bool {
        matches!(self, Subject::File { text, .. } if text.trim().is_empty())
    }
}

impl From<Subject> for Request {
    fn from(subject: Subject) -> Request {
        match subject {
            Subject::File { text, options } => Request::Check {
                text,
                options: json(&options),
            },
            Subject::Notebook(spawn) => Request::CheckSpawn {
                spawn: json(&spawn),
            },
        }
    }
}

/// Emits the first report after each edit or load, and then each one that differs.
pub fn tell_host(ui: Ui, subject: Signal<Subject>, check: Query<Check>) {
    let told = StoredValue::new(None);
    Effect::new(move || {
        ui.text.track();
        ui.store.busy.track();
        told.set_value(None);
    });
    Effect::new(move || {
        let Some(latest) = check.latest() else { return };
        let is_current =
            !ui.store.busy.get_untracked() && latest.question.subject == subject.get_untracked();
        let report = latest.question.report(latest.answer);
        if is_current && told.get_value().as_ref() != Some(&report) {
            told.set_value(Some(report.clone()));
            ui.emit(Event::Report(&report));
        }
    });
}
