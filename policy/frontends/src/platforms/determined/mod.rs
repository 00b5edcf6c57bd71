//! Determined AI: resource managers, pools, and the pods of experiments and other tasks.

mod additions;
mod agent_pools;
mod experiment;
mod helm;
mod leaving;
mod master;
mod master_checks;
mod master_file;
mod old_types;
mod patch;
mod pod;
mod pod_checks;
mod pools;
mod routing;
mod sharing;
mod startup;
pub mod stock;
pub mod stock_count;
mod submit;
mod task;
mod task_kind;
mod template;
mod variables;
mod workspace;

pub use leaving::{Departure, departures};
pub use task::{Submitted, Task};
pub use task_kind::{is_more_task_than_config, section_of, task_kind};

use super::Format;
use crate::admission::FIELDS;
use slotwise_document::conform::{Reader, Unknown};
use slotwise_document::schema::Schema;
use std::sync::LazyLock;

pub const FORMAT: Format = Format {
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
