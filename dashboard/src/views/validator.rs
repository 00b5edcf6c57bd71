//! The text, its problems and its verdict.

use super::{report, spawn};
use crate::erased::{Views, derived, effect, live, memo};
use crate::parts::editor::Editor;
use crate::parts::problems::problems;
use crate::parts::{button, note};
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_policy::{CheckOptions, FileKind, Report, Spawn};

/// `POOL` stands for one of the site's own.
const EXAMPLES: [(&str, &str); 4] = [
    (
        "Experiment",
        "name: train\nentrypoint: python3 train.py\nsearcher:\n  name: single\n  metric: loss\nresources:\n  resource_pool: POOL\n  slots_per_trial: 2\n",
    ),
    (
        "Notebook",
        "description: explore\nidle_timeout: 2h\nresources:\n  slots: 0\n",
    ),
    (
        "With mistakes",
        "name: train\nentrypoint: python3 train.py\nsearcher:\n  name: single\n  metric: loss\nresources:\n  resource_pool: POOL\n  slots_per_trail: 2\nenvironment:\n  pod_spec:\n    spec:\n      containers:\n        - name: determined-container\n          resources:\n            requests:\n              memory: 16GB\n",
    ),
    (
        "Kubernetes Job",
        "apiVersion: batch/v1\nkind: Job\nmetadata:\n  name: train\nspec:\n  parallelism: 2\n  template:\n    spec:\n      restartPolicy: Never\n      containers:\n        - name: main\n          image: trainer\n          resources:\n            limits:\n              nvidia.com/gpu: 1\n",
    ),
];

fn example(ui: Ui, (title, text): (&'static str, &'static str)) -> AnyView {
    button(title, move || {
        let pools = ui.store.pools.get_untracked();
        let pool = pools
            .pools
            .iter()
            .filter(|pool| pool.label == pool.name)
            .max_by_key(|pool| pool.largest.map(|largest| largest.in_one_pod));
        let name = pool.map_or("default", |pool| &pool.name);
        let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.len() > 3
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        ui.edit(text.replace(
            "POOL",
            &if is_plain {
                name.to_owned()
            } else {
                crate::bridge::json(&name)
            },
        ));
    })
}

pub fn view(ui: Ui) -> AnyView {
    let store = ui.store;
    let (choices, spawn) = (
        memo(move || store.ask(|site| site.spawn_choices())),
        RwSignal::new(Spawn::default()),
    );
    let picked: RwSignal<Option<bool>> = RwSignal::new(None);
    let is_spawn = memo(move || {
        choices.read().is_some()
            && picked
                .get()
                .unwrap_or_else(|| ui.standalone || ui.text.read().is_empty())
    });
    let check = move || {
        if is_spawn.get() {
            return spawn.with(|spawn| store.ask(|site| site.check_spawn(spawn)));
        }
        let (mut options, given) = (CheckOptions::default(), ui.options.get());
        (options.kind, options.manager) = (
            given.kind.as_deref().and_then(FileKind::named),
            given.manager,
        );
        ui.text
            .with(|text| store.ask(|site| site.check(text, &options)))
    };
    let report: Memo<Option<Report>> = memo(move || (!store.busy.get()).then(check));
    effect(move || {
        ui.text.track();
        if let Some(report) = report.get().filter(|_| !ui.standalone) {
            ui.emit("report", &report);
        }
    });
    // An empty box is no mistake yet, though the host still hears that it is not valid.
    let is_blank = memo(move || !is_spawn.get() && ui.text.read().trim().is_empty());
    let shown = memo(move || report.get().filter(|_| !is_blank.get()));
    let diagnostics = derived(move || {
        shown
            .read()
            .as_ref()
            .map(|report| report.diagnostics.clone())
            .unwrap_or_default()
    });
    let editor = Editor::new(ui.text.into(), Callback::new(move |text| ui.edit(text)));
    let has_input = memo(move || is_spawn.get() || !ui.options.read().no_editor);
    let is_compact = memo(move || ui.options.read().compact);

    let mode = move |wanted: bool, title: &'static str| {
        view! { <button type="button" part="button" aria-pressed=move || (is_spawn.get() == wanted).to_string() on:click=move |_| picked.set(Some(wanted))>{title}</button> }
    };
    let input = move || {
        match (is_spawn.get(), has_input.get()) {
        (true, _) => spawn::form(choices, spawn),
        (_, true) => view! {
            <div class="tools" hidden=derived(move || is_compact.get())><span class="muted">"Start from"</span>{EXAMPLES.into_iter().map(|each| example(ui, each)).joined()}</div>
            {editor.view(store, "Config to check", diagnostics)}
        }
        .into_any(),
        _ => ().into_any(),
    }
    };
    let verdict = move || match &*shown.read() {
        Some(report) => report::verdict(report),
        None if store.busy.get() => note("Loading…"),
        None => note(
            "Paste a Determined experiment or task config, or a Kubernetes manifest, to see whether it would start.",
        ),
    };
    view! {
        {ui.standalone.then(|| view! { <h1 class="unseen">"Validator"</h1> })}
        <div class="verdict-box" role="status">{live(verdict)}</div>
        <div class="split" class:single=is_compact>
            <div class="stack">
                <div class="tools" hidden=derived(move || choices.read().is_none() || ui.options.read().no_editor)>{mode(true, "Spawn a notebook")}{mode(false, "Check a file")}</div>
                {live(input)}
                <section class="panel" part="panel" hidden=derived(move || diagnostics.read().is_empty())><h2>"Problems"</h2>{live(move || problems(&diagnostics.read(), Some(editor)))}</section>
            </div>
            <div class="stack">{live(move || (!is_compact.get()).then(|| report::details(ui, shown)))}</div>
        </div>
    }
    .into_any()
}
