//! Writes objects as JSON, for snapshots and for `slotwise serve`. `docs/api.md` gives the snapshot format.
//!
//! Objects are written from their reduced form, so no environment variable, argument or unread annotation can leak.

mod marker;
mod nodes_and_pods;

pub(crate) use marker::ClusterMarker;
pub use nodes_and_pods::pod;

use crate::object_header::ObjectHeader;
use crate::{Cluster, Kind, Object, unreadable};
use serde::Serialize;

pub const SNAPSHOT_KIND: &str = "SlotwiseSnapshot";
pub const SNAPSHOT_VERSION: i64 = 3;
/// The first snapshot version that has the constraints and the owners of running pods.
pub const FIRST_VERSION_WITH_POD_CONSTRAINTS: i64 = 3;
pub const CLUSTER_MARKER: &str = "SlotwiseCluster";

/// Serialising cannot fail here, because every map key is a string.
fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

/// One object from the API server, with only the fields that scheduling reads, or a placeholder for an object that
/// cannot be read.
pub struct ReducedObject(Result<Object, serde_json::Value>);

impl ReducedObject {
    /// Returns `None` for an object that Slotwise does not read, or cannot read.
    pub fn new(kind: Kind, json: &[u8]) -> Option<ReducedObject> {
        if kind == Kind::ConfigMap {
            // Every ConfigMap but cluster-autoscaler's status is dropped here.
            let header: ObjectHeader = slotwise_json::read(json).ok()?;
            header.kind(Some(kind))?;
        }
        Some(ReducedObject(Ok(Object::read(kind, json).ok()?)))
    }

    /// Stands for an object that cannot be read, so that clients know what their answers leave out.
    pub fn placeholder(kind: Kind, json: &[u8]) -> Option<ReducedObject> {
        let header: ObjectHeader = slotwise_json::read(json).ok()?;
        header.kind(Some(kind))?;
        let (namespace, name) = (&header.metadata.namespace, &header.metadata.name);
        let node_name = unreadable::occupied_node(kind, json);
        let placeholder = unreadable::placeholder(kind, namespace, name, &node_name);
        Some(ReducedObject(Err(placeholder)))
    }

    /// The object as JSON, with this `resourceVersion` unless it is empty.
    pub fn to_json(&self, resource_version: &str) -> String {
        let mut object = match &self.0 {
            Ok(Object::Node(node)) => return nodes_and_pods::node(node, resource_version),
            Ok(Object::Pod(pod)) => return nodes_and_pods::pod(pod, resource_version),
            Ok(Object::Other(object)) => object.to_json(),
            Err(placeholder) => placeholder.clone(),
        };
        if !resource_version.is_empty()
            && let Some(serde_json::Value::Object(metadata)) = object.get_mut("metadata")
        {
            metadata.insert("resourceVersion".to_owned(), resource_version.into());
        }
        object.to_string()
    }
}

impl Cluster {
    /// This cluster's items in a snapshot. Each item is serialised only when the iterator reaches it.
    pub fn snapshot_items(&self, manager: &str) -> impl Iterator<Item = String> {
        let marker = json(&ClusterMarker::of(self, manager));
        let others = self.stores().to_json().map(|object| object.to_string());
        let nodes = self.nodes().map(|node| nodes_and_pods::node(node, ""));
        let pods = self.pods().map(|pod| nodes_and_pods::pod(pod, ""));
        std::iter::once(marker)
            .chain(others)
            .chain(nodes)
            .chain(pods)
    }
}
