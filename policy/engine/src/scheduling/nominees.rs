//! The room that the scheduler keeps on a node for a Pending pod that has preempted others there.

use super::{ClusterView, PodInfo, node_ports, node_resources};
use foldhash::HashMap;
use slotwise_cluster::{Node, NodeUsage, Resources};

/// By a node's name: the nominated pods that do not give way to the candidate.
#[derive(Clone, Default)]
pub struct Reserved(HashMap<String, NodeUsage>);

impl Reserved {
    pub fn new(pod_info: &PodInfo, view: &ClusterView<'_>) -> Reserved {
        let own = &pod_info.pod;
        let mut reserved = Reserved::default();
        for nominee in view.nominees() {
            let is_itself = nominee.name == own.name && nominee.namespace == own.namespace;
            if nominee.priority >= own.priority && !is_itself {
                let usage = reserved
                    .0
                    .entry(nominee.nominated_node.clone())
                    .or_default();
                usage.bind(nominee.clone());
            }
        }
        reserved
    }

    pub fn usages(&self) -> impl Iterator<Item = (&str, &NodeUsage)> {
        self.0.iter().map(|(node, usage)| (node.as_str(), usage))
    }

    /// How many copies fit beside the nominees. `None` where there are none.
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
        Some(node_resources::copies(&pod_info.needs, node, &requested))
    }
}
