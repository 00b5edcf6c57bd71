//! Finds the DeviceClass that serves an extended resource, such as `nvidia.com/gpu`, on nodes that
//! have no device plugin for the resource.
//!
//! Follows `pkg/scheduler/framework/plugins/dynamicresources/extendeddynamicresources.go`, and
//! `k8s.io/dynamic-resource-allocation/deviceclass/extendedresourcecache`.

use super::demand::Choice;
use crate::Destination;
use crate::scheduling::PodInfo;
use slotwise_cluster::device_claims::DeviceClaim;
use slotwise_cluster::inventory::Answer;
use slotwise_cluster::stores::Lister;
use slotwise_cluster::stores::devices::DeviceClass;
use slotwise_cluster::version::{Feature, FeatureState};
use slotwise_cluster::{Cluster, Resource};
use std::cmp::Reverse;

/// Every DeviceClass also serves the resource that has this prefix and the name of the class.
const IMPLICIT_PREFIX: &str = "deviceclass.resource.kubernetes.io/";

/// Returns the DeviceClass that serves the resource, if the feature gate is on.
pub fn class_for<'a>(resource: &Resource, lister: Lister<'a>) -> Option<&'a DeviceClass> {
    if let Some(name) = resource.name().strip_prefix(IMPLICIT_PREFIX) {
        return lister.get::<DeviceClass>("", name).found();
    }
    if !resource.is_extended() {
        return None;
    }
    lister
        .all::<DeviceClass>()
        .filter(|class| class.spec.extended_resource == resource.name())
        .max_by_key(|class| {
            // A class without a timestamp is about to be created, so it is the newest.
            let created_at = &class.metadata.created_at;
            (
                created_at.is_empty(),
                created_at,
                Reverse(&class.metadata.name),
            )
        })
}

/// Whether the API server has the gate `DRAExtendedResource` on. With the gate off, the API server
/// drops `extendedResourceName`, so a stored class that has the field is evidence.
pub fn is_enabled(cluster: &Cluster) -> bool {
    let mut classes = cluster.stores().table::<DeviceClass>().iter();
    classes.any(|class| !class.spec.extended_resource.is_empty()) || is_proven(cluster)
}

/// Whether the scheduler has the gate on too, by default or as a running pod shows.
pub fn is_proven(cluster: &Cluster) -> bool {
    let mut claims = cluster.pods().flat_map(|pod| &pod.device_claims);
    matches!(
        cluster.feature(Feature::DraExtendedResource),
        FeatureState::On
    ) || claims.any(|claim| !claim.extended_resource.is_empty())
}

/// Gives the pod a claim for each of its resources that a DeviceClass with devices serves.
pub fn add_claims(pod_info: &mut PodInfo, destination: Destination<'_>) {
    let Some(cluster) = destination.cluster else {
        return;
    };
    // Only the scheduler creates such a claim.
    if pod_info.skips_scheduler() {
        return;
    }
    for (resource, _) in &pod_info.needs {
        if let Some(class) = class_for(resource, destination.lister)
            && !pod_info.pod.has_class_for(resource)
            && is_enabled(cluster)
            && may_have_devices(class, cluster)
        {
            pod_info.pod.device_claims.push(DeviceClaim {
                class: class.metadata.name.clone(),
                extended_resource: resource.name().to_owned(),
                ..DeviceClaim::default()
            });
        }
    }
}

fn may_have_devices(class: &DeviceClass, cluster: &Cluster) -> bool {
    let inventory = cluster.inventory();
    let choice = Choice::of_class(class, 1, &inventory);
    let mut devices = inventory.devices.iter();
    devices.any(|device| choice.answer(device) != Answer::No)
}
