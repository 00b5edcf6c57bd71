//! What the validator checks, and how its host hears of the result.

use super::check::Check;
use super::desk::{Desk, Guest};
use super::spawn::TypedSpawn;
use crate::bridge::json;
use crate::route::PodId;
use crate::store::Query;
use crate::ui::{Event, Ui};
use crate::words::non_empty;
use leptos::prelude::*;
use slotwise_api::{CheckOptions, FileKind, Request};

#[derive(Clone, PartialEq)]
pub enum Subject {
    File { text: String, options: CheckOptions },
    Notebook(TypedSpawn),
    Pod(PodId),
}

impl Subject {
    /// What is in the editor, read as the user has picked, or else as the element's attributes say.
    pub fn on(desk: Desk) -> Subject {
        let text = match desk.guest.get() {
            Some(Guest::Pod(pod)) => return Subject::Pod(pod),
            Some(Guest::Text { text, .. }) => text,
            None => desk.ui.text.get(),
        };
        let given = desk.ui.options.get();
        Subject::File {
            text,
            options: CheckOptions {
                kind: FileKind::named(&desk.kind.read()).or(given.kind),
                manager: non_empty(&desk.manager.read()).or(given.manager),
                moves: !given.compact,
                ..CheckOptions::default()
            },
        }
    }

    /// The manager that is named.
    pub fn manager(&self) -> Option<&String> {
        match self {
            Subject::File { options, .. } => options.manager.as_ref(),
            Subject::Pod(pod) => Some(&pod.manager),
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
            Subject::Pod(PodId {
                manager,
                namespace,
                name,
            }) => Request::ExplainPod {
                namespace,
                name,
                manager: Some(manager),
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
        let report = latest.question.report(latest.answer, ui.store);
        if is_current && told.get_value().as_ref() != Some(&report) {
            told.set_value(Some(report.clone()));
            ui.emit(Event::Report(&report));
        }
    });
}
