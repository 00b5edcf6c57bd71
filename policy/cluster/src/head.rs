//! What any object says of itself, for when its body has another shape than a node's or a pod's.

use crate::Kind;
use crate::objects::{is_read, kind_of};
use slotwise_json::targets;

targets! {
    /// Also what stands beside a list's `items`.
    struct Head {
        "apiVersion" api_version: String,
        "kind" kind: String,
        "metadata" metadata: HeadMetadata,
    }

    struct HeadMetadata {
        "name" name: String,
        "namespace" namespace: String,
        "resourceVersion" resource_version: String,
        "continue" next: String,
    }
}

impl Head {
    /// Empty where the text has no such fields.
    pub fn of(json: &str) -> Head {
        slotwise_json::read(json.as_bytes()).unwrap_or_default()
    }

    /// `list` is the kind of the list that it stands in, if that is known.
    pub fn kind(&self, list: Option<Kind>) -> Option<Kind> {
        let HeadMetadata {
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
