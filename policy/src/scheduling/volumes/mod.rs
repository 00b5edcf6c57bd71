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

pub use cause::{ClaimId, Fault, VolumeCause};

use super::{Candidate, Cause, Moment, View, node_causes, resources};
use crate::cluster::{Kind, Load, Machine};
use area::{Area, Atlas};
use attach::Attachments;
use claims::{Access, Group};
use need::{Need, Source, Taken};
use std::collections::BTreeSet;
use std::sync::Arc;

/// Empty for a pod without claims.
#[derive(Clone, Default)]
pub struct VolumeFit(Option<Arc<Demands>>);

struct Demands {
    /// A node takes the pod if it takes a copy from any of these.
    groups: Vec<Demand>,
    /// Positions in `groups`, by where a bound volume of their own is.
    atlas: Atlas<usize>,
    attachments: Option<Attachments>,
    /// It holds on every node.
    fault: Option<VolumeCause>,
}

/// What one group of copies needs.
struct Demand {
    count: i64,
    /// The smallest first, which is the order in which they pick volumes.
    needs: Vec<Need>,
}

impl VolumeFit {
    pub fn new(candidate: &Candidate, view: &View<'_>) -> VolumeFit {
        if candidate.pod.mounts.is_empty() {
            return VolumeFit(None);
        }
        let groups = claims::groups(&candidate.pod, view.catalog());
        let excess = quota::excess(&groups, &candidate.pod.namespace, view.catalog())
            .filter(|excess| excess.is_lasting() || view.moment() == Moment::Now)
            .map(|excess| excess.claim.has(Fault::OverQuota));
        let groups: Vec<Demand> = groups
            .iter()
            .map(|group| Demand::new(group, candidate, view))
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
                .then(|| Attachments::new(view, candidate.skips_scheduler()))
                .flatten(),
            atlas: atlas_of(&groups),
            groups,
        };
        // The set cannot start without that group, and its causes say why.
        if let Some(stranded) = demands.stranded(candidate, view) {
            demands.groups = vec![demands.groups.swap_remove(stranded)];
            demands.atlas = atlas_of(&demands.groups);
        }
        VolumeFit(Some(Arc::new(demands)))
    }

    /// Whether a change to a record of this kind can alter the result for the pod.
    pub fn reads(candidate: &Candidate, kind: Kind) -> bool {
        const READ: [Kind; 6] = [
            Kind::LimitRange,
            Kind::PersistentVolumeClaim,
            Kind::PersistentVolume,
            Kind::StorageClass,
            Kind::CSINode,
            Kind::CSIStorageCapacity,
        ];
        !candidate.pod.mounts.is_empty() && READ.contains(&kind)
    }

    pub fn causes(&self, machine: &Machine, load: &Load, out: &mut Vec<Cause<'_>>) {
        let Some(demands) = &self.0 else { return };
        if let Some(fault) = demands.fault {
            return out.push(Cause::Volume(fault));
        }
        let takes = |group: &Demand| demands.causes(group, machine, load).is_empty();
        if demands.groups.len() > 1 && demands.near(machine).any(|(_, group)| takes(group)) {
            return;
        }
        if let Some(first) = demands.groups.first() {
            out.extend(
                demands
                    .causes(first, machine, load)
                    .into_iter()
                    .map(Cause::Volume),
            );
        }
    }

    /// How many copies a node that takes one has room for.
    pub fn room(&self, machine: &Machine, load: &Load) -> i64 {
        let Some(demands) = &self.0 else {
            return i64::MAX;
        };
        if self
            .tether()
            .is_some_and(|cause| cause.fault == Fault::OnePod)
        {
            return 1;
        }
        let for_volumes = match demands.groups.as_slice() {
            [only] => only.needs.iter().map(|need| need.room(machine)).min(),
            _ => None,
        };
        let attaching = demands.attachments.as_ref().zip(demands.groups.last());
        let for_attachments =
            attaching.map(|(attachments, group)| attachments.room(&group.needs, machine, load));
        for_volumes
            .into_iter()
            .chain(for_attachments)
            .min()
            .unwrap_or(i64::MAX)
    }

    /// What all copies of the pod share, that holds them to one node.
    pub fn tether(&self) -> Option<VolumeCause> {
        let needs = &self.0.as_ref()?.groups.first()?.needs;
        let with = |access, fault| {
            let has_it = |need: &&Need| {
                need.users
                    .as_ref()
                    .is_some_and(|users| users.access == access)
            };
            needs.iter().find(has_it).map(|need| need.id.has(fault))
        };
        with(Access::OnePod, Fault::OnePod).or_else(|| with(Access::OneNode, Fault::OneNode))
    }
}

fn atlas_of(groups: &[Demand]) -> Atlas<usize> {
    Atlas::new(groups.iter().map(Demand::area).zip(0..))
}

impl Demands {
    /// The groups that the node may take, with their positions.
    fn near(&self, machine: &Machine) -> impl Iterator<Item = (usize, &Demand)> {
        let positions = self
            .atlas
            .around(&machine.labels)
            .flat_map(|(_, groups)| groups);
        positions.filter_map(|at| Some((*at, self.groups.get(*at)?)))
    }

    fn causes(&self, group: &Demand, machine: &Machine, load: &Load) -> Vec<VolumeCause> {
        let (mut causes, mut picked, mut taken) = (Vec::new(), Vec::new(), Taken::default());
        for need in &group.needs {
            let found = need.volume_on(machine, &picked, &mut taken);
            let found = found.and_then(|volume| {
                picked.extend(volume);
                need.pick_for_other_mounts(machine, &mut picked, &mut taken)
            });
            causes.extend(found.err().map(|fault| need.id.has(fault)));
            if need.is_outside_limits {
                causes.push(need.id.has(Fault::OutsideLimits));
            }
            let in_use = need
                .users
                .as_ref()
                .and_then(|users| users.fault(machine, load));
            causes.extend(in_use.map(|fault| need.id.has(fault)));
        }
        if let Some(attachments) = &self.attachments {
            attachments.causes(&group.needs, machine, load, &mut causes);
        }
        // What would happen after binding is moot where the scheduler does not bind.
        if !causes.iter().all(|cause| cause.is_after_binding()) {
            causes.retain(|cause| !cause.is_after_binding());
        }
        causes
    }

    /// Of several groups, one whose volumes are at no node that ever has room for the pod.
    fn stranded(&self, candidate: &Candidate, view: &View<'_>) -> Option<usize> {
        if self.groups.len() < 2 || self.fault.is_some() {
            return None;
        }
        let mut left: BTreeSet<usize> = (0..self.groups.len()).collect();
        for (_, machine, load) in View::idle(view.cluster()).nodes() {
            let mut refusals = Vec::new();
            node_causes(candidate, machine, &mut refusals);
            if !refusals.is_empty()
                || resources::copies(&candidate.needs, machine, &load.requested) == 0
            {
                continue;
            }
            for (at, group) in self.near(machine) {
                if left.contains(&at) && self.causes(group, machine, load).is_empty() {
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
    fn new(group: &Group<'_>, candidate: &Candidate, view: &View<'_>) -> Demand {
        let need = |claim| Need::new(claim, candidate, view);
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
