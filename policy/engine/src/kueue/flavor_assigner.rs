//! Chooses a ResourceFlavor for each resource of each pod set.
//!
//! Follows Kueue 0.19.2, `pkg/scheduler/flavorassigner/flavorassigner.go`.

use super::topology_assignment::{AssignedDomain, TopologyShortage};
use super::{NodeId, QueuedWorkload, Snapshot, flavor_match, preemption};
use slotwise_cluster::constraints::Taint;
use slotwise_cluster::queue_index::{FlavorResource, Usage};
use slotwise_cluster::stores::queues::{
    ClusterQueue, FlavorFungibility, ResourceFlavor, ResourceGroup,
};
use slotwise_cluster::{Resource, Resources};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Why a flavor does not take a pod set as things are. Amounts are for all pods of the set and of earlier sets.
#[derive(Clone, Debug, PartialEq)]
pub enum FlavorRejection {
    Taint(Taint),
    /// The pod's `nodeSelector` or node affinity rules out these labels of the flavor.
    NodeLabels(Vec<String>),
    HasNoTopology,
    /// The flavor has a topology, and the pod set asks for none.
    NeedsTopology,
    LacksLevel {
        level: String,
        levels: Vec<String>,
    },
    /// More than the queue's own quota and all that the queue may borrow.
    AboveMaximum {
        resource: Resource,
        requested: i64,
        most: i64,
    },
    InUse {
        resource: Resource,
        requested: i64,
        available: i64,
    },
    Topology(TopologyShortage),
}

#[derive(Clone, Debug, PartialEq)]
pub struct RejectedFlavor {
    /// The position of the pod set in the workload.
    pub pod_set: usize,
    pub flavor: String,
    pub why: FlavorRejection,
}

/// Why no choice of flavors can admit a pod set.
#[derive(Clone, Debug, PartialEq)]
pub enum Unassignable {
    /// No resource group of the ClusterQueue covers this resource.
    Uncovered(Resource),
    /// A pod set that is scheduled by topology must get exactly one flavor with a topology. It gets this many.
    TopologyFlavors(usize),
}

/// How a request gets its quota, from the worst way to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mode {
    NoFit,
    /// The request would fit after preemption, but no Workload may be evicted.
    NoCandidates,
    Preempt,
    /// Only Workloads of other ClusterQueues would be evicted.
    Reclaim,
    Fit,
}

#[derive(Clone, Copy)]
pub(super) struct GranularMode {
    pub mode: Mode,
    pub borrowing_level: usize,
}

#[derive(Clone, Debug, Default)]
pub struct PodSetAssignment<'a> {
    pub count: i64,
    pub flavors: Vec<(Resource, &'a ResourceFlavor)>,
    /// Where topology-aware scheduling puts the pods.
    pub domains: Vec<AssignedDomain>,
}

/// The position of the first flavor to try, by the positions of the pod set and of the resource group.
pub(super) type NextFlavors = BTreeMap<(usize, usize), usize>;

#[derive(Clone, Debug)]
pub struct Assignment<'a> {
    pub pod_sets: Vec<PodSetAssignment<'a>>,
    pub usage: Usage,
    pub borrowing_level: usize,
    pub(super) mode: Mode,
    pub(super) needs_preemption: Vec<FlavorResource>,
    /// Where the next attempt starts. This is empty if the search has reached the last flavor.
    pub(super) next_flavors: NextFlavors,
    pub(super) rejections: Vec<RejectedFlavor>,
    pub(super) unassignable: Option<(usize, Unassignable)>,
}

impl<'a> PodSetAssignment<'a> {
    pub fn distinct_flavors(&self) -> Vec<&'a ResourceFlavor> {
        let mut distinct: Vec<&ResourceFlavor> = Vec::new();
        for (_, flavor) in &self.flavors {
            if !distinct.iter().any(|known| std::ptr::eq(*known, *flavor)) {
                distinct.push(flavor);
            }
        }
        distinct
    }

    pub(super) fn flavor_resources(&self) -> impl Iterator<Item = FlavorResource> {
        let flavors = self.flavors.iter();
        flavors.map(|(resource, flavor)| key_of(flavor, resource))
    }
}

impl<'a> Assignment<'a> {
    /// The flavor of the workload's accelerators, or else its first flavor.
    pub fn main_flavor(&self) -> Option<&'a str> {
        let all = || self.pod_sets.iter().flat_map(|set| &set.flavors);
        let of_gpus = all().find(|(resource, _)| resource.is_gpu());
        let of_devices = all().find(|(resource, _)| resource.is_extended());
        let (_, flavor) = of_gpus.or(of_devices).or(all().next())?;
        Some(&flavor.metadata.name)
    }
}

fn key_of(flavor: &ResourceFlavor, resource: &Resource) -> FlavorResource {
    FlavorResource {
        flavor: flavor.metadata.name.as_str().into(),
        resource: resource.clone(),
    }
}

