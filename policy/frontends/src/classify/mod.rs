//! Decides what each document of a file is, from its API group, its kind and its keys.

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
    /// A Kubernetes object that creates pods.
    Workload(&'static Adapter),
    /// A Kubernetes object that is known to create no pods.
    CreatesNoPods,
    /// A Kubernetes object whose `kind` is probably a typo for this kind.
    Misspelt(&'static str),
    /// Any other Kubernetes object.
    UnknownKind,
    Unknown,
}

/// `declared` is the kind of file that the user has declared, if any.
pub fn classify(document: &YamlNode, declared: Option<FileKind>) -> Class {
    match declared.or_else(|| file_kind(document)) {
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

/// Guesses the kind of file from several keys, so that one stray key does not change the answer.
fn file_kind(document: &YamlNode) -> Option<FileKind> {
    let manifest_keys = MANIFEST_KEYS.iter().filter(|key| document.has(key)).count();
    let is_workload = workloads::adapter_for(document).is_some();
    let is_more_like_a_task =
        (is_workload && manifest_keys > 1) || determined::is_more_task_than_config(document);
    if platforms::format_of(document).is_some() && !is_more_like_a_task {
        return Some(FileKind::Config);
    }
    if manifest_keys > 1 {
        return Some(FileKind::Manifest);
    }
    if let Some(kind) = determined::task_kind(document) {
        return Some(kind);
    }
    (is_workload || document.has("kind")).then_some(FileKind::Manifest)
}
