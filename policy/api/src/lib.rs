//! What callers of the policy give and get, as plain data. No rule lives here, so a user interface
//! can link this crate and leave the policy in a worker.

#[macro_use]
mod data;
mod details;
mod diagnostic;
mod following;
mod forms;
mod gaps;
mod headline;
mod kind;
mod loading;
mod operations;
mod pools;
mod report;
mod requests;
mod secrets;
mod settings;
mod source;
mod surveys;

pub use details::*;
pub use diagnostic::*;
pub use following::*;
pub use forms::*;
pub use gaps::*;
pub use kind::*;
pub use loading::*;
pub use operations::*;
pub use pools::*;
pub use report::*;
pub use requests::*;
pub use secrets::*;
pub use settings::*;
pub use source::*;
pub use surveys::*;
