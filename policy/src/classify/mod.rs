//! What each document of a file is, from its API group, its kind and its keys.

pub mod role;

use crate::document::Node;
use crate::platforms::{self, determined};
use crate::workloads::{self, Adapter};
use slotwise_api::FileKind;

#[derive(Clone, Copy)]
pub enum Class {
    PoolConfig,
    /// A Determined task of this kind.
    Task(FileKind),
    /// A Kubernetes object that makes pods.
    Workload(&'static Adapter),
    /// Any other Kubernetes object.
    Object,
    Unknown,
}

/// `told` is what the user says that the file is.
pub fn classify(document: &Node, told: Option<FileKind>) -> Class {
    match told.or_else(|| file_kind(document)) {
        Some(FileKind::Config) => Class::PoolConfig,
        Some(FileKind::Manifest) => {
            workloads::adapter_for(document).map_or(Class::Object, Class::Workload)
        }
        Some(kind) if document.is_map() => Class::Task(kind),
        _ => Class::Unknown,
    }
}

fn file_kind(document: &Node) -> Option<FileKind> {
    if platforms::format_of(document).is_some() {
        return Some(FileKind::Config);
    }
    let is_manifest = document.has("apiVersion")
        || (document.has("kind") && !document.has("searcher"))
        || workloads::adapter_for(document).is_some();
    if is_manifest {
        return Some(FileKind::Manifest);
    }
    determined::task_kind(document)
}
