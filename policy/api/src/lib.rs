//! What callers of the policy give and get, as plain data. No rule lives here, so a user interface
//! can link this crate and leave the policy in a worker.

#[macro_use]
mod data;
mod details;
mod diagnostic;
mod forms;
mod gaps;
mod headline;
mod kind;
mod loading;
mod pools;
mod report;
mod requests;
mod settings;
mod surveys;

pub use details::*;
pub use diagnostic::*;
pub use forms::*;
pub use gaps::*;
pub use kind::*;
pub use loading::*;
pub use pools::*;
pub use report::*;
pub use requests::*;
pub use settings::*;
pub use surveys::*;
