//! Loading files, following a live API, the settings, and snapshots.

use super::heading;
use crate::bridge::{self, sleep};
use crate::erased::{derived, live, memo};
use crate::parts::{button, note, panel, select, snippet, switch};
use crate::route::Route;
use crate::sources::files::{Input, load_any, text_blob};
use crate::store::Store;
use crate::ui::Ui;
use leptos::prelude::*;
use slotwise_policy::{Rules, Settings};
use web_sys::{FileList, HtmlInputElement};

const DUMP: &str = "kubectl get nodes,pods,namespaces -A -o json > cluster.json";
const CONFIGS: &str = "det master config > master.yaml\nhelm get values determined > values.yaml\nkubectl get cm -n jupyterhub -o yaml > profiles.yaml";

/// The manager that the next dump or API is for. "" is the first one.
#[derive(Clone, Copy)]
pub struct Target(RwSignal<String>);

impl Target {
    pub fn provide() -> Target {
        let target = Target(RwSignal::default());
        provide_context(target);
        target
    }

    fn manager(self, store: Store) -> Option<String> {
        Some(self.0.get_untracked()).filter(|name| {
            !store.demo.get_untracked() && store.peek(|site| site.managers().contains(name))
        })
    }

    fn load(self, ui: Ui, inputs: Vec<Input>) {
        let store = ui.store;
        store.spawn(async move {
            // A demo that is still loading would land on top of these.
            while store.busy.get_untracked() {
                sleep(20.0).await;
            }
            if store.progress.read_untracked().is_some() {
                return store.fail(
                    "The next file",
                    "was not loaded: another is still being read.".to_owned(),
                );
            }
            load_any(ui, inputs, self.manager(store)).await;
            store.settle().await;
            // Counting and drawing are each a long task on a large site.
            sleep(0.0).await;
            let is_complete = store
                .pools
                .read_untracked()
                .diagnostics
                .iter()
                .all(|found| !matches!(found.code.as_str(), "no-config" | "no-cluster"));
            if is_complete
                && store.notices.read_untracked().is_empty()
                && ui.route.get_untracked() == Route::Data
            {
                ui.go(Route::Pools);
            }
        });
    }

    pub fn load_files(self, ui: Ui, files: Option<FileList>) {
        let files = files
            .iter()
            .flat_map(|files| (0..files.length()).filter_map(|index| files.get(index)));
        self.load(
            ui,
            files
                .map(|file| Input::Blob(file.name(), file.into()))
                .collect(),
        );
    }
}

/// The config's own findings depend on the rules, so it is read again.
pub fn change_settings(store: Store, change: impl FnOnce(&mut Settings)) {
    let diagnostics = store.change(|site| {
        let (mut settings, config) = (site.settings().clone(), site.config().to_owned());
        change(&mut settings);
        site.set_settings(settings);
        if config.is_empty() {
            Vec::new()
        } else {
            site.load_config(&config)
        }
    });
    store.config_diagnostics.set(diagnostics);
}

/// A line of text and the button that acts on it.
fn entry(
    label: &'static str,
    example: &'static str,
    action: &'static str,
    submit: Box<dyn Fn(String)>,
) -> AnyView {
    let value = RwSignal::new(String::new());
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        submit(value.get_untracked().trim().to_owned());
    };
    view! {
        <form class="tools" on:submit=submit>
            <label class="field grow"><span>{label}</span><input type="text" required placeholder=example bind:value=value /></label>
            <button type="submit">{action}</button>
        </form>
    }
    .into_any()
}

fn save_snapshot(store: Store) {
    let (parts, saved_at) = (
        js_sys::Array::new(),
        String::from(js_sys::Date::new_0().to_iso_string()),
    );
    store.peek(|site| {
        site.snapshot(&saved_at)
            .for_each(|piece| _ = parts.push(&piece.into()))
    });
    bridge::download("slotwise-snapshot.json", &parts);
}

