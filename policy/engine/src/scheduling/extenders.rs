//! Removes the requests that a GPU-sharing scheduler extender handles, and that no node lists.
//!
//! Such a scheduler is configured to ignore these resources. Extenders are in Kubernetes 1.34,
//! `pkg/scheduler/extender.go`.

use super::PodInfo;
use crate::Destination;
use slotwise_cluster::{Cluster, Resource};

/// Matches names such as `nvidia.com/gpumem`, `nvidia.com/gpucores` and `volcano.sh/vgpu-memory`.
fn is_part_of_a_device(resource: &Resource) -> bool {
    let name = resource.name().rsplit('/').next().unwrap_or_default();
    resource.is_extended()
        && !resource.is_gpu_device()
        && ["mem", "core", "priority"]
            .iter()
            .any(|part| name.contains(part))
}

fn is_managed_by_extender(resource: &Resource, cluster: &Cluster) -> bool {
    is_part_of_a_device(resource)
        && cluster.nodes().any(|node| node.hardware.has_extender)
        && cluster
            .nodes()
            .all(|node| node.allocatable.get(resource) == 0)
}

/// Removes the extender's resources from the pod's needs.
pub fn leave_out(pod: &mut PodInfo, destination: Destination<'_>) {
    if let Some(cluster) = destination.cluster {
        pod.needs
            .retain(|(resource, _)| !is_managed_by_extender(resource, cluster));
    }
}
