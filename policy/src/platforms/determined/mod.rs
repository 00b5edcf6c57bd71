//! Determined AI: resource managers, pools, and the pods of experiments and other tasks.

mod experiment;
mod helm;
mod leaving;
mod master;
mod master_checks;
mod patch;
mod pod;
mod routing;
pub mod stock;
mod task;

pub use leaving::{TERMS, departures};
pub use master::{Master, is_helm, recognises};
pub use task::{TaskKind, plan, task_kind};

use crate::admission::FIELDS;
use crate::document::conform::{Reader, Unknown};
use crate::document::schema::Schema;
use std::sync::LazyLock;

pub static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    Schema::new(&[
        FIELDS,
        include_str!("task.table"),
        include_str!("master.table"),
    ])
});

fn reader(unknown: Unknown) -> Reader<'static> {
    Reader {
        schema: &SCHEMA,
        name: "Determined",
        unknown,
        folds_case: true,
    }
}
