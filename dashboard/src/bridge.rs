//! What `js/bridge.ts` does for the views: the editor, and browser calls that are a line in JavaScript.

use js_sys::{Function, Promise};
use wasm_bindgen::prelude::*;
use web_sys::{Blob, Element};

#[wasm_bindgen(module = "slotwise-bridge")]
extern "C" {
    #[derive(Clone)]
    pub type Editor;
    #[wasm_bindgen(js_name = createEditor)]
    pub fn create_editor(
        parent: &Element,
        label: &str,
        edited: &JsValue,
        fix: &JsValue,
        complete: &JsValue,
    ) -> Editor;
    #[wasm_bindgen(method)]
    pub fn show(this: &Editor, text: &str, diagnostics: &str);
    #[wasm_bindgen(method)]
    pub fn jump(this: &Editor, line: usize, column: usize);
    #[wasm_bindgen(method)]
    pub fn destroy(this: &Editor);

    pub fn download(name: &str, parts: &js_sys::Array);
    pub fn copy(text: &str) -> Promise;
    #[wasm_bindgen(js_name = readText)]
    pub fn read_text(file: &Blob) -> Promise;
    #[wasm_bindgen(js_name = watchWidth)]
    pub fn watch_width(element: &Element, changed: &JsValue) -> Function;
    /// The origin whose connections a request would use, or "" if there is no limit on them.
    #[wasm_bindgen(js_name = limitedOrigin)]
    pub fn limited_origin(url: &str) -> String;
    #[wasm_bindgen(js_name = formatNumber)]
    pub fn number(value: f64) -> String;
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console)]
    fn error(message: &str);
}

/// A trap says nothing of its cause.
#[wasm_bindgen(start)]
fn log_panics() {
    std::panic::set_hook(Box::new(|panic| {
        error(&format!("Slotwise has a bug: {panic}"))
    }));
}

pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

pub fn now() -> f64 {
    js_sys::Date::now()
}

pub async fn sleep(milliseconds: f64) {
    gloo_timers::future::TimeoutFuture::new(milliseconds as u32).await;
}
