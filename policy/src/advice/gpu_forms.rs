//! GPUs that are there, but not under the name or in the form that a pod asks for.

use super::Subject;
use crate::cluster::Resource;

/// A sentence on what the pod's nodes offer in place of a resource of which they have too little.
pub fn offered_instead(_subject: Subject<'_>, _resource: &Resource) -> Option<String> {
    None
}

/// What one unit of the resource is on the pod's nodes, where that is less than a GPU.
pub fn unit_of(_subject: Subject<'_>, _resource: &Resource) -> Option<String> {
    None
}
