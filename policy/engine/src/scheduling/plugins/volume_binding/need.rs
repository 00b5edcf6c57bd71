//! The VolumeBinding filter: finds whether one claim can use or get a volume on a node.
//!
//! Follows Kubernetes 1.34, `pkg/scheduler/framework/plugins/volumebinding/binder.go`.

use super::area::Area;
use super::available::AvailableStorage;
use super::claims::{Binding, Claim, Class};
use super::node_volume_limits::Disk;
use super::volume_restrictions::ClaimUsers;
use super::volume_zone::ZoneLabels;
use super::{ClaimId, VolumeReason, available};
use crate::scheduling::{ClusterView, Moment, PodInfo};
use foldhash::{HashMap, HashSet};
use slotwise_cluster::stores::admission::LimitRange;
use slotwise_cluster::stores::storage::{PersistentVolume, PersistentVolumeClaim};
use slotwise_cluster::{Node, Quantity};
use std::sync::Arc;

/// What one claim needs from a node.
pub struct ClaimNeed {
    pub id: ClaimId,
    /// All copies of the pod use this same claim.
    pub is_shared: bool,
    pub size: Quantity,
    /// How many of the pod's volumes name the claim.
    mounts: usize,
    /// The claim breaks a LimitRange, so it cannot be bound.
    pub is_outside_limits: bool,
    pub origin: VolumeOrigin,
    pub disk: Option<Disk>,
    pub users: Option<ClaimUsers>,
}

/// Where the claim's volume comes from.
pub enum VolumeOrigin {
    /// The claim cannot get a volume on any node.
    Nowhere(VolumeReason),
    /// An object that decides this is not loaded, so every node passes.
    Unknown,
    Bound(Area, ZoneLabels),
    Unbound(BindingOptions),
}

/// The ways in which an unbound claim can get a volume.
pub struct BindingOptions {
    available: Arc<AvailableStorage>,
    /// The free volumes that match the claim, smallest first, by the position of their area in the
    /// index.
    matches: HashMap<usize, Vec<usize>>,
    class: String,
    /// Where the StorageClass can provision volumes. `None` means that it provisions none.
    topology: Option<Area>,
    selected_node: String,
}

/// The free volumes that earlier copies have taken.
#[derive(Default)]
pub struct TakenVolumes {
    pub volumes: HashSet<usize>,
    /// For each claim and area, how many volumes at the start of its matches are known to be taken.
    passed: HashMap<(ClaimId, usize), usize>,
}

impl ClaimNeed {
    pub fn new(claim: &Claim<'_>, pod_info: &PodInfo, view: &ClusterView<'_>) -> ClaimNeed {
        let mounts = pod_info.pod.mounts.iter();
        ClaimNeed {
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
            origin: origin(claim, pod_info, view),
            disk: Disk::of(claim, &pod_info.pod.namespace),
            users: ClaimUsers::of(claim, &pod_info.pod, view),
        }
    }

    /// Returns the free volume that the claim gets on this node, or `Ok(None)` if it needs no free
    /// volume. `picked` holds the volumes of the pod's other claims.
    pub fn volume_on(
        &self,
        node: &Node,
        picked: &[usize],
        taken: &mut TakenVolumes,
    ) -> Result<Option<usize>, VolumeReason> {
        let labels = &node.labels;
        match &self.origin {
            VolumeOrigin::Nowhere(reason) => Err(*reason),
            VolumeOrigin::Unknown => Ok(None),
            VolumeOrigin::Bound(area, zones) if area.contains(labels) && zones.contains(labels) => {
                Ok(None)
            }
            VolumeOrigin::Bound(..) => Err(VolumeReason::Elsewhere),
            VolumeOrigin::Unbound(options) => {
                match options.smallest(self.id, node, picked, taken) {
                    Some(volume) => Ok(Some(volume)),
                    None => options.provision(self.size, node).map(|()| None),
                }
            }
        }
    }

    /// `position` is a result of `volume_on`.
    pub fn free_volume(&self, position: usize) -> Option<&PersistentVolume> {
        match &self.origin {
            VolumeOrigin::Unbound(options) => options.available.free.get(position),
            _ => None,
        }
    }

