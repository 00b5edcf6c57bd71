//! A node together with the pods that are bound to it.
//!
//! Follows `NodeInfo` in Kubernetes 1.34, `pkg/scheduler/framework/types.go`.

use crate::{HostPort, Node, Pod, Resources};
use std::sync::Arc;

/// Some pods on one node, with the sums that the filters read.
#[derive(Clone, Debug, Default)]
pub struct NodeUsage {
    pub pods: Vec<Arc<Pod>>,
    pub requested: Resources,
    pub ports: Vec<HostPort>,
    /// The pods with required anti-affinity.
    pub pods_with_anti_affinity: Vec<Arc<Pod>>,
    /// The pods with volume claims or device claims.
    pub pods_with_claims: Vec<Arc<Pod>>,
    /// The lowest priority among the pods.
    pub lowest_priority: Option<i64>,
}

impl NodeUsage {
    pub fn bind(&mut self, pod: Arc<Pod>) {
        self.requested.add_all(&pod.requests);
        self.ports.extend_from_slice(&pod.ports);
        if !pod.pod_anti_affinity.is_empty() {
            self.pods_with_anti_affinity.push(pod.clone());
        }
        if pod.has_claims() {
            self.pods_with_claims.push(pod.clone());
        }
        self.lowest_priority = Some(self.lowest_priority.unwrap_or(i64::MAX).min(pod.priority));
        self.pods.push(pod);
    }

    /// Binds the pod if the resulting usage passes the test. Returns whether the pod was bound.
    pub fn bind_if(&mut self, pod: &Arc<Pod>, passes: impl FnOnce(&NodeUsage) -> bool) -> bool {
        let before = (self.requested.clone(), self.lowest_priority);
        self.bind(pod.clone());
        if passes(self) {
            return true;
        }
        (self.requested, self.lowest_priority) = before;
        self.ports.truncate(self.ports.len() - pod.ports.len());
        for pods in [
            &mut self.pods,
            &mut self.pods_with_anti_affinity,
            &mut self.pods_with_claims,
        ] {
            pods.pop_if(|last| Arc::ptr_eq(last, pod));
        }
        false
    }

    /// The usage of only the pods that `keep` accepts.
    pub fn with_only(&self, keep: impl Fn(&Pod) -> bool) -> NodeUsage {
        let mut usage = NodeUsage::default();
        for pod in self.pods.iter().filter(|pod| keep(pod)) {
            usage.bind(pod.clone());
        }
        usage
    }
}

/// The node is optional, because pods may arrive before their node, or outlive it.
#[derive(Clone, Debug, Default)]
pub struct NodeInfo {
    node: Option<Node>,
    /// The node as it will be once it is back in service. `None` if the node is in service now.
    recovered: Option<Box<Node>>,
    pub usage: NodeUsage,
    /// The usage of the pods that never end: DaemonSet pods and static pods.
    pub permanent: NodeUsage,
}

impl NodeInfo {
    pub fn node(&self) -> Option<&Node> {
        self.node.as_ref()
    }

    /// The node without its cordon, and without its temporary taints.
    pub fn node_in_service(&self) -> Option<&Node> {
        self.recovered.as_deref().or(self.node.as_ref())
    }

    pub fn is_in_service(&self) -> bool {
        self.recovered.is_none()
    }

    /// Returns the previous node.
    pub(super) fn set_node(&mut self, node: Option<Node>) -> Option<Node> {
        self.recovered = node.as_ref().and_then(recovered);
        std::mem::replace(&mut self.node, node)
    }

    pub(super) fn bind(&mut self, pod: Arc<Pod>) {
        if pod.is_permanent() {
            self.permanent.bind(pod.clone());
        }
        self.usage.bind(pod);
    }

    pub(super) fn unbind(&mut self, gone: &Pod) {
        self.usage = self.usage.with_only(|pod| !std::ptr::eq(pod, gone));
        if gone.is_permanent() {
            self.permanent = self.usage.with_only(Pod::is_permanent);
        }
    }
}

fn recovered(node: &Node) -> Option<Box<Node>> {
    let has_state_taint = node.taints.iter().any(|taint| taint.is_temporary());
    if !node.cordoned && !node.disabled && !has_state_taint {
        return None;
    }
    let mut recovered = Box::new(node.clone());
    recovered.cordoned = false;
    recovered.disabled = false;
    let permanent = node.taints.iter().filter(|taint| !taint.is_temporary());
    recovered.taints = permanent.cloned().collect();
    Some(recovered)
}
