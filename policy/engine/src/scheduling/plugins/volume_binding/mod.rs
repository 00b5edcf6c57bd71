//! The volume filters reject a node on which the pod cannot use its PersistentVolumeClaims.
//!
//! Kubernetes has four such filters. They share their view of the claims, so they run together
//! here: VolumeBinding is in `need`, and the others are in `volume_zone`, `volume_restrictions` and
//! `node_volume_limits`.
//!
//! Follows Kubernetes 1.34, `pkg/scheduler/framework/plugins/volumebinding`.

pub mod area;
mod assignment;
mod available;
pub mod claims;
mod need;
mod node_volume_limits;
pub mod quota;
mod rejection;
mod revision_cache;
mod volume_restrictions;
mod volume_zone;

pub use rejection::{ClaimId, VolumeReason, VolumeRejection};

use super::{node_rejections, node_resources};
use crate::scheduling::{ClusterView, Filters, Moment, PodInfo, Rejection};
use area::{Area, AreaIndex};
use claims::{Access, Group};
use need::{ClaimNeed, TakenVolumes, VolumeOrigin};
use node_volume_limits::Attachments;
use slotwise_cluster::stores::storage::PersistentVolume;
use slotwise_cluster::{Kind, Node, NodeUsage};
use std::collections::BTreeSet;
use std::sync::Arc;

pub fn filter(
    filters: &Filters,
    _pod_info: &PodInfo,
    node: &Node,
    usage: &NodeUsage,
    out: &mut Vec<Rejection<'_>>,
) {
    let Some(state) = &filters.volumes.0 else {
        return;
    };
    if let Some(reason) = state.reason {
        out.push(Rejection::Volume(reason));
        return;
    }
    let passes = |group: &GroupNeeds| state.rejections(group, node, usage).is_empty();
    if state.groups.len() > 1 && state.groups_for(node).any(|(_, group)| passes(group)) {
        return;
    }
    if let Some(first) = state.groups.first() {
        for rejection in state.rejections(first, node, usage) {
            out.push(Rejection::Volume(rejection));
        }
    }
}

/// The filters' state for one pod. It holds `None` for a pod without PersistentVolumeClaims.
#[derive(Clone, Default)]
pub struct VolumeFilter(Option<Arc<VolumeState>>);

struct VolumeState {
    /// A node passes if it can run a copy from any of these groups.
    groups: Vec<GroupNeeds>,
    /// Positions in `groups`, indexed by where each group's own bound volume is.
    by_area: AreaIndex<usize>,
    attachments: Option<Attachments>,
    /// A rejection that applies to every node.
    reason: Option<VolumeRejection>,
}

/// The claims of one group of copies.
struct GroupNeeds {
    count: i64,
    /// The smallest claim is first, because claims pick their volumes in that order.
    needs: Vec<ClaimNeed>,
}

impl VolumeFilter {
    pub fn new(pod_info: &PodInfo, view: &ClusterView<'_>) -> VolumeFilter {
        if pod_info.pod.mounts.is_empty() {
            return VolumeFilter(None);
        }
        let groups = claims::groups(&pod_info.pod, view.lister());
        let excess = quota::excess(&groups, &pod_info.pod.namespace, view.lister())
            .filter(|excess| excess.is_permanent() || view.moment() == Moment::Now)
            .map(|excess| excess.claim.has(VolumeReason::OverQuota));
        let groups: Vec<GroupNeeds> = groups
            .iter()
            .map(|group| GroupNeeds::new(group, pod_info, view))
            .collect();
        let needs = || groups.iter().flat_map(|group| &group.needs);
        let has_disks = needs().any(|need| need.disk.is_some());
        let broken = needs().find_map(|need| match need.origin {
            VolumeOrigin::Nowhere(reason) => Some(need.id.has(reason)),
            _ => None,
        });
        let mut state = VolumeState {
            reason: excess.or(broken),
            attachments: if has_disks {
                Attachments::new(view, pod_info.skips_scheduler())
            } else {
                None
            },
            by_area: index_by_area(&groups),
            groups,
        };
        // The pod set cannot start without this group, so only this group's rejections are
        // reported.
        if let Some(position) = state.unplaceable_group(pod_info, view) {
            state.groups = vec![state.groups.swap_remove(position)];
            state.by_area = index_by_area(&state.groups);
        }
        VolumeFilter(Some(Arc::new(state)))
    }

    /// Whether a change to an object of this kind can change the result for the pod.
    pub fn reads(pod_info: &PodInfo, kind: Kind) -> bool {
        const READ: [Kind; 6] = [
            Kind::LimitRange,
            Kind::PersistentVolumeClaim,
            Kind::PersistentVolume,
            Kind::StorageClass,
            Kind::CSINode,
            Kind::CSIStorageCapacity,
        ];
        !pod_info.pod.mounts.is_empty() && READ.contains(&kind)
    }

    /// Returns how many copies the node has volumes for, given that the node passes the filter.
    pub fn room(&self, node: &Node, usage: &NodeUsage) -> i64 {
        let Some(state) = &self.0 else {
            return i64::MAX;
        };
        if self
            .single_node_rejection()
            .is_some_and(|rejection| rejection.reason == VolumeReason::OnePod)
        {
            return 1;
        }
        let mut room = i64::MAX;
        if let [only] = state.groups.as_slice() {
            for need in &only.needs {
                room = room.min(need.room(node));
            }
        }
        if let (Some(attachments), Some(group)) = (&state.attachments, state.groups.last()) {
            room = room.min(attachments.room(&group.needs, node, usage));
        }
        room
    }

