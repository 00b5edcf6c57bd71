//! The panels that load files, and that say how to create them.

use super::Loader;
use super::url_form::UrlForm;
use crate::components::{Button, Note, Panel, Snippet};
use crate::sources::Input;
use leptos::prelude::*;
use slotwise_api::dump_command;
use web_sys::HtmlInputElement;

const ABOUT_DUMP: &str = "For the cluster, run this command. It dumps every kind that scheduling depends on. \
    With several resource managers, name each dump after its manager.";
const CONFIGS: &str = "det master config > master.yaml
helm get values determined > values.yaml
kubectl get cm -n jupyterhub -o yaml > profiles.yaml";

#[component]
pub fn Files(loader: Loader) -> impl IntoView {
    let pasted = RwSignal::new(String::new());
    let paste = move || loader.load_text(&pasted.get_untracked());
    view! {
        <Panel title="Files">
            <FilePicker loader />
            <label class="field">
                <span>"Paste a config or a dump"</span>
                <textarea rows="4" spellcheck="false" bind:value=pasted></textarea>
            </label>
            <div class="tools"><Button label="Load the text" action=paste /></div>
            <UrlForm
                label="URL of a config or a dump"
                example="https://example.com/cluster.json"
                button="Load the URL"
                submit=move |url| loader.load(vec![Input::Url(url)])
            />
        </Panel>
    }
}

#[component]
fn FilePicker(loader: Loader) -> impl IntoView {
    let pick = move |event| {
        let input = event_target::<HtmlInputElement>(&event);
        loader.load_files(input.files());
        // So that picking the same file again loads it again.
        input.set_value("");
    };
    view! {
        <label class="dropzone">
            <span>"Drop files anywhere on the page, or choose them"</span>
            <input type="file" multiple on:change=pick />
        </label>
    }
}

#[component]
pub fn HowToMakeThem() -> impl IntoView {
    view! {
        <Panel title="How to create the files">
            <Note text=ABOUT_DUMP />
            <Snippet label="Copy" text=format!("{} > cluster.json", dump_command()) />
            <Note text="For the pool config, run one of these commands." />
            <Snippet label="Copy" text=CONFIGS />
        </Panel>
    }
}
