//! Objects that exist but cannot be read. Slotwise keeps their names, so that an answer can say what it leaves out.

use crate::Kind;
use serde_json::json;
use slotwise_json::{Error, json_structs};
use std::collections::{BTreeMap, BTreeSet};

/// The key that marks a placeholder, which `slotwise serve` sends in place of an object that it cannot read.
const PLACEHOLDER_KEY: &str = "slotwise/unreadable";
const MAX_PLACEHOLDER_BYTES: usize = 2048;
pub(crate) const IS_PLACEHOLDER: Error = Error::Refused("`slotwise serve` cannot read the object");

json_structs! {
    struct Placeholder {
        "slotwise/unreadable" is_unreadable: bool,
    }

    struct PodBinding {
        "spec" spec: BindingSpec,
        "status" status: BindingStatus,
    }

    struct BindingSpec {
        "nodeName" node_name: String,
    }

    struct BindingStatus {
        "phase" phase: String,
    }
}

/// The nodes and pods that cannot be read. The stores keep the names for other kinds.
#[derive(Clone, Debug, Default)]
pub struct UnreadableObjects {
    pub nodes: BTreeSet<String>,
    /// The node that each pod occupies, by the pod's namespace and name.
    pub pods: BTreeMap<(String, String), String>,
}

impl UnreadableObjects {
    pub(crate) fn has_pod(&self, namespace: &str, name: &str) -> bool {
        !self.pods.is_empty()
            && self
                .pods
                .contains_key(&(namespace.to_owned(), name.to_owned()))
    }

    pub(crate) fn remove_pod(&mut self, namespace: &str, name: &str) {
        if !self.pods.is_empty() {
            self.pods.remove(&(namespace.to_owned(), name.to_owned()));
        }
    }
}

/// The node that an otherwise unreadable pod occupies. This is empty if the pod is Pending or has ended.
pub(crate) fn occupied_node(kind: Kind, json: &[u8]) -> String {
    let PodBinding { spec, status } = slotwise_json::read(json).unwrap_or_default();
    if kind != Kind::Pod || matches!(status.phase.as_str(), "Succeeded" | "Failed") {
        return String::new();
    }
    spec.node_name
}

/// A placeholder has only the object's name and, for a pod, its node.
pub(crate) fn placeholder(
    kind: Kind,
    namespace: &str,
    name: &str,
    node_name: &str,
) -> serde_json::Value {
    json!({
        "apiVersion": kind.api_version(),
        "kind": kind.name(),
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"nodeName": node_name},
        PLACEHOLDER_KEY: true,
    })
}

pub(crate) fn is_placeholder(json: &[u8]) -> bool {
    json.len() <= MAX_PLACEHOLDER_BYTES
        && std::str::from_utf8(json).is_ok_and(|text| text.contains(PLACEHOLDER_KEY))
        && slotwise_json::read::<Placeholder>(json).is_ok_and(|read| read.is_unreadable)
}
