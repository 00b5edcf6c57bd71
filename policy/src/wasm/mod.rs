//! The JavaScript boundary. A request comes in as an object, and its answer goes out as JSON.

mod node_lists;

use crate::Site;
use node_lists::SentTables;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
#[derive(Default)]
pub struct Policy {
    site: Site,
    tables: SentTables,
}

#[wasm_bindgen]
impl Policy {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Policy {
        Policy::default()
    }

    /// Throws only if `request` is not a `Request`.
    pub fn answer(&mut self, request: JsValue, bytes: &[u8]) -> Result<String, JsError> {
        let request = serde_wasm_bindgen::from_value(request)?;
        Ok(self.site.answer(request, bytes).into_json()?)
    }

    /// Like `answer`, with the lists of nodes taken out. The caller must unpack every such answer.
    #[wasm_bindgen(js_name = packedAnswer)]
    pub fn packed_answer(&mut self, request: JsValue) -> Result<String, JsError> {
        let answer = self
            .site
            .answer(serde_wasm_bindgen::from_value(request)?, &[]);
        Ok(serde_json::to_string(&self.tables.pack(answer))?)
    }

    /// Returns five numbers for each pool, or five NaN for a pool that is not counted. JSON would
    /// be too slow for a call after every event.
    pub fn counts(&mut self) -> Vec<f64> {
        let pools = self.site.counts();
        let mut numbers = Vec::with_capacity(5 * pools.len());
        for slots in pools {
            numbers.extend(match slots {
                Some(own) => [own.total, own.used, own.free, own.stranded, own.offline]
                    .map(|count| count as f64),
                None => [f64::NAN; 5],
            });
        }
        numbers
    }
}
