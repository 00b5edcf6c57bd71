//! Generators for the files that are derived from source.
//!
//! The programs here are Cargo examples, not binaries, so that `cargo install --git` finds only
//! one package to install.

pub mod field_table;
