//! Whether the API server runs ExtendedResourceToleration, which lets a pod tolerate the taint of a resource that it asks for.

use super::Destination;

pub fn is_on(to: Destination<'_>) -> bool {
    to.settings.extended_resource_toleration
}

/// The settings say so, or the cluster shows it. Otherwise it is an assumption.
pub fn is_known(_to: Destination<'_>) -> bool {
    false
}
