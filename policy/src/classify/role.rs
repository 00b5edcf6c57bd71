//! What a file that someone drops on the page is for.

use super::{Class, classify};
use crate::document::{Findings, Node, Origin, Source, objects};
use slotwise_api::Role;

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
    let documents = Source::read(text, Origin::Task, &mut Findings::default()).documents;
    let classes = || objects(&documents).map(|object| classify(object, None));
    let is_list = text.contains("\"items\"") || documents.iter().any(|each| each.has("items"));
    if classes().any(|class| matches!(class, Class::PoolConfig)) {
        Role::Config
    } else if is_list || objects(&documents).next().is_some_and(is_stored) {
        Role::Cluster
    } else if classes().any(|class| !matches!(class, Class::Unknown)) {
        Role::Task
    } else {
        Role::Config
    }
}

fn is_stored(object: &Node) -> bool {
    matches!(object.get("kind").text(), "Node" | "Namespace" | "Status")
        || object.at("spec.nodeName").str().is_some()
}
