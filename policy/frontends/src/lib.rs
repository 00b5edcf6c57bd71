//! Turns what a user wrote into the pods that the scheduler would receive.
//!
//! 1. `classify` decides what a document is.
//! 2. `workloads` (for Kubernetes kinds) or `platforms` (for Determined and JupyterHub) turns the
//!    document into a `submission::Submission`.
//! 3. `admission` validates and mutates the submission's pods, as the API server would.

pub mod admission;
pub mod assumption;
pub mod classify;
pub mod input_errors;
pub mod kueue;
pub mod neighbours;
pub mod platforms;
pub mod submission;
pub mod workloads;
pub mod written_request;
