//! Writes objects back with only what scheduling reads. They are written from the reduced form,
//! so no env, argument or annotation can slip through. Snapshots and `slotwise serve` use this.

use crate::constraints::{Affinity, NodeAffinity, PodAffinity};
use crate::records::Name;
use crate::tenancy::DO_NOT_DISRUPT;
use crate::{Cluster, Kind, Labels, Node, Object, Pod, PodLifetime, Resource, conventions};
use serde::Serialize;

pub const SNAPSHOT_KIND: &str = "SlotwiseSnapshot";
pub const SNAPSHOT_VERSION: i64 = 3;
/// The first version that says where running pods may run, and who owns them.
pub const WITH_POD_RULES: i64 = 3;
pub const CLUSTER_MARKER: &str = "SlotwiseCluster";

api_structs! {
    /// In a snapshot's `items`, this names the manager of the objects that follow.
    struct Marker {
        "kind" kind: String,
        "metadata" metadata: Name,
        "status" status: MarkerStatus,
    }

    struct MarkerStatus {
        /// `WithPods` or `WithoutPods`.
        "phase" phase: String,
        /// The kinds of record that were loaded, even if there was none of them.
        "listed" listed: Vec<String>,
        "unreadable" unreadable: Vec<Unreadable>,
        "lacksPodRules" lacks_pod_rules: bool,
    }

    struct Unreadable {
        "kind" kind: String,
        "namespace" namespace: String,
        "name" name: String,
    }
}

impl Marker {
    fn of(cluster: &Cluster, manager: &str) -> Marker {
        let phase = if cluster.knows_pods {
            "WithPods"
        } else {
            "WithoutPods"
        };
        let mut status = MarkerStatus {
            phase: phase.to_owned(),
            lacks_pod_rules: cluster.lacks_pod_rules,
            ..MarkerStatus::default()
        };
        for kind in Kind::ALL {
            let Some(table) = cluster
                .records()
                .of_kind(kind)
                .filter(|table| table.is_known())
            else {
                continue;
            };
            status.listed.push(kind.name().to_owned());
            status
                .unreadable
                .extend(
                    table
                        .unreadable()
                        .into_iter()
                        .map(|(namespace, name)| Unreadable {
                            kind: kind.name().to_owned(),
                            namespace: namespace.to_owned(),
                            name: name.to_owned(),
                        }),
                );
        }
        Marker {
            kind: CLUSTER_MARKER.to_owned(),
            metadata: Name {
                name: manager.to_owned(),
                ..Name::default()
            },
            status,
        }
    }

    /// The cluster before its objects.
    pub(super) fn cluster(&self) -> Cluster {
        let mut cluster = Cluster::default();
        cluster.knows_nodes = true;
        cluster.knows_pods = self.status.phase == "WithPods";
        cluster.lacks_pod_rules = self.status.lacks_pod_rules;
        for kind in self
            .status
            .listed
            .iter()
            .filter_map(|name| Kind::named(name))
        {
            cluster.mark_listed(kind);
        }
        for Unreadable {
            kind,
            namespace,
            name,
        } in &self.status.unreadable
        {
            if let Some(kind) = Kind::named(kind) {
                cluster.put_unreadable(kind, namespace, name);
            }
        }
        cluster
    }
}

