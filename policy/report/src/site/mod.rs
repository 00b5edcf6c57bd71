//! The sentences about a site's pools and nodes.

pub mod attention;
pub mod device_plugin;
pub mod gpus;
pub mod notes;
pub mod pools;
pub mod queues;
pub mod waste;
