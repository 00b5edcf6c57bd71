//! What every component of one mounted view shares.

use crate::bridge::json;
use crate::navigation::Navigation;
use crate::route::Route;
use crate::store::Store;
use js_sys::Function;
use leptos::prelude::*;
use serde::Serialize;
use slotwise_api::{FileKind, Pools, Report};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
#[derive(Clone, Copy, PartialEq)]
pub enum ViewKind {
    App,
    Pools,
    Validator,
}

/// An element's attributes.
#[derive(Clone, Default, PartialEq)]
pub struct Options {
    pub pool: Option<String>,
    pub manager: Option<String>,
    pub namespace: Option<String>,
    pub kind: Option<FileKind>,
    /// The view to show first.
    pub view: Option<Route>,
    /// The standalone page that copied links open.
    pub dashboard_url: Option<String>,
    pub compact: bool,
    pub no_editor: bool,
}

/// What a view tells its host. `js/events.ts` has the same list.
#[derive(Serialize)]
#[serde(tag = "name", content = "detail", rename_all = "camelCase")]
pub enum Event<'a> {
    Input(&'a str),
    /// Adds a text to the earlier drafts, before it leaves the editor.
    SetAside(&'a str),
    /// Removes a text from the earlier drafts, because it was reopened or deleted.
    TakeBack(&'a str),
    Report(&'a Report),
    Pools(&'a Pools),
    Pool {
        manager: &'a str,
        name: &'a str,
    },
    Demo(Demo),
    /// Pairs of a config and its edited text in the What if view.
    Edits(&'a [(String, String)]),
    Forget,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Demo {
    Determined,
    JupyterHub,
}

#[derive(Clone, Copy)]
pub struct Ui {
    pub store: Store,
    /// What the validator checks.
    pub text: RwSignal<String>,
    /// The earlier drafts, newest first.
    pub earlier: RwSignal<Vec<String>>,
    /// Pairs of a config and its edited text in the What if view.
    pub edits: RwSignal<Vec<(String, String)>>,
    /// The last text that came from an example or a file. It is not saved as a draft unless edited.
    untouched: StoredValue<String>,
    /// Whether the user has picked the editor or the spawn form.
    pub wants_editor: RwSignal<Option<bool>>,
    pub options: RwSignal<Options>,
    pub navigation: Navigation,
    /// True on the standalone page, and false inside a host's element.
    pub standalone: bool,
    emit: StoredValue<Function, LocalStorage>,
}

impl Ui {
    pub fn new(
        kind: ViewKind,
        store: Store,
        text: RwSignal<String>,
        earlier: RwSignal<Vec<String>>,
        edits: RwSignal<Vec<(String, String)>>,
        options: RwSignal<Options>,
        emit: Function,
    ) -> Ui {
        let route = match kind {
            ViewKind::App | ViewKind::Pools => Route::Pools,
            ViewKind::Validator => Route::Validator,
        };
        Ui {
            store,
            text,
            earlier,
            edits,
            untouched: StoredValue::default(),
            wants_editor: RwSignal::new(None),
            options,
            navigation: Navigation::new(route, kind == ViewKind::App),
            standalone: kind == ViewKind::App,
            emit: StoredValue::new_local(emit),
        }
    }

    /// The `Ui` of the view that the calling component is in.
    pub fn current() -> Ui {
        expect_context()
    }

    /// Returns false if the host cancels the event, or removes the view.
    pub fn emit(self, event: Event<'_>) -> bool {
        let Some(emit) = self.emit.try_get_value() else {
            return false;
        };
        let answer = emit.call1(&JsValue::NULL, &json(&event).into());
        answer.is_ok_and(|answer| answer.is_truthy()) && !self.emit.is_disposed()
    }

    /// Sets the text after an edit by the user, and tells the host.
    pub fn edit(self, text: String) {
        self.text.set(text.clone());
        self.emit(Event::Input(&text));
    }

    /// Puts an example or a file in the editor. The current text becomes an earlier draft.
    pub fn open(self, text: String) {
        self.swap(text.clone());
        self.untouched.set_value(text);
    }

    /// Puts an earlier draft in the editor. The current text becomes an earlier draft.
    pub fn reopen(self, text: String) {
        self.swap(text.clone());
        self.untouched.set_value(String::new());
        self.emit(Event::TakeBack(&text));
    }

    fn swap(self, text: String) {
        let old = self.text.get_untracked();
        if old != text && old != self.untouched.get_value() {
            self.emit(Event::SetAside(&old));
        }
        self.wants_editor.set(Some(true));
        self.edit(text);
    }

    /// The URL of a route on the standalone page. `None` in an element without `dashboard-url`.
    pub fn url_of(self, route: &Route, query: &str) -> Option<String> {
        let page = if self.standalone {
            location().href().ok()?
        } else {
            let given = self.options.read().dashboard_url.clone()?;
            let base = document().base_uri().ok()??;
            web_sys::Url::new_with_base(&given, &base).ok()?.href()
        };
        let page = page.split('#').next()?;
        Some(format!("{page}{}", Navigation::fragment(route, query)))
    }

    pub fn go(self, route: Route) {
        self.navigation.go(route, "");
    }
}
