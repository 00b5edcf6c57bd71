//! The example texts that the validator offers.

use super::editor_state::EditorState;
use crate::bridge::json;
use crate::components::Button;
use leptos::prelude::*;
use slotwise_api::FileKind::{self, Experiment, Manifest, Notebook};
use slotwise_api::Pools;

/// A title, a kind and a text. `POOL` in the text is replaced with the name of a loaded pool.
type Example = (&'static str, FileKind, &'static str);

const DETERMINED_EXAMPLES: [Example; 3] = [
    (
        "Experiment",
        Experiment,
        include_str!("examples/experiment.yaml"),
    ),
    ("Notebook", Notebook, include_str!("examples/notebook.yaml")),
    (
        "With mistakes",
        Experiment,
        include_str!("examples/mistakes.yaml"),
    ),
];

const KUBERNETES_EXAMPLES: [Example; 2] = [
    (
        "Kubernetes Job",
        Manifest,
        include_str!("examples/job.yaml"),
    ),
    ("Ray job", Manifest, include_str!("examples/ray.yaml")),
];

/// These examples need objects that only the demo's cluster has.
const DEMO_EXAMPLES: [Example; 3] = [
    ("Over quota", Manifest, include_str!("examples/quota.yaml")),
    ("Urgent pod", Manifest, include_str!("examples/urgent.yaml")),
    ("Queued job", Manifest, include_str!("examples/queued.yaml")),
];

#[component]
pub fn Examples(editor_state: EditorState) -> impl IntoView {
    let ui = editor_state.ui;
    let button = move |(label, kind, text): Example| {
        let action = move || {
            let pool = as_yaml(largest_pool(&ui.store.pools.get_untracked()));
            // The kind is detected again, unless the element's own `kind` would then apply.
            let has_own_kind = ui.options.read_untracked().kind.is_some();
            editor_state
                .kind
                .set(if has_own_kind { kind.name() } else { "" }.to_owned());
            ui.open(text.replace("POOL", &pool));
        };
        view! { <Button label action /> }
    };
    // Until the site has loaded, there is no pool to name.
    let buttons = move || {
        if ui.store.busy.get() {
            return None;
        }
        let overview = ui.store.overview.read();
        let has_determined = !overview.config.is_empty() && overview.spawn_choices.is_none();
        let mut examples = Vec::new();
        if has_determined {
            examples.extend(DETERMINED_EXAMPLES);
        }
        examples.extend(KUBERNETES_EXAMPLES);
        if ui.store.demo.get() {
            examples.extend(DEMO_EXAMPLES);
        }
        Some(examples.into_iter().map(button).collect_view())
    };
    view! {
        <div class="tools" hidden=move || ui.options.read().compact>
            <span class="muted">"Start from"</span>
            {buttons}
        </div>
    }
}

/// The configured pool with room for the largest task, among the pools with a unique name.
fn largest_pool(all: &Pools) -> &str {
    all.pools
        .iter()
        .filter(|pool| pool.label == pool.name && pool.inferred.is_none())
        .max_by_key(|pool| pool.largest.map(|largest| largest.in_one_pod))
        .map_or("default", |pool| &pool.name)
}

fn as_yaml(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.len() > 3
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    if is_plain {
        name.to_owned()
    } else {
        json(&name)
    }
}
