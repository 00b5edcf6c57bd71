//! The JavaScript boundary. A request comes in as an object, and its answer goes out as JSON.

use crate::Site;
use wasm_bindgen::prelude::*;

#[wasm_bindgen]
#[derive(Default)]
pub struct Policy(Site);

#[wasm_bindgen]
impl Policy {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Policy {
        Policy::default()
    }

    /// Throws only if `request` is not a `Request`.
    pub fn answer(&mut self, request: JsValue, bytes: &[u8]) -> Result<String, JsError> {
        let request = serde_wasm_bindgen::from_value(request)?;
        Ok(self.0.answer(request, bytes).into_json()?)
    }

    /// Returns five numbers for each pool, or five NaN for a pool that is not counted. JSON would
    /// be too slow for a call after every event.
    pub fn counts(&mut self) -> Vec<f64> {
        let pools = self.0.counts();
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
