//! Finds the claims whose names cannot matter to the scheduler.
//!
//! A claim is fresh if it has no volume or devices yet, one pod alone uses it, and no PersistentVolume is reserved for
//! it. Two fresh claims that request the same rule out the same nodes.

use crate::device_claims::DeviceClaim;
use crate::mounts::{ClaimCreator, Mount};
use crate::stores::devices::ResourceClaim;
use crate::stores::storage::{PersistentVolume, PersistentVolumeClaim};
use crate::{Cluster, Pod};
use foldhash::HashMap;

/// How many pods and volumes name each claim, by the claim's namespace and name.
type Mentions<'a> = HashMap<(&'a str, &'a str), usize>;

pub struct FreshClaims<'a> {
    cluster: &'a Cluster,
    of_volumes: Mentions<'a>,
    of_devices: Mentions<'a>,
}

impl<'a> FreshClaims<'a> {
    pub fn new(cluster: &'a Cluster) -> FreshClaims<'a> {
        let (mut of_volumes, mut of_devices) = (Mentions::default(), Mentions::default());
        for pod in cluster.pods() {
            for mount in &pod.mounts {
                *of_volumes
                    .entry((&pod.namespace, &mount.claim))
                    .or_default() += 1;
            }
            for claim in &pod.device_claims {
                *of_devices
                    .entry((&pod.namespace, &claim.claim))
                    .or_default() += 1;
            }
        }
        for volume in cluster.stores().table::<PersistentVolume>().iter() {
            if let Some(claim) = &volume.spec.claim {
                *of_volumes
                    .entry((&claim.namespace, &claim.name))
                    .or_default() += 1;
            }
        }
        FreshClaims {
            cluster,
            of_volumes,
            of_devices,
        }
    }

    /// The volume's claim as JSON, without its name. `None` unless the claim is fresh.
    pub fn of_mount(&self, pod: &Pod, mount: &Mount) -> Option<String> {
        let claims = self.cluster.stores().table::<PersistentVolumeClaim>();
        let claim = claims.get(&pod.namespace, &mount.claim)?;
        let mentions = self.of_volumes.get(&(&pod.namespace, &mount.claim));
        if mentions != Some(&1) || !claim.spec.volume_name.is_empty() {
            return None;
        }
        let mut owners = claim.metadata.owners.iter();
        let is_owned = owners.any(|owner| owner.kind == "Pod" && owner.name == pod.name);
        if mount.maker != ClaimCreator::User && !is_owned {
            return None;
        }
        let mut unnamed = claim.clone();
        unnamed.metadata.name.clear();
        unnamed.metadata.owners.clear();
        serde_json::to_string(&unnamed).ok()
    }

    /// The ResourceClaim as JSON, without its name. `None` unless the claim is fresh.
    pub fn of_device_claim(&self, pod: &Pod, named: &DeviceClaim) -> Option<String> {
        let claims = self.cluster.stores().table::<ResourceClaim>();
        let claim = claims.get(&pod.namespace, &named.claim)?;
        let mentions = self.of_devices.get(&(&pod.namespace, &named.claim));
        if mentions != Some(&1) || claim.status.allocation.is_some() {
            return None;
        }
        let mut unnamed = claim.clone();
        unnamed.metadata.name.clear();
        serde_json::to_string(&unnamed).ok()
    }
}
