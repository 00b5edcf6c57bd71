//! Writes a reduced node or pod in the API server's shape, so that reading the JSON gives the same value again.
//!
//! The structs here borrow from the node or pod, because a snapshot may hold a few hundred thousand pods.

use super::json;
use crate::api_structs::is_default;
use crate::constraints::{Constraints, NodeAffinity, PodAffinityTerm, Spread, Taint, Toleration};
use crate::conventions::EXTENDER_ANNOTATIONS;
use crate::device_claims::DeviceClaim;
use crate::eviction::{DO_NOT_DISRUPT, INDEX_FAILURES};
use crate::hardware::hami;
use crate::mounts::{self, Volume};
use crate::owner::{PodOwner, WORKLOAD_ANNOTATION};
use crate::pod_fault::PodFault;
use crate::{HostPort, Labels, Node, Pod, PodLifetime, Readiness, Resource};
use serde::{Serialize, Serializer};

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Manifest<'a, Spec, Status> {
    api_version: &'static str,
    kind: &'static str,
    metadata: Metadata<'a>,
    spec: Spec,
    status: Status,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Metadata<'a> {
    name: &'a str,
    labels: &'a Labels,
    #[serde(skip_serializing_if = "is_default")]
    resource_version: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    namespace: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    deletion_timestamp: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    finalizers: Option<[&'a str; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    owner_references: Option<[OwnerReference<'a>; 1]>,
    #[serde(skip_serializing_if = "is_default")]
    annotations: Annotations,
    #[serde(skip_serializing_if = "is_default")]
    creation_timestamp: &'a str,
}

#[derive(Serialize)]
struct OwnerReference<'a> {
    kind: &'a str,
    #[serde(skip_serializing_if = "is_default")]
    name: &'a str,
    #[serde(skip_serializing_if = "is_default")]
    controller: bool,
}

