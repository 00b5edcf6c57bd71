//! The pods of an admitted workload. Quota does not mean that a node has room for them.
//!
//! Follows `FromAssignment` in Kueue 0.19.2, `pkg/podset/podset.go`.

use super::{Assignment, QueuedWorkload};
use crate::placement;
use crate::scheduling::{ClusterView, PodInfo};
use slotwise_cluster::Pod;
use slotwise_cluster::constraints::Constraints;
use slotwise_cluster::stores::queues::ResourceFlavor;

/// Adds the node selector and the tolerations that Kueue gives each pod of the flavor.
pub fn add_flavor(constraints: &mut Constraints, flavor: &ResourceFlavor) {
    for (key, value) in flavor.spec.labels.iter() {
        if constraints.node_selector.value(key).is_none() {
            constraints.node_selector.push(key, value);
        }
    }
    constraints
        .tolerations
        .extend_from_slice(&flavor.spec.tolerations);
}

/// Whether each pod set, taken alone, finds nodes with the requests and constraints that Kueue sees.
pub fn pods_find_nodes(
    workload: &QueuedWorkload,
    assignment: &Assignment<'_>,
    view: &ClusterView<'_>,
    extended_resource_toleration: bool,
) -> bool {
    workload
        .pod_sets
        .iter()
        .zip(&assignment.pod_sets)
        .all(|(set, assigned)| {
            let mut constraints = set.constraints.clone();
            for flavor in assigned.distinct_flavors() {
                add_flavor(&mut constraints, flavor);
            }
            let pod = PodInfo::admitted(Pod {
                requests: set.requests.clone(),
                constraints: Some(Box::new(constraints)),
                ..Pod::default()
            });
            let pod = pod.submitted(extended_resource_toleration);
            let nodes = view.cluster().indexes().iter().copied();
            placement::copies(&pod, view, nodes, assigned.count) >= assigned.count
        })
}
