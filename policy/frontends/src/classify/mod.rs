//! What each document of a file is, from its API group, its kind and its keys.

mod kinds;
pub mod role;

use crate::platforms::determined;
use crate::workloads::Adapter;
use crate::{platforms, workloads};
use slotwise_api::FileKind;
use slotwise_document::YamlNode;

const MANIFEST_KEYS: [&str; 4] = ["apiVersion", "kind", "metadata", "spec"];

#[derive(Clone, Copy)]
pub enum Class {
    PoolConfig,
    /// A Determined task of this kind.
    Task(FileKind),
    /// A Kubernetes object that makes pods.
    Workload(&'static Adapter),
    /// A Kubernetes object that is known to make no pods.
    Podless,
    /// Its kind is a slip for this one.
    Misspelt(&'static str),
    /// Any other Kubernetes object.
    Foreign,
    Unknown,
}

/// `told` is what the user says that the file is.
pub fn classify(document: &YamlNode, told: Option<FileKind>) -> Class {
    match told.or_else(|| file_kind(document)) {
        Some(FileKind::Config) => Class::PoolConfig,
        Some(FileKind::Manifest) => match workloads::adapter_for(document) {
            Some(adapter) => Class::Workload(adapter),
            None => kinds::class_of(
                document.get("apiVersion").text(),
                document.get("kind").text(),
            ),
        },
        Some(kind) if document.is_map() => Class::Task(kind),
        _ => Class::Unknown,
    }
}

/// It goes by most of the keys, so that one stray key changes nothing.
fn file_kind(document: &YamlNode) -> Option<FileKind> {
    let marks = MANIFEST_KEYS.iter().filter(|key| document.has(key)).count();
    let is_workload = workloads::adapter_for(document).is_some();
    let is_outvoted = (is_workload && marks > 1) || determined::is_more_task_than_config(document);
    if platforms::format_of(document).is_some() && !is_outvoted {
        return Some(FileKind::Config);
    }
    if marks > 1 {
        return Some(FileKind::Manifest);
    }
    determined::task_kind(document)
        .or((is_workload || document.has("kind")).then_some(FileKind::Manifest))
}
