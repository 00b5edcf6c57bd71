//! The NodeResourcesFit filter rejects a node that has too little left of a resource that the pod
//! requests. The number of pods is treated as one more resource, of which each pod requests 1.
//!
//! Follows Kubernetes 1.34, `pkg/scheduler/framework/plugins/noderesources/fit.go`.

use crate::scheduling::{Filters, PodInfo, Rejection};
use slotwise_cluster::{Node, NodeUsage, Resource, Resources};

pub fn filter(
    _filters: &Filters,
    pod_info: &PodInfo,
    node: &Node,
    usage: &NodeUsage,
    out: &mut Vec<Rejection<'_>>,
) {
    for (position, (resource, amount)) in pod_info.needs.iter().enumerate() {
        if *amount > available(resource, node, &usage.requested)
            && !pod_info.pod.gets_from_class(resource, node)
        {
            out.push(Rejection::Resource(position));
        }
    }
}

/// Returns how much of the resource is left. The amount is negative if pods request more than the
/// node has.
pub fn available(resource: &Resource, node: &Node, requested: &Resources) -> i64 {
    node.allocatable.get(resource) - requested.get(resource)
}

/// Returns how many pods with these needs fit on the node, in addition to what is already
/// `requested`.
pub fn copies(needs: &[(Resource, i64)], node: &Node, requested: &Resources) -> i64 {
    needs
        .iter()
        .map(|(resource, amount)| available(resource, node, requested).max(0) / amount)
        .min()
        .unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn rejects_each_resource_that_is_short() {
        let objects = [
            node("a"),
            pod("running")
                .on("a")
                .requests(json!({"cpu": "30", GPU: 5})),
            pod("finished")
                .on("a")
                .gpus(3)
                .with("status.phase", "Succeeded"),
        ];
        // A pod's needs are in the order `cpu`, `pods`, and then extended resources.
        let cases = [
            (json!({"cpu": "2", GPU: 3}), vec![]),
            (
                json!({"cpu": "2001m", GPU: 3}),
                vec![Rejection::Resource(0)],
            ),
            (json!({"cpu": "2", GPU: 4}), vec![Rejection::Resource(2)]),
            (
                json!({"cpu": "3", GPU: 4}),
                vec![Rejection::Resource(0), Rejection::Resource(2)],
            ),
            (json!({"example.com/fpga": 1}), vec![Rejection::Resource(1)]),
            (json!({"example.com/fpga": 0}), vec![]),
        ];
        for (requests, expected) in cases {
            let incoming = pod("new").requests(requests.clone());
            assert_rejections(&requests.to_string(), &objects, &incoming, &[expected]);
        }
    }

    #[test]
    fn counts_pods_as_a_resource() {
        for (most, expected) in [("2", vec![]), ("1", vec![Rejection::Resource(0)])] {
            let objects = [
                node("a").with("status.allocatable.pods", most),
                pod("running").on("a"),
            ];
            assert_rejections(most, &objects, &pod("new"), &[expected]);
        }
    }
}
