//! Each platform turns its config into pools, and a task into a submission. None knows of another.

mod config;
pub mod determined;
mod jupyterhub;
mod platform;
pub mod shared;
mod z2jh;

pub use config::{Config, format_of};
pub use platform::{
    DEFAULT_MANAGER, Format, Notebooks, Offering, Patch, Platform, PoolDefinition, Size, Spawner,
    Uncountable,
};

/// A file is read by the first of these that recognises one of its documents.
static FORMATS: [Format; 3] = [determined::FORMAT, jupyterhub::FORMAT, z2jh::FORMAT];
