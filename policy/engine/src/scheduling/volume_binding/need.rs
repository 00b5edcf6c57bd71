//! The VolumeBinding plugin: what one claim needs of a node.

use super::area::{Area, Zones};
use super::attach::Disk;
use super::claims::{Binding, Claim, Class};
use super::stock::Stock;
use super::users::Users;
use super::{ClaimId, VolumeReason, stock};
use crate::scheduling::{ClusterView, Moment, PodInfo};
use foldhash::{HashMap, HashSet};
use slotwise_cluster::records::rules::LimitRange;
use slotwise_cluster::records::storage::PersistentVolumeClaim;
use slotwise_cluster::{Node, Quantity};
use std::sync::Arc;

pub struct Need {
    pub id: ClaimId,
    pub is_shared: bool,
    pub size: Quantity,
    /// How many of the pod's volumes name the claim.
    mounts: usize,
    pub is_outside_limits: bool,
    pub source: Source,
    pub disk: Option<Disk>,
    pub users: Option<Users>,
}

/// Where the claim's volume comes from.
pub enum Source {
    Nowhere(VolumeReason),
    Unknown,
    Bound(Area, Zones),
    Open(Offer),
}

/// What an unbound claim can get.
pub struct Offer {
    stock: Arc<Stock>,
    /// By place in the stock's atlas: the free volumes that suit it, the smallest first.
    matches: HashMap<usize, Vec<usize>>,
    class: String,
    /// Where its class makes volumes, if it does.
    topology: Option<Area>,
    selected_node: String,
}

/// The free volumes that earlier copies have got.
#[derive(Default)]
pub struct Taken {
    pub volumes: HashSet<usize>,
    /// By claim and place: how many of the first matches are known to be taken.
    passed: HashMap<(ClaimId, usize), usize>,
}

impl Need {
    pub fn new(claim: &Claim<'_>, pod_info: &PodInfo, view: &ClusterView<'_>) -> Need {
        let mounts = pod_info.pod.mounts.iter();
        Need {
            id: claim.id,
            mounts: mounts
                .filter(|other| claim.is_shared() && other.claim == claim.name)
                .count(),
            is_shared: claim.is_shared(),
            size: claim
                .record
                .map(PersistentVolumeClaim::size)
                .unwrap_or_default(),
            is_outside_limits: is_outside_limits(claim, pod_info, view),
            source: source(claim, pod_info, view),
            disk: Disk::of(claim, &pod_info.pod.namespace),
            users: Users::of(claim, &pod_info.pod, view),
        }
    }

    /// The free volume that the claim gets on this node, if it takes one. `picked` are those of the pod's other claims.
    pub fn volume_on(
        &self,
        node: &Node,
        picked: &[usize],
        taken: &mut Taken,
    ) -> Result<Option<usize>, VolumeReason> {
        let labels = &node.labels;
        match &self.source {
            Source::Nowhere(fault) => Err(*fault),
            Source::Unknown => Ok(None),
            Source::Bound(area, zones) if area.contains(labels) && zones.contains(labels) => {
                Ok(None)
            }
            Source::Bound(..) => Err(VolumeReason::Elsewhere),
            Source::Open(offer) => match offer.smallest(self.id, node, picked, taken) {
                Some(volume) => Ok(Some(volume)),
                None => offer.provision(self.size, node).map(|()| None),
            },
        }
    }

    /// The scheduler seeks a free volume for each mount of an unbound claim, though the claim takes only one.
    pub fn pick_for_other_mounts(
        &self,
        node: &Node,
        picked: &mut Vec<usize>,
        taken: &mut Taken,
    ) -> Result<(), VolumeReason> {
        for _ in 1..self.mounts {
            let volume = self.volume_on(node, picked, taken);
            picked.extend(volume.map_err(|_| VolumeReason::MountedTwice)?);
        }
        Ok(())
    }

    /// For how many copies, at most, the node has volumes.
    pub fn room(&self, node: &Node) -> i64 {
        match &self.source {
            Source::Open(offer) if !self.is_shared && offer.provision(self.size, node).is_err() => {
                offer
                    .matches_on(node)
                    .map(|(_, volumes)| volumes.len() as i64)
                    .sum()
            }
            _ => i64::MAX,
        }
    }

    /// Each copy takes one of the free volumes.
    pub fn uses_up_volumes(&self) -> bool {
        !self.is_shared && matches!(&self.source, Source::Open(offer) if !offer.matches.is_empty())
    }
}

/// The API server holds a claim to its namespace's LimitRanges at every update, and binding is one.
fn is_outside_limits(claim: &Claim<'_>, pod_info: &PodInfo, view: &ClusterView<'_>) -> bool {
    let mut ranges = view.lister().within::<LimitRange>(&pod_info.pod.namespace);
    claim.record.is_some_and(|record| {
        !record.is_bound()
            && ranges.any(|range| range.broken_by_claim(record.size()).next().is_some())
    })
}

