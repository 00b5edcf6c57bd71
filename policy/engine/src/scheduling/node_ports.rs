//! The NodePorts plugin.

use slotwise_cluster::HostPort;

const ANY_ADDRESS: &str = "0.0.0.0";

pub fn is_taken(wanted: &HostPort, held: &[HostPort]) -> bool {
    held.iter().any(|held| {
        held.port == wanted.port
            && held.protocol == wanted.protocol
            && (held.address == wanted.address
                || held.address == ANY_ADDRESS
                || wanted.address == ANY_ADDRESS)
    })
}
