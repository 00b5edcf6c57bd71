#[macro_use]
mod data;
pub mod cluster;
pub mod document;
pub mod scheduling;
