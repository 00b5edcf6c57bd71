//! The tests of `Site`. They are one binary, because linking each file alone is slow.
#![allow(
    clippy::unwrap_used,
    clippy::expect_used,
    clippy::indexing_slicing,
    clippy::string_slice,
    clippy::panic
)]

mod admin_views;
mod agents;
mod cases;
mod check_options;
mod common;
mod determined;
mod determined_recorded;
mod devices;
mod disagreements;
mod documents;
mod drains;
mod dumps;
mod evictions;
mod explain;
mod fixes;
mod gates;
mod growth;
mod jupyterhub;
mod kueue;
mod kueue_recorded;
mod limits;
mod master;
mod operations;
mod operators;
mod oracle;
mod prefer_cpu;
mod properties;
mod queues;
mod repair;
mod replacements;
mod repositories;
mod rolling;
mod safe_fixes;
mod scale_up;
mod sharing;
mod sources;
mod summary;
mod tables;
mod volumes;
mod way_forward;
mod workloads;
mod z2jh;
