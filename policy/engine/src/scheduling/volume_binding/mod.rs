//! The volume plugins: where the claims of a pod let it run.

pub mod area;
mod attach;
mod cause;
pub mod claims;
mod memo;
mod need;
pub mod quota;
mod serve;
mod stock;
mod users;

pub use cause::{ClaimId, VolumeReason, VolumeRejection};

use super::{ClusterView, Moment, PodInfo, Rejection, node_rejections, node_resources};
use area::{Area, Atlas};
use attach::Attachments;
use claims::{Access, Group};
use need::{Need, Source, Taken};
use slotwise_cluster::{Kind, Node, NodeUsage};
use std::collections::BTreeSet;
use std::sync::Arc;

/// Empty for a pod without claims.
#[derive(Clone, Default)]
pub struct VolumeFilter(Option<Arc<Demands>>);

struct Demands {
    /// A node takes the pod if it takes a copy from any of these.
    groups: Vec<Demand>,
    /// Positions in `groups`, by where a bound volume of their own is.
    atlas: Atlas<usize>,
    attachments: Option<Attachments>,
    /// It holds on every node.
    fault: Option<VolumeRejection>,
}

/// What one group of copies needs.
struct Demand {
    count: i64,
    /// The smallest first, which is the order in which they pick volumes.
    needs: Vec<Need>,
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
        let groups: Vec<Demand> = groups
            .iter()
            .map(|group| Demand::new(group, pod_info, view))
            .collect();
        let needs = || groups.iter().flat_map(|group| &group.needs);
        let has_disks = needs().any(|need| need.disk.is_some());
        let broken = needs().find_map(|need| match need.source {
            Source::Nowhere(fault) => Some(need.id.has(fault)),
            _ => None,
        });
        let mut demands = Demands {
            fault: excess.or(broken),
            attachments: has_disks
                .then(|| Attachments::new(view, pod_info.skips_scheduler()))
                .flatten(),
            atlas: atlas_of(&groups),
            groups,
        };
        // The set cannot start without that group, and its causes say why.
        if let Some(stranded) = demands.stranded(pod_info, view) {
            demands.groups = vec![demands.groups.swap_remove(stranded)];
            demands.atlas = atlas_of(&demands.groups);
        }
        VolumeFilter(Some(Arc::new(demands)))
    }

    /// Whether a change to a record of this kind can alter the result for the pod.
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

    pub fn causes(&self, node: &Node, usage: &NodeUsage, out: &mut Vec<Rejection<'_>>) {
        let Some(demands) = &self.0 else { return };
        if let Some(fault) = demands.fault {
            return out.push(Rejection::Volume(fault));
        }
        let takes = |group: &Demand| demands.causes(group, node, usage).is_empty();
        if demands.groups.len() > 1 && demands.near(node).any(|(_, group)| takes(group)) {
            return;
        }
        if let Some(first) = demands.groups.first() {
            out.extend(
                demands
                    .causes(first, node, usage)
                    .into_iter()
                    .map(Rejection::Volume),
            );
        }
    }

    /// How many copies a node that takes one has room for.
    pub fn room(&self, node: &Node, usage: &NodeUsage) -> i64 {
        let Some(demands) = &self.0 else {
            return i64::MAX;
        };
        if self
            .single_node_cause()
            .is_some_and(|cause| cause.fault == VolumeReason::OnePod)
        {
            return 1;
        }
        let for_volumes = match demands.groups.as_slice() {
            [only] => only.needs.iter().map(|need| need.room(node)).min(),
            _ => None,
        };
        let attaching = demands.attachments.as_ref().zip(demands.groups.last());
        let for_attachments =
            attaching.map(|(attachments, group)| attachments.room(&group.needs, node, usage));
        for_volumes
            .into_iter()
            .chain(for_attachments)
            .min()
            .unwrap_or(i64::MAX)
    }

    /// What all copies of the pod share, that holds them to one node.
    pub fn single_node_cause(&self) -> Option<VolumeRejection> {
        let needs = &self.0.as_ref()?.groups.first()?.needs;
        let with = |access, fault| {
            let has_it = |need: &&Need| {
                need.users
                    .as_ref()
                    .is_some_and(|users| users.access == access)
            };
            needs.iter().find(has_it).map(|need| need.id.has(fault))
        };
        with(Access::OnePod, VolumeReason::OnePod)
            .or_else(|| with(Access::OneNode, VolumeReason::OneNode))
    }
}

fn atlas_of(groups: &[Demand]) -> Atlas<usize> {
    Atlas::new(groups.iter().map(Demand::area).zip(0..))
}

impl Demands {
    /// The groups that the node may take, with their positions.
    fn near(&self, node: &Node) -> impl Iterator<Item = (usize, &Demand)> {
        let positions = self
            .atlas
            .around(&node.labels)
            .flat_map(|(_, groups)| groups);
        positions.filter_map(|at| Some((*at, self.groups.get(*at)?)))
    }

    fn causes(&self, group: &Demand, node: &Node, usage: &NodeUsage) -> Vec<VolumeRejection> {
        let (mut causes, mut picked, mut taken) = (Vec::new(), Vec::new(), Taken::default());
        for need in &group.needs {
            let found = need.volume_on(node, &picked, &mut taken);
            let found = found.and_then(|volume| {
                picked.extend(volume);
                need.pick_for_other_mounts(node, &mut picked, &mut taken)
            });
            causes.extend(found.err().map(|fault| need.id.has(fault)));
            if need.is_outside_limits {
                causes.push(need.id.has(VolumeReason::OutsideLimits));
            }
            let in_use = need
                .users
                .as_ref()
                .and_then(|users| users.fault(node, usage));
            causes.extend(in_use.map(|fault| need.id.has(fault)));
        }
        if let Some(attachments) = &self.attachments {
            attachments.causes(&group.needs, node, usage, &mut causes);
        }
        // What would happen after binding is moot where the scheduler does not bind.
        if !causes.iter().all(|cause| cause.fails_after_binding()) {
            causes.retain(|cause| !cause.fails_after_binding());
        }
        causes
    }

    /// Of several groups, one whose volumes are at no node that ever has room for the pod.
    fn stranded(&self, pod_info: &PodInfo, view: &ClusterView<'_>) -> Option<usize> {
        if self.groups.len() < 2 || self.fault.is_some() {
            return None;
        }
        let mut left: BTreeSet<usize> = (0..self.groups.len()).collect();
        for (_, node, usage) in ClusterView::idle(view.cluster()).nodes_with_usage() {
            let mut refusals = Vec::new();
            node_rejections(pod_info, node, &mut refusals);
            if !refusals.is_empty()
                || node_resources::copies(&pod_info.needs, node, &usage.requested) == 0
            {
                continue;
            }
            for (at, group) in self.near(node) {
                if left.contains(&at) && self.causes(group, node, usage).is_empty() {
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

impl Demand {
    fn new(group: &Group<'_>, pod_info: &PodInfo, view: &ClusterView<'_>) -> Demand {
        let need = |claim| Need::new(claim, pod_info, view);
        let mut needs: Vec<Need> = group.claims.iter().map(need).collect();
        needs.sort_by_key(|need| need.size);
        Demand {
            count: group.count.unwrap_or(i64::MAX),
            needs,
        }
    }

    fn area(&self) -> Area {
        let bound = self.needs.iter().find_map(|need| match &need.source {
            Source::Bound(area, _) if !need.is_shared && !area.is_everywhere() => {
                Some(area.clone())
            }
            _ => None,
        });
        bound.unwrap_or_else(Area::everywhere)
    }
}
