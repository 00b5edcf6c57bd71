//! Nodes and pods, reduced to what scheduling reads.

use crate::constraints::{Affinity, Constraints, PodAffinityTerm, Spread, Taint};
use crate::device_claims::DeviceClaim;
use crate::eviction::Readiness;
use crate::evidence::PodEvidence;
use crate::hardware::Hardware;
use crate::mounts::Mount;
use crate::owner::{self, PodOwner};
use crate::pending_info::PendingInfo;
use crate::pod_fault::PodFault;
use crate::requests::Limits;
use crate::stores::AnyObject;
use crate::unreadable::{IS_PLACEHOLDER, is_placeholder};
use crate::version::Version;
use crate::{
    Labels, Resources, api_json, conventions, device_claims, eviction, mounts, requests, stores,
};
pub use slotwise_api::Kind;
use slotwise_json::Error;
use std::sync::Arc;

pub(crate) const NO_NAME: Error = Error::Refused("`metadata.name` is missing");

/// A Kubernetes Node.
#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub name: String,
    pub labels: Labels,
    pub taints: Arc<[Taint]>,
    pub hardware: Arc<Hardware>,
    pub cordoned: bool,
    /// The node has the label with which Determined disables a node.
    pub disabled: bool,
    pub allocatable: Resources,
    pub capacity: Resources,
    pub kubelet_version: Option<Version>,
}

impl Node {
    /// Whether the node's kubelet has stopped reporting, so that the status of its pods is not current.
    pub fn is_unreachable(&self) -> bool {
        self.has_taint("node.kubernetes.io/unreachable")
    }

    pub fn has_taint(&self, key: &str) -> bool {
        self.taints.iter().any(|taint| taint.key == key)
    }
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
    /// This is empty until the pod is bound.
    pub node_name: String,
    pub requests: Resources,
    pub ports: Vec<HostPort>,
    /// Required anti-affinity, which keeps other pods away for as long as this one runs.
    pub pod_anti_affinity: Vec<PodAffinityTerm>,
    pub ended: bool,
    /// Why the pod does not run on its node, or why it failed.
    pub fault: Option<Box<PodFault>>,
    pub terminating: bool,
    /// Of a terminating pod: a finalizer that Kubernetes and Kueue do not remove by themselves.
    pub finalizer: Option<Box<str>>,
    pub lifetime: PodLifetime,
    pub priority: i64,
    pub priority_class: String,
    pub never_preempts: bool,
    /// The node on which the scheduler is preempting for this pod. This is empty once the pod is bound.
    pub nominated_node: String,
    pub limits: Limits,
    pub scopes: Scopes,
    pub mounts: Vec<Mount>,
    pub device_claims: Vec<DeviceClaim>,
    /// Only a pod that has no node has constraints here.
    pub constraints: Option<Box<Constraints>>,
    pub pending_info: Option<Box<PendingInfo>>,
    /// The unparsed constraints of a running pod that a drain would evict, or of a device plugin.
    /// [`Pod::constraints_after_eviction`] parses them.
    pub unparsed_constraints: Option<Arc<str>>,
    /// The pod's controller, or else its first owner.
    pub owner: Option<PodOwner>,
    /// Whether `owner` is the pod's controller.
    pub has_controller: bool,
    pub readiness: Readiness,
    /// The names of the pod's `emptyDir` volumes. Empty for a pod that no drain evicts.
    pub empty_dirs: Box<[String]>,
    /// How many earlier pods of the same index of a Job have failed.
    pub index_failures: u32,
    /// The name of the pod's Workload, if Kueue has written it on the pod.
    pub kueue_workload: Option<Box<str>>,
    pub evidence: PodEvidence,
    pub refuses_eviction: bool,
    /// A plan has bound the pod, so its ResourceClaims may record no devices.
    pub is_planned: bool,
    /// This copy is checked for a group of pods whose claims have other names, so the answer must name no claim.
    pub stands_for_group: bool,
}

/// How long a pod stays on its node.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum PodLifetime {
    #[default]
    Temporary,
    /// A DaemonSet recreates the pod whenever it ends.
    Daemon,
    /// The kubelet runs the pod from a local manifest, whatever the API server says.
    Static,
}

/// The properties of a pod that a ResourceQuota's scopes select by, apart from the PriorityClass.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scopes {
    pub has_deadline: bool,
    pub is_best_effort: bool,
    /// The pod's affinity or anti-affinity names other namespaces.
    pub crosses_namespaces: bool,
}

impl Pod {
    /// Whether the pod runs for as long as its node exists.
    pub fn is_permanent(&self) -> bool {
        self.lifetime != PodLifetime::Temporary && !self.terminating
    }

