//! The NodeResourcesFit plugin. The pod count is one more resource, of which each pod needs one.

use crate::cluster::{Machine, Resource, Resources};

/// Negative where pods hold more than the node has.
pub fn available(resource: &Resource, machine: &Machine, requested: &Resources) -> i64 {
    machine.allocatable.get(resource) - requested.get(resource)
}

/// How many pods with these needs fit beside what is requested.
pub fn copies(needs: &[(Resource, i64)], machine: &Machine, requested: &Resources) -> i64 {
    needs
        .iter()
        .map(|(resource, amount)| available(resource, machine, requested).max(0) / amount)
        .min()
        .unwrap_or(0)
}
