//! Stock Determined counts a pool's slots by rules of its own, so its pages may show other numbers.

use super::master::{Master, spec_key};
use slotwise_api::Device;
use slotwise_cluster::constraints::{Constraints, Taint, Toleration};
use slotwise_cluster::{Node, Resource};
use slotwise_document::{Span, YamlNode};
use slotwise_engine::scheduling::{PodInfo, node_affinity, taint_toleration};

/// What stock Determined asks of a node before it counts it.
pub struct StockCount {
    pub constraints: Constraints,
    /// The spec of the pool's one-slot pod, if it is the pool's own.
    pub own_spec: Option<Span>,
}

impl Master {
    pub fn stock_count(&self, pool: usize) -> Option<StockCount> {
        let pool = self.pools.get(pool)?;
        let on_gpus = pool.manager.slot().ok()?.resource != Resource::CPU;
        let read = |level: &YamlNode, device: Device| {
            let spec = level.get("task_container_defaults").get(spec_key(device));
            PodInfo::written(spec).unwrap_or_default().constraints
        };
        let device = if on_gpus && pool.owns(Device::Gpu) {
            Device::Gpu
        } else {
            Device::Cpu
        };
        let mut constraints = read(&pool.node, device);
        let tolerations = &mut constraints.tolerations;
        let siblings = self
            .pools
            .iter()
            .filter(|other| other.manager.name == pool.manager.name);
        if !pool.owns(Device::Cpu) && !pool.owns(Device::Gpu) && siblings.count() == 1 {
            let top = if on_gpus { Device::Gpu } else { Device::Cpu };
            *tolerations = read(&self.root, top).tolerations;
            tolerations.push(toleration("nvidia.com/gpu", "Equal", "present"));
            tolerations.push(toleration("amd.com/gpu", "Equal", "present"));
        } else if pool.owns(device) {
            tolerations.extend(read(&self.root, device).tolerations);
        }
        tolerations.push(toleration(
            "DeletionCandidateOfClusterAutoscaler",
            "Exists",
            "",
        ));
        let own_spec = match self.spec(pool, 1, false) {
            (Some(device), spec) if pool.owns(device) => Some(spec.span),
            _ => None,
        };
        Some(StockCount {
            constraints,
            own_spec,
        })
    }
}

fn toleration(key: &str, operator: &str, value: &str) -> Toleration {
    Toleration {
        key: key.into(),
        operator: operator.into(),
        value: value.into(),
        ..Toleration::default()
    }
}

impl StockCount {
    pub fn selects_like(&self, pod: &Constraints) -> bool {
        self.constraints.node_selector == pod.node_selector
            && self.constraints.node_affinity.required == pod.node_affinity.required
    }

    pub fn selects(&self, node: &Node) -> bool {
        node_affinity::admits(&self.constraints, node)
    }

    /// A taint of any effect for which it leaves the node out. State taints only come and go.
    pub fn untolerated<'a>(&self, node: &'a Node) -> Option<&'a Taint> {
        let is_tolerated =
            |taint: &Taint| taint_toleration::is_tolerated(&self.constraints.tolerations, taint);
        node.taints
            .iter()
            .find(|taint| !is_tolerated(taint) && !taint.is_state())
    }
}
