//! Rejects a node whose free room is reserved for a nominated pod. A nominated pod is a Pending pod
//! that has preempted other pods, and that waits for them to end.
//!
//! Follows Kubernetes 1.34, `RunFilterPluginsWithNominatedPods` in
//! `pkg/scheduler/framework/runtime/framework.go`.

use super::{node_ports, node_resources};
use crate::scheduling::{ClusterView, FilterReason, Filters, PodInfo, Rejection};
use foldhash::HashMap;
use slotwise_cluster::{Node, NodeUsage, Resources};

const RESERVED: FilterReason = FilterReason {
    code: "nominated",
    message: "reserved for a Pending pod that has preempted other pods",
    yields_to_preemption: true,
};

/// The reservation is reported only if no earlier filter has rejected the node.
pub fn filter(
    filters: &Filters,
    pod_info: &PodInfo,
    node: &Node,
    usage: &NodeUsage,
    out: &mut Vec<Rejection<'_>>,
) {
    if out.is_empty() && filters.nominated_pods.room(pod_info, node, usage) == Some(0) {
        out.push(Rejection::Other(&RESERVED));
    }
}

/// The nominated pods whose priority is at least the pod's own, by the name of their node.
#[derive(Clone, Default)]
pub struct NominatedPods(HashMap<String, NodeUsage>);

impl NominatedPods {
    pub fn new(pod_info: &PodInfo, view: &ClusterView<'_>) -> NominatedPods {
        let pod = &pod_info.pod;
        let mut by_node: HashMap<String, NodeUsage> = HashMap::default();
        for nominee in view.nominees() {
            let is_itself = nominee.name == pod.name && nominee.namespace == pod.namespace;
            if nominee.priority >= pod.priority && !is_itself {
                let usage = by_node.entry(nominee.nominated_node.clone()).or_default();
                usage.bind(nominee.clone());
            }
        }
        NominatedPods(by_node)
    }

    pub fn by_node(&self) -> impl Iterator<Item = (&str, &NodeUsage)> {
        self.0.iter().map(|(node, usage)| (node.as_str(), usage))
    }

    /// Returns how many copies fit beside the node's nominated pods, or `None` if it has none.
    pub fn room(&self, pod_info: &PodInfo, node: &Node, usage: &NodeUsage) -> Option<i64> {
        if self.0.is_empty() {
            return None;
        }
        let reserved = self.0.get(&node.name)?;
        let mut ports = pod_info.pod.ports.iter();
        if ports.any(|port| node_ports::is_taken(port, &reserved.ports)) {
            return Some(0);
        }
        let mut requested = Resources::clone(&usage.requested);
        requested.add_all(&reserved.requested);
        Some(node_resources::copies(
            &pod_info.needs_on(node),
            node,
            &requested,
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn reserves_room_for_a_nominated_pod_of_equal_or_higher_priority() {
        let nominee = pod("nominee").gpus(6).with("spec.priority", 10);
        let objects = [node("a"), nominee.with("status.nominatedNodeName", "a")];
        let cases = [
            (
                "lower priority",
                "new",
                0,
                4,
                vec![Rejection::Other(&RESERVED)],
            ),
            (
                "equal priority",
                "new",
                10,
                4,
                vec![Rejection::Other(&RESERVED)],
            ),
            ("higher priority", "new", 11, 4, vec![]),
            ("fits beside the nominee", "new", 0, 2, vec![]),
            ("the nominee itself", "nominee", 10, 6, vec![]),
            (
                "too large in any case",
                "new",
                0,
                9,
                vec![Rejection::Resource(1)],
            ),
        ];
        for (case, name, priority, gpus, expected) in cases {
            let incoming = pod(name).gpus(gpus).with("spec.priority", priority);
            assert_rejections(case, &objects, &incoming, &[expected]);
        }
        assert!(Rejection::Other(&RESERVED).yields_to_preemption());
    }
}
