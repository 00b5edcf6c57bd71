//! The policy as its callers see it.

mod answer;
mod arguments;
mod site;
mod staging;

use answer::Unfinished;
pub use arguments::{read_node_templates, read_options, read_spawn};
pub use site::{Site, event_diagnostics};
