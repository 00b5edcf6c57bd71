//! The operators of clusters, notebooks and model servers.

use super::Adapter;

pub const ADAPTERS: &[Adapter] = &[];

pub const TABLE: &str = "";
