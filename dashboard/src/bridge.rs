//! The functions of `js/bridge.ts`: the connection to the policy, the editor, and browser calls
//! that are shorter in JavaScript.

use js_sys::{Function, Promise, Uint8Array};
use wasm_bindgen::prelude::*;
use web_sys::{Blob, Element};

#[wasm_bindgen(module = "slotwise-bridge")]
extern "C" {
    #[derive(Clone)]
    pub type RemoteSite;
    #[wasm_bindgen(js_name = openSite)]
    pub fn open_site() -> RemoteSite;
    /// Resolves to a [`Reply`]. The bytes are moved, not copied.
    #[wasm_bindgen(method)]
    pub fn ask(this: &RemoteSite, request: &str, bytes: Option<Uint8Array>, lists: &str)
    -> Promise;
    #[wasm_bindgen(method)]
    pub fn tell(this: &RemoteSite, request: &str);
    #[wasm_bindgen(method)]
    pub fn close(this: &RemoteSite);
    /// `server` is a `TeamServer`, or `undefined` for the policy.
    #[wasm_bindgen(method, js_name = useServer)]
    pub fn use_server(this: &RemoteSite, server: &JsValue);

    pub type Reply;
    /// The answer, without the lists that come in slices.
    #[wasm_bindgen(method, getter)]
    pub fn json(this: &Reply) -> String;
    #[wasm_bindgen(method, getter)]
    pub fn slices(this: &Reply) -> Vec<Slice>;
    /// Resolves to a Blob that holds the answer.
    #[wasm_bindgen(method, js_name = askForFile)]
    pub fn ask_for_file(this: &RemoteSite, request: &str) -> Promise;

    pub type Slice;
    #[wasm_bindgen(method, getter)]
    pub fn list(this: &Slice) -> String;
    #[wasm_bindgen(method, getter)]
    pub fn json(this: &Slice) -> String;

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
    /// Without `diagnostics`, the current underlines stay.
    #[wasm_bindgen(method)]
    pub fn show(this: &Editor, text: &str, diagnostics: Option<String>);
    #[wasm_bindgen(method)]
    pub fn jump(this: &Editor, line: usize, column: usize);
    #[wasm_bindgen(method)]
    pub fn focus(this: &Editor);
    #[wasm_bindgen(method)]
    pub fn destroy(this: &Editor);

    /// Each part is a string or a Blob.
    pub fn download(name: &str, parts: &js_sys::Array);
    pub fn pack(text: &str) -> Promise;
    /// Like `pack`, this rejects with an `Error` whose message is a clause.
    pub fn unpack(packed: &str) -> Promise;
    pub fn copy(text: &str) -> Promise;
    #[wasm_bindgen(js_name = readText)]
    pub fn read_text(file: &Blob) -> Promise;
    #[wasm_bindgen(js_name = nextTask)]
    pub fn next_task() -> Promise;
    #[wasm_bindgen(js_name = turnToDraw)]
    pub fn turn_to_draw() -> Promise;
    /// Returns a function that stops watching.
    #[wasm_bindgen(js_name = watchWidth)]
    pub fn watch_width(element: &Element, changed: &JsValue) -> Function;
    /// Returns a function that stops pinning.
    #[wasm_bindgen(js_name = pinWhenPassed)]
    pub fn pin_when_passed(pinned: &Element, end: &Element) -> Function;
    /// The URL's origin, if the browser limits the connections to that origin.
    #[wasm_bindgen(js_name = limitedOrigin)]
    pub fn limited_origin(url: &str) -> Option<String>;
    /// Whether another tab watches an API at this origin. The call also announces this tab.
    #[wasm_bindgen(js_name = hasOtherTabs)]
    pub fn has_other_tabs(origin: &str) -> bool;
    #[wasm_bindgen(js_name = formatNumber)]
    pub fn format_number(value: f64) -> String;
}

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_namespace = console)]
    fn error(message: &str);
}

/// Logs panics, because a WebAssembly trap does not say what caused it.
#[wasm_bindgen(start)]
fn log_panics() {
    std::panic::set_hook(Box::new(|panic| {
        error(&format!("Slotwise has a bug: {panic}"))
    }));
}

pub fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}
