//! The NodePorts filter rejects a node on which a host port that the pod needs is in use.
//!
//! Follows Kubernetes 1.34, `pkg/scheduler/framework/plugins/nodeports`.

use crate::scheduling::{Filters, PodInfo, Rejection};
use slotwise_cluster::{HostPort, Node, NodeUsage};

const ANY_ADDRESS: &str = "0.0.0.0";

pub fn filter(
    _filters: &Filters,
    pod_info: &PodInfo,
    _node: &Node,
    usage: &NodeUsage,
    out: &mut Vec<Rejection<'_>>,
) {
    for (position, port) in pod_info.pod.ports.iter().enumerate() {
        if is_taken(port, &usage.ports) {
            out.push(Rejection::HostPort(position));
        }
    }
}

pub fn is_taken(wanted: &HostPort, held: &[HostPort]) -> bool {
    held.iter().any(|held| {
        held.port == wanted.port
            && held.protocol == wanted.protocol
            && (held.address == wanted.address
                || held.address == ANY_ADDRESS
                || wanted.address == ANY_ADDRESS)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn rejects_the_same_port_protocol_and_address() {
        let held = json!([{"hostPort": 80}, {"hostPort": 90, "hostIP": "127.0.0.1"}]);
        let objects = [node("a"), pod("web").on("a").container("ports", held)];
        let cases = [
            (json!([{"hostPort": 81}]), vec![]),
            (json!([{"containerPort": 80}]), vec![]),
            (
                json!([{"hostPort": 81}, {"hostPort": 80}]),
                vec![Rejection::HostPort(1)],
            ),
            (json!([{"hostPort": 80, "protocol": "UDP"}]), vec![]),
            (
                json!([{"hostPort": 80, "hostIP": "127.0.0.2"}]),
                vec![Rejection::HostPort(0)],
            ),
            (json!([{"hostPort": 90, "hostIP": "127.0.0.2"}]), vec![]),
            (
                json!([{"hostPort": 90, "hostIP": "127.0.0.1"}]),
                vec![Rejection::HostPort(0)],
            ),
            (json!([{"hostPort": 90}]), vec![Rejection::HostPort(0)]),
        ];
        for (ports, expected) in cases {
            let incoming = pod("new").container("ports", ports.clone());
            assert_rejections(&ports.to_string(), &objects, &incoming, &[expected]);
        }
    }
}
