//! The NodeResourcesFit plugin. The pod count is one more resource, of which each pod needs one.

use slotwise_cluster::{Node, Resource, Resources};

/// Negative where pods hold more than the node has.
pub fn available(resource: &Resource, node: &Node, requested: &Resources) -> i64 {
    node.allocatable.get(resource) - requested.get(resource)
}

/// How many pods with these needs fit beside what is requested.
pub fn copies(needs: &[(Resource, i64)], node: &Node, requested: &Resources) -> i64 {
    needs
        .iter()
        .map(|(resource, amount)| available(resource, node, requested).max(0) / amount)
        .min()
        .unwrap_or(0)
}
