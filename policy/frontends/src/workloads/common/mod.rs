//! Helpers that several adapters share.

pub mod controllers;
pub mod exclusive_placement;
pub mod knative;
pub mod names;
pub mod operator;
pub mod replica_specs;
pub mod template;

pub const FIELDS: &str = include_str!("fields.table");
