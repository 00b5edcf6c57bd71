//! Topology-aware scheduling: assigns the pods of each set to domains before the workload is admitted.
//!
//! Follows `findTopologyAssignment` in Kueue 0.19.2, `pkg/cache/scheduler/tas_flavor_snapshot.go`. The pod sets of a
//! `podSetGroupName` are assigned one by one, and only the outermost layer of slices is followed.

use super::flavor_assigner::{
    Assignment, FlavorRejection, Mode, RejectedFlavor, Request, Unassignable,
};
use super::topology::FlavorTopology;
use super::{QueuedPodSet, Snapshot};
use foldhash::HashMap;
use slotwise_cluster::Resources;
use slotwise_cluster::queue_index::DomainUsage;
use slotwise_cluster::stores::queued_workloads::TopologyRequest;

#[derive(Clone, Debug)]
pub struct AssignedDomain {
    /// The indexes of the domain's nodes in the cluster.
    pub nodes: Vec<usize>,
    pub usage: DomainUsage,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TopologyShortage {
    /// The level of which one domain must hold all pods. `None` if the pods may spread.
    pub required_level: Option<String>,
    /// The level and the size of the slices, if the pods come in slices.
    pub slices: Option<(String, i64)>,
    pub needed: i64,
    /// How many pods fit in the best domain, or in all domains if the pods may spread.
    pub fitting: i64,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Occupancy {
    AsNow,
    /// As if every Workload were evicted. Other pods stay.
    WithoutWorkloads,
}

/// A failure, with the position of the pod set.
enum Failure {
    NoRoom(RejectedFlavor),
    Unassignable(usize, Unassignable),
}

impl<'a> Snapshot<'a> {
    /// Lowers the assignment's mode if its pods do not fit. Follows the end of `assignFlavors`.
    pub(super) fn check_topologies(
        &mut self,
        request: Request<'_, 'a>,
        assignment: &mut Assignment<'a>,
    ) {
        let mut result = Ok(Vec::new());
        if assignment.mode == Mode::Fit {
            result = self.find_domains(request, assignment, Occupancy::AsNow);
            if let Err(Failure::NoRoom(rejected)) = &result {
                assignment.rejections.push(rejected.clone());
                assignment.mode = Mode::Preempt;
            }
        }
        if assignment.mode == Mode::Preempt {
            result = self.find_domains(request, assignment, Occupancy::WithoutWorkloads);
        }
        match result {
            Ok(domains) => assignment.set_domains(domains),
            Err(Failure::NoRoom(rejected)) => {
                assignment.mode = Mode::NoFit;
                if !assignment
                    .rejections
                    .iter()
                    .any(|it| it.flavor == rejected.flavor)
                {
                    assignment.rejections.push(rejected);
                }
            }
            Err(Failure::Unassignable(position, why)) => {
                (assignment.mode, assignment.unassignable) = (Mode::NoFit, Some((position, why)));
            }
        }
        if assignment.mode == Mode::Preempt {
            // Evicting any Workload of the flavor may free a node, even where quota is free.
            let on_topologies = assignment
                .pod_sets
                .iter()
                .filter(|set| !set.domains.is_empty());
            let keys = on_topologies.flat_map(|set| set.flavor_resources());
            assignment.needs_preemption.extend(keys);
        }
    }

    pub(super) fn fits_topologies(
        &mut self,
        request: Request<'_, 'a>,
        assignment: &Assignment<'a>,
    ) -> bool {
        self.find_domains(request, assignment, Occupancy::AsNow)
            .is_ok()
    }

    /// Whether the domains that are already assigned still hold their pods. Follows `Fits`.
    pub(super) fn has_room_in_domains(&mut self, assignment: &Assignment<'a>) -> bool {
        for set in &assignment.pod_sets {
            let flavors = set.distinct_flavors();
            let Some(topology) = flavors.into_iter().find_map(|it| self.topology(it)) else {
                continue;
            };
            for AssignedDomain { usage, .. } in &set.domains {
                let Some(leaf) = topology.leaves.iter().find(|it| it.id == usage.domain) else {
                    return false;
                };
                if leaf.room(&usage.requests_per_pod, [self.domain_usage(&leaf.id), None])
                    < usage.pods
                {
                    return false;
                }
            }
        }
        true
    }

    /// Assigns the domains again, after victims have left. Follows `updateAssignmentForTAS`.
    pub(super) fn update_domains(
        &mut self,
        request: Request<'_, 'a>,
        assignment: &mut Assignment<'a>,
    ) {
        if let Ok(domains) = self.find_domains(request, assignment, Occupancy::AsNow) {
            assignment.set_domains(domains);
        }
    }

    /// The domains of each pod set.
    fn find_domains(
        &mut self,
        request: Request<'_, 'a>,
        assignment: &Assignment<'a>,
        occupancy: Occupancy,
    ) -> Result<Vec<Vec<AssignedDomain>>, Failure> {
        let mut all = Vec::new();
        let mut of_earlier_sets: HashMap<String, Resources> = HashMap::default();
        let sets = request.workload.pod_sets.iter().zip(&assignment.pod_sets);
        for (position, (set, assigned)) in sets.enumerate() {
            if assigned.count == 0 || !(set.topology.is_explicit() || request.has_only_topologies) {
                all.push(Vec::new());
                continue;
            }
            let flavors = assigned.distinct_flavors().into_iter();
            let topologies: Vec<_> = flavors.filter_map(|flavor| self.topology(flavor)).collect();
            let [topology] = topologies.as_slice() else {
                return Err(Failure::Unassignable(
                    position,
                    Unassignable::TopologyFlavors(topologies.len()),
                ));
            };
            let room = self.room_in_leaves(topology, set, occupancy, &of_earlier_sets);
            let chosen = Search::new(topology, &set.topology, room)
                .run(assigned.count)
                .map_err(|shortage| {
                    Failure::NoRoom(RejectedFlavor {
                        pod_set: position,
                        flavor: topology.flavor.metadata.name.clone(),
                        why: FlavorRejection::Topology(shortage),
                    })
                })?;
            let mut domains = Vec::new();
            for (index, pods) in chosen {
                let Some(leaf) = topology.leaves.get(index) else {
                    continue;
                };
                of_earlier_sets
                    .entry(leaf.id.clone())
                    .or_default()
                    .add_copies(&set.requests, pods);
                let (domain, requests_per_pod) = (leaf.id.clone(), set.requests.clone());
                let usage = DomainUsage {
                    domain,
                    requests_per_pod,
                    pods,
                };
                domains.push(AssignedDomain {
                    nodes: leaf.nodes.clone(),
                    usage,
                });
            }
            all.push(domains);
        }
        Ok(all)
    }

    /// How many of the set's pods each leaf holds. Follows `fillLeafCounts`.
    pub(super) fn room_in_leaves(
        &self,
        topology: &FlavorTopology<'_>,
        set: &QueuedPodSet,
        occupancy: Occupancy,
        of_earlier_sets: &HashMap<String, Resources>,
    ) -> Vec<i64> {
        let mut room = Vec::new();
        for leaf in &topology.leaves {
            if !topology.admits(&set.constraints, leaf) {
                room.push(0);
                continue;
            }
            let of_workloads = match occupancy {
                Occupancy::AsNow => self.domain_usage(&leaf.id),
                Occupancy::WithoutWorkloads => None,
            };
            room.push(leaf.room(&set.requests, [of_workloads, of_earlier_sets.get(&leaf.id)]));
        }
        room
    }
}

impl Assignment<'_> {
    fn set_domains(&mut self, domains: Vec<Vec<AssignedDomain>>) {
        self.usage.domains = domains
            .iter()
            .flatten()
            .map(|it| it.usage.clone())
            .collect();
        for (set, domains) in self.pod_sets.iter_mut().zip(domains) {
            set.domains = domains;
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Room {
    pods: i64,
    /// This is 0 below the level of the slices.
    slices: i64,
}

/// The search for the domains of one pod set.
struct Search<'s> {
    topology: &'s FlavorTopology<'s>,
    request: &'s TopologyRequest,
    slice_level: usize,
    slice_size: i64,
    /// With neither a required nor a preferred level, the fullest domains are filled first.
    is_unconstrained: bool,
    /// By level, and then by domain.
    room: Vec<Vec<Room>>,
}

/// Positions of domains in one level, each with its share of the pods or of the slices.
type Chosen = Vec<(usize, i64)>;

impl<'s> Search<'s> {
    /// Follows `fillInCountsHelper`.
    fn new(
        topology: &'s FlavorTopology<'s>,
        request: &'s TopologyRequest,
        in_leaves: Vec<i64>,
    ) -> Search<'s> {
        let lowest = topology.levels.len().saturating_sub(1);
        let (label, size) = request.slices().unwrap_or(("", 1));
        let (slice_level, slice_size) = (topology.level_of(label).unwrap_or(lowest), size.max(1));
        let mut room: Vec<Vec<Room>> = Vec::new();
        for (depth, level) in topology.levels.iter().enumerate().rev() {
            let mut domains: Vec<Room> = match room.last() {
                None => in_leaves
                    .iter()
                    .map(|&pods| Room { pods, slices: 0 })
                    .collect(),
                Some(below) => level
                    .domains
                    .iter()
                    .map(|children| {
                        let children = below.get(children.clone()).unwrap_or_default().iter();
                        Room {
                            pods: children.clone().map(|it| it.pods).sum(),
                            slices: children.map(|it| it.slices).sum(),
                        }
                    })
                    .collect(),
            };
            if depth == slice_level {
                for domain in &mut domains {
                    domain.slices = domain.pods / slice_size;
                }
            }
            room.push(domains);
        }
        room.reverse();
        let is_unconstrained = request.required.is_empty() && request.preferred.is_empty();
        Search {
            topology,
            request,
            slice_level,
            slice_size,
            is_unconstrained,
            room,
        }
    }

    /// Returns the leaves, each with its number of pods.
    fn run(&self, pods: i64) -> Result<Chosen, TopologyShortage> {
        let slices = pods / self.slice_size;
        let (first_level, mut chosen) =
            self.find_level(slices)
                .map_err(|fitting| TopologyShortage {
                    required_level: Some(self.request.required.clone()).filter(|it| !it.is_empty()),
                    slices: self
                        .request
                        .slices()
                        .map(|(level, size)| (level.to_owned(), size)),
                    needed: pods,
                    fitting: fitting * self.slice_size,
                })?;
        for level in first_level..self.slice_level {
            let children = chosen
                .iter()
                .flat_map(|(domain, _)| self.children(level, *domain));
            chosen = self.take(level + 1, children, slices, |room| room.slices);
        }
        for (_, count) in &mut chosen {
            *count *= self.slice_size;
        }
        for level in self.slice_level..self.room.len().saturating_sub(1) {
            let spread = |&(domain, pods): &(usize, i64)| {
                self.take(level + 1, self.children(level, domain), pods, |room| {
                    room.pods
                })
            };
            chosen = chosen.iter().flat_map(spread).collect();
        }
        Ok(chosen)
    }

    /// Finds the narrowest domains that hold the slices, or else how many slices fit. Follows `findLevelWithFitDomains`.
    fn find_level(&self, slices: i64) -> Result<(usize, Chosen), i64> {
        let request = self.request;
        let named = self
            .topology
            .level_of(&request.required)
            .or(self.topology.level_of(&request.preferred));
        let mut level = match named {
            Some(level) => level,
            None if request.slices().is_some() => 0,
            None => self.slice_level,
        };
        if level > self.slice_level {
            return Err(0);
        }
        loop {
            let domains = self.room.get(level).ok_or(0)?;
            if let Some(domain) =
                self.best_fit(level, &self.sorted(level, 0..domains.len()), slices, |it| {
                    it.slices
                })
            {
                return Ok((level, vec![(domain, slices)]));
            }
            let counts = domains.iter().map(|room| room.slices);
            if !request.required.is_empty() {
                return Err(counts.max().unwrap_or(0));
            }
            if level == 0 || self.is_unconstrained {
                return match counts.sum() {
                    total if total < slices => Err(total),
                    _ => Ok((
                        level,
                        self.take(level, 0..domains.len(), slices, |it| it.slices),
                    )),
                };
            }
            level -= 1;
        }
    }

    /// Takes as few of the domains as hold `needed`. Follows `updateCountsToMinimumGeneric`.
    fn take(
        &self,
        level: usize,
        domains: impl Iterator<Item = usize>,
        mut needed: i64,
        size: fn(Room) -> i64,
    ) -> Chosen {
        let sorted = self.sorted(level, domains);
        let mut chosen = Vec::new();
        for (position, &domain) in sorted.iter().enumerate() {
            let holds = size(self.room_of(level, domain));
            if holds >= needed {
                let rest = sorted.get(position..).unwrap_or_default();
                let best = if self.is_unconstrained {
                    None
                } else {
                    self.best_fit(level, rest, needed, size)
                };
                chosen.push((best.unwrap_or(domain), needed));
                break;
            }
            if holds > 0 {
                chosen.push((domain, holds));
                needed -= holds;
            }
        }
        chosen
    }

    /// The first of the smallest domains that hold `needed`.
    fn best_fit(
        &self,
        level: usize,
        sorted: &[usize],
        needed: i64,
        size: fn(Room) -> i64,
    ) -> Option<usize> {
        let holds = |domain: &usize| size(self.room_of(level, *domain));
        sorted
            .iter()
            .copied()
            .filter(|it| holds(it) >= needed)
            .min_by_key(holds)
    }

    /// Follows `sortedDomains`.
    fn sorted(&self, level: usize, domains: impl Iterator<Item = usize>) -> Vec<usize> {
        let mut sorted: Vec<usize> = domains.collect();
        sorted.sort_by_key(|&domain| {
            let Room { pods, slices } = self.room_of(level, domain);
            (
                if self.is_unconstrained {
                    slices
                } else {
                    -slices
                },
                pods,
                domain,
            )
        });
        sorted
    }

    fn room_of(&self, level: usize, domain: usize) -> Room {
        let room = self.room.get(level).and_then(|domains| domains.get(domain));
        room.copied().unwrap_or_default()
    }

    fn children(&self, level: usize, domain: usize) -> std::ops::Range<usize> {
        let level = self.topology.levels.get(level);
        level
            .and_then(|it| it.domains.get(domain))
            .cloned()
            .unwrap_or_default()
    }
}
