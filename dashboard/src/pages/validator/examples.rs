//! The example texts that the validator offers.

use crate::bridge::json;
use crate::components::Button;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::Pools;

/// The title and the text of each example. `POOL` is replaced with the name of a loaded pool.
const DETERMINED_EXAMPLES: [(&str, &str); 3] = [
    ("Experiment", include_str!("examples/experiment.yaml")),
    ("Notebook", include_str!("examples/notebook.yaml")),
    ("With mistakes", include_str!("examples/mistakes.yaml")),
];

const KUBERNETES_EXAMPLES: [(&str, &str); 2] = [
    ("Kubernetes Job", include_str!("examples/job.yaml")),
    ("Ray job", include_str!("examples/ray.yaml")),
];

/// These examples need objects that only the demo's cluster has.
const DEMO_EXAMPLES: [(&str, &str); 2] = [
    ("Over quota", include_str!("examples/quota.yaml")),
    ("Urgent pod", include_str!("examples/urgent.yaml")),
];

#[component]
pub fn Examples() -> impl IntoView {
    let ui = Ui::current();
    let button = move |(label, text): (&'static str, &'static str)| {
        let action = move || {
            let pool = as_yaml(largest_pool(&ui.store.pools.get_untracked()));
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
