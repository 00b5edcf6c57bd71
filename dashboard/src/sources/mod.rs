//! Where configs and clusters come from: files, URLs and live APIs. What fails to load changes
//! nothing.

pub mod agents;
pub mod config;
pub mod dump;
mod error;
mod http;
mod input;
pub mod live;
pub mod site;

pub use error::{LoadError, Outcome};
pub use input::Input;
