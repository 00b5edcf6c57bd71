//! Cuts a config down to a list of allowed fields, so that it can be shown to every user.

use crate::admission::FIELDS;
use crate::document::conform::{Reader, Unknown};
use crate::document::schema::Schema;
use crate::document::{Findings, Node, emit};

pub fn yaml(config: &Node, section: &'static str) -> String {
    let schema = Schema::new(&[FIELDS, include_str!("shared.table")]);
    let reader = Reader {
        schema: &schema,
        name: "",
        unknown: Unknown::Dropped,
        folds_case: false,
    };
    let kept = reader.conform(config, section, &mut Findings::default());
    format!(
        "# Only the fields that scheduling reads. Do not use this in place of the real config.\n{}",
        emit::yaml(&kept)
    )
}