/// Keys and their values, written as a map.
#[derive(Default, PartialEq)]
struct Annotations(Vec<(&'static str, String)>);

impl Serialize for Annotations {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

/// Amounts in the scheduler's units, written as a map of quantities.
struct Quantities(Vec<(Resource, i64)>);

impl Serialize for Quantities {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let amounts = self.0.iter();
        out.collect_map(
            amounts.map(|(resource, amount)| (resource.name(), resource.quantity(*amount))),
        )
    }
}

#[derive(Serialize)]
struct NodeSpec<'a> {
    unschedulable: bool,
    taints: &'a [Taint],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct NodeStatus {
    allocatable: Quantities,
    capacity: Quantities,
    #[serde(skip_serializing_if = "Option::is_none")]
    node_info: Option<NodeSystemInfo>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct NodeSystemInfo {
    kubelet_version: String,
}

/// The node as JSON, with this `resourceVersion` unless it is empty.
pub fn node(node: &Node, resource_version: &str) -> String {
    let [extender_key, ..] = EXTENDER_ANNOTATIONS;
    json(&Manifest {
        api_version: "v1",
        kind: "Node",
        metadata: Metadata {
            name: &node.name,
            labels: &node.labels,
            resource_version,
            namespace: None,
            deletion_timestamp: None,
            finalizers: None,
            owner_references: None,
            annotations: match node.hardware.hami_cards {
                Some(cards) => {
                    Annotations(vec![(hami::REGISTER_ANNOTATION, hami::register(cards))])
                }
                None if node.hardware.has_extender => {
                    Annotations(vec![(extender_key, String::new())])
                }
                None => Annotations::default(),
            },
            creation_timestamp: "",
        },
        spec: NodeSpec {
            unschedulable: node.cordoned,
            taints: &node.taints,
        },
        status: NodeStatus {
            allocatable: Quantities(node.allocatable.iter().collect()),
            capacity: Quantities(node.capacity.iter().collect()),
            node_info: node.kubelet_version.map(|version| NodeSystemInfo {
                kubelet_version: format!("v{version}"),
            }),
        },
    })
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PodSpec<'a> {
    node_name: &'a str,
    containers: [Container<'a>; 1],
    #[serde(skip_serializing_if = "is_default")]
    priority: i64,
    #[serde(skip_serializing_if = "is_default")]
    priority_class_name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    preemption_policy: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    active_deadline_seconds: Option<i64>,
    #[serde(skip_serializing_if = "is_default")]
    volumes: Vec<Volume>,
    #[serde(skip_serializing_if = "is_default")]
    resource_claims: &'a [DeviceClaim],
    #[serde(skip_serializing_if = "Labels::is_empty")]
    node_selector: &'a Labels,
    #[serde(skip_serializing_if = "is_default")]
    tolerations: &'a [Toleration],
    #[serde(skip_serializing_if = "is_default")]
    topology_spread_constraints: &'a [Spread],
    #[serde(skip_serializing_if = "is_default")]
    scheduler_name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    scheduling_gates: Option<[SchedulingGate; 1]>,
    #[serde(skip_serializing_if = "is_default")]
    affinity: Affinity<'a>,
}

#[derive(Serialize)]
struct Container<'a> {
    resources: ContainerResources,
    ports: &'a [HostPort],
}

#[derive(Serialize)]
struct ContainerResources {
    requests: Quantities,
    limits: Quantities,
}

#[derive(Serialize)]
struct SchedulingGate {
    name: &'static str,
}

#[derive(Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
struct Affinity<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    node_affinity: Option<&'a NodeAffinity>,
    #[serde(skip_serializing_if = "is_default")]
    pod_affinity: RequiredTerms<'a>,
    #[serde(skip_serializing_if = "is_default")]
    pod_anti_affinity: RequiredTerms<'a>,
}

#[derive(Default, PartialEq, Serialize)]
struct RequiredTerms<'a> {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    terms: &'a [PodAffinityTerm],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PodStatus<'a> {
    qos_class: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    phase: Option<&'static str>,
    #[serde(skip_serializing_if = "is_default")]
    nominated_node_name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    conditions: Option<[Condition<'a>; 1]>,
    #[serde(rename = "slotwise/featureGates", skip_serializing_if = "is_default")]
    feature_gates: &'a [&'static str],
    #[serde(rename = "slotwise/fault", skip_serializing_if = "Option::is_none")]
    fault: Option<&'a PodFault>,
}

#[derive(Serialize)]
struct Condition<'a> {
    r#type: &'static str,
    status: &'static str,
    #[serde(skip_serializing_if = "is_default")]
    message: &'a str,
}

/// The pod as JSON, with this `resourceVersion` unless it is empty.
///
/// Where the reduced pod knows only that a field was set, such as a deadline or a scheduling gate, the field gets a
/// fixed value.
pub fn pod(pod: &Pod, resource_version: &str) -> String {
    let parsed = pod.constraints_after_eviction().unwrap_or_default();
    let constraints = pod.constraints.as_deref().unwrap_or(&parsed);
    json(&Manifest {
        api_version: "v1",
        kind: "Pod",
        metadata: pod_metadata(pod, resource_version),
        spec: pod_spec(pod, constraints),
        status: pod_status(pod),
    })
}

