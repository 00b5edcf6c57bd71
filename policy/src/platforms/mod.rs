//! Each platform turns its config into pools, and a task into a submission. None knows of another.

mod config;
pub mod determined;
pub mod jupyterhub;
mod platform;
mod shared;

pub use config::{Config, format_of};
pub use platform::{
    DEFAULT_MANAGER, Format, Notebooks, Patch, Platform, PoolDefinition, Size, Slot, Uncountable,
};

/// A file is read by the first of these that recognises one of its documents.
static FORMATS: [Format; 2] = [determined::FORMAT, jupyterhub::FORMAT];
