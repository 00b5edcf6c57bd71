//! What every part of one mounted view shares.

use crate::bridge::json;
use crate::route::Route;
use crate::store::Store;
use js_sys::Function;
use leptos::prelude::*;
use wasm_bindgen::JsValue;

/// An element's attributes.
#[derive(Clone, Default, PartialEq)]
pub struct Options {
    pub pool: Option<String>,
    pub manager: Option<String>,
    pub kind: Option<String>,
    pub compact: bool,
    pub no_editor: bool,
}

#[derive(Clone, Copy)]
pub struct Ui {
    pub store: Store,
    /// What the validator checks.
    pub text: RwSignal<String>,
    pub options: RwSignal<Options>,
    pub route: RwSignal<Route>,
    /// The page is ours, so the route is in its URL.
    pub standalone: bool,
    emit: StoredValue<Function, LocalStorage>,
}

impl Ui {
    pub fn new(
        store: Store,
        text: RwSignal<String>,
        options: RwSignal<Options>,
        emit: Function,
        standalone: bool,
    ) -> Ui {
        Ui {
            store,
            text,
            options,
            route: RwSignal::new(Route::Pools),
            standalone,
            emit: StoredValue::new_local(emit),
        }
    }

    /// Returns false if the host cancels the event, or removes the view.
    pub fn emit(self, name: &str, detail: &impl serde::Serialize) -> bool {
        let answer = self.emit.try_get_value().and_then(|emit| {
            emit.call2(&JsValue::NULL, &name.into(), &json(detail).into())
                .ok()
        });
        answer.is_some_and(|answer| answer.is_truthy()) && !self.emit.is_disposed()
    }

    /// A change of the text by the user, as opposed to by the host.
    pub fn edit(self, text: String) {
        self.text.set(text.clone());
        self.emit("input", &text);
    }

    pub fn go(self, route: Route) {
        if self.standalone {
            drop(window().location().set_hash(&route.hash()));
        } else {
            self.route.set(route);
        }
    }
}
