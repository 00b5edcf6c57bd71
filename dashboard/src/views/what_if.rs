//! Edit the pool config, and see each pool before and after.

use super::heading;
use crate::erased::{derived, live, memo};
use crate::parts::editor::Editor;
use crate::parts::problems::problems;
use crate::parts::table::{Cell, Row, table, text};
use crate::parts::{button, copy_button, number};
use crate::sources::files::load_config;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_policy::{PoolChange, PoolSize};

/// The edited config, which outlasts a visit to another tab. `None` until it is edited.
#[derive(Clone, Copy)]
pub struct Draft(RwSignal<Option<String>>);

impl Draft {
    pub fn provide() {
        provide_context(Draft(RwSignal::new(None)));
    }
}

fn row(pool: &PoolChange) -> Row {
    let both = |pick: fn(PoolSize) -> Option<i64>| {
        let [before, after] = [pool.before, pool.after]
            .map(|size| size.and_then(pick).map_or("–".to_owned(), number));
        text(&if before == after {
            before
        } else {
            format!("{before} → {after}")
        })
    };
    let names = |verb: &str, nodes: &[String]| {
        let more = if nodes.len() > 4 {
            format!(" and {} more", nodes.len() - 4)
        } else {
            String::new()
        };
        (!nodes.is_empty()).then(|| {
            format!(
                "{verb} `{}`{more}.",
                nodes[..nodes.len().min(4)].join("`, `")
            )
        })
    };
    let fate = [
        pool.before.is_none().then(|| "New.".to_owned()),
        pool.after.is_none().then(|| "Removed.".to_owned()),
    ];
    let change: Vec<String> = fate
        .into_iter()
        .chain([names("Gains", &pool.gained), names("Loses", &pool.lost)])
        .flatten()
        .collect();
    vec![
        text(&pool.label),
        both(|size| Some(size.nodes as i64)),
        both(|size| Some(size.slots?.total)),
        both(|size| Some(size.slots?.free)),
        Cell::Prose(change.join(" ")),
    ]
}

pub fn view(ui: Ui) -> AnyView {
    let store = ui.store;
    let Draft(draft) = use_context().unwrap_or(Draft(RwSignal::new(None)));
    let text = memo(move || {
        draft
            .get()
            .unwrap_or_else(|| store.ask(|site| site.config().to_owned()))
    });
    let diff = memo(move || text.with(|text| store.ask(|site| site.diff(text))));
    let diagnostics = derived(move || diff.read().diagnostics.clone());
    let editor = Editor::new(
        text.into(),
        Callback::new(move |text| draft.set(Some(text))),
    );
    let keep = move || load_config(store, "The edited config", &text.get_untracked());
    view! {
        {heading("What if", "Edit the pool config. Nothing changes on the cluster, and the other views keep the loaded config.")}
        <div class="split">
            <div class="stack">
                <div class="tools">{button("Undo all edits", move || draft.set(None))}{button("Use it in the other views", keep)}{copy_button("Copy", text.into())}</div>
                {editor.view(store, "Pool config", diagnostics)}
            </div>
            <div class="stack">
                {table(ui, "Before and after", &["Pool", "Nodes", "Slots", "Free", "Change"], "The config cannot be read as it stands.", memo(move || diff.read().pools.iter().map(row).collect()))}
                <section class="panel" hidden=derived(move || diagnostics.read().is_empty())><h2>"Findings"</h2>{live(move || problems(&diagnostics.read(), Some(editor)))}</section>
            </div>
        </div>
    }
    .into_any()
}