fn pod_metadata<'a>(pod: &'a Pod, resource_version: &'a str) -> Metadata<'a> {
    let owner_kind = match pod.lifetime {
        PodLifetime::Temporary => pod.owner.as_ref().map(PodOwner::kind),
        PodLifetime::Daemon => Some("DaemonSet"),
        PodLifetime::Static => Some("Node"),
    };
    let name = pod.owner.as_ref().map_or("", PodOwner::name);
    let mut annotations = Annotations::default();
    if pod.refuses_eviction {
        annotations.0.push((DO_NOT_DISRUPT, "true".to_owned()));
    }
    if pod.index_failures > 0 {
        annotations
            .0
            .push((INDEX_FAILURES, pod.index_failures.to_string()));
    }
    if let Some(workload) = &pod.kueue_workload {
        annotations
            .0
            .push((WORKLOAD_ANNOTATION, workload.to_string()));
    }
    Metadata {
        name: &pod.name,
        labels: &pod.labels,
        resource_version,
        namespace: Some(&pod.namespace),
        deletion_timestamp: pod.terminating.then_some("1970-01-01T00:00:00Z"),
        finalizers: pod.finalizer.as_deref().map(|it| [it]),
        owner_references: owner_kind.map(|kind| {
            [OwnerReference {
                kind,
                name,
                controller: pod.has_controller,
            }]
        }),
        annotations,
        creation_timestamp: pod
            .pending_info
            .as_ref()
            .map_or("", |info| &info.created_at),
    }
}

fn pod_spec<'a>(pod: &'a Pod, constraints: &'a Constraints) -> PodSpec<'a> {
    let has_node_affinity = !is_default(&constraints.node_affinity);
    PodSpec {
        node_name: &pod.node_name,
        containers: [merged_container(pod)],
        priority: pod.priority,
        priority_class_name: &pod.priority_class,
        preemption_policy: pod.never_preempts.then_some("Never"),
        active_deadline_seconds: pod.scopes.has_deadline.then_some(1),
        volumes: mounts::volumes(&pod.mounts, &pod.empty_dirs),
        resource_claims: &pod.device_claims,
        node_selector: &constraints.node_selector,
        tolerations: &constraints.tolerations,
        topology_spread_constraints: &constraints.spread,
        scheduler_name: &constraints.scheduler_name,
        scheduling_gates: constraints
            .gated
            .then_some([SchedulingGate { name: "gate" }]),
        affinity: Affinity {
            node_affinity: has_node_affinity.then_some(&constraints.node_affinity),
            pod_affinity: RequiredTerms {
                terms: &constraints.pod_affinity_terms,
            },
            pod_anti_affinity: RequiredTerms {
                terms: &pod.pod_anti_affinity,
            },
        },
    }
}

/// One container that requests what the scheduler counts for all of the pod's containers.
fn merged_container(pod: &Pod) -> Container<'_> {
    let mut requests: Vec<(Resource, i64)> = pod.requests.iter().collect();
    requests.retain(|(resource, _)| *resource != Resource::PODS);
    // A missing request would default to its limit, so a request of zero is written out.
    for (resource, _) in pod.limits.iter() {
        if pod.requests.get(&resource) == 0 {
            requests.push((resource, 0));
        }
    }
    Container {
        resources: ContainerResources {
            requests: Quantities(requests),
            limits: Quantities(pod.limits.iter().collect()),
        },
        ports: &pod.ports,
    }
}

fn pod_status(pod: &Pod) -> PodStatus<'_> {
    let conditions = match &pod.pending_info {
        Some(info) if !info.message.is_empty() => Some([Condition {
            r#type: "PodScheduled",
            status: "False",
            message: &info.message,
        }]),
        _ if pod.readiness == Readiness::NotReady => Some([Condition {
            r#type: "Ready",
            status: "False",
            message: "",
        }]),
        _ => None,
    };
    PodStatus {
        qos_class: if pod.scopes.is_best_effort {
            "BestEffort"
        } else {
            "Burstable"
        },
        phase: match pod.fault {
            Some(_) if pod.ended => Some("Failed"),
            None if pod.ended => Some("Succeeded"),
            _ => (pod.readiness == Readiness::NotStarted).then_some("Pending"),
        },
        nominated_node_name: &pod.nominated_node,
        conditions,
        feature_gates: &pod.evidence.gates,
        fault: pod.fault.as_deref(),
    }
}

#[cfg(test)]
mod tests {
    use crate::Kind;
    use crate::export::ReducedObject;