/// One workload in one ClusterQueue.
#[derive(Clone, Copy)]
pub(super) struct Request<'r, 'a> {
    pub id: NodeId,
    pub queue: &'a ClusterQueue,
    pub workload: &'r QueuedWorkload,
    pub has_only_topologies: bool,
    /// Set if Kueue assigns a second time within a cycle. Each pod set then keeps its flavors.
    pub nominated: Option<&'r [PodSetAssignment<'a>]>,
}

/// Pod sets that must get the same flavors, with the sum of their requests.
struct PodSetGroup {
    first: usize,
    positions: Vec<usize>,
    requests: Resources,
}

/// A flavor that a group could get, with the mode of each resource.
struct Candidate<'a> {
    flavor: &'a ResourceFlavor,
    worst: GranularMode,
    resources: Vec<(Resource, i64, GranularMode)>,
}

impl<'a> Snapshot<'a> {
    /// Assigns flavors to `counts` pods of each set. Topologies are not looked at yet.
    pub(super) fn assign_flavors(
        &mut self,
        request: Request<'_, 'a>,
        counts: &[i64],
        start: &NextFlavors,
    ) -> Assignment<'a> {
        let unassigned = |&count: &i64| PodSetAssignment {
            count,
            ..PodSetAssignment::default()
        };
        let mut assignment = Assignment {
            pod_sets: counts.iter().map(unassigned).collect(),
            usage: Usage::default(),
            borrowing_level: 0,
            mode: Mode::Fit,
            needs_preemption: Vec::new(),
            next_flavors: NextFlavors::new(),
            rejections: Vec::new(),
            unassignable: None,
        };
        for group in pod_set_groups(request.workload, counts) {
            if self
                .assign_group(request, &group, start, &mut assignment)
                .is_none()
            {
                assignment
                    .next_flavors
                    .retain(|(set, _), _| *set != group.first);
                assignment.mode = Mode::NoFit;
                break;
            }
        }
        assignment
    }

    fn assign_group(
        &mut self,
        request: Request<'_, 'a>,
        group: &PodSetGroup,
        start: &NextFlavors,
        assignment: &mut Assignment<'a>,
    ) -> Option<()> {
        let resource_groups = &request.queue.spec.groups;
        for (resource, _) in group.requests.iter() {
            let is_covered = resource_groups.iter().any(|it| covers(it, &resource));
            if !is_covered
                && resource != Resource::PODS
                && !self.index.uncharged.contains(&resource)
            {
                assignment.unassignable = Some((group.first, Unassignable::Uncovered(resource)));
                return None;
            }
        }
        for (position, resource_group) in resource_groups.iter().enumerate() {
            let mut requests: Vec<(Resource, i64)> = group.requests.iter().collect();
            requests.retain(|(resource, _)| covers(resource_group, resource));
            if requests.is_empty() {
                continue;
            }
            let first = start.get(&(group.first, position)).copied().unwrap_or(0);
            let mut best: Option<Candidate<'a>> = None;
            for (index, quotas) in resource_group.flavors.iter().enumerate().skip(first) {
                let Some(candidate) =
                    self.try_flavor(request, group, &quotas.name, &requests, assignment)
                else {
                    continue;
                };
                let fungibility = &request.queue.spec.fungibility;
                if !should_try_next_flavor(candidate.worst, fungibility) {
                    if index + 1 < resource_group.flavors.len() {
                        assignment
                            .next_flavors
                            .insert((group.first, position), index + 1);
                    }
                    best = Some(candidate);
                    break;
                }
                if best
                    .as_ref()
                    .is_none_or(|best| is_preferred(candidate.worst, best.worst, fungibility))
                {
                    best = Some(candidate);
                }
            }
            assignment.take(best?, group, request.workload);
        }
        Some(())
    }

    /// Returns `None` if the flavor cannot take the group, even by preemption.
    fn try_flavor(
        &mut self,
        request: Request<'_, 'a>,
        group: &PodSetGroup,
        name: &str,
        requests: &[(Resource, i64)],
        assignment: &mut Assignment<'a>,
    ) -> Option<Candidate<'a>> {
        let flavor = self.flavor(name)?;
        if let Some(nominated) = request.nominated {
            let sets = group.positions.iter().filter_map(|it| nominated.get(*it));
            let mut flavors = sets.flat_map(|set| &set.flavors);
            if !flavors.any(|(_, it)| it.metadata.name == name) {
                return None;
            }
        }
        let mut reject = |pod_set, why| {
            let flavor = name.to_owned();
            assignment.rejections.push(RejectedFlavor {
                pod_set,
                flavor,
                why,
            });
        };
        for &position in &group.positions {
            let set = request.workload.pod_sets.get(position)?;
            let lister = self.view.lister();
            if let Some(why) =
                flavor_match::rejection(set, flavor, request.has_only_topologies, lister)
            {
                reject(position, why);
                return None;
            }
        }
        let mut totals = Vec::new();
        for (resource, amount) in requests {
            let key = key_of(flavor, resource);
            let requested = amount.saturating_add(assignment.usage.quota_of(&key).unwrap_or(0));
            let most = self.tree.potential_available(request.id, &key);
            if requested > most {
                let resource = resource.clone();
                reject(
                    group.first,
                    FlavorRejection::AboveMaximum {
                        resource,
                        requested,
                        most,
                    },
                );
                return None;
            }
            totals.push((key, *amount, requested));
        }
        let mut candidate = Candidate {
            flavor,
            worst: GranularMode {
                mode: Mode::Fit,
                borrowing_level: 0,
            },
            resources: Vec::new(),
        };
        let mut fits_by_preemption = true;
        for (key, amount, requested) in totals {
            let available = self.tree.available(request.id, &key);
            if requested > available {
                let resource = key.resource.clone();
                reject(
                    group.first,
                    FlavorRejection::InUse {
                        resource,
                        requested,
                        available,
                    },
                );
            }
            let mode = self.fit_quota(request, &key, requested, available);
            fits_by_preemption &= mode.mode != Mode::NoFit;
            if is_preferred(candidate.worst, mode, &request.queue.spec.fungibility) {
                candidate.worst = mode;
            }
            candidate.resources.push((key.resource, amount, mode));
        }
        fits_by_preemption.then_some(candidate)
    }

    /// Follows `fitsResourceQuota`.
    fn fit_quota(
        &mut self,
        request: Request<'_, 'a>,
        key: &FlavorResource,
        requested: i64,
        available: i64,
    ) -> GranularMode {
        let (borrowing_level, may_reclaim) = self.tree.borrowing_level(request.id, key, requested);
        let mode = if requested <= available {
            Mode::Fit
        } else if requested <= self.tree.account(request.id, key).nominal
            || may_reclaim
            || preemption::may_borrow_by_preemption(request.queue)
        {
            return self.simulate_preemption(request, key, requested);
        } else {
            Mode::NoFit
        };
        GranularMode {
            mode,
            borrowing_level,
        }
    }
}