pub fn view(ui: Ui) -> AnyView {
    let (store, target) = (
        ui.store,
        use_context().unwrap_or(Target(RwSignal::default())),
    );
    let managers = memo(move || {
        store.ask(|site| {
            site.managers()
                .iter()
                .filter(|_| !store.demo.get())
                .map(|name| (name.clone(), name.clone()))
                .collect::<Vec<_>>()
        })
    });
    let pick = move |event| {
        let input = event_target::<HtmlInputElement>(&event);
        target.load_files(ui, input.files());
        // So that picking the same file again loads it again.
        store.spawn(async move {
            sleep(0.0).await;
            input.set_value("");
        });
    };
    let pasted = RwSignal::new(String::new());
    let paste = move || {
        target.load(
            ui,
            text_blob(&pasted.get_untracked())
                .map(|blob| Input::Blob("The pasted text".to_owned(), blob))
                .into_iter()
                .collect(),
        )
    };
    let setting =
        move |read: fn(&Settings) -> bool| derived(move || store.ask(|site| read(site.settings())));
    let loaded = move || {
        let pools = store.pools.read();
        let nodes: usize = pools.clusters.iter().map(|cluster| cluster.nodes).sum();
        (!store.demo.get()).then(|| {
            note(&format!(
                "Loaded now: {} and {}.",
                crate::parts::count(pools.pools.len(), "pool"),
                crate::parts::count(nodes, "node")
            ))
        })
    };
    view! {
        {heading("Data", "Slotwise needs a pool config and a cluster's nodes and pods. It reads them in this tab, and sends nothing anywhere.")}
        <div class="tools" hidden=derived(move || managers.read().len() < 2)>{select("The next dump or API is for", managers.into(), target.0)}</div>
        <div class="split">
            {panel("Files", view! {
                <label class="dropzone"><span>"Drop files anywhere on the page, or choose them"</span><input type="file" multiple on:change=pick /></label>
                {live(loaded)}
                <label class="field"><span>"Paste a config or a dump"</span><textarea rows="4" spellcheck="false" bind:value=pasted></textarea></label>
                <div class="tools">{button("Load the text", paste)}</div>
                {entry("URL of a config or a dump", "https://example.com/cluster.json", "Load the URL", Box::new(move |url| target.load(ui, vec![Input::Url(url)])))}
            })}
            {panel("How to make them", view! {
                {note("The cluster. With several resource managers, name each dump after its manager.")}
                {snippet("Copy", Signal::stored(DUMP.to_owned()))}
                {note("The pool config: one of these.")}
                {snippet("Copy", Signal::stored(CONFIGS.to_owned()))}
            })}
            {panel("Live cluster", view! {
                {entry("URL of a Kubernetes API", "/", "Follow", Box::new(move |url| _ = ui.emit("connect", &(url, target.manager(store), store.demo.get_untracked()))))}
                {note("It must allow this page's origin. `kubectl proxy --www=dist` serves the page at `/static/` and the API at `/`. `slotwise serve` connects by itself.")}
                <div class="tools">{button("Save a snapshot", move || save_snapshot(store))}{button("Forget everything", move || _ = ui.emit("reset", &()))}</div>
            })}
            {panel("Settings", view! {
                {switch("Follow stock Determined 0.38", setting(|settings| settings.rules == Rules::Determined038), move |on| {
                    change_settings(store, |settings| settings.rules = if on { Rules::Determined038 } else { Rules::Consistent });
                })}
                {note("Builds pods and finds pools as Determined does today. Either way, each difference gets a warning.")}
                {switch("The API server runs ExtendedResourceToleration", setting(|settings| settings.extended_resource_toleration), move |on| {
                    change_settings(store, |settings| settings.extended_resource_toleration = on);
                })}
                {note("GKE and EKS do. It lets a pod that asks for a GPU tolerate the taint of that name.")}
            })}
        </div>
    }
    .into_any()
}
