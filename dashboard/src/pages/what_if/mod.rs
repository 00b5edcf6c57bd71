//! Edit the pool config, and see each pool before and after.

mod drafts;

pub use drafts::{Drafts, PreviewBanner};

use crate::components::changes::{self, Changes};
use crate::components::table::rows;
use crate::components::{
    Button, Checked, CodeEditor, CopyButton, Editor, Heading, Problems, Prose, UsageNote,
};
use crate::store::Query;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::{Diff, ask};

const LEAD: &str = "Edit the pool config. Nothing changes on the cluster, and the other views \
    keep the loaded config.";
const NO_CLUSTER: &str =
    "No cluster is loaded. Load a cluster to see which nodes each pool gains or loses.";
const UNREADABLE: &str = "The config cannot be read. Correct the errors under Findings.";

#[component]
pub fn WhatIfPage() -> impl IntoView {
    let (store, drafts) = (Ui::current().store, expect_context::<Drafts>());
    let text: Signal<String> = Memo::new(move |_| drafts.text(store)).into();
    let base = Memo::new(move |_| drafts.replaced(store));
    let diff = Query::new(store, move || ask::Diff {
        config: text.get(),
        base: base.get(),
    });
    let checked = Memo::new(move |_| match diff.latest() {
        Some(latest) => Checked {
            text: latest.question.config,
            diagnostics: latest.answer.diagnostics.clone(),
        },
        None => Checked::default(),
    });
    let editor = Editor::new(
        text,
        Callback::new(move |text| drafts.edit(store, text)),
        checked,
    );
    let keep = move || _ = store.spawn(drafts.start_preview(store));
    let restore = move || {
        let edit = drafts.undone(store)?;
        Some(
            view! { <Button label="Restore the edits" action=move || drafts.edit(store, edit.clone()) /> },
        )
    };
    let summary = move || {
        let diff = diff.answer().get()?;
        let text = match diff.pools.as_slice() {
            _ if text.read().trim().is_empty() => {
                "No config is loaded. Type or paste a config.".to_owned()
            }
            [] => UNREADABLE.to_owned(),
            _ if store.pools.read().clusters.is_empty() => NO_CLUSTER.to_owned(),
            _ => summary_with_losses(&diff),
        };
        Some(view! { <p><Prose text /></p> })
    };
    let rows = rows(
        diff.answer(),
        |diff| &diff.pools,
        |_, pool| changes::row(pool),
    );
    view! {
        <Heading title="What if" lead=LEAD />
        <UsageNote />
        <div class="verdict-box pinned" role="status">{summary}</div>
        <div class="split">
            <div class="stack">
                <div class="tools">
                    <Button label="Undo all edits" action=move || _ = store.spawn(drafts.undo_all(store)) />
                    {restore}
                    <span hidden=move || store.is_on_server.get()><Button label="Use it in the other views" action=keep /></span>
                    <CopyButton label="Copy" text />
                </div>
                <CodeEditor editor label="Pool config" />
            </div>
            <div class="stack"><Changes rows empty=UNREADABLE /><Findings editor /></div>
        </div>
    }
}

/// A pool can gain slots from an edit that leaves other GPUs in no pool, so the summary has both.
fn summary_with_losses(diff: &Diff) -> String {
    let mut summary = changes::summary(&diff.pools);
    let loses_nodes = diff.pools.iter().any(|pool| !pool.lost.is_empty());
    let mut findings = diff.diagnostics.iter();
    if loses_nodes && let Some(found) = findings.find(|it| it.code == "gpus-in-no-pool") {
        summary += &format!(" {}", found.message);
    }
    summary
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