impl<'a> Assignment<'a> {
    fn take(&mut self, candidate: Candidate<'a>, group: &PodSetGroup, workload: &QueuedWorkload) {
        for (
            resource,
            amount,
            GranularMode {
                mode,
                borrowing_level,
            },
        ) in candidate.resources
        {
            let key = key_of(candidate.flavor, &resource);
            self.borrowing_level = self.borrowing_level.max(borrowing_level);
            if mode != Mode::Fit {
                self.mode = Mode::Preempt;
                self.needs_preemption.push(key.clone());
            }
            self.usage.add_quota(key, amount);
            for &position in &group.positions {
                if let Some(set) = workload.pod_sets.get(position)
                    && set.requests.get(&resource) > 0
                    && let Some(assigned) = self.pod_sets.get_mut(position)
                {
                    assigned.flavors.push((resource.clone(), candidate.flavor));
                }
            }
        }
    }
}

fn covers(group: &ResourceGroup, resource: &Resource) -> bool {
    group.covered.iter().any(|name| name == resource.name())
}

fn pod_set_groups(workload: &QueuedWorkload, counts: &[i64]) -> Vec<PodSetGroup> {
    let mut groups: Vec<(&str, PodSetGroup)> = Vec::new();
    for (position, (set, count)) in workload.pod_sets.iter().zip(counts).enumerate() {
        let name = set.topology.group.as_str();
        let known = groups
            .iter()
            .position(|(known, _)| !name.is_empty() && *known == name);
        let index = known.unwrap_or_else(|| {
            let (positions, requests) = (Vec::new(), Resources::default());
            groups.push((
                name,
                PodSetGroup {
                    first: position,
                    positions,
                    requests,
                },
            ));
            groups.len() - 1
        });
        if let Some((_, group)) = groups.get_mut(index) {
            group.positions.push(position);
            group.requests.add_copies(&set.requests, *count);
        }
    }
    groups.into_iter().map(|(_, group)| group).collect()
}

/// In `v1beta1`, the policies that stop the search are also called `Borrow` and `Preempt`.
fn should_try_next_flavor(found: GranularMode, fungibility: &FlavorFungibility) -> bool {
    let stops_for_preemption =
        matches!(&*fungibility.when_can_preempt, "MayStopSearch" | "Preempt");
    match found.mode {
        Mode::NoFit | Mode::NoCandidates => true,
        Mode::Preempt | Mode::Reclaim if !stops_for_preemption => true,
        _ => found.borrowing_level > 0 && fungibility.when_can_borrow == "TryNextFlavor",
    }
}

/// Whether `a` is strictly better than `b`.
fn is_preferred(a: GranularMode, b: GranularMode, fungibility: &FlavorFungibility) -> bool {
    let rank = |it: GranularMode| {
        let avoids_borrowing = fungibility.preference == "PreemptionOverBorrowing";
        let first = avoids_borrowing.then_some(Reverse(it.borrowing_level));
        (
            it.mode.min(Mode::Preempt),
            first,
            it.mode,
            Reverse(it.borrowing_level),
        )
    };
    rank(a) > rank(b)
}
