//! Why a pod that has a node does not run, with its latest warning.

use foldhash::HashMap;
use slotwise_cluster::pod_fault::{NODE_LOST, PodFault};
use slotwise_cluster::stores::events::Event;
use slotwise_cluster::{Cluster, Kind, Pod, PodLifetime};
use std::borrow::Cow;

#[derive(Clone, Debug)]
pub struct Warning {
    pub reason: String,
    /// `None` in a snapshot, and for a viewer.
    pub message: Option<String>,
}

/// A pod that is stuck, or has failed.
#[derive(Clone, Debug)]
pub struct Fault {
    pub namespace: String,
    pub pod: String,
    pub node: String,
    /// Empty if the fault is the whole pod's.
    pub container: String,
    pub reason: String,
    pub restarts: i64,
    /// Why the container last ended. Empty if that is not known.
    pub last_reason: String,
    pub exit_code: i64,
    /// The kubelet's message about the container. `None` in a snapshot, and for a viewer.
    pub message: Option<String>,
    pub warning: Option<Warning>,
    /// Every healthy pod passes through this state, and the pod has no warning.
    pub may_be_starting: bool,
    pub are_events_loaded: bool,
    /// The pod is a DaemonSet's or a static pod, which admins look after.
    pub is_part_of_node: bool,
}

/// The latest Warning Event of each object. A namespace is indexed when it is first asked about.
pub struct Warnings<'a> {
    cluster: &'a Cluster,
    by_namespace: HashMap<&'a str, HashMap<(&'a str, &'a str), &'a Event>>,
}

impl<'a> Warnings<'a> {
    pub fn new(cluster: &'a Cluster) -> Warnings<'a> {
        Warnings {
            cluster,
            by_namespace: HashMap::default(),
        }
    }

    pub fn latest(&mut self, namespace: &'a str, kind: &'a str, name: &'a str) -> Option<Warning> {
        let events = self.cluster.stores().table::<Event>();
        let index = self.by_namespace.entry(namespace).or_insert_with(|| {
            let mut index: HashMap<(&str, &str), &Event> = HashMap::default();
            for event in events.within(namespace) {
                // Such an Event outlives the wait for a node, and the pod's own status has the same message.
                if event.reason.as_str() == "FailedScheduling" {
                    continue;
                }
                let about = (event.about.kind.as_str(), event.about.name.as_str());
                let known = index.entry(about).or_insert(event);
                if event.time() > known.time() {
                    *known = event;
                }
            }
            index
        });
        let event: &Event = index.get(&(kind, name)).copied()?;
        Some(Warning {
            reason: event.reason.as_str().to_owned(),
            message: event.message.shown(),
        })
    }

    pub fn fault(&mut self, pod: &'a Pod, fault: &PodFault) -> Fault {
        let warning = self.latest(&pod.namespace, "Pod", &pod.name);
        Fault {
            namespace: pod.namespace.clone(),
            pod: pod.name.clone(),
            node: pod.node_name.clone(),
            container: fault.container.clone(),
            reason: fault.reason.as_str().to_owned(),
            restarts: fault.restarts,
            last_reason: fault.last_reason.as_str().to_owned(),
            exit_code: fault.exit_code,
            message: fault.message.shown(),
            may_be_starting: fault.is_starting() && warning.is_none(),
            warning,
            is_part_of_node: pod.lifetime != PodLifetime::Temporary,
            are_events_loaded: self.cluster.stores().knows(Kind::Event),
        }
    }
}

/// The status of such a pod is not current.
pub fn is_on_unreachable_node(pod: &Pod, cluster: &Cluster) -> bool {
    let node = cluster
        .index_of(&pod.node_name)
        .and_then(|it| cluster.node(it));
    node.is_some_and(|node| node.is_unreachable())
}

/// `None` unless the pod has a node, and should run there but does not.
pub fn fault_of<'a>(pod: &'a Pod, cluster: &Cluster) -> Option<Cow<'a, PodFault>> {
    if pod.ended || pod.terminating || pod.node_name.is_empty() {
        return None;
    }
    if is_on_unreachable_node(pod, cluster) {
        return Some(Cow::Owned(PodFault::because(NODE_LOST)));
    }
    pod.fault.as_deref().map(Cow::Borrowed)
}

/// The reason code of a stuck pod.
pub fn stuck_reason(pod: &Pod, cluster: &Cluster) -> Option<String> {
    fault_of(pod, cluster).map(|fault| fault.reason.as_str().to_owned())
}

pub fn stuck_pod(cluster: &Cluster, pod: &Pod) -> Option<Fault> {
    let fault = fault_of(pod, cluster)?;
    Some(Warnings::new(cluster).fault(pod, &fault))
}
