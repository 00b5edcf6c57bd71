//! Chooses pod specs and counts slots as the Kubernetes scheduler would. Start at [`Site`].
//!
//! This crate holds the site and answers requests. The crates under it do the work, in this order:
//! `document`, `cluster`, `engine`, `frontends`, `decide` and `report`. `docs/development.md` says what each one does.

mod api;
mod complete;
pub mod redact;
pub mod repair;
mod views;
#[cfg(feature = "wasm")]
mod wasm;

pub use api::{Site, event_diagnostics, read_node_templates, read_options, read_spawn};
pub use slotwise_api::*;
pub use slotwise_cluster::dump::DumpReader;
pub use slotwise_cluster::export::ReducedObject;
pub use slotwise_decide::pools::Discarded;
pub use slotwise_document::codes::CODES;
pub use slotwise_frontends::classify::role::{is_to_be_checked, role_of};

/// Smaller and faster than the default one, and a dump is mostly small allocations.
#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();
