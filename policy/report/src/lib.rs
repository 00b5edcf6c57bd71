//! Turns a decision into sentences and fixes. Nothing here decides anything, or can look at a cluster.
//!
//! The reader is a tired researcher whose first language may not be English. So each sentence names
//! its subject, uses Kubernetes' own names and gives the numbers, and each help says what to do next.

mod assumptions;
mod causes;
mod commands;
mod documents;
mod fates;
mod file;
mod moves;
mod node_reasons;
mod notes;
pub mod pending;
pub mod plan;
mod rolling;
pub mod site;
mod subject;
mod summary;
mod units;
pub mod why;

pub use file::{beside_config, of_config, of_file, of_wrong_options};
