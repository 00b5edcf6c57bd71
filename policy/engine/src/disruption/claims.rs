//! Whether the devices of an evicted pod's replacement can be foreseen.
//!
//! Follows Kubernetes 1.34, `pkg/controller/resourceclaim/controller.go`: the new pod gets a new ResourceClaim from each of its
//! templates, and the old pod's claims give their devices back.

use crate::placement::quota::QuotaUsage;
use crate::scheduling::dynamic_resources::{DeviceFilter, quota};
use crate::scheduling::{ClusterView, Filters, PodInfo};
use slotwise_cluster::stores::Lister;
use slotwise_cluster::{Cluster, Kind, Pod};

/// Why it is not known where the new pod gets its devices.
#[derive(Clone, Debug, PartialEq)]
pub enum ClaimDoubt {
    /// The pod names this ResourceClaim. Whether the claim keeps its devices depends on which pod comes or goes first.
    NamedClaim(String),
    NotLoaded(Kind),
    /// This ResourceQuota may have no room for the new ResourceClaim.
    Quota(String),
    /// The devices or the request use something that the scheduler's simulation lacks.
    NotSimulated,
}

impl ClaimDoubt {
    /// `new_pod` is the replacement.
    pub fn of(new_pod: &PodInfo, cluster: &Cluster) -> Option<ClaimDoubt> {
        let claims = &new_pod.pod.device_claims;
        if claims.is_empty() {
            return None;
        }
        if let Some(named) = claims.iter().find(|it| !it.claim.is_empty()) {
            return Some(ClaimDoubt::NamedClaim(named.claim.clone()));
        }
        let mut needed = vec![Kind::DeviceClass, Kind::ResourceSlice, Kind::ResourceClaim];
        if has_template(&new_pod.pod) {
            needed.push(Kind::ResourceClaimTemplate);
        }
        if let Some(kind) = needed
            .into_iter()
            .find(|kind| !cluster.stores().knows(*kind))
        {
            return Some(ClaimDoubt::NotLoaded(kind));
        }
        if let Some(name) = contested_quota(&new_pod.pod, cluster) {
            return Some(ClaimDoubt::Quota(name));
        }
        let view = ClusterView::now(cluster);
        let devices: DeviceFilter = Filters::new(new_pod, &view).devices;
        // With two copies, devices that several nodes reach are an uncertainty too.
        let is_sure = devices.uncertainties(new_pod, 2, &view).is_empty();
        (!is_sure).then_some(ClaimDoubt::NotSimulated)
    }
}

fn has_template(pod: &Pod) -> bool {
    pod.device_claims.iter().any(|it| !it.template.is_empty())
}

/// The new claim gets the share that the old claim gives back, unless the quota is exceeded already or a Pending pod
/// waits for that share.
fn contested_quota(new_pod: &Pod, cluster: &Cluster) -> Option<String> {
    let usage = QuotaUsage::new(cluster, Lister::of(Some(cluster.stores())));
    let has_rival = || {
        let mut pods = cluster.pods_in(&new_pod.namespace);
        pods.any(|pod| pod.is_in_scheduling_queue() && has_template(pod))
    };
    let limits = usage.quota_limits(&PodInfo::admitted(new_pod.clone()));
    let contested = limits
        .iter()
        .find(|limit| quota::is_key(limit.key) && (limit.used > limit.hard || has_rival()));
    Some(contested?.quota.metadata.name.clone())
}
