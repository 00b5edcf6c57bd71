//! What the validator checks, and how the host gets the report.

use super::check::Check;
use super::editor_state::{EditorState, TemporaryContent};
use super::pod;
use super::spawn::TypedSpawn;
use crate::route::PodId;
use crate::store::{Query, Store};
use crate::ui::{Event, Ui};
use crate::words::non_empty;
use leptos::prelude::*;
use slotwise_api::{CheckOptions, Report, Request, Unchecked};

#[derive(Clone, PartialEq)]
pub enum Subject {
    File { text: String, options: CheckOptions },
    Notebook(TypedSpawn),
    Pod(PodId),
}

impl Subject {
    /// The editor's content. The user's choices override the element's attributes.
    pub fn on(editor_state: EditorState) -> Subject {
        let text = match editor_state.temporary.get() {
            Some(TemporaryContent::Pod(pod)) => return Subject::Pod(pod),
            Some(TemporaryContent::Text { text, .. }) => text,
            None => editor_state.ui.text.get(),
        };
        let given = editor_state.ui.options.get();
        Subject::File {
            text,
            options: CheckOptions {
                kind: editor_state.declared_kind(),
                manager: non_empty(&editor_state.manager.read()).or(given.manager),
                namespace: editor_state.declared_namespace(),
                moves: !given.compact,
                ..CheckOptions::default()
            },
        }
    }

    /// The manager that the user, the element or the pod names.
    pub fn manager(&self) -> Option<&String> {
        match self {
            Subject::File { options, .. } => options.manager.as_ref(),
            Subject::Pod(pod) => Some(&pod.manager),
            Subject::Notebook(_) => None,
        }
    }

    /// The report for a subject that the policy has no answer about. Only a pod can be missing.
    pub fn not_found(&self, store: Store) -> Report {
        match self {
            Subject::Pod(id) => pod::not_found(id, store),
            _ => Report::default(),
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
                options: Unchecked::new(&options),
            },
            Subject::Notebook(spawn) => Request::CheckSpawn {
                spawn: Unchecked::new(&spawn),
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

/// Emits the first report after each edit or load, and then each report that differs.
pub fn emit_to_host(ui: Ui, subject: Signal<Subject>, check: Query<Check>) {
    let last_emitted = StoredValue::new(None);
    Effect::new(move || {
        ui.text.track();
        ui.store.busy.track();
        last_emitted.set_value(None);
    });
    Effect::new(move || {
        let Some(latest) = check.latest() else { return };
        let is_current =
            !ui.store.busy.get_untracked() && latest.question.subject == subject.get_untracked();
        let report = latest.question.report(latest.answer, ui.store);
        if is_current && last_emitted.get_value().as_ref() != Some(&report) {
            last_emitted.set_value(Some(report.clone()));
            ui.emit(Event::Report(&report));
        }
    });
}
