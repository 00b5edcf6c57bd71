//! From what a user wrote to the pods that the scheduler would get.
//!
//! `classify` tells what a document is. `workloads` and `platforms` turn it into a `submission`,
//! and `admission` checks and changes its pods as the API server would.

pub mod admission;
pub mod assumption;
pub mod classify;
pub mod input_errors;
pub mod platforms;
pub mod submission;
pub mod workloads;
pub mod written_request;
