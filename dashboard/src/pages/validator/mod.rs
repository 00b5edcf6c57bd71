//! The text, its problems and its verdict.

mod check;
mod examples;
mod placement;
mod profiles;
mod report;
mod spawn;
mod subject;
mod workloads;

use crate::components::{Checked, CodeEditor, Editor, Panel, Problems, UnseenHeading};
use crate::store::Query;
use crate::ui::Ui;
use check::{Check, Loading};
use examples::Examples;
use leptos::prelude::*;
use report::{Details, VerdictBox};
use slotwise_api::Report;
use spawn::{SpawnForm, TypedSpawn};
use std::sync::Arc;
use subject::{Subject, tell_host};
use workloads::Workloads;

/// `None` while there is nothing to report on.
type Shown = Memo<Option<Arc<Report>>>;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Spawn,
    File,
}

#[component]
pub fn ValidatorPage() -> impl IntoView {
    let ui = Ui::current();
    let (picked, spawn) = (RwSignal::new(None), RwSignal::new(TypedSpawn::default()));
    let mode = Memo::new(move |_| mode_of(ui, picked.get()));
    let subject = Signal::derive(move || match mode.get() {
        Mode::Spawn => Subject::Notebook(spawn.get()),
        Mode::File => Subject::file(ui),
    });
    let loading = Memo::new(move |_| Loading::now(ui.store));
    let check = Query::new(ui.store, move || Check {
        subject: subject.get(),
        loading: loading.get(),
    });
    if !ui.standalone {
        tell_host(ui, subject, check);
    }
    // An empty box is no mistake yet, though the host still hears that it is not valid.
    let is_blank = Memo::new(move |_| subject.read().is_blank());
    let report = Memo::new(move |_| {
        let latest = check.current()?;
        if is_blank.get() || latest.question.subject.is_blank() {
            return None;
        }
        Some(latest.question.report(latest.answer))
    });
    let checked = Memo::new(move |_| {
        let diagnostics = report.get().map(|report| report.diagnostics.clone());
        let text = match check.latest().map(|latest| latest.question.subject) {
            Some(Subject::File { text, .. }) => text,
            _ => String::new(),
        };
        Checked {
            text,
            diagnostics: diagnostics.unwrap_or_default(),
        }
    });
    let editor = Editor::new(
        ui.text.into(),
        Callback::new(move |text| ui.edit(text)),
        checked,
    );
    let is_compact = Memo::new(move |_| ui.options.read().compact);
    view! {
        <UnseenHeading title="Validator" />
        <VerdictBox report is_blank />
        <div class="split" class:single=is_compact>
            <div class="stack">
                <ModePicker mode picked />
                <Inputs mode spawn editor />
                <ProblemsPanel editor />
            </div>
            <div class="stack">
                <Workloads report editor />
                <Show when=move || !is_compact.get()><Details report /></Show>
            </div>
        </div>
    }
}

fn mode_of(ui: Ui, picked: Option<Mode>) -> Mode {
    if ui.store.overview.read().spawn_choices.is_none() {
        return Mode::File;
    }
    match picked {
        Some(mode) => mode,
        None if ui.standalone || ui.text.read().is_empty() => Mode::Spawn,
        None => Mode::File,
    }
}

#[component]
fn ModePicker(mode: Memo<Mode>, picked: RwSignal<Option<Mode>>) -> impl IntoView {
    let ui = Ui::current();
    let has_no_choice =
        move || ui.store.overview.read().spawn_choices.is_none() || ui.options.read().no_editor;
    let button = move |own: Mode, title: &'static str| {
        let pressed = move || (mode.get() == own).to_string();
        let pick = move |_| picked.set(Some(own));
        view! {
            <button type="button" part="button" aria-pressed=pressed on:click=pick>{title}</button>
        }
    };
    view! {
        <div class="tools" hidden=has_no_choice>
            {button(Mode::Spawn, "Spawn a notebook")}
            {button(Mode::File, "Check a file")}
        </div>
    }
}

#[component]
fn Inputs(mode: Memo<Mode>, spawn: RwSignal<TypedSpawn>, editor: Editor) -> impl IntoView {
    let options = Ui::current().options;
    view! {
        <Show when=move || mode.get() == Mode::Spawn><SpawnForm spawn /></Show>
        <Show when=move || mode.get() == Mode::File && !options.read().no_editor>
            <Examples />
            <CodeEditor editor label="Config to check" />
        </Show>
    }
}

#[component]
fn ProblemsPanel(editor: Editor) -> impl IntoView {
    let hidden = Signal::derive(move || !editor.has_diagnostics());
    view! {
        <Panel title="Problems" hidden>
            {move || view! { <Problems all=editor.diagnostics() editor /> }}
        </Panel>
    }
}
