//! What the standalone page's script does for the site. `js/app.ts` and `js/kept.ts` implement it.

use js_sys::{Array, Promise};
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
#[derive(Clone, Copy, PartialEq)]
pub enum StoredFormat {
    Absent = "absent",
    Version1 = "version1",
    Current = "current",
    TooNew = "tooNew",
    Damaged = "damaged",
}

#[wasm_bindgen]
extern "C" {
    #[derive(Clone)]
    pub type Host;
    #[wasm_bindgen(method, getter, js_name = isServed)]
    pub fn is_served(this: &Host) -> bool;
    /// Loads the site of `slotwise serve` afresh.
    #[wasm_bindgen(method, js_name = reloadServer)]
    pub fn reload_server(this: &Host) -> Promise;
    /// Resolves to a [`Stored`], or to `undefined` if this tab has seen the kept site already.
    #[wasm_bindgen(method, js_name = readIfChanged)]
    pub fn read_if_changed(this: &Host) -> Promise;
    /// Resolves to false, and writes nothing, if this tab has not seen the kept site. Rejects if
    /// the storage is full or blocked.
    #[wasm_bindgen(method)]
    pub fn write(this: &Host, json: &str, files: Array) -> Promise;

    pub type Stored;
    #[wasm_bindgen(method, getter)]
    pub fn format(this: &Stored) -> StoredFormat;
    #[wasm_bindgen(method, getter)]
    pub fn json(this: &Stored) -> String;
    /// A Blob or null for each part. For version 1, the snapshot.
    #[wasm_bindgen(method, getter)]
    pub fn files(this: &Stored) -> Array;
    /// Allows this tab to write over the record.
    #[wasm_bindgen(method, js_name = markSeen)]
    pub fn mark_seen(this: &Stored);
}
