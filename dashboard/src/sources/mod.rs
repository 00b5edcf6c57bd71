//! Where configs and clusters come from: files, URLs and live APIs.

pub mod files;
mod http;
pub mod live;
mod turns;
