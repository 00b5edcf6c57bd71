//! What an unbound claim can get: the volumes that are free, and the room that drivers have for new ones.

use super::area::{Area, Atlas};
use super::memo::Memo;
use crate::scheduling::selectors::selects;
use foldhash::HashMap;
use slotwise_cluster::Quantity;
use slotwise_cluster::records::Lister;
use slotwise_cluster::records::storage::{
    CSIStorageCapacity, PersistentVolume, PersistentVolumeClaim,
};
use std::cmp::Reverse;
use std::sync::Arc;

pub struct Stock {
    /// The smallest first.
    pub free: Vec<PersistentVolume>,
    /// Positions in `free`.
    pub atlas: Atlas<usize>,
    /// By namespace and claim: a volume that names the claim, and waits for it.
    reserved: HashMap<String, HashMap<String, String>>,
    /// By class: the largest volume that can be made in each area, the largest first.
    pub capacities: Arc<HashMap<String, Atlas<Quantity>>>,
}

impl Stock {
    pub fn of(lister: Lister<'_>) -> Arc<Stock> {
        static STOCKS: Memo<Stock> = Memo::new();
        let revisions = [
            lister.loaded.table::<PersistentVolume>().revision(),
            lister.own.table::<PersistentVolume>().revision(),
            lister.loaded.table::<CSIStorageCapacity>().revision(),
        ];
        STOCKS.get(revisions, || Stock::new(lister))
    }

    fn new(lister: Lister<'_>) -> Stock {
        let loaded = lister.loaded.table::<PersistentVolume>();
        let own = lister.own.table::<PersistentVolume>().iter();
        // To apply a volume again does not free it.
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
        Stock {
            atlas: Atlas::new(free.iter().map(Area::of_volume).zip(0..)),
            free,
            reserved,
            capacities: capacities(lister),
        }
    }

    pub fn reserved_for(&self, namespace: &str, claim: &str) -> Option<&str> {
        Some(self.reserved.get(namespace)?.get(claim)?)
    }

    /// The claims of a namespace for which a volume waits.
    pub fn awaited_in(&self, namespace: &str) -> impl Iterator<Item = &str> {
        let claims = self
            .reserved
            .get(namespace)
            .into_iter()
            .flat_map(HashMap::keys);
        claims.map(String::as_str)
    }
}

fn capacities(lister: Lister<'_>) -> Arc<HashMap<String, Atlas<Quantity>>> {
    static CAPACITIES: Memo<HashMap<String, Atlas<Quantity>>> = Memo::new();
    let table = lister.loaded.table::<CSIStorageCapacity>();
    CAPACITIES.get([table.revision(), 0, 0], || {
        let mut by_class: HashMap<&str, Vec<(Area, Quantity)>> = HashMap::default();
        for each in table.iter() {
            let offers = by_class.entry(&each.class).or_default();
            let area = each.topology.as_ref().map(Area::of_selector);
            offers.extend(area.zip(each.largest.or(each.capacity)));
        }
        let atlas = |(class, mut offers): (&str, Vec<(Area, Quantity)>)| {
            offers.sort_by_key(|(_, largest)| Reverse(*largest));
            (class.to_owned(), Atlas::new(offers.into_iter()))
        };
        by_class.into_iter().map(atlas).collect()
    })
}

/// A volume that is yet to be applied has no phase.
fn is_available(volume: &PersistentVolume) -> bool {
    let is_unbound = matches!(&*volume.status.phase, "" | "Pending" | "Available");
    is_unbound && volume.metadata.deleted_at.is_empty()
}

/// What even a volume that names the claim must have.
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

/// Whether a free volume is one that the claim, which is of this class, may get.
pub fn suits(volume: &PersistentVolume, claim: &PersistentVolumeClaim, class: &str) -> bool {
    let selector = claim.spec.selector.as_ref();
    volume.class() == class
        && can_hold(volume, claim)
        && (selector.is_none() || selects(selector, &volume.metadata.labels))
}