    /// Returns the free volumes that one copy takes on this node, each with the claim that takes it.
    pub fn free_volumes_taken(&self, node: &Node) -> Vec<(ClaimId, &PersistentVolume)> {
        let groups = self.0.iter().filter_map(|state| state.groups.first());
        let (mut found, mut picked, mut taken) = (Vec::new(), Vec::new(), TakenVolumes::default());
        for need in groups.flat_map(|group| &group.needs) {
            if let Ok(Some(position)) = need.volume_on(node, &picked, &mut taken) {
                picked.push(position);
                found.extend(need.free_volume(position).map(|volume| (need.id, volume)));
            }
        }
        found
    }

    /// Returns the shared claim that forces all copies of the pod onto one node.
    pub fn single_node_rejection(&self) -> Option<VolumeRejection> {
        let needs = &self.0.as_ref()?.groups.first()?.needs;
        let with = |access, reason| {
            let has_it = |need: &&ClaimNeed| {
                need.users
                    .as_ref()
                    .is_some_and(|users| users.access == access)
            };
            needs.iter().find(has_it).map(|need| need.id.has(reason))
        };
        with(Access::OnePod, VolumeReason::OnePod)
            .or_else(|| with(Access::OneNode, VolumeReason::OneNode))
    }
}

fn index_by_area(groups: &[GroupNeeds]) -> AreaIndex<usize> {
    AreaIndex::new(groups.iter().map(GroupNeeds::area).zip(0..))
}

impl VolumeState {
    /// Returns the groups whose bound volumes the node may reach, with their positions.
    fn groups_for(&self, node: &Node) -> impl Iterator<Item = (usize, &GroupNeeds)> {
        let positions = self
            .by_area
            .containing(&node.labels)
            .flat_map(|(_, groups)| groups);
        positions.filter_map(|at| Some((*at, self.groups.get(*at)?)))
    }

    fn rejections(
        &self,
        group: &GroupNeeds,
        node: &Node,
        usage: &NodeUsage,
    ) -> Vec<VolumeRejection> {
        let (mut rejections, mut picked, mut taken) =
            (Vec::new(), Vec::new(), TakenVolumes::default());
        for need in &group.needs {
            let found = need.volume_on(node, &picked, &mut taken);
            let found = found.and_then(|volume| {
                picked.extend(volume);
                need.pick_for_other_mounts(node, &mut picked, &mut taken)
            });
            if let Err(reason) = found {
                rejections.push(need.id.has(reason));
            }
            if need.is_outside_limits {
                rejections.push(need.id.has(VolumeReason::OutsideLimits));
            }
            if let Some(users) = &need.users
                && let Some(reason) = users.reason(node, usage)
            {
                rejections.push(need.id.has(reason));
            }
        }
        if let Some(attachments) = &self.attachments {
            attachments.reject(&group.needs, node, usage, &mut rejections);
        }
        // Failures after binding do not matter on a node that the scheduler rejects.
        if !rejections
            .iter()
            .all(|rejection| rejection.fails_after_binding())
        {
            rejections.retain(|rejection| !rejection.fails_after_binding());
        }
        rejections
    }

    /// If there are several groups, finds one whose volumes are on no node that could ever run the
    /// pod.
    fn unplaceable_group(&self, pod_info: &PodInfo, view: &ClusterView<'_>) -> Option<usize> {
        if self.groups.len() < 2 || self.reason.is_some() {
            return None;
        }
        let mut left: BTreeSet<usize> = (0..self.groups.len()).collect();
        for (_, node, usage) in ClusterView::idle(view.cluster()).nodes_with_usage() {
            let mut rejections = Vec::new();
            node_rejections(pod_info, node, &mut rejections);
            if !rejections.is_empty()
                || node_resources::copies(&pod_info.needs_on(node), node, &usage.requested) == 0
            {
                continue;
            }
            for (at, group) in self.groups_for(node) {
                if left.contains(&at) && self.rejections(group, node, usage).is_empty() {
                    left.remove(&at);
                }
            }
            if left.is_empty() {
                break;
            }
        }
        left.first().copied()
    }
}

impl GroupNeeds {
    fn new(group: &Group<'_>, pod_info: &PodInfo, view: &ClusterView<'_>) -> GroupNeeds {
        let need = |claim| ClaimNeed::new(claim, pod_info, view);
        let mut needs: Vec<ClaimNeed> = group.claims.iter().map(need).collect();
        needs.sort_by_key(|need| need.size);
        GroupNeeds {
            count: group.count.unwrap_or(i64::MAX),
            needs,
        }
    }

    fn area(&self) -> Area {
        let bound = self.needs.iter().find_map(|need| match &need.origin {
            VolumeOrigin::Bound(area, _) if !need.is_shared && !area.is_everywhere() => {
                Some(area.clone())
            }
            _ => None,
        });
        bound.unwrap_or_else(Area::everywhere)
    }
}
