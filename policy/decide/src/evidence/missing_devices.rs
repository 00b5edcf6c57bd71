//! The nodes that would help a pod, if they offered all of their accelerators.

use super::Placed;
use crate::cause::{Cause, Never, NoNode, Wait};
use crate::pools::device_plugin::{DevicePlugins, MissingDevices};
use slotwise_cluster::constraints::Taint;

const NAMED_NODES: usize = 3;

/// `cause` is the pod's main cause.
pub fn find(placed: Placed<'_>, cause: Option<&Cause>) -> Vec<MissingDevices> {
    let resource = match cause {
        Some(Cause::Never(Never::NoNode(NoNode::TooLarge(too_large)))) => Some(&too_large.resource),
        Some(Cause::Waits(Wait::NoRoom(no_room))) if no_room.shortage.is_some() => {
            no_room.shortage.as_ref().map(|it| &it.resource)
        }
        Some(
            Cause::Waits(Wait::NoRoom(_)) | Cause::Never(Never::NoNode(NoNode::TooFewNodes { .. })),
        ) => {
            let mut resources = placed.pod.needs.iter().map(|(resource, _)| resource);
            resources.find(|resource| resource.is_gpu())
        }
        _ => None,
    };
    let Some(resource) = resource.filter(|it| it.is_gpu()) else {
        return Vec::new();
    };
    let requested = placed.pod.pod.requests.get(resource);
    let plugins = DevicePlugins::new(placed.cluster);
    let mut found = Vec::new();
    for node in placed.cluster.nodes() {
        // The plugin is not to blame on a node that is offline, or is still starting.
        if let Some(missing) = plugins.missing_on(node, resource)
            && missing.installed.is_none_or(|it| it >= requested)
            && !node.cordoned
            && !node.taints.iter().any(Taint::is_temporary)
            && placed.pod.belongs_on(node)
        {
            found.push(missing);
            if found.len() == NAMED_NODES {
                break;
            }
        }
    }
    found
}
