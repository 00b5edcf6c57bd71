//! Edit the pool config, and see each pool before and after.

mod changes;

use crate::components::{Button, Checked, CodeEditor, CopyButton, Editor, Heading, Problems};
use crate::sources::config;
use crate::store::Query;
use crate::ui::Ui;
use changes::Changes;
use leptos::prelude::*;
use slotwise_api::ask;

const LEAD: &str = "Edit the pool config. Nothing changes on the cluster, and the other views \
    keep the loaded config.";

/// The edited config, which outlasts a visit to another tab. `None` until it is edited.
#[derive(Clone, Copy, Default)]
pub struct Draft(RwSignal<Option<String>>);

#[component]
pub fn WhatIfPage() -> impl IntoView {
    let store = Ui::current().store;
    let Draft(draft) = expect_context();
    let loaded = move || store.overview.read().config.clone();
    let text: Signal<String> = Memo::new(move |_| draft.get().unwrap_or_else(loaded)).into();
    let diff = Query::new(store, move || ask::Diff { config: text.get() });
    let checked = Memo::new(move |_| match diff.latest() {
        Some(latest) => Checked {
            text: latest.question.config,
            diagnostics: latest.answer.diagnostics.clone(),
        },
        None => Checked::default(),
    });
    let editor = Editor::new(
        text,
        Callback::new(move |text| draft.set(Some(text))),
        checked,
    );
    let keep = move || {
        let name = "The edited config".to_owned();
        store.spawn(config::load(store, name, text.get_untracked()));
    };
    view! {
        <Heading title="What if" lead=LEAD />
        <div class="split">
            <div class="stack">
                <div class="tools">
                    <Button label="Undo all edits" action=move || draft.set(None) />
                    <Button label="Use it in the other views" action=keep />
                    <CopyButton label="Copy" text />
                </div>
                <CodeEditor editor label="Pool config" />
            </div>
            <div class="stack"><Changes diff=diff.answer() /><Findings editor /></div>
        </div>
    }
}

#[component]
fn Findings(editor: Editor) -> impl IntoView {
    view! {
        <section class="panel" hidden=move || !editor.has_diagnostics()>
            <h2>"Findings"</h2>
            {move || view! { <Problems all=editor.diagnostics() editor /> }}
        </section>
    }
}