    /// Whether the pod has no node, and has `schedulingGates`.
    pub fn is_gated(&self) -> bool {
        self.constraints.as_ref().is_some_and(|it| it.gated)
    }

    /// For a pod without a node: whether the scheduler tries to place it.
    pub fn is_in_scheduling_queue(&self) -> bool {
        !self.terminating && !self.is_gated()
    }

    pub fn has_claims(&self) -> bool {
        !self.mounts.is_empty() || !self.device_claims.is_empty()
    }
}

#[allow(
    clippy::large_enum_variant,
    reason = "nearly every object is a pod, and only one exists at a time"
)]
pub enum Object {
    Node(Node),
    Pod(Pod),
    Other(Box<dyn AnyObject>),
}

/// The kind that an object declares, or `None` if Slotwise does not read the object.
pub fn kind_of(api_version: &str, kind: &str, namespace: &str, name: &str) -> Option<Kind> {
    Kind::of(api_version, kind).filter(|kind| is_read(*kind, namespace, name))
}

pub fn is_read(kind: Kind, namespace: &str, name: &str) -> bool {
    kind != Kind::ConfigMap || (namespace, name) == slotwise_api::AUTOSCALER_STATUS
}

impl Object {
    pub fn read(kind: Kind, json: &[u8]) -> Result<Object, Error> {
        match kind {
            Kind::Node | Kind::Pod => {
                slotwise_json::read::<api_json::Object<'_>>(json)?.reduce(kind, json)
            }
            _ if is_placeholder(json) => Err(IS_PLACEHOLDER),
            _ => stores::read(kind, json).map(Object::Other),
        }
    }
}

