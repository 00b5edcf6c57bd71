//! The storage that an unbound claim can get: free PersistentVolumes, and the capacity that CSI
//! drivers have for new volumes.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/component-helpers/storage/volume/pv_helpers.go`.

use super::area::{Area, AreaIndex};
use super::revision_cache::RevisionCache;
use crate::scheduling::selectors::selects;
use foldhash::HashMap;
use slotwise_cluster::Quantity;
use slotwise_cluster::stores::Lister;
use slotwise_cluster::stores::storage::{
    CSIStorageCapacity, PersistentVolume, PersistentVolumeClaim,
};
use std::cmp::Reverse;
use std::sync::Arc;

pub struct AvailableStorage {
    /// The free volumes, smallest first.
    pub free: Vec<PersistentVolume>,
    /// Positions in `free`, indexed by the volumes' node affinity.
    pub by_area: AreaIndex<usize>,
    /// The name of each volume whose `claimRef` waits for a claim, by the claim's namespace and
    /// name.
    reserved: HashMap<String, HashMap<String, String>>,
    /// For each StorageClass, the largest volume that can be provisioned in each area, largest
    /// first.
    pub capacities: Arc<HashMap<String, AreaIndex<Quantity>>>,
}

impl AvailableStorage {
    pub fn of(lister: Lister<'_>) -> Arc<AvailableStorage> {
        static CACHE: RevisionCache<AvailableStorage> = RevisionCache::new();
        let revisions = [
            lister.loaded.table::<PersistentVolume>().revision(),
            lister.own.table::<PersistentVolume>().revision(),
            lister.loaded.table::<CSIStorageCapacity>().revision(),
        ];
        CACHE.get(revisions, || AvailableStorage::new(lister))
    }

    fn new(lister: Lister<'_>) -> AvailableStorage {
        let loaded = lister.loaded.table::<PersistentVolume>();
        let own = lister.own.table::<PersistentVolume>().iter();
        // Applying an existing volume again does not free it.
        let new = own.filter(|volume| loaded.get("", &volume.metadata.name).is_none());
        let mut free = Vec::new();
        let mut reserved: HashMap<String, HashMap<String, String>> = HashMap::default();
        for volume in loaded
            .iter()
            .chain(new)
            .filter(|volume| is_available(volume))
        {
            match &volume.spec.claim {
                None => free.push(volume.clone()),
                Some(claim) => {
                    let of_namespace = reserved.entry(claim.namespace.clone()).or_default();
                    of_namespace.insert(claim.name.clone(), volume.metadata.name.clone());
                }
            }
        }
        free.sort_by_key(PersistentVolume::size);
        AvailableStorage {
            by_area: AreaIndex::new(free.iter().map(Area::of_volume).zip(0..)),
            free,
            reserved,
            capacities: capacities(lister),
        }
    }

    pub fn reserved_for(&self, namespace: &str, claim: &str) -> Option<&str> {
        Some(self.reserved.get(namespace)?.get(claim)?)
    }

    /// Returns the names of the claims in a namespace for which a volume is reserved.
    pub fn awaited_in(&self, namespace: &str) -> impl Iterator<Item = &str> {
        let claims = self
            .reserved
            .get(namespace)
            .into_iter()
            .flat_map(HashMap::keys);
        claims.map(String::as_str)
    }
}

fn capacities(lister: Lister<'_>) -> Arc<HashMap<String, AreaIndex<Quantity>>> {
    static CAPACITIES: RevisionCache<HashMap<String, AreaIndex<Quantity>>> = RevisionCache::new();
    let table = lister.loaded.table::<CSIStorageCapacity>();
    CAPACITIES.get([table.revision(), 0, 0], || {
        let mut by_class: HashMap<&str, Vec<(Area, Quantity)>> = HashMap::default();
        for each in table.iter() {
            let offers = by_class.entry(&each.class).or_default();
            let area = each.topology.as_ref().map(Area::of_selector);
            offers.extend(area.zip(each.largest.or(each.capacity)));
        }
        let by_area = |(class, mut offers): (&str, Vec<(Area, Quantity)>)| {
            offers.sort_by_key(|(_, largest)| Reverse(*largest));
            (class.to_owned(), AreaIndex::new(offers.into_iter()))
        };
        by_class.into_iter().map(by_area).collect()
    })
}

/// A volume that is not applied yet has no phase, and counts as available.
fn is_available(volume: &PersistentVolume) -> bool {
    let is_unbound = matches!(&*volume.status.phase, "" | "Pending" | "Available");
    is_unbound && volume.metadata.deleted_at.is_empty()
}

/// Checks size, modes and attributes class. Even a volume that is reserved for the claim must pass
/// these checks.
pub fn can_hold(volume: &PersistentVolume, claim: &PersistentVolumeClaim) -> bool {
    let (has, wants) = (&volume.spec, &claim.spec);
    volume.size() >= claim.size()
        && (has.volume_mode == "Block") == (wants.volume_mode == "Block")
        && has.attributes_class == wants.attributes_class
        && wants
            .access_modes
            .iter()
            .all(|mode| has.access_modes.contains(mode))
}

/// Whether a claim of this StorageClass may be bound to the free volume.
pub fn suits(volume: &PersistentVolume, claim: &PersistentVolumeClaim, class: &str) -> bool {
    let selector = claim.spec.selector.as_ref();
    volume.class() == class
        && can_hold(volume, claim)
        && (selector.is_none() || selects(selector, &volume.metadata.labels))
}
