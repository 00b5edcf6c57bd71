//! The text, its problems and its verdict.

mod check;
mod earlier;
mod editor_state;
mod examples;
mod pickers;
mod placement;
mod pod;
mod profiles;
mod report;
mod sharing;
mod spawn;
mod subject;
mod workloads;

pub use spawn::SpawnDraft;

use crate::components::{Checked, CodeEditor, Editor, Panel, Problems, ScreenReaderHeading};
use crate::route::PodId;
use crate::store::Query;
use crate::ui::Ui;
use check::{Check, Loading};
use earlier::EarlierDrafts;
use editor_state::EditorState;
use examples::Examples;
use leptos::prelude::*;
use pickers::Pickers;
use report::{Details, Moves, VerdictBox};
use sharing::{Share, TemporaryBanner};
use slotwise_api::Report;
use spawn::SpawnForm;
use std::sync::Arc;
use subject::{Subject, emit_to_host};
use workloads::Workloads;

/// `None` while there is nothing to report on.
type Shown = Memo<Option<Arc<Report>>>;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Spawn,
    File,
}

#[component]
pub fn ValidatorPage(pod: Option<PodId>) -> impl IntoView {
    let (ui, SpawnDraft(spawn)) = (Ui::current(), expect_context());
    let has_host = !ui.standalone && pod.is_none();
    let heading = match &pod {
        Some(pod) => view! { <pod::PodHeading pod=pod.clone() /> }.into_any(),
        None => view! { <ScreenReaderHeading title="Validator" /> }.into_any(),
    };
    let editor_state = EditorState::new(ui, pod);
    sharing::open_link(editor_state);
    let mode = Memo::new(move |_| mode_of(editor_state));
    let subject = Signal::derive(move || match mode.get() {
        Mode::Spawn => Subject::Notebook(spawn.get()),
        Mode::File => Subject::on(editor_state),
    });
    let loading = Memo::new(move |_| Loading::now(ui.store));
    let check = Query::new(ui.store, move || Check {
        subject: subject.get(),
        loading: loading.get(),
    });
    if has_host {
        emit_to_host(ui, subject, check);
    }
    // An empty editor shows no error, but the host still gets a report that it is invalid.
    let is_blank = Memo::new(move |_| subject.read().is_blank());
    let report = Memo::new(move |_| {
        let latest = check.current()?;
        if is_blank.get() || latest.question.subject.is_blank() {
            return None;
        }
        Some(latest.question.report(latest.answer, ui.store))
    });
    let text = Memo::new(move |_| text_of(subject.get(), report));
    let checked = Memo::new(move |_| {
        let diagnostics = report.get().map(|report| report.diagnostics.clone());
        let asked = check
            .latest()
            .map(|latest| text_of(latest.question.subject, report));
        Checked {
            text: asked.unwrap_or_default(),
            diagnostics: diagnostics.unwrap_or_default(),
        }
    });
    let editor = Editor::new(
        text.into(),
        Callback::new(move |text| editor_state.edit(text)),
        checked,
    );
    let is_compact = Memo::new(move |_| ui.options.read().compact);
    view! {
        {heading}
        <VerdictBox report is_blank />
        <div class="split" class:single=is_compact hidden=move || report.get().is_some_and(|it| pod::is_not_pending(&it))>
            <div class="stack">
                <ModePicker editor_state mode />
                <Show when=move || mode.get() == Mode::Spawn><SpawnForm spawn /></Show>
                <Show when=move || mode.get() == Mode::File && !ui.options.read().no_editor>
                    <TemporaryBanner editor_state />
                    <Show when=move || editor_state.temporary.read().is_none()><Examples editor_state /></Show>
                    <Pickers editor_state report />
                    <CodeEditor editor label="Config to check" kind=Signal::derive(move || editor_state.declared_kind()) />
                </Show>
                <ProblemsPanel editor />
                <Show when=move || mode.get() == Mode::File && !ui.options.read().no_editor>
                    {ui.standalone.then(|| view! { <Share editor_state editor text=text.into() /> })}
                    <EarlierDrafts />
                </Show>
            </div>
            <div class="stack">
                <Moves report />
                <Workloads report editor />
                <Show when=move || !is_compact.get()><Details report /></Show>
            </div>
        </div>
    }
}

/// What the editor shows for a subject.
fn text_of(subject: Subject, report: Shown) -> String {
    match subject {
        Subject::File { text, .. } => text,
        Subject::Pod(_) => report
            .get()
            .iter()
            .flat_map(|it| &it.pod_lines)
            .map(|line| line.text.clone() + "\n")
            .collect(),
        Subject::Notebook(_) => String::new(),
    }
}

fn mode_of(EditorState { ui, temporary, .. }: EditorState) -> Mode {
    if ui.store.overview.read().spawn_choices.is_none() || temporary.read().is_some() {
        return Mode::File;
    }
    match ui.wants_editor.get() {
        Some(true) => Mode::File,
        None if !ui.standalone && !ui.text.read().is_empty() => Mode::File,
        _ => Mode::Spawn,
    }
}

#[component]
fn ModePicker(editor_state: EditorState, mode: Memo<Mode>) -> impl IntoView {
    let ui = editor_state.ui;
    let has_no_choice = move || {
        ui.store.overview.read().spawn_choices.is_none()
            || ui.options.read().no_editor
            || editor_state.temporary.read().is_some()
    };
    let button = move |own: Mode, title: &'static str| {
        let pressed = move || (mode.get() == own).to_string();
        let pick = move |_| ui.wants_editor.set(Some(own == Mode::File));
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
fn ProblemsPanel(editor: Editor) -> impl IntoView {
    let hidden = Signal::derive(move || !editor.has_diagnostics());
    view! {
        <Panel title="Problems" hidden>
            {move || view! { <Problems all=editor.diagnostics() editor /> }}
        </Panel>
    }
}
