//! Helpers that several adapters share.

pub mod exclusive_placement;
pub mod operator;
pub mod replica_specs;
pub mod template;

pub const FIELDS: &str = include_str!("fields.table");
