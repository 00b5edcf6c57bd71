//! The site of the standalone page, as its script sees it.

use super::source::Source;
use crate::sources::site::{self, Host};
use crate::store::Store;
use js_sys::Promise;
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::future_to_promise;

#[wasm_bindgen]
pub struct PageSite(Store);

#[wasm_bindgen]
impl PageSite {
    #[wasm_bindgen(constructor)]
    pub fn new(source: &Source, host: Host) -> PageSite {
        source.store().site.host.set_value(Some(host));
        PageSite(source.store())
    }

    /// Opens the kept site when the page starts. Call this while the source holds back its answers.
    pub fn open(&self) -> Promise {
        let store = self.0;
        future_to_promise(async move { Ok(site::catch_up(store).await.into()) })
    }

    /// Shows the kept site, if it has changed since this tab last saw it.
    pub fn refresh(&self) {
        self.0.spawn(site::refresh(self.0));
    }
}
