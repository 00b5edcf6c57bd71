//! How stock Determined counts a pool's slots. Its rules are not the scheduler's, so its pages may
//! show a different number from the slots that tasks can use.
//!
//! Follows `getNodeResourcePoolMapping` in `master/internal/rm/kubernetesrm/jobs.go`.

use super::master::{Master, Pool, spec_key};
use slotwise_api::Device;
use slotwise_cluster::constraints::{Constraints, Taint, Toleration};
use slotwise_cluster::{Node, Resource};
use slotwise_document::{Span, YamlNode};
use slotwise_engine::scheduling::{PodInfo, node_affinity, taint_toleration};

/// The conditions under which stock Determined counts a node in a pool.
pub struct StockCount {
    pub constraints: Constraints,
    /// The span of the pod spec for one slot, if the pool has its own and does not inherit it.
    pub own_spec: Option<Span>,
}

impl StockCount {
    /// Returns `None` if the pool has no valid slots on Kubernetes.
    pub(super) fn new(master: &Master, pool: &Pool) -> Option<StockCount> {
        let on_gpus = pool.manager.slot().ok()?.resource != Resource::CPU;
        let read = |level: &YamlNode, device: Device| {
            let spec = level.get("task_container_defaults").get(spec_key(device));
            PodInfo::written(spec).unwrap_or_default().constraints
        };
        let device = if on_gpus && pool.has_own_spec(Device::Gpu) {
            Device::Gpu
        } else {
            Device::Cpu
        };
        let mut constraints = read(&pool.node, device);
        let tolerations = &mut constraints.tolerations;
        let siblings = master
            .pools
            .iter()
            .filter(|other| other.manager.name == pool.manager.name);
        if !pool.has_own_spec(Device::Cpu)
            && !pool.has_own_spec(Device::Gpu)
            && siblings.count() == 1
        {
            let top = if on_gpus { Device::Gpu } else { Device::Cpu };
            *tolerations = read(&master.root, top).tolerations;
            tolerations.push(toleration("nvidia.com/gpu", "Equal", "present"));
            tolerations.push(toleration("amd.com/gpu", "Equal", "present"));
        } else if pool.has_own_spec(device) {
            tolerations.extend(read(&master.root, device).tolerations);
        }
        tolerations.push(toleration(
            "DeletionCandidateOfClusterAutoscaler",
            "Exists",
            "",
        ));
        let own_spec = match master.default_spec(pool, 1, false) {
            (Some(device), spec) if pool.has_own_spec(device) => Some(spec.span),
            _ => None,
        };
        Some(StockCount {
            constraints,
            own_spec,
        })
    }

    /// Whether stock Determined counts with the same `nodeSelector` and required node affinity as
    /// the pod has.
    pub fn selects_like(&self, pod: &Constraints) -> bool {
        self.constraints.node_selector == pod.node_selector
            && self.constraints.node_affinity.required == pod.node_affinity.required
    }

    pub fn selects(&self, node: &Node) -> bool {
        node_affinity::admits(&self.constraints, node)
    }

    /// The taints, of any effect, because of which stock Determined does not count the node.
    pub fn untolerated<'a>(&self, node: &'a Node) -> impl Iterator<Item = &'a Taint> {
        let tolerations = &self.constraints.tolerations;
        let taints = node.taints.iter();
        taints.filter(|taint| !taint_toleration::is_tolerated(tolerations, taint))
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
