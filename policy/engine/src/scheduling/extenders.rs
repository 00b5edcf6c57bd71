//! Resources that no node lists, and that a GPU-sharing extender of the scheduler hands out.

use super::PodInfo;
use crate::Destination;
use slotwise_cluster::{Cluster, Resource};

/// Such as `nvidia.com/gpumem`, `nvidia.com/gpucores` and `volcano.sh/vgpu-memory`.
fn is_part_of_a_device(resource: &Resource) -> bool {
    let name = resource.name().rsplit('/').next().unwrap_or_default();
    resource.is_extended()
        && ["mem", "core", "priority"]
            .iter()
            .any(|part| name.contains(part))
}

fn is_handed_out(resource: &Resource, cluster: &Cluster) -> bool {
    is_part_of_a_device(resource)
        && cluster.nodes().any(|node| node.hardware.has_extender)
        && cluster
            .nodes()
            .all(|node| node.allocatable.get(resource) == 0)
}

/// The scheduler is set up to ignore them.
pub fn leave_out(pod: &mut PodInfo, destination: Destination<'_>) {
    if let Some(cluster) = destination.cluster {
        pod.needs
            .retain(|(resource, _)| !is_handed_out(resource, cluster));
    }
}
