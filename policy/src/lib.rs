//! Chooses pod specs and counts slots as the Kubernetes scheduler would. Start at [`Site`].
//!
//! Data flows one way: `document` → `cluster` → `scheduling` → `admission` → `platforms` → `reports`.

mod admission;
mod api;
mod cluster;
mod document;
mod platforms;
mod reports;
mod scheduling;
mod settings;
#[cfg(feature = "wasm")]
mod wasm;

pub use cluster::dump::DumpReader;
pub use cluster::slim::Slimmed;
pub use document::codes::CODES;
pub use reports::{Discarded, Site, event_diagnostics, read_options, read_spawn, role_of};
pub use slotwise_api::*;

/// Smaller and faster than the default one, and a dump is mostly small allocations.
#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();