fn source(claim: &Claim<'_>, pod_info: &PodInfo, view: &ClusterView<'_>) -> Source {
    let is_now = view.moment() == Moment::Now;
    match (claim.binding, claim.record) {
        // A StatefulSet makes its claim again, once it is gone.
        (Binding::Broken(VolumeReason::Terminating), _) if claim.mount.series().is_some() => {
            if is_now {
                Source::Nowhere(VolumeReason::Pending)
            } else {
                Source::Unknown
            }
        }
        (Binding::Broken(fault), _) => Source::Nowhere(fault),
        (Binding::Promised(_), _) if is_now => Source::Nowhere(VolumeReason::Pending),
        (Binding::Bound(volume) | Binding::Promised(volume), _) => {
            // The kubelet checks a volume's affinity, and not its labels.
            let zones = if pod_info.skips_scheduler() {
                Zones::default()
            } else {
                Zones::of(volume)
            };
            Source::Bound(Area::of_volume(volume), zones)
        }
        (Binding::Unbound(class), Some(record)) => {
            let is_delayed = class.waits_for_a_pod();
            let is_selected = !record.metadata.annotations.selected_node.is_empty();
            if is_delayed && pod_info.skips_scheduler() && !is_selected {
                Source::Nowhere(VolumeReason::NeedsScheduler)
            } else if is_now && (!is_delayed || pod_info.skips_scheduler()) {
                Source::Nowhere(VolumeReason::Pending)
            } else {
                Source::Open(Offer::new(record, class, Stock::of(view.lister())))
            }
        }
        (Binding::Unknown(_) | Binding::Unbound(_), _) => Source::Unknown,
    }
}

impl Offer {
    fn new(claim: &PersistentVolumeClaim, class: Class<'_>, stock: Arc<Stock>) -> Offer {
        let selected_node = claim.metadata.annotations.selected_node.clone();
        let suits = |at: &usize| {
            stock
                .free
                .get(*at)
                .is_some_and(|volume| stock::suits(volume, claim, class.name))
        };
        // Once a node is selected, the scheduler looks at no free volume.
        let matches = (stock.atlas.places().filter(|_| selected_node.is_empty()))
            .map(|(place, volumes)| {
                (
                    place,
                    volumes.iter().copied().filter(suits).collect::<Vec<_>>(),
                )
            })
            .filter(|(_, volumes)| !volumes.is_empty())
            .collect();
        Offer {
            matches,
            class: class.name.to_owned(),
            topology: class.driver().and(class.record).map(Area::of_class),
            selected_node,
            stock,
        }
    }

    fn matches_on(&self, node: &Node) -> impl Iterator<Item = (usize, &Vec<usize>)> {
        let places = (!self.matches.is_empty()).then(|| self.stock.atlas.around(&node.labels));
        places
            .into_iter()
            .flatten()
            .filter_map(|(place, _)| Some((place, self.matches.get(&place)?)))
    }

    fn smallest(
        &self,
        id: ClaimId,
        node: &Node,
        picked: &[usize],
        taken: &mut Taken,
    ) -> Option<usize> {
        let first_free = |(place, volumes): (usize, &Vec<usize>)| {
            let is_taken = |volume: &usize| taken.volumes.contains(volume);
            let mut rest = volumes.as_slice();
            if !taken.volumes.is_empty() {
                let passed = taken.passed.entry((id, place)).or_default();
                while volumes.get(*passed).is_some_and(is_taken) {
                    *passed += 1;
                }
                rest = volumes.get(*passed..)?;
            }
            rest.iter()
                .copied()
                .find(|volume| !is_taken(volume) && !picked.contains(volume))
        };
        self.matches_on(node).filter_map(first_free).min()
    }

    fn provision(&self, size: Quantity, node: &Node) -> Result<(), VolumeReason> {
        if !self.selected_node.is_empty() && self.selected_node != node.name {
            return Err(VolumeReason::OtherNodeSelected);
        }
        let topology = self.topology.as_ref().ok_or(VolumeReason::NoFreeVolume)?;
        if !topology.contains(&node.labels) {
            return Err(VolumeReason::OutsideTopology);
        }
        let Some(capacities) = self.stock.capacities.get(&self.class) else {
            return Ok(());
        };
        let mut largest = capacities
            .around(&node.labels)
            .filter_map(|(_, sizes)| sizes.first());
        if largest.any(|largest| *largest >= size) {
            Ok(())
        } else {
            Err(VolumeReason::NoCapacity)
        }
    }
}
