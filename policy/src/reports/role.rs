//! What a file that someone drops on the page is for.

use crate::document::{Findings, Source};
use crate::platforms;
use slotwise_api::*;

/// Only the API server, kubectl or a snapshot writes these.
const DUMP_MARKS: [&str; 8] = [
    "\"allocatable\"",
    " allocatable:",
    "NodeList",
    "PodList",
    "NamespaceList",
    "SlotwiseSnapshot",
    "\"qosClass\"",
    " qosClass:",
];

/// A text that cannot be read gets the role whose reader will explain it best.
pub fn role_of(text: &str) -> Role {
    if text.starts_with("NAME") || DUMP_MARKS.iter().any(|mark| text.contains(mark)) {
        return Role::Cluster;
    }
    let source = Source::read(text, Origin::Task, &mut Findings::default());
    let objects = || platforms::objects(&source.documents);
    let is_stored = |object: &crate::document::Node| {
        matches!(object.get("kind").text(), "Node" | "Namespace" | "Status")
            || object.at("spec.nodeName").str().is_some()
    };
    if objects().any(|object| super::verdict::kind_of(object) == Some(FileKind::Config)) {
        Role::Config
    } else if text.contains("\"items\"")
        || source
            .documents
            .iter()
            .any(|document| document.has("items"))
        || objects().next().is_some_and(is_stored)
    {
        Role::Cluster
    } else if objects().any(|object| super::verdict::kind_of(object).is_some()) {
        Role::Task
    } else {
        Role::Config
    }
}