impl api_json::Object<'_> {
    /// The object's kind. Items of a NodeList or PodList have no `kind`, so the list or their fields decide.
    pub fn kind(&self, list: Option<Kind>) -> Option<Kind> {
        let api_json::Metadata {
            namespace, name, ..
        } = &self.metadata;
        if !self.kind.is_empty() {
            return kind_of(&self.api_version, &self.kind, namespace, name);
        }
        if list.is_some() {
            list.filter(|kind| is_read(*kind, namespace, name))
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

    /// Keeps only what scheduling reads. `json` is the object's text, which is read again for kinds other than Node and
    /// Pod.
    pub fn reduce(self, kind: Kind, json: &[u8]) -> Result<Object, Error> {
        if self.metadata.name.is_empty() {
            return Err(NO_NAME);
        }
        if self.is_unreadable {
            return Err(IS_PLACEHOLDER);
        }
        match kind {
            Kind::Pod => self.into_pod(false).map(Object::Pod),
            Kind::Node => Ok(Object::Node(self.into_node())),
            _ => Object::read(kind, json),
        }
    }

    fn into_node(self) -> Node {
        let labels = self.metadata.labels.packed();
        let capacity = self.status.capacity.unwrap_or_default().rounded();
        let allocatable = self.status.allocatable;
        let annotations = self.metadata.annotations;
        let has_extender = conventions::EXTENDER_ANNOTATIONS
            .iter()
            .any(|key| annotations.mentions(key));
        let hami_cards = if has_extender {
            crate::hardware::hami::cards(self.metadata.annotations)
        } else {
            None
        };
        let disabled = labels
            .iter()
            .any(|(key, _)| key.starts_with(conventions::DISABLED_LABEL_PREFIX));
        Node {
            name: self.metadata.name.to_string(),
            disabled,
            hardware: Arc::new(Hardware {
                has_extender,
                hami_cards,
                ..Hardware::of(&labels)
            }),
            labels,
            taints: self.spec.taints.into(),
            cordoned: self.spec.unschedulable,
            allocatable: allocatable.map_or_else(|| capacity.clone(), |amounts| amounts.rounded()),
            capacity,
            kubelet_version: Version::parse(&self.status.node_info.kubelet_version),
        }
    }

    /// With `submitted`, the pod counts as new and unscheduled, whatever node or status it names.
    pub fn into_pod(self, submitted: bool) -> Result<Pod, Error> {
        let api_json::Object {
            metadata,
            spec,
            mut status,
            ..
        } = self;
        if submitted {
            status = api_json::Status::default();
        }
        requests::check_limit(&spec, &status)?;
        let ended = matches!(&*status.phase, "Succeeded" | "Failed");
        let unscheduled = submitted || (spec.node_name.is_empty() && !ended);
        let needs_affinity = unscheduled || spec.affinity.mentions("podAntiAffinity");
        let mut affinity: Affinity = if needs_affinity {
            spec.affinity.read()?
        } else {
            Affinity::default()
        };
        let finalizer = eviction::foreign_finalizer(&metadata)?;
        let mut pod = Pod {
            namespace: or_default(&metadata.namespace, "default"),
            name: metadata.name.to_string(),
            labels: metadata.labels.packed(),
            node_name: spec.node_name.to_string(),
            requests: requests::of_pod(&spec, &status),
            ports: host_ports(&spec),
            pod_anti_affinity: affinity
                .pod_anti_affinity
                .take()
                .unwrap_or_default()
                .required,
            ended,
            fault: PodFault::of(&status, !unscheduled).map(Box::new),
            terminating: metadata.deletion_timestamp.is_set(),
            finalizer,
            lifetime: lifetime(&metadata.owner_references),
            priority: spec.priority,
            priority_class: spec.priority_class.to_string(),
            never_preempts: spec.preemption_policy == "Never",
            nominated_node: String::new(),
            limits: Limits::of_pod(&spec),
            scopes: scopes(&spec, &status),
            mounts: mounts::of_pod(&metadata.name, spec.volumes)?,
            device_claims: device_claims::of_pod(&spec, &status)?,
            constraints: None,
            pending_info: None,
            unparsed_constraints: None,
            owner: PodOwner::among(&metadata.owner_references),
            has_controller: owner::has_controller(&metadata.owner_references),
            readiness: if unscheduled || ended {
                Readiness::Ready
            } else {
                Readiness::of(&status)
            },
            empty_dirs: Box::default(),
            index_failures: 0,
            kueue_workload: owner::kueue_workload(metadata.annotations),
            evidence: PodEvidence::default(),
            refuses_eviction: eviction::refuses_eviction(metadata.annotations),
            is_planned: false,
            stands_for_group: false,
        };
        if pod.lifetime == PodLifetime::Temporary && !ended && !submitted {
            pod.empty_dirs = mounts::empty_dirs(spec.volumes)?;
            if pod.owner.as_ref().is_some_and(|owner| owner.is("Job")) {
                pod.index_failures = eviction::index_failures(metadata.annotations);
            }
        }
        if unscheduled {
            let constraints = constraints(&spec, &status, affinity)?;
            pod.constraints = Some(Box::new(constraints));
            pod.nominated_node = status.nominated_node.to_string();
            if !submitted {
                pod.pending_info = Some(Box::new(PendingInfo::of(&metadata.created_at, &status)));
            }
        } else if !ended
            && (pod.lifetime == PodLifetime::Temporary || conventions::is_device_plugin(&pod))
        {
            pod.unparsed_constraints = Some(eviction::unparsed_constraints(&spec));
        }
        if !submitted {
            pod.evidence = PodEvidence::of(&pod, &spec, &status);
        }
        Ok(pod)
    }
}

fn lifetime(owners: &[api_json::Owner<'_>]) -> PodLifetime {
    for owner in owners {
        match &*owner.kind {
            "DaemonSet" => return PodLifetime::Daemon,
            "Node" => return PodLifetime::Static,
            _ => {}
        }
    }
    PodLifetime::Temporary
}

fn scopes(spec: &api_json::Spec<'_>, status: &api_json::Status<'_>) -> Scopes {
    let affinity = spec.affinity;
    Scopes {
        has_deadline: spec.deadline.is_set(),
        is_best_effort: match &*status.qos_class {
            "" => requests::is_best_effort(spec),
            class => class == "BestEffort",
        },
        crosses_namespaces: affinity.is_set()
            && (affinity.mentions(r#""namespaceSelector""#)
                || affinity.mentions(r#""namespaces""#)),
    }
}

pub(super) fn constraints(
    spec: &api_json::Spec<'_>,
    status: &api_json::Status<'_>,
    affinity: Affinity,
) -> Result<Constraints, Error> {
    let mut spread: Vec<Spread> = spec.topology_spread_constraints.read()?;
    spread.retain(|constraint| constraint.when_unsatisfiable == "DoNotSchedule");
    let named = requests::of_containers(spec, status).0;
    Ok(Constraints {
        node_selector: spec.node_selector.read()?,
        node_affinity: affinity.node_affinity.unwrap_or_default(),
        pod_affinity_terms: affinity.pod_affinity.unwrap_or_default().required,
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
fn host_ports(spec: &api_json::Spec<'_>) -> Vec<HostPort> {
    let sidecars = spec
        .init_containers
        .iter()
        .filter(|container| container.is_sidecar());
    let mut host_ports = Vec::new();
    for container in sidecars.chain(&spec.containers) {
        for port in &container.ports {
            let number = if port.host_port <= 0 && spec.host_network {
                port.container_port
            } else {
                port.host_port
            };
            if number > 0 {
                host_ports.push(HostPort {
                    port: number,
                    protocol: or_default(&port.protocol, "TCP"),
                    address: or_default(&port.host_ip, "0.0.0.0"),
                });
            }
        }
    }
    host_ports
}
