//! The `namespace` option, which does what `kubectl apply -n` does to an object without a namespace.

use slotwise_api::CheckOptions;
use slotwise_document::{Source, YamlNode, change_objects};
use slotwise_frontends::classify::{Class, classify};
use std::borrow::Cow;

/// Returns the source as the API server would receive it. Fixes are resolved against the original.
pub fn apply<'a>(source: &'a Source, options: &CheckOptions) -> Cow<'a, Source> {
    let Some(namespace) = options.namespace.as_deref().filter(|it| !it.is_empty()) else {
        return Cow::Borrowed(source);
    };
    let mut applied = source.clone();
    change_objects(&mut applied.documents, &mut |object| {
        if lacks_namespace(object, options) {
            object.set_at(&["metadata", "namespace"], namespace.into());
        }
    });
    Cow::Owned(applied)
}

/// A platform chooses the namespace of its own tasks. The stores ignore the namespace of a kind that has none.
fn lacks_namespace(object: &YamlNode, options: &CheckOptions) -> bool {
    let metadata = object.get("metadata");
    let written = metadata.get("namespace");
    metadata.is_map()
        && (written.is_null() || written.str() == Some(""))
        && matches!(
            classify(object, options.kind),
            Class::Workload(_) | Class::UnknownKind | Class::CreatesNoPods
        )
}
