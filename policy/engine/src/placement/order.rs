//! The order in which to place a file's workloads. The scheduler tries a pod again once a pod that its
//! affinity selects is bound, so a workload may follow one that is written after it.
//!
//! Follows Kubernetes 1.34, `isSchedulableAfterPodChange` in `pkg/scheduler/framework/plugins/interpodaffinity`.

use crate::scheduling::{PodInfo, matches_affinity};
use slotwise_cluster::Cluster;

/// Returns the workloads' positions in the order of the file, except that each workload comes after
/// the workloads that its required pod affinity selects. Each workload is a list of its pods.
pub fn by_affinity(workloads: &[Vec<&PodInfo>], cluster: &Cluster) -> Vec<usize> {
    let mut sorter = Sorter {
        workloads,
        cluster,
        is_visited: vec![false; workloads.len()],
        order: Vec::new(),
    };
    for position in 0..workloads.len() {
        sorter.visit(position);
    }
    sorter.order
}

struct Sorter<'a> {
    workloads: &'a [Vec<&'a PodInfo>],
    cluster: &'a Cluster,
    is_visited: Vec<bool>,
    order: Vec<usize>,
}

impl Sorter<'_> {
    fn visit(&mut self, position: usize) {
        let (workloads, cluster) = (self.workloads, self.cluster);
        let (Some(pods), Some(is_visited @ false)) =
            (workloads.get(position), self.is_visited.get_mut(position))
        else {
            return;
        };
        *is_visited = true;
        for pod in pods {
            let selects = |others: &[&PodInfo]| {
                let mut others = others.iter();
                others.any(|other| matches_affinity(pod, &other.pod, cluster))
            };
            // A pod that selects a pod of its own workload needs no other workload.
            if pod.constraints.pod_affinity_terms.is_empty() || selects(pods) {
                continue;
            }
            for (other_position, others) in workloads.iter().enumerate() {
                if selects(others) {
                    self.visit(other_position);
                }
            }
        }
        self.order.push(position);
    }
}
