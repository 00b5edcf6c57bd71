//! Chooses pod specs and counts slots as the Kubernetes scheduler would. Start at [`Site`].
//!
//! A file takes one path, which `check` drives: `classify` tells what each document is, `platforms`
//! and `workloads` adapt it to a `submission`, `admission` admits its pods, `placement` tries them
//! against views of a `cluster` with the filters of `scheduling`, and `advice` puts that in words.
//! `pools` counts slots with the same filters, and `explain` reports them, and `plan` tries
//! changes to nodes. Managers that are not Kubernetes have `agents`, which `replies` reads from what their master says.

mod advice;
mod api;
mod check;
mod complete;
mod explain;
mod plan;
mod pools;
pub mod repair;
#[cfg(feature = "wasm")]
mod wasm;

pub use api::{Site, event_diagnostics, read_node_templates, read_options, read_spawn};
pub use pools::Discarded;
pub use slotwise_api::*;
pub use slotwise_cluster::dump::DumpReader;
pub use slotwise_cluster::slim::Slimmed;
pub use slotwise_document::codes::CODES;
pub use slotwise_frontends::classify::role::{is_to_be_checked, role_of};

/// Smaller and faster than the default one, and a dump is mostly small allocations.
#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();
