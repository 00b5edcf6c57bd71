//! What callers of the policy give and get, as plain data. No rule lives here, so a user interface
//! can link this crate and leave the policy in a worker.

#[macro_use]
mod macros;
mod availability;
mod coverage;
mod details;
mod diagnostic;
mod discovery;
mod forms;
mod headline;
mod kind;
mod loading;
mod node_names;
mod operations;
mod pools;
mod queues;
mod report;
mod requests;
mod serve;
mod settings;
mod site_reports;
mod source;
mod summary;
mod unchecked;
mod unread_kinds;
mod watch_state;
mod why;

pub use availability::*;
pub use coverage::*;
pub use details::*;
pub use diagnostic::*;
pub use discovery::*;
pub use forms::*;
pub use kind::*;
pub use loading::*;
pub use node_names::*;
pub use operations::*;
pub use pools::*;
pub use queues::*;
pub use report::*;
pub use requests::*;
pub use serve::*;
pub use settings::*;
pub use site_reports::*;
pub use slotwise_privacy::lines_like_secrets;
pub use source::*;
pub use summary::*;
pub use unchecked::*;
pub use unread_kinds::*;
pub use watch_state::*;
pub use why::*;
