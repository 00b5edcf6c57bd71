//! The JavaScript boundary. `js/index.ts` gives it its types and checks its arguments.

use crate::{DumpReader, Loading, Site, read_options, read_spawn};
use serde::Serialize;
use wasm_bindgen::prelude::*;

fn js(value: &impl Serialize) -> JsValue {
    value
        .serialize(&serde_wasm_bindgen::Serializer::json_compatible())
        .unwrap_or(JsValue::NULL)
}

#[wasm_bindgen]
pub struct Reader(DumpReader);

#[wasm_bindgen]
impl Reader {
    #[wasm_bindgen(constructor)]
    pub fn new(bytes: f64) -> Reader {
        Reader(DumpReader::expecting(bytes as u64))
    }

    pub fn push(&mut self, chunk: &[u8]) -> bool {
        self.0.push(chunk)
    }
}

#[wasm_bindgen]
#[derive(Default)]
pub struct Policy(Site);

/// Settings, options and spawns arrive as JSON, so that one reader checks them.
#[wasm_bindgen]
impl Policy {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Policy {
        Policy::default()
    }

    pub fn load_settings(&mut self, json: &str) -> JsValue {
        js(&self.0.load_settings(json))
    }

    pub fn load_config(&mut self, text: &str) -> JsValue {
        js(&self.0.load_config(text))
    }

    pub fn load_dump(&mut self, reader: Reader, manager: Option<String>) -> JsValue {
        js(&self
            .0
            .load_dump(reader.0, manager.as_deref(), Loading::Add)
            .0)
    }

    pub fn apply_event(&mut self, event: &[u8], manager: Option<String>) -> JsValue {
        js(&self.0.apply_event(event, manager.as_deref()).diagnostics())
    }

    pub fn pools(&mut self) -> JsValue {
        js(&self.0.pools())
    }

    /// Five numbers for each pool, or five NaN. Objects cross the boundary too slowly for a call after every event.
    pub fn counts(&mut self) -> Vec<f64> {
        let mut numbers = Vec::new();
        for slots in self.0.counts() {
            numbers.extend_from_slice(&slots.map_or([f64::NAN; 5], |own| {
                [
                    own.total as f64,
                    own.used as f64,
                    own.free as f64,
                    own.stranded as f64,
                    own.offline as f64,
                ]
            }));
        }
        numbers
    }

    pub fn check(&mut self, text: &str, options: &str) -> JsValue {
        js(&read_options(options)
            .map_or_else(|refusal| *refusal, |options| self.0.check(text, &options)))
    }

    pub fn check_spawn(&mut self, spawn: &str) -> JsValue {
        js(&read_spawn(spawn).map_or_else(|refusal| *refusal, |spawn| self.0.check_spawn(&spawn)))
    }

    pub fn explain_pool(
        &mut self,
        name: &str,
        manager: Option<String>,
        group_by: Option<String>,
    ) -> JsValue {
        js(&self
            .0
            .explain_pool(name, manager.as_deref(), group_by.as_deref()))
    }

    pub fn explain_node(&mut self, name: &str, manager: Option<String>) -> JsValue {
        js(&self.0.explain_node(name, manager.as_deref()))
    }

    pub fn overlap(&mut self) -> JsValue {
        js(&self.0.overlap())
    }

    pub fn waste(&mut self) -> JsValue {
        js(&self.0.waste())
    }

    pub fn drift(&mut self) -> JsValue {
        js(&self.0.drift())
    }

    pub fn diff(&mut self, config: &str) -> JsValue {
        js(&self.0.diff(config))
    }
}