    /// The scheduler looks for a free volume for each mount of an unbound claim, although the claim
    /// uses only one volume.
    pub fn pick_for_other_mounts(
        &self,
        node: &Node,
        picked: &mut Vec<usize>,
        taken: &mut TakenVolumes,
    ) -> Result<(), VolumeReason> {
        for _ in 1..self.mounts {
            let volume = self.volume_on(node, picked, taken);
            picked.extend(volume.map_err(|_| VolumeReason::MountedTwice)?);
        }
        Ok(())
    }

    /// Returns the most copies that the node has volumes for.
    pub fn room(&self, node: &Node) -> i64 {
        match &self.origin {
            VolumeOrigin::Unbound(options)
                if !self.is_shared && options.provision(self.size, node).is_err() =>
            {
                options
                    .matches_on(node)
                    .map(|(_, volumes)| volumes.len() as i64)
                    .sum()
            }
            _ => i64::MAX,
        }
    }

    /// Whether each copy of the pod takes one of the free volumes.
    pub fn uses_up_volumes(&self) -> bool {
        !self.is_shared
            && matches!(&self.origin, VolumeOrigin::Unbound(options) if !options.matches.is_empty())
    }
}

/// The API server checks a claim against its namespace's LimitRanges on every update, and binding
/// the claim is an update.
fn is_outside_limits(claim: &Claim<'_>, pod_info: &PodInfo, view: &ClusterView<'_>) -> bool {
    let mut ranges = view.lister().within::<LimitRange>(&pod_info.pod.namespace);
    claim.record.is_some_and(|record| {
        !record.is_bound()
            && ranges.any(|range| range.bounds_broken_by_claim(record.size()).next().is_some())
    })
}

fn origin(claim: &Claim<'_>, pod_info: &PodInfo, view: &ClusterView<'_>) -> VolumeOrigin {
    let is_now = view.moment() == Moment::Now;
    match (claim.binding, claim.record) {
        // A StatefulSet creates its claim again once the old claim is gone.
        (Binding::Broken(VolumeReason::Terminating), _) if claim.mount.series().is_some() => {
            if is_now {
                VolumeOrigin::Nowhere(VolumeReason::Pending)
            } else {
                VolumeOrigin::Unknown
            }
        }
        (Binding::Broken(reason), _) => VolumeOrigin::Nowhere(reason),
        (Binding::Promised(_), _) if is_now => VolumeOrigin::Nowhere(VolumeReason::Pending),
        (Binding::Bound(volume) | Binding::Promised(volume), _) => {
            // The kubelet checks a volume's node affinity, but not its zone labels.
            let zones = if pod_info.skips_scheduler() {
                ZoneLabels::default()
            } else {
                ZoneLabels::of(volume)
            };
            VolumeOrigin::Bound(Area::of_volume(volume), zones)
        }
        (Binding::Unbound(class), Some(record)) => {
            let is_delayed = class.waits_for_first_consumer();
            let is_selected = !record.metadata.annotations.selected_node.is_empty();
            if is_delayed && pod_info.skips_scheduler() && !is_selected {
                VolumeOrigin::Nowhere(VolumeReason::NeedsScheduler)
            } else if is_now && (!is_delayed || pod_info.skips_scheduler()) {
                VolumeOrigin::Nowhere(VolumeReason::Pending)
            } else {
                VolumeOrigin::Unbound(BindingOptions::new(
                    record,
                    class,
                    AvailableStorage::of(view.lister()),
                ))
            }
        }
        (Binding::Unknown(_) | Binding::Unbound(_), _) => VolumeOrigin::Unknown,
    }
}

impl BindingOptions {
    fn new(
        claim: &PersistentVolumeClaim,
        class: Class<'_>,
        available: Arc<AvailableStorage>,
    ) -> BindingOptions {
        let selected_node = claim.metadata.annotations.selected_node.clone();
        let suits = |at: &usize| {
            available
                .free
                .get(*at)
                .is_some_and(|volume| available::suits(volume, claim, class.name))
        };
        let mut matches = HashMap::default();
        // Once a node is selected, the scheduler no longer looks at free volumes.
        if selected_node.is_empty() {
            for (area_position, volumes) in available.by_area.areas() {
                let matching: Vec<usize> = volumes.iter().copied().filter(suits).collect();
                if !matching.is_empty() {
                    matches.insert(area_position, matching);
                }
            }
        }
        BindingOptions {
            matches,
            class: class.name.to_owned(),
            topology: class.driver().and(class.record).map(Area::of_class),
            selected_node,
            available,
        }
    }

