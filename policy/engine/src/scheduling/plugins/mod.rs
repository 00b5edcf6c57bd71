//! The scheduler's filters, with one module for each. The modules are named as the Kubernetes
//! documentation names the plugins.
//!
//! To add a filter:
//!
//! 1. Copy `node_name.rs` if the filter reads only the pod and the node. Copy `node_ports.rs` if it
//!    also reads the pods that are on the node.
//! 2. In the new file, declare a [`FilterReason`](super::FilterReason) constant, and push
//!    `Rejection::Other(&YOUR_REASON)` to reject a node. `nominated_pods.rs` has an example.
//! 3. Add `pub mod your_filter;` to the matching part of the list at the end of this file.
//!
//! Verdicts, pool counts, preemption and scale-up then all use the filter. If copies of one pod use
//! up what the filter checks, as they do with host ports, also limit them in [`Filters::room`].

use super::{Filters, PodInfo, Rejection};
use slotwise_cluster::{Node, NodeUsage};

/// Declares each module, and calls each module's `filter` function in the order of the list.
/// These are direct calls, because this is the hottest loop in Slotwise.
macro_rules! filters {
    (
        node_only { $(pub mod $node_only:ident;)* }
        with_other_pods { $(pub mod $with_other_pods:ident;)* }
    ) => {
        $(pub mod $node_only;)*
        $(pub mod $with_other_pods;)*

        /// Runs the filters that read only the pod and the node, and adds their rejections to `out`.
        pub fn node_rejections<'a>(pod_info: &PodInfo, node: &'a Node, out: &mut Vec<Rejection<'a>>) {
            $($node_only::filter(pod_info, node, out);)*
        }

        /// Runs the other filters, and adds their rejections to `out`.
        #[inline]
        pub(super) fn run_with_other_pods<'a>(
            filters: &Filters,
            pod_info: &PodInfo,
            node: &'a Node,
            usage: &NodeUsage,
            out: &mut Vec<Rejection<'a>>,
        ) {
            $($with_other_pods::filter(filters, pod_info, node, usage, out);)*
        }
    };
}

// A report lists a node's rejections in this order.
filters! {
    node_only {
        pub mod node_unschedulable;
        pub mod disabled_node;
        pub mod node_name;
        pub mod taint_toleration;
        pub mod node_affinity;
    }
    with_other_pods {
        pub mod node_ports;
        pub mod node_resources;
        pub mod nominated_pods;
        pub mod inter_pod_affinity;
        pub mod pod_topology_spread;
        pub mod volume_binding;
        pub mod dynamic_resources;
        pub mod hami;
        pub mod kubelet;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn a_node_reports_every_rejection_in_the_order_of_the_list() {
        let port = json!([{"containerPort": 80, "hostPort": 80}]);
        let objects = [
            node("a")
                .label("kubernetes.io/os", "linux")
                .with("spec.unschedulable", true),
            pod("web")
                .on("a")
                .label("app", "web")
                .container("ports", port.clone()),
        ];
        let incoming = pod("new")
            .gpus(9)
            .container("ports", port)
            .with("spec.nodeSelector.zone", "x")
            .with("spec.os.name", "windows")
            .pod_term("podAntiAffinity", "web", HOSTNAME);
        let expected = vec![
            Rejection::Cordoned,
            Rejection::Selector(0),
            Rejection::HostPort(0),
            Rejection::Resource(1),
            Rejection::PodAntiAffinity,
            Rejection::Kubelet(kubelet::KubeletRejection::OtherSystem),
        ];
        assert_rejections("one node", &objects, &incoming, &[expected]);
    }
}
