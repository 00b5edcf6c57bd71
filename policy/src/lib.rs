//! Chooses pod specs and counts slots as the Kubernetes scheduler would. Start at [`Site`].
//!
//! A file takes one path, which `check` drives: `classify` tells what each document is, `platforms`
//! and `workloads` adapt it to a `submission`, `admission` admits its pods, `placement` tries them
//! against views of a `cluster` with the filters of `scheduling`, and `advice` puts that in words.
//! `pools` counts slots with the same filters, and `explain` reports them, and `plan` tries
//! changes to nodes. Managers that are not Kubernetes have `agents`, which `replies` reads from what their master says.

mod admission;
mod advice;
mod agents;
mod api;
mod assumption;
mod check;
mod classify;
mod cluster;
mod complete;
mod document;
mod explain;
mod placement;
mod plan;
mod platforms;
mod pools;
pub mod repair;
mod replies;
mod scheduling;
mod submission;
#[cfg(feature = "wasm")]
mod wasm;
mod workloads;

pub use api::{Site, event_diagnostics, read_node_templates, read_options, read_spawn};
pub use classify::role::{is_to_be_checked, role_of};
pub use cluster::dump::DumpReader;
pub use cluster::slim::Slimmed;
pub use document::codes::CODES;
pub use pools::Discarded;
pub use slotwise_api::*;

/// Smaller and faster than the default one, and a dump is mostly small allocations.
#[cfg(target_family = "wasm")]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();
