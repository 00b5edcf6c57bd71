//! Determined AI: resource managers, pools, and the pods of experiments and other tasks.
//!
//! Follows determined-ai/determined 0.38.1. The upstream paths in this module's files are in that
//! repository.
//!
//! There are two sets of rules, which the setting `rules` chooses between. The stock rules are
//! exactly those of the released Determined. The default, consistent rules differ in the ways that
//! `stock.rs` reports. An argument named `stock` is true under the stock rules.

mod agent_pools;
mod environment_variables;
mod helm;
mod image;
mod leaves_pool;
mod master;
mod master_checks;
mod master_file;
mod newer_pod_fields;
mod platform;
mod pod;
mod pod_additions;
mod pod_checks;
mod prefer_cpu;
mod routing;
mod sharing;
mod startup_checks;
pub mod stock;
pub mod stock_count;
mod submit;
mod task;
mod task_checks;
mod task_kind;
mod template;
mod workspace;

pub use leaves_pool::{PoolDeparture, departures};
pub(super) use master_file::decoded_file;
pub use task::{Task, TaskContext};
pub use task_kind::section_of;
pub(crate) use task_kind::{has_mostly_other_keys, is_more_task_than_config, task_kind};

use super::Format;
use crate::admission::FIELDS;
use slotwise_document::conform::{Reader, Unknown};
use slotwise_document::schema::Schema;
use std::sync::LazyLock;

pub(super) const FORMAT: Format = Format {
    recognises: master_file::recognises,
    read: |objects, source, settings, findings| {
        Some(Box::new(master_file::read(
            objects, source, settings, findings,
        )?))
    },
    table: |document| (&SCHEMA, master_file::section_of(document)),
};

pub static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    Schema::new(&[
        FIELDS,
        include_str!("task.table"),
        include_str!("master.table"),
    ])
});

fn reader() -> Reader<'static> {
    Reader {
        schema: &SCHEMA,
        name: "Determined",
        unknown: Unknown::Refused,
        folds_case: true,
    }
}