    /// Each object is already reduced, so writing it must give the same text. Together they use every field.
    const OBJECTS: [(Kind, &str); 4] = [
        (
            Kind::Node,
            r#"{"apiVersion":"v1","kind":"Node",
            "metadata":{"name":"a","labels":{"zone":"x"},"resourceVersion":"7","annotations":{"hami.io/node-":""}},
            "spec":{"unschedulable":true,"taints":[{"key":"gpu","effect":"NoSchedule"}]},
            "status":{"allocatable":{"cpu":"1500m","memory":"4Gi"},"capacity":{"cpu":"2","example.com/nic":"1"},
                "nodeInfo":{"kubeletVersion":"v1.36"}}}"#,
        ),
        (
            Kind::Pod,
            r#"{"apiVersion":"v1","kind":"Pod",
            "metadata":{"name":"pending","labels":{},"resourceVersion":"7","namespace":"llm",
                "creationTimestamp":"2025-01-01T00:00:00Z"},
            "spec":{"nodeName":"",
                "containers":[{"resources":{"requests":{"cpu":"1","memory":"0"},"limits":{"memory":"1Gi"}},
                    "ports":[{"hostPort":80,"protocol":"TCP","hostIP":"0.0.0.0"}]}],
                "priority":-5,"priorityClassName":"low","preemptionPolicy":"Never","activeDeadlineSeconds":1,
                "volumes":[{"name":"home","persistentVolumeClaim":{"claimName":"ada"}}],
                "resourceClaims":[{"name":"gpu","resourceClaimName":"shared"}],
                "schedulingGates":[{"name":"gate"}]},
            "status":{"qosClass":"Burstable","nominatedNodeName":"a",
                "conditions":[{"type":"PodScheduled","status":"False","message":"\"quoted\"\n"}]}}"#,
        ),
        (
            Kind::Pod,
            r#"{"apiVersion":"v1","kind":"Pod",
            "metadata":{"name":"running","labels":{"app":"a"},"resourceVersion":"7","namespace":"llm",
                "deletionTimestamp":"1970-01-01T00:00:00Z","ownerReferences":[{"kind":"Job","name":"a","controller":true}],
                "annotations":{"karpenter.sh/do-not-disrupt":"true","batch.kubernetes.io/job-index-failure-count":"2"}},
            "spec":{"nodeName":"a","containers":[{"resources":{"requests":{},"limits":{}},"ports":[]}],
                "volumes":[{"name":"scratch","emptyDir":{}}],"nodeSelector":{"zone":"\u0000"},"tolerations":[{"operator":"Exists"}],
                "topologySpreadConstraints":[{"maxSkew":1,"topologyKey":"zone","whenUnsatisfiable":"DoNotSchedule"}],
                "schedulerName":"odd\u0000name",
                "affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{}},
                    "podAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[{"topologyKey":"zone"}]},
                    "podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[{"topologyKey":"host"}]}}},
            "status":{"qosClass":"BestEffort","conditions":[{"type":"Ready","status":"False"}],"slotwise/featureGates":["GenericWorkload"]}}"#,
        ),
        (
            Kind::Pod,
            r#"{"apiVersion":"v1","kind":"Pod",
            "metadata":{"name":"ended","labels":{},"resourceVersion":"7","namespace":"llm",
                "ownerReferences":[{"kind":"DaemonSet"}]},
            "spec":{"nodeName":"a","containers":[{"resources":{"requests":{},"limits":{}},"ports":[]}]},
            "status":{"qosClass":"BestEffort","phase":"Succeeded"}}"#,
        ),
    ];

    #[test]
    fn a_reduced_object_is_written_as_it_was_read() {
        for (kind, json) in OBJECTS {
            let compact: String = json.split_whitespace().collect();
            let written =
                ReducedObject::new(kind, json.as_bytes()).map(|object| object.to_json("7"));
            assert_eq!(written, Some(compact));
        }
    }
}
