//! What controllers that stamp out a pod template have in common.

use crate::document::Node;
use crate::submission::{Places, PodSet, Template, empty_pod};

/// Stands for a hash or a UID that a controller puts in a label. No running pod has it.
pub const NEW_REVISION: &str = "new-revision";

/// The pods of a `spec` that holds a `template`, and their number under `count_key`.
pub fn pod_set(object: &Node, spec: &Node, count_key: &str) -> PodSet {
    let mut pod = empty_pod();
    for entry in spec.get("template").entries() {
        if entry.value.is_map() {
            pod.set(&entry.key, entry.value.clone());
        }
    }
    let count = spec.get(count_key);
    PodSet {
        template: Template {
            pod,
            namespace: object.at("metadata.namespace").text().to_owned(),
            namespace_span: object.at("metadata.namespace").span,
            is_made_again: true,
            ..Template::default()
        },
        count: count.int().unwrap_or(1).max(0),
        slots: None,
        places: Places {
            size: count.span.or(spec.key_span("template")),
            count: count.span,
            root: spec.span,
            spec_path: vec!["template", "spec"],
        },
    }
}
