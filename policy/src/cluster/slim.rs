//! Writes objects back with only what scheduling reads. They are written from the reduced form,
//! so no env, argument or annotation can slip through. Snapshots and `slotwise serve` use this.

use super::constraints::{Affinity, PodAffinity};
use super::wire;
use super::{Cluster, Kind, Labels, Machine, Object, Pod, Resource, Resources};
use serde::Serialize;

pub const SNAPSHOT_KIND: &str = "SlotwiseSnapshot";
pub const SNAPSHOT_VERSION: i64 = 1;
/// In a snapshot's `items`, this names the manager of the objects that follow.
pub const CLUSTER_MARKER: &str = "SlotwiseCluster";

fn json(value: &(impl Serialize + ?Sized)) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

fn amounts(resources: &Resources, keep_pods: bool) -> String {
    let kept = resources
        .iter()
        .filter(|(resource, _)| keep_pods || *resource != Resource::PODS);
    let pairs: Vec<String> = kept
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

fn node(node: &Machine, version: &str) -> String {
    format!(
        r#"{}}},"spec":{{"unschedulable":{},"taints":{}}},"status":{{"allocatable":{},"capacity":{}}}}}"#,
        opening("Node", &node.name, &node.labels, version),
        node.cordoned,
        json(&node.taints),
        amounts(&node.allocatable, true),
        amounts(&node.capacity, true),
    )
}

/// The pod's containers become one, which requests what the scheduler counts for them all.
fn pod(pod: &Pod, version: &str) -> String {
    let mut out = opening("Pod", &pod.name, &pod.labels, version);
    out += &format!(r#","namespace":{}"#, json(pod.namespace.as_str()));
    if pod.terminating {
        out += r#","deletionTimestamp":"1970-01-01T00:00:00Z""#;
    }
    if pod.daemon {
        out += r#","ownerReferences":[{"kind":"DaemonSet"}]"#;
    }
    out += &format!(
        r#"}},"spec":{{"nodeName":{},"containers":[{{"resources":{{"requests":{}}},"ports":{}}}]"#,
        json(pod.node_name.as_str()),
        amounts(&pod.requests, false),
        json(&pod.ports),
    );
    let terms = |terms: &[_]| {
        (!terms.is_empty()).then(|| PodAffinity {
            required: terms.to_vec(),
        })
    };
    let mut affinity = Affinity {
        pod_anti_affinity: terms(&pod.repels),
        ..Affinity::default()
    };
    if let Some(constraints) = &pod.constraints {
        affinity.node_affinity = Some(constraints.node_affinity.clone());
        affinity.pod_affinity = terms(&constraints.attracted_to);
        out += &format!(
            r#","nodeSelector":{},"tolerations":{},"topologySpreadConstraints":{},"schedulerName":{},"schedulingGates":[{}]"#,
            json(&constraints.node_selector),
            json(&constraints.tolerations),
            json(&constraints.spread),
            json(constraints.scheduler_name.as_str()),
            if constraints.gated { "{}" } else { "" },
        );
    }
    if affinity != Affinity::default() {
        out += &format!(r#","affinity":{}"#, json(&affinity));
    }
    out + if pod.ended {
        r#"},"status":{"phase":"Succeeded"}}"#
    } else {
        "}}"
    }
}

/// One object of the API, reduced.
pub struct Slimmed(Object);

impl Slimmed {
    pub fn new(kind: Kind, json: &[u8]) -> Option<Slimmed> {
        slotwise_json::read::<wire::Object<'_>>(json)
            .ok()?
            .reduce(kind)
            .ok()
            .map(Slimmed)
    }

    /// With this `resourceVersion`, unless it is empty.
    pub fn to_json(&self, version: &str) -> String {
        match &self.0 {
            Object::Node(machine) => node(machine, version),
            Object::Pod(own) => pod(own, version),
            Object::Namespace(name, labels) => opening("Namespace", name, labels, version) + "}}",
        }
    }
}

impl Cluster {
    /// The items of a snapshot for this cluster.
    pub fn snapshot_items(&self, manager: &str) -> impl Iterator<Item = String> {
        let phase = if self.knows_pods {
            "WithPods"
        } else {
            "WithoutPods"
        };
        let marker = format!(
            r#"{{"kind":"{CLUSTER_MARKER}","metadata":{{"name":{}}},"status":{{"phase":"{phase}"}}}}"#,
            json(manager)
        );
        let namespaces = self
            .namespaces()
            .iter()
            .map(|(name, labels)| opening("Namespace", name, labels, "") + "}}");
        let nodes = self.nodes().map(|(_, machine, _)| node(machine, ""));
        let pods = self.pods().filter(|own| !own.ended).map(|own| pod(own, ""));
        std::iter::once(marker)
            .chain(namespaces)
            .chain(nodes)
            .chain(pods)
    }
}
