//! Nodes and pods, reduced to what scheduling reads.

use super::constraints::{Affinity, Constraints, PodTerm, Spread, Taint};
use super::hardware::Hardware;
use super::wire;
use super::{Labels, Resources, conventions, requests};
pub use slotwise_api::Kind;
use slotwise_json::Error;
use std::sync::Arc;

/// A Kubernetes Node. (`Node` is taken by the document tree.)
#[derive(Clone, Debug, PartialEq)]
pub struct Machine {
    pub name: String,
    pub labels: Labels,
    pub taints: Arc<[Taint]>,
    pub hardware: Arc<Hardware>,
    pub cordoned: bool,
    /// Carries the label with which Determined disables a node.
    pub disabled: bool,
    pub allocatable: Resources,
    pub capacity: Resources,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct HostPort {
    #[serde(rename = "hostPort")]
    pub port: i64,
    pub protocol: String,
    #[serde(rename = "hostIP")]
    pub address: String,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    pub namespace: String,
    pub name: String,
    pub labels: Labels,
    /// Empty until it is bound.
    pub node_name: String,
    pub requests: Resources,
    pub ports: Vec<HostPort>,
    /// Required anti-affinity, which keeps other pods away for as long as this one runs.
    pub repels: Vec<PodTerm>,
    pub ended: bool,
    pub terminating: bool,
    /// Belongs to its node: a DaemonSet's pod or a static pod.
    pub daemon: bool,
    /// Only for a pod that has yet to be scheduled.
    pub constraints: Option<Box<Constraints>>,
}

pub enum Object {
    Node(Machine),
    Pod(Pod),
    Namespace(String, Labels),
}

impl wire::Object<'_> {
    /// Items of a NodeList or PodList do not say what they are, so their shape must.
    pub fn kind(&self, list: Option<Kind>) -> Option<Kind> {
        if !self.kind.is_empty() {
            return Kind::named(&self.kind);
        }
        if list.is_some() {
            list
        } else if self.status.allocatable.is_some() || self.status.capacity.is_some() {
            Some(Kind::Node)
        } else if !self.spec.containers.is_empty() {
            Some(Kind::Pod)
        } else if self.spec.finalizers.is_set() {
            Some(Kind::Namespace)
        } else {
            None
        }
    }

    pub fn reduce(self, kind: Kind) -> Result<Object, Error> {
        if self.metadata.name.is_empty() {
            return Err(Error::Refused("it has no name"));
        }
        if kind == Kind::Pod {
            return self.into_pod(false).map(Object::Pod);
        }
        let wire::Object {
            metadata: wire::Metadata { name, labels, .. },
            spec,
            status,
            ..
        } = self;
        let labels = labels.packed();
        if kind == Kind::Namespace {
            return Ok(Object::Namespace(name.to_string(), labels));
        }
        let capacity = status.capacity.unwrap_or_default().rounded();
        let disabled = labels
            .iter()
            .any(|(key, _)| key.starts_with(conventions::DISABLED_LABEL_PREFIX));
        Ok(Object::Node(Machine {
            name: name.to_string(),
            disabled,
            hardware: Arc::new(Hardware::of(&labels)),
            labels,
            taints: spec.taints.into(),
            cordoned: spec.unschedulable,
            allocatable: status
                .allocatable
                .map_or_else(|| capacity.clone(), |amounts| amounts.rounded()),
            capacity,
        }))
    }

    /// With `submitted`, the pod is one that we are asked about, whatever node or status it names.
    pub fn into_pod(self, submitted: bool) -> Result<Pod, Error> {
        let wire::Object {
            metadata,
            spec,
            mut status,
            ..
        } = self;
        if submitted {
            status = wire::Status::default();
        }
        requests::check_limit(&spec, &status)?;
        let ended = matches!(&*status.phase, "Succeeded" | "Failed");
        let unscheduled = submitted || (spec.node_name.is_empty() && !ended);
        let is_relevant = unscheduled || spec.affinity.0.contains("podAntiAffinity");
        let mut affinity: Affinity = if is_relevant {
            spec.affinity.read()?
        } else {
            Affinity::default()
        };
        let mut pod = Pod {
            namespace: or_default(&metadata.namespace, "default"),
            name: metadata.name.to_string(),
            labels: metadata.labels.packed(),
            node_name: spec.node_name.to_string(),
            requests: requests::of_pod(&spec, &status),
            ports: host_ports(&spec),
            repels: affinity
                .pod_anti_affinity
                .take()
                .unwrap_or_default()
                .required,
            ended,
            terminating: metadata.deletion_timestamp.is_set(),
            daemon: metadata
                .owner_references
                .iter()
                .any(|owner| matches!(&*owner.kind, "DaemonSet" | "Node")),
            constraints: None,
        };
        if unscheduled {
            let constraints = constraints(&spec, &status, affinity)?;
            pod.constraints = Some(Box::new(constraints));
        }
        Ok(pod)
    }
}

fn constraints(
    spec: &wire::Spec<'_>,
    status: &wire::Status<'_>,
    affinity: Affinity,
) -> Result<Constraints, Error> {
    let mut spread: Vec<Spread> = spec.topology_spread_constraints.read()?;
    spread.retain(|constraint| constraint.when_unsatisfiable == "DoNotSchedule");
    let named = requests::of_containers(spec, status).0;
    Ok(Constraints {
        node_selector: spec.node_selector.read()?,
        node_affinity: affinity.node_affinity.unwrap_or_default(),
        attracted_to: affinity.pod_affinity.unwrap_or_default().required,
        tolerations: spec.tolerations.read()?,
        spread,
        scheduler_name: spec.scheduler_name.to_string(),
        gated: !spec.scheduling_gates.is_empty(),
        extended: named
            .iter()
            .filter(|(resource, _)| resource.is_extended())
            .map(|(resource, _)| resource.name().to_owned())
            .collect(),
    })
}

fn or_default(text: &str, default: &str) -> String {
    if text.is_empty() { default } else { text }.to_owned()
}

/// On the host's network, every container port is a host port.
fn host_ports(spec: &wire::Spec<'_>) -> Vec<HostPort> {
    let sidecars = spec
        .init_containers
        .iter()
        .filter(|container| container.is_sidecar());
    let ports = sidecars
        .chain(spec.containers.iter())
        .flat_map(|container| container.ports.iter());
    ports
        .filter_map(|port| {
            let number = match port.host_port {
                ..=0 if spec.host_network => port.container_port,
                number => number,
            };
            if number <= 0 {
                return None;
            }
            Some(HostPort {
                port: number,
                protocol: or_default(&port.protocol, "TCP"),
                address: or_default(&port.host_ip, "0.0.0.0"),
            })
        })
        .collect()
}
