//! Builds small clusters and pods for the unit tests. Objects are JSON, as the API writes them.
#![allow(clippy::unwrap_used, clippy::indexing_slicing)]

use crate::scheduling::volume_binding::{ClaimId, VolumeReason};
use crate::scheduling::{ClusterView, Filters, PodInfo, Rejection};
pub use serde_json::{Value, json};
use slotwise_cluster::{Cluster, Kind, Object};
use slotwise_document::YamlNode;

pub const GPU: &str = "nvidia.com/gpu";
pub const HOSTNAME: &str = "kubernetes.io/hostname";

/// Builds an object of any kind. Use `namespaced` for a kind that has a namespace.
pub fn object(api_version: &str, kind: &str, name: &str) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}})
}

/// Builds an object in the namespace `team`.
pub fn namespaced(api_version: &str, kind: &str, name: &str) -> Value {
    object(api_version, kind, name).with("metadata.namespace", "team")
}

/// Builds a node with 32 CPUs and 8 GPUs.
pub fn node(name: &str) -> Value {
    let allocatable = json!({"cpu": "32", "memory": "128Gi", "pods": "110", GPU: "8"});
    object("v1", "Node", name)
        .label(HOSTNAME, name)
        .with("status.allocatable", allocatable)
}

/// Builds a pod that requests nothing and has no node.
pub fn pod(name: &str) -> Value {
    namespaced("v1", "Pod", name).with("spec.containers", json!([{"name": "main"}]))
}

/// Builds a pod that mounts the PersistentVolumeClaim with this name.
pub fn pod_with_volume(name: &str, claim: &str) -> Value {
    let volume = json!({"name": "data", "persistentVolumeClaim": {"claimName": claim}});
    pod(name).with("spec.volumes", json!([volume]))
}

/// Builds a PersistentVolume of the CSI driver `disk.example.com`, and a claim that is bound to it.
pub fn bound_volume(name: &str, access_mode: &str) -> (Value, Value) {
    let volume = object("v1", "PersistentVolume", name)
        .with("spec.accessModes", json!([access_mode]))
        .with(
            "spec.csi",
            json!({"driver": "disk.example.com", "volumeHandle": name}),
        )
        .with("spec.claimRef", json!({"namespace": "team", "name": name}))
        .with("status.phase", "Bound");
    let claim = namespaced("v1", "PersistentVolumeClaim", name)
        .with(
            "metadata.annotations",
            json!({"pv.kubernetes.io/bind-completed": "yes"}),
        )
        .with(
            "spec",
            json!({"accessModes": [access_mode], "volumeName": name}),
        )
        .with("status.phase", "Bound");
    (volume, claim)
}

pub trait Builder: Sized {
    /// Sets the field at a path such as `spec.nodeName`.
    fn with(self, path: &str, value: impl Into<Value>) -> Self;
    fn label(self, key: &str, value: &str) -> Self;
    /// Sets a field of a pod's only container.
    fn container(self, field: &str, value: Value) -> Self;

    fn requests(self, amounts: Value) -> Self {
        self.container("resources", json!({"requests": amounts}))
    }

    fn gpus(self, count: i64) -> Self {
        self.requests(json!({GPU: count}))
    }

    fn on(self, node: &str) -> Self {
        self.with("spec.nodeName", node)
    }

    fn taint(self, key: &str, value: &str, effect: &str) -> Self {
        self.with(
            "spec.taints",
            json!([{"key": key, "value": value, "effect": effect}]),
        )
    }

    /// Gives a pod one required `podAffinity` or `podAntiAffinity` term, for the pods labelled `app`.
    fn pod_term(self, kind: &str, app: &str, topology_key: &str) -> Self {
        let term =
            json!({"labelSelector": {"matchLabels": {"app": app}}, "topologyKey": topology_key});
        let path = format!("spec.affinity.{kind}.requiredDuringSchedulingIgnoredDuringExecution");
        self.with(&path, json!([term]))
    }
}

impl Builder for Value {
    fn with(mut self, path: &str, value: impl Into<Value>) -> Value {
        let mut field = &mut self;
        for key in path.split('.') {
            field = &mut field[key];
        }
        *field = value.into();
        self
    }

    fn label(mut self, key: &str, value: &str) -> Value {
        self["metadata"]["labels"][key] = value.into();
        self
    }

    fn container(mut self, field: &str, value: Value) -> Value {
        self["spec"]["containers"][0][field] = value;
        self
    }
}

pub fn cluster(objects: &[Value]) -> Cluster {
    let mut cluster = Cluster::default();
    for object in objects {
        put(&mut cluster, object);
    }
    cluster
}

/// Adds an object, and marks all objects of its kind as loaded.
pub fn put(cluster: &mut Cluster, object: &Value) {
    let text = |field: &str| object[field].as_str().unwrap();
    let kind = Kind::of(text("apiVersion"), text("kind")).unwrap();
    cluster.put(Object::read(kind, object.to_string().as_bytes()).unwrap());
    cluster.mark_listed(kind);
}

/// Submits a pod to an API server that does not run ExtendedResourceToleration.
pub fn submit(pod: &Value) -> PodInfo {
    PodInfo::written(&to_yaml(pod)).unwrap().submitted(false)
}

fn to_yaml(value: &Value) -> YamlNode {
    match value {
        Value::Object(fields) => {
            let mut map = YamlNode::map([]);
            for (key, field) in fields {
                map.set(key, to_yaml(field));
            }
            map
        }
        Value::Array(items) => YamlNode::list(items.iter().map(to_yaml).collect()),
        Value::String(text) => text.as_str().into(),
        Value::Bool(flag) => (*flag).into(),
        number => number.as_i64().unwrap().into(),
    }
}

/// Runs every filter, and returns the rejections of each node in the order of the nodes' names.
pub fn rejections<'a>(cluster: &'a Cluster, pod_info: &PodInfo) -> Vec<Vec<Rejection<'a>>> {
    let view = ClusterView::now(cluster);
    let filters = Filters::new(pod_info, &view);
    let mut by_node = Vec::new();
    for (_, node, usage) in view.nodes_with_usage() {
        let mut found = Vec::new();
        filters.run(pod_info, node, usage, &mut found);
        by_node.push(found);
    }
    by_node
}

/// Asserts the rejections of each node, in the order of the nodes' names.
#[track_caller]
pub fn assert_rejections(
    case: &str,
    objects: &[Value],
    pod: &Value,
    expected: &[Vec<Rejection<'_>>],
) {
    assert_eq!(
        rejections(&cluster(objects), &submit(pod)),
        expected,
        "{case}"
    );
}

/// Asserts why each node rejects a pod that mounts the claim `data`. `None` means that the node passes.
#[track_caller]
pub fn assert_volume_reasons(case: &str, objects: &[Value], expected: &[Option<VolumeReason>]) {
    let claim = ClaimId {
        mount: 0,
        ordinal: None,
    };
    let mut by_node = Vec::new();
    for reason in expected {
        by_node.push(Vec::from_iter(
            reason.map(|reason| Rejection::Volume(claim.has(reason))),
        ));
    }
    assert_rejections(case, objects, &pod_with_volume("new", "data"), &by_node);
}