    fn matches_on(&self, node: &Node) -> impl Iterator<Item = (usize, &Vec<usize>)> {
        let areas =
            (!self.matches.is_empty()).then(|| self.available.by_area.containing(&node.labels));
        areas
            .into_iter()
            .flatten()
            .filter_map(|(area_position, _)| {
                Some((area_position, self.matches.get(&area_position)?))
            })
    }

    /// Returns the smallest matching volume on the node that is neither picked nor taken.
    fn smallest(
        &self,
        id: ClaimId,
        node: &Node,
        picked: &[usize],
        taken: &mut TakenVolumes,
    ) -> Option<usize> {
        let first_free = |(area_position, volumes): (usize, &Vec<usize>)| {
            let is_taken = |volume: &usize| taken.volumes.contains(volume);
            let mut rest = volumes.as_slice();
            if !taken.volumes.is_empty() {
                let passed = taken.passed.entry((id, area_position)).or_default();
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

    /// Checks whether a new volume of this size can be provisioned for the node.
    fn provision(&self, size: Quantity, node: &Node) -> Result<(), VolumeReason> {
        if !self.selected_node.is_empty() && self.selected_node != node.name {
            return Err(VolumeReason::OtherNodeSelected);
        }
        let topology = self.topology.as_ref().ok_or(VolumeReason::NoFreeVolume)?;
        if !topology.contains(&node.labels) {
            return Err(VolumeReason::OutsideTopology);
        }
        let Some(capacities) = self.available.capacities.get(&self.class) else {
            return Ok(());
        };
        let mut largest = capacities
            .containing(&node.labels)
            .filter_map(|(_, sizes)| sizes.first());
        if largest.any(|largest| *largest >= size) {
            Ok(())
        } else {
            Err(VolumeReason::NoCapacity)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;
    use VolumeReason::{Elsewhere, Missing, NoFreeVolume, OutsideTopology, Pending, Unprovided};

    #[test]
    fn rejects_a_node_on_which_the_claim_gets_no_volume() {
        let zone_x = json!([{"key": "zone", "operator": "In", "values": ["x"]}]);
        let in_zone_x = |volume: Value| {
            volume.with(
                "spec.nodeAffinity.required.nodeSelectorTerms",
                json!([{"matchExpressions": zone_x}]),
            )
        };
        let class = |provisioner: &str| {
            object("storage.k8s.io/v1", "StorageClass", "fast")
                .with("provisioner", provisioner)
                .with("volumeBindingMode", "WaitForFirstConsumer")
        };
        let free = |size: &str| {
            let spec = json!({"storageClassName": "fast", "capacity": {"storage": size}});
            in_zone_x(object("v1", "PersistentVolume", "free").with("spec", spec))
        };
        let (volume, bound) = bound_volume("data", "ReadWriteOnce");
        let unbound = namespaced("v1", "PersistentVolumeClaim", "data")
            .with("spec.storageClassName", "fast")
            .with("spec.resources.requests.storage", "10Gi");
        let (local, csi) = (
            class("kubernetes.io/no-provisioner"),
            class("disk.example.com"),
        );
        let topologies = json!([{"matchLabelExpressions": [{"key": "zone", "values": ["y"]}]}]);
        let cases = [
            (
                "no such claim",
                vec![bound.clone().with("metadata.name", "other")],
                [Some(Missing); 2],
            ),
            (
                "bound in zone x",
                vec![bound, in_zone_x(volume)],
                [None, Some(Elsewhere)],
            ),
            (
                "a free volume in zone x",
                vec![unbound.clone(), local.clone(), free("10Gi")],
                [None, Some(NoFreeVolume)],
            ),
            (
                "the free volume is too small",
                vec![unbound.clone(), local, free("9Gi")],
                [Some(Unprovided); 2],
            ),
            (
                "provisioned anywhere",
                vec![unbound.clone(), csi.clone()],
                [None, None],
            ),
            (
                "provisioned in zone y",
                vec![
                    unbound.clone(),
                    csi.clone().with("allowedTopologies", topologies),
                ],
                [Some(OutsideTopology), None],
            ),
            (
                "immediate binding is not done yet",
                vec![unbound, csi.with("volumeBindingMode", "Immediate")],
                [Some(Pending); 2],
            ),
        ];
        for (case, mut objects, expected) in cases {
            objects.extend([node("a").label("zone", "x"), node("b").label("zone", "y")]);
            assert_volume_reasons(case, &objects, &expected);
        }
    }
}