fn json(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

fn amounts(amounts: impl Iterator<Item = (Resource, i64)>) -> String {
    let pairs: Vec<String> = amounts
        .map(|(r, amount)| format!(r#"{}:"{}""#, json(r.name()), r.quantity(amount)))
        .collect();
    format!("{{{}}}", pairs.join(","))
}

/// An object up to the inside of its `metadata`, which is left open.
fn opening(kind: &str, name: &str, labels: &Labels, version: &str) -> String {
    let version = if version.is_empty() {
        String::new()
    } else {
        format!(r#","resourceVersion":{}"#, json(version))
    };
    format!(
        r#"{{"apiVersion":"v1","kind":"{kind}","metadata":{{"name":{},"labels":{}{version}"#,
        json(name),
        json(labels)
    )
}

fn node_json(node: &Node, version: &str) -> String {
    let [mark, ..] = conventions::EXTENDER_ANNOTATIONS;
    let annotations = if node.hardware.has_extender {
        format!(r#","annotations":{{"{mark}":""}}"#)
    } else {
        String::new()
    };
    format!(
        r#"{}{annotations}}},"spec":{{"unschedulable":{},"taints":{}}},"status":{{"allocatable":{},"capacity":{}}}}}"#,
        opening("Node", &node.name, &node.labels, version),
        node.cordoned,
        json(&node.taints),
        amounts(node.allocatable.iter()),
        amounts(node.capacity.iter()),
    )
}

/// The pod's containers become one, which requests what the scheduler counts for them all.
pub fn pod(pod: &Pod, version: &str) -> String {
    let mut out = opening("Pod", &pod.name, &pod.labels, version);
    out += &format!(r#","namespace":{}"#, json(pod.namespace.as_str()));
    if pod.terminating {
        out += r#","deletionTimestamp":"1970-01-01T00:00:00Z""#;
    }
    match pod.lifetime {
        PodLifetime::Temporary if pod.has_owner => {
            out += r#","ownerReferences":[{"kind":"Controller"}]"#
        }
        PodLifetime::Temporary => {}
        PodLifetime::Daemon => out += r#","ownerReferences":[{"kind":"DaemonSet"}]"#,
        PodLifetime::Static => out += r#","ownerReferences":[{"kind":"Node"}]"#,
    }
    if pod.refuses_eviction {
        out += &format!(r#","annotations":{{"{DO_NOT_DISRUPT}":"true"}}"#);
    }
    let wait = pod.pending_info.as_deref().cloned().unwrap_or_default();
    out += &field("creationTimestamp", &wait.created_at);
    // A limit without a request would be read as one.
    let unrequested = pod
        .limits
        .iter()
        .filter(|(resource, _)| pod.requests.get(resource) == 0);
    let requests = pod
        .requests
        .iter()
        .filter(|(resource, _)| *resource != Resource::PODS);
    out += &format!(
        r#"}},"spec":{{"nodeName":{},"containers":[{{"resources":{{"requests":{},"limits":{}}},"ports":{}}}]"#,
        json(pod.node_name.as_str()),
        amounts(requests.chain(unrequested.map(|(resource, _)| (resource, 0)))),
        amounts(pod.limits.iter()),
        json(&pod.ports),
    );
    out += &field("priority", &pod.priority);
    out += &field("priorityClassName", &pod.priority_class);
    out += &field("preemptionPolicy", &pod.never_preempts.then_some("Never"));
    out += &field(
        "activeDeadlineSeconds",
        &pod.scopes.has_deadline.then_some(1),
    );
    out += &field("volumes", &pod.mounts);
    out += &field("resourceClaims", &pod.device_claims);
    let terms = |terms: &[_]| {
        (!terms.is_empty()).then(|| PodAffinity {
            required: terms.to_vec(),
        })
    };
    let mut affinity = Affinity {
        pod_anti_affinity: terms(&pod.pod_anti_affinity),
        ..Affinity::default()
    };
    let of_running = pod.placement_rules();
    if let Some(constraints) = pod.constraints.as_deref().or(of_running.as_ref()) {
        affinity.node_affinity = Some(constraints.node_affinity.clone())
            .filter(|wanted| *wanted != NodeAffinity::default());
        affinity.pod_affinity = terms(&constraints.pod_affinity_terms);
        out += &field("nodeSelector", &constraints.node_selector);
        out += &field("tolerations", &constraints.tolerations);
        out += &field("topologySpreadConstraints", &constraints.spread);
        out += &field("schedulerName", &constraints.scheduler_name);
        if constraints.gated {
            out += r#","schedulingGates":[{"name":"gate"}]"#;
        }
    }
    if affinity != Affinity::default() {
        out += &format!(r#","affinity":{}"#, json(&affinity));
    }
    let class = if pod.scopes.is_best_effort {
        "BestEffort"
    } else {
        "Burstable"
    };
    out += &format!(r#"}},"status":{{"qosClass":"{class}""#);
    out += &field("phase", &pod.ended.then_some("Succeeded"));
    out += &field("nominatedNodeName", &pod.nominated_node);
    if !wait.message.is_empty() {
        out += &format!(
            r#","conditions":[{{"type":"PodScheduled","status":"False","message":{}}}]"#,
            json(&wait.message)
        );
    }
    out + "}}"
}

/// A further field of an open object, unless it has its default.
fn field<T: Serialize + Default + PartialEq>(key: &str, value: &T) -> String {
    if *value == T::default() {
        return String::new();
    }
    format!(r#","{key}":{}"#, json(value))
}

/// One object of the API, reduced.
pub struct Slimmed(Object);

impl Slimmed {
    /// `None` for an object that the rules do not read, or cannot.
    pub fn new(kind: Kind, json: &[u8]) -> Option<Slimmed> {
        if kind == Kind::ConfigMap {
            slotwise_json::read::<super::head::Head>(json)
                .ok()?
                .kind(Some(kind))?;
        }
        Object::read(kind, json).ok().map(Slimmed)
    }

    /// With this `resourceVersion`, unless it is empty.
    pub fn to_json(&self, version: &str) -> String {
        match &self.0 {
            Object::Node(node) => node_json(node, version),
            Object::Pod(own) => pod(own, version),
            Object::Record(record) => {
                let mut object = record.to_json();
                let metadata = object.get_mut("metadata").and_then(|it| it.as_object_mut());
                if let Some(metadata) = metadata.filter(|_| !version.is_empty()) {
                    metadata.insert("resourceVersion".to_owned(), version.into());
                }
                object.to_string()
            }
        }
    }
}

impl Cluster {
    /// The items of a snapshot for this cluster.
    pub fn snapshot_items(&self, manager: &str) -> impl Iterator<Item = String> {
        let records = self.records().to_json().map(|record| record.to_string());
        let nodes = self
            .nodes_with_usage()
            .map(|(_, node, _)| node_json(node, ""));
        let pods = self.pods().map(|own| pod(own, ""));
        std::iter::once(json(&Marker::of(self, manager)))
            .chain(records)
            .chain(nodes)
            .chain(pods)
    }
}
