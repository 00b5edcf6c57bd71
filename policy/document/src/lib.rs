//! Parses YAML and JSON into values with spans, checks them against field tables, and turns findings into diagnostics
//! and text edits.

mod builder;
pub mod codes;
mod comments_and_aliases;
pub mod conform;
pub mod diagnostic;
pub mod edit;
pub mod embedded;
pub mod emit;
pub mod finding;
mod indentation;
mod lists;
pub mod locate;
pub mod placeholders;
pub mod read;
pub mod scalar;
pub mod schema;
pub mod syntax;
pub mod tree;
mod unknown_key;
pub mod words;
mod wrong_type;

pub use codes::Code;
pub use edit::Change;
pub use finding::{Finding, Findings, Mistake, SuggestedFix};
pub use lists::{change_objects, objects};
pub use read::Source;
pub use tree::{Entry, NULL, Origin, Span, Style, Value, YamlNode};
