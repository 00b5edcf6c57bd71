//! One mounted view: the standalone page, or the inside of an element.

use super::source::Source;
use super::unanswered;
use crate::pages::Root;
use crate::route::Route;
use crate::ui::{Options, Ui, ViewKind};
use js_sys::Function;
use leptos::prelude::*;
use serde::Deserialize;
use slotwise_api::FileKind;
use std::any::Any;
use std::cell::OnceCell;
use std::rc::Rc;
use wasm_bindgen::prelude::*;
use web_sys::HtmlElement;

/// A view and its inputs. Freeing the view removes it from the page.
#[wasm_bindgen]
#[derive(Default)]
pub struct View {
    text: ArcRwSignal<String>,
    earlier: ArcRwSignal<Vec<String>>,
    edits: ArcRwSignal<Vec<(String, String)>>,
    options: ArcRwSignal<Options>,
    mounted: OnceCell<Box<dyn Any>>,
    shown: Rc<OnceCell<(Ui, ViewKind)>>,
}

#[wasm_bindgen]
impl View {
    #[wasm_bindgen(constructor)]
    pub fn new() -> View {
        View::default()
    }

    /// `emit` gets the JSON of each `Event`, and returns false if the host cancels it.
    pub fn mount(&self, kind: ViewKind, parent: HtmlElement, source: &Source, emit: Function) {
        let (store, text, options) = (source.store(), self.text.clone(), self.options.clone());
        let (earlier, edits) = (self.earlier.clone(), self.edits.clone());
        let shown = self.shown.clone();
        let root = move || {
            let ui = Ui::new(
                kind,
                store,
                text.into(),
                earlier.into(),
                edits.into(),
                options.into(),
                emit,
            );
            provide_context(ui);
            shown.get_or_init(|| (ui, kind));
            unanswered::announce_failure_of_policy(ui, kind);
            view! { <Root /> }
        };
        self.mounted
            .get_or_init(|| Box::new(leptos::mount::mount_to(parent, root)));
    }

    /// Emits a report, or the counts, with the state `loading`.
    pub fn announce_loading(&self) {
        if let Some((ui, kind)) = self.shown.get() {
            unanswered::announce_loading(*ui, *kind);
        }
    }

    pub fn set_text(&self, text: String) {
        self.text.set(text);
    }

    pub fn set_earlier(&self, texts: Vec<String>) {
        self.earlier.set(texts);
    }

    /// Takes the JSON of an `edits` event's detail.
    pub fn set_edits(&self, json: &str) {
        self.edits
            .set(serde_json::from_str(json).unwrap_or_default());
    }

    /// Takes the JSON of `Attributes`.
    pub fn set_options(&self, json: &str) {
        let given: Attributes = serde_json::from_str(json).unwrap_or_default();
        self.options.set(Options {
            pool: given.pool,
            manager: given.manager,
            namespace: given.namespace,
            kind: given.kind.as_deref().and_then(FileKind::named),
            view: given.view.as_deref().and_then(Route::for_element),
            dashboard_url: given.dashboard_url,
            compact: given.compact,
            no_editor: given.editor.as_deref() == Some("none"),
        });
    }
}

/// An element's attributes, as `js/element.ts` sends them.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attributes {
    pool: Option<String>,
    manager: Option<String>,
    namespace: Option<String>,
    kind: Option<String>,
    view: Option<String>,
    dashboard_url: Option<String>,
    editor: Option<String>,
    compact: bool,
}
