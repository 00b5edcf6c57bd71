//! Texts to start from.

use crate::bridge::json;
use crate::components::Button;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_api::Pools;

/// Each title and text. `POOL` stands for one of the site's own.
const EXAMPLES: [(&str, &str); 5] = [
    ("Experiment", include_str!("examples/experiment.yaml")),
    ("Notebook", include_str!("examples/notebook.yaml")),
    ("With mistakes", include_str!("examples/mistakes.yaml")),
    ("Kubernetes Job", include_str!("examples/job.yaml")),
    ("Ray job", include_str!("examples/ray.yaml")),
];

/// These name what only the demo's cluster has.
const DEMO_EXAMPLES: [(&str, &str); 2] = [
    ("Over quota", include_str!("examples/quota.yaml")),
    ("Urgent pod", include_str!("examples/urgent.yaml")),
];

#[component]
pub fn Examples() -> impl IntoView {
    let ui = Ui::current();
    let button = move |(label, text): (&'static str, &'static str)| {
        let action = move || {
            let pool = as_yaml(roomiest_pool(&ui.store.pools.get_untracked()));
            ui.open(text.replace("POOL", &pool));
        };
        view! { <Button label action /> }
    };
    // Until the site has loaded, there is no pool to name.
    let buttons = move || {
        let for_demo = DEMO_EXAMPLES.into_iter().filter(|_| ui.store.demo.get());
        let all = EXAMPLES.into_iter().chain(for_demo);
        (!ui.store.busy.get()).then(|| all.map(button).collect_view())
    };
    view! {
        <div class="tools" hidden=move || ui.options.read().compact>
            <span class="muted">"Start from"</span>
            {buttons}
        </div>
    }
}

/// Of the pools that their name alone tells apart.
fn roomiest_pool(all: &Pools) -> &str {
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
