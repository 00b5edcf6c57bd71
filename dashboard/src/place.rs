//! Which view is shown, and in what state: its sorts, searches and choices. On our own page, both are in the URL.

use crate::route::Route;
use leptos::prelude::*;
use wasm_bindgen::JsValue;
use web_sys::UrlSearchParams;

#[derive(Clone, Copy)]
pub struct Place {
    pub route: RwSignal<Route>,
    /// Goes up with each step to another place, even one of the same route.
    pub visit: RwSignal<u32>,
    query: StoredValue<String>,
    is_in_url: bool,
}

impl Place {
    pub fn new(route: Route, is_in_url: bool) -> Place {
        Place {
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
        let fragment = Place::fragment(&route, query);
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

    /// An empty value removes the key. It makes no step in the history.
    pub fn set(self, key: &str, value: &str) {
        let Some(params) = self.params() else { return };
        match value {
            _ if params.get(key).unwrap_or_default() == value => return,
            "" => params.delete(key),
            _ => params.set(key, value),
        }
        let query = String::from(params.to_string());
        if let (true, Ok(history)) = (self.is_in_url, window().history()) {
            let fragment = Place::fragment(&self.route.get_untracked(), &query);
            drop(history.replace_state_with_url(&JsValue::NULL, "", Some(&fragment)));
        }
        self.query.set_value(query);
    }

    /// A text that is part of the calling view's state.
    pub fn param(self, key: impl Into<String>) -> RwSignal<String> {
        let (key, visit) = (key.into(), self.visit.get_untracked());
        let value = RwSignal::new(self.get(&key).unwrap_or_default());
        Effect::new(move || {
            let value = value.get();
            // A view that has been left must not write to the next one's URL.
            if self.visit.get_untracked() == visit {
                self.set(&key, &value);
            }
        });
        value
    }
}
