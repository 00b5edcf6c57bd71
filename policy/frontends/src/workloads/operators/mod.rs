//! The kinds that operators add. `docs/workloads.md` names the version that each one follows.

mod exclusive;
pub mod inference_service;
pub mod job_set;
pub mod leader_worker_set;
pub mod mpi_job;
pub mod notebook;
mod parts;
pub mod pytorch_job;
pub mod ray_cluster;
pub mod ray_job;
pub mod ray_service;
mod replica_specs;
pub mod tf_job;
pub mod train_job;
pub mod volcano_job;

pub const TABLE: &str = include_str!("fields.table");
