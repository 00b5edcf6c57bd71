//! The current view and its parameters, such as sorts and searches. The standalone page keeps both
//! in its URL.

use crate::route::Route;
use leptos::prelude::*;
use wasm_bindgen::JsValue;
use web_sys::UrlSearchParams;

#[derive(Clone, Copy)]
pub struct Navigation {
    pub route: RwSignal<Route>,
    /// Increases with each navigation, even to the same route.
    pub visit: RwSignal<u32>,
    query: StoredValue<String>,
    is_in_url: bool,
}

impl Navigation {
    pub fn new(route: Route, is_in_url: bool) -> Navigation {
        Navigation {
            route: RwSignal::new(route),
            visit: RwSignal::new(0),
            query: StoredValue::default(),
            is_in_url,
        }
    }

    /// `query` may be empty.
    pub fn fragment(route: &Route, query: &str) -> String {
        let mark = if query.is_empty() { "" } else { "?" };
        format!("{}{mark}{query}", route.fragment())
    }

    pub fn go(self, route: Route, query: &str) {
        let fragment = Navigation::fragment(&route, query);
        if self.is_in_url && location().hash().ok().as_ref() != Some(&fragment) {
            drop(location().set_hash(&fragment));
        } else {
            self.arrive(route, query);
        }
    }

    pub fn follow_url(self) {
        let fragment = location().hash().unwrap_or_default();
        let (path, query) = fragment.split_once('?').unwrap_or((&fragment, ""));
        self.arrive(Route::parse(path), query);
    }

    fn arrive(self, route: Route, query: &str) {
        self.query.set_value(query.to_owned());
        self.route.set(route);
        *self.visit.write() += 1;
    }

    fn params(self) -> Option<UrlSearchParams> {
        UrlSearchParams::new_with_str(&self.query.read_value()).ok()
    }

    pub fn get(self, key: &str) -> Option<String> {
        self.params()?.get(key)
    }

    /// Sets a parameter without adding a history entry. An empty value removes the parameter.
    pub fn set(self, key: &str, value: &str) {
        let Some(params) = self.params() else { return };
        if params.get(key).unwrap_or_default() == value {
            return;
        }
        if value.is_empty() {
            params.delete(key);
        } else {
            params.set(key, value);
        }
        let query = String::from(params.to_string());
        if self.is_in_url
            && let Ok(history) = window().history()
        {
            let fragment = Navigation::fragment(&self.route.get_untracked(), &query);
            drop(history.replace_state_with_url(&JsValue::NULL, "", Some(&fragment)));
        }
        self.query.set_value(query);
    }

    /// Returns a signal that starts with a parameter's value, and writes its changes back.
    pub fn param(self, key: impl Into<String>) -> RwSignal<String> {
        let (key, visit) = (key.into(), self.visit.get_untracked());
        let value = RwSignal::new(self.get(&key).unwrap_or_default());
        Effect::new(move || {
            let value = value.get();
            // After a navigation, the old view must not write to the new view's URL.
            if self.visit.get_untracked() == visit {
                self.set(&key, &value);
            }
        });
        value
    }
}
