//! The operators of jobs whose pods start together.

use super::Adapter;

pub const ADAPTERS: &[Adapter] = &[];

pub const TABLE: &str = "";
