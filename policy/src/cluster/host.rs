//! A node's name in a cluster: the node itself, and the pods that are bound to it.

use super::{HostPort, Machine, Pod, Resources};
use std::sync::Arc;

/// Some pods on one node, with the sums that the filters read.
#[derive(Clone, Debug, Default)]
pub struct Load {
    pub pods: Vec<Arc<Pod>>,
    pub requested: Resources,
    pub ports: Vec<HostPort>,
    /// The pods with required anti-affinity.
    pub repellers: Vec<Arc<Pod>>,
    /// The pods with volume claims or device claims.
    pub claimants: Vec<Arc<Pod>>,
    /// The least of the pods' priorities.
    pub lowest_priority: Option<i64>,
}

impl Load {
    pub fn bind(&mut self, pod: Arc<Pod>) {
        self.requested.add_all(&pod.requests);
        self.ports.extend_from_slice(&pod.ports);
        if !pod.repels.is_empty() {
            self.repellers.push(pod.clone());
        }
        if pod.has_claims() {
            self.claimants.push(pod.clone());
        }
        self.lowest_priority = Some(self.lowest_priority.unwrap_or(i64::MAX).min(pod.priority));
        self.pods.push(pod);
    }

    /// Binds the pod if the load then passes the test, and returns whether it did.
    pub fn bind_if(&mut self, pod: &Arc<Pod>, passes: impl FnOnce(&Load) -> bool) -> bool {
        let before = (self.requested.clone(), self.lowest_priority);
        self.bind(pod.clone());
        if passes(self) {
            return true;
        }
        (self.requested, self.lowest_priority) = before;
        self.ports.truncate(self.ports.len() - pod.ports.len());
        for pods in [&mut self.pods, &mut self.repellers, &mut self.claimants] {
            pods.pop_if(|last| Arc::ptr_eq(last, pod));
        }
        false
    }

    /// The load that some of its pods would be.
    pub fn with_only(&self, keep: impl Fn(&Pod) -> bool) -> Load {
        let mut load = Load::default();
        for pod in self.pods.iter().filter(|pod| keep(pod)) {
            load.bind(pod.clone());
        }
        load
    }
}

/// Pods may arrive before their node, or outlive it.
#[derive(Clone, Debug, Default)]
pub struct Host {
    machine: Option<Machine>,
    /// The node as it is once it is back, if it is offline now.
    recovered: Option<Box<Machine>>,
    pub load: Load,
    /// The part of the load that never ends.
    pub lasting: Load,
}

impl Host {
    pub fn machine(&self) -> Option<&Machine> {
        self.machine.as_ref()
    }

    /// The node without its cordon, and without the taints that only tell its state.
    pub fn machine_in_service(&self) -> Option<&Machine> {
        self.recovered.as_deref().or(self.machine.as_ref())
    }

    /// Returns the node that was here.
    pub(super) fn set_machine(&mut self, machine: Option<Machine>) -> Option<Machine> {
        self.recovered = machine.as_ref().and_then(recovered);
        std::mem::replace(&mut self.machine, machine)
    }

    pub(super) fn bind(&mut self, pod: Arc<Pod>) {
        if pod.is_lasting() {
            self.lasting.bind(pod.clone());
        }
        self.load.bind(pod);
    }

    pub(super) fn unbind(&mut self, gone: &Pod) {
        self.load = self.load.with_only(|pod| !std::ptr::eq(pod, gone));
        if gone.is_lasting() {
            self.lasting = self.load.with_only(Pod::is_lasting);
        }
    }
}

fn recovered(machine: &Machine) -> Option<Box<Machine>> {
    let has_state_taint = machine.taints.iter().any(|taint| taint.is_state());
    if !machine.cordoned && !machine.disabled && !has_state_taint {
        return None;
    }
    let mut recovered = Box::new(machine.clone());
    recovered.cordoned = false;
    recovered.disabled = false;
    let lasting = machine.taints.iter().filter(|taint| !taint.is_state());
    recovered.taints = lasting.cloned().collect();
    Some(recovered)
}
