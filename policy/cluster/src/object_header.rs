//! The kind and the name of any object or list, read without the rest of its fields.

use crate::Kind;
use crate::objects::{is_read, kind_of};
use slotwise_json::json_structs;

json_structs! {
    /// The identifying fields of an object, or the fields beside a list's `items`.
    struct ObjectHeader {
        "apiVersion" api_version: String,
        "kind" kind: String,
        "metadata" metadata: HeaderMetadata,
    }

    struct HeaderMetadata {
        "name" name: String,
        "namespace" namespace: String,
        "resourceVersion" resource_version: String,
        "continue" continue_token: String,
    }
}

impl ObjectHeader {
    /// Returns an empty header if the text cannot be read.
    pub fn of(json: &str) -> ObjectHeader {
        slotwise_json::read(json.as_bytes()).unwrap_or_default()
    }

    /// `list` is the kind of the items of the enclosing list, if that is known.
    pub fn kind(&self, list: Option<Kind>) -> Option<Kind> {
        let HeaderMetadata {
            namespace, name, ..
        } = &self.metadata;
        if self.kind.is_empty() {
            list.filter(|kind| is_read(*kind, namespace, name))
        } else {
            kind_of(&self.api_version, &self.kind, namespace, name)
        }
    }

    pub fn listed_kind(&self) -> Option<Kind> {
        Kind::of(&self.api_version, self.kind.strip_suffix("List")?)
    }
}
