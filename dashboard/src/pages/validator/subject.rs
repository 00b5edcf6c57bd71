//! What the validator checks, and how its host hears of the result.

use super::spawn::TypedSpawn;
use crate::bridge::json;
use crate::store::Query;
use crate::ui::{Event, Ui};
use leptos::prelude::*;
use slotwise_api::{Ask, CheckOptions, Report, Request};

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
            },
        }
    }

    pub fn is_blank(&self) -> bool {
        matches!(self, Subject::File { text, .. } if text.trim().is_empty())
    }
}

impl Ask for Subject {
    type Answer = Report;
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
pub fn tell_host(ui: Ui, subject: Signal<Subject>, check: Query<Subject>) {
    let told = StoredValue::new(None);
    Effect::new(move || {
        ui.text.track();
        ui.store.busy.track();
        told.set_value(None);
    });
    Effect::new(move || {
        let Some(latest) = check.latest() else { return };
        let is_current =
            !ui.store.busy.get_untracked() && latest.question == subject.get_untracked();
        if is_current && told.get_value().as_ref() != Some(&latest.answer) {
            told.set_value(Some(latest.answer.clone()));
            ui.emit(Event::Report(&latest.answer));
        }
    });
}
