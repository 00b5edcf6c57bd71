//! Places the workloads of a file one after another, so that each competes with the workloads
//! before it.

use super::arrangement::{ArrangementCheck, has_room_to_spare};
use super::placed_sets::{PlacedSets, Plan};
use super::quota::QuotaUsage;
use super::scale_up::ScaleUpEstimate;
use super::search::{ArrangementSearch, NoArrangement};
use super::{
    Attempt, Outcome, Placement, Replicas, Unschedulable, attempt, conflict, outcome_later,
    scale_up, search,
};
use crate::Destination;
use crate::scheduling::{ClusterView, Rejection};
use slotwise_cluster::{Cluster, Pod};
use std::sync::Arc;

/// Pod sets that run at the same time.
#[derive(Clone, Copy)]
pub struct PodGroup<'u, 's> {
    pub sets: &'u [Replicas<'s>],
    /// The group's pods finish at some time, and so make room for later groups.
    pub ends: bool,
}

pub struct Placer<'s, 'a> {
    destination: Destination<'a>,
    /// The cluster now, with the file's pods that start now.
    now: PlacedSets<'s, 'a>,
    /// The idle cluster, with the file's pods that never end.
    idle: PlacedSets<'s, 'a>,
    quota_usage: QuotaUsage<'a>,
    search: ArrangementSearch,
    arrangement_check: ArrangementCheck,
}

/// One view, into which the sets of a `PodGroup` are bound one after another.
struct GroupSimulation<'a> {
    view: ClusterView<'a>,
    /// The plan is `None` for a single set with no earlier pods, because such a set needs no plan.
    plan: Option<Result<Plan<'a>, NoArrangement>>,
}

impl<'a> GroupSimulation<'a> {
    fn new<'s>(
        placed_sets: &mut PlacedSets<'s, 'a>,
        sets: &[Replicas<'s>],
        search: &mut ArrangementSearch,
    ) -> GroupSimulation<'a> {
        let plan =
            (sets.len() > 1 || !placed_sets.is_empty()).then(|| placed_sets.plan(sets, search));
        let view = match &plan {
            Some(Ok(plan)) => plan.before.clone(),
            _ => placed_sets.view().clone(),
        };
        GroupSimulation { view, plan }
    }

    fn found(&self) -> Option<&Plan<'a>> {
        self.plan.as_ref()?.as_ref().ok()
    }

    fn is_cut_short(&self) -> bool {
        matches!(self.plan, Some(Err(NoArrangement::CutShort)))
    }

    /// Binds the set at this position in its group. Without a plan, as many copies are bound as
    /// fit.
    fn add(&mut self, position: usize, set: Replicas<'_>) {
        let planned = self
            .found()
            .and_then(|plan| plan.assignments.get(position))
            .cloned();
        let assignment = planned.unwrap_or_else(|| search::best_fit(set, &self.view));
        search::bind(set, &assignment, &mut self.view);
    }
}

impl<'s, 'a> Placer<'s, 'a> {
    /// `leaving` holds the running pods that the file's pods replace.
    pub fn new(
        cluster: &'a Cluster,
        destination: Destination<'a>,
        leaving: &[Arc<Pod>],
    ) -> Placer<'s, 'a> {
        let [now, idle] = [ClusterView::now(cluster), ClusterView::idle(cluster)].map(|view| {
            let mut view = view.with(destination.lister);
            for pod in leaving {
                if let Some(index) = cluster.index_of(&pod.node_name) {
                    view.unbind(index, pod);
                }
            }
            PlacedSets::new(view)
        });
        let quota_usage = QuotaUsage::new(cluster, destination.lister).without(leaving);
        Placer {
            destination,
            now,
            idle,
            quota_usage,
            search: ArrangementSearch::default(),
            arrangement_check: ArrangementCheck::default(),
        }
    }

    /// Makes a placer that treats the `staying` pods as if they never end.
    pub fn beside(
        cluster: &'a Cluster,
        destination: Destination<'a>,
        staying: &[Arc<Pod>],
    ) -> Placer<'s, 'a> {
        let mut idle = ClusterView::idle(cluster).with(destination.lister);
        for pod in staying {
            if !pod.is_permanent()
                && let Some(index) = cluster.index_of(&pod.node_name)
            {
                idle.bind(index, pod.clone());
            }
        }
        Placer {
            idle: PlacedSets::new(idle),
            quota_usage: QuotaUsage::new(cluster, destination.lister).keeping(staying),
            ..Placer::new(cluster, destination, &[])
        }
    }

    /// Returns the cluster now, without the file's pods and without the pods that they replace.
    pub fn view_without_the_file(&self) -> &ClusterView<'a> {
        &self.now.empty
    }

    /// Places a group, and returns one placement for each of its sets.
    pub fn place(&mut self, group: PodGroup<'_, 's>) -> Vec<Placement<'a>> {
        let (placements, now, idle) = self.simulate(group.sets);
        self.keep(group, &placements, &now, idle.as_ref());
        placements
    }

    /// Like `place`, but the group takes no room and no quota from later groups.
    pub fn try_out(&mut self, group: PodGroup<'_, 's>) -> Vec<Placement<'a>> {
        let quota_usage = self.quota_usage.clone();
        let (placements, ..) = self.simulate(group.sets);
        self.quota_usage = quota_usage;
        placements
    }

    /// Returns the placements, the simulation of the cluster now, and that of the idle cluster if it was needed.
    fn simulate(
        &mut self,
        sets: &[Replicas<'s>],
    ) -> (
        Vec<Placement<'a>>,
        GroupSimulation<'a>,
        Option<GroupSimulation<'a>>,
    ) {
        let fewest: Vec<Replicas<'s>> = sets
            .iter()
            .map(|set| Replicas::of(set.pod, set.least))
            .collect();
        let mut now = GroupSimulation::new(&mut self.now, sets, &mut self.search);
        let mut idle = now
            .found()
            .is_none()
            .then(|| GroupSimulation::new(&mut self.idle, &fewest, &mut self.search));

        let mut placements: Vec<Placement<'a>> = Vec::new();
        for (position, (set, fewest)) in sets.iter().zip(&fewest).enumerate() {
            let first = attempt(*set, &now.view);
            let (outcome, mut growth) = match &idle {
                Some(idle) if first.capacity.total() < set.count => {
                    self.outcome_if_not_now(*set, &first, &now, idle)
                }
                _ => (Outcome::Starts, ScaleUpEstimate::default()),
            };
            for earlier in &placements {
                growth.compete_with(&earlier.growth);
            }
            placements.push(Placement {
                conflict: self.conflict(*set, &outcome, &first, &now, idle.as_ref()),
                quota_check: self.quota_usage.charge(*set, outcome.blockers()),
                now: first.diagnosis,
                capacity: first.capacity,
                outcome,
                growth,
                needs_one_arrangement: false,
            });
            if position + 1 < sets.len() {
                now.add(position, *set);
                if let Some(idle) = &mut idle {
                    idle.add(position, *fewest);
                }
            }
        }
        if let Some(plan) = now.found() {
            self.check_arrangement(sets, plan, &mut placements);
        }
        (placements, now, idle)
    }

    /// For a group that fits: marks the sets that other choices of the scheduler would leave without
    /// room, and rejects the nodes that lead there.
    fn check_arrangement(
        &mut self,
        sets: &[Replicas<'s>],
        plan: &Plan<'a>,
        placements: &mut [Placement<'a>],
    ) {
        for (position, (set, placement)) in sets.iter().zip(&mut *placements).enumerate() {
            let rivals_among = |held: &[Replicas<'s>]| {
                let mut rivals = [held, sets].concat();
                rivals.remove(held.len() + position);
                rivals
            };
            let (room, empty) = (placement.capacity.total(), &self.now.empty);
            // A large file has many sets but few sizes. Only anti-affinity tells pods of one size apart.
            let is_safe_by_size = || {
                let rivals = rivals_among(&self.now.held_by_size);
                let has_room = |room| has_room_to_spare(*set, room, &rivals, empty);
                set.pod.pod.pod_anti_affinity.is_empty()
                    && (has_room(room) || has_room(attempt(*set, empty).capacity.total()))
            };
            placement.needs_one_arrangement = plan.is_arranged
                || (!is_safe_by_size()
                    && self.arrangement_check.can_be_crowded_out(
                        *set,
                        room,
                        &rivals_among(&self.now.held),
                        empty,
                    ));
        }
        if sets.len() > 1 && placements.iter().any(|each| each.needs_one_arrangement) {
            for (position, placement) in placements.iter_mut().enumerate() {
                self.arrangement_check
                    .reject_dead_ends(sets, position, &plan.before, placement);
            }
        }
    }

    fn conflict(
        &self,
        set: Replicas<'_>,
        outcome: &Outcome<'a>,
        first: &Attempt<'a>,
        now: &GroupSimulation<'a>,
        idle: Option<&GroupSimulation<'a>>,
    ) -> Option<Rejection<'a>> {
        match outcome {
            Outcome::Waits { .. } => conflict(set, &first.diagnosis.passed, &now.view),
            Outcome::Never(reasons)
                if matches!(
                    reasons.as_slice(),
                    [Unschedulable::TooFewNodes { .. } | Unschedulable::Crowded { .. }]
                ) =>
            {
                let usable = attempt(set, &self.idle.empty).diagnosis.passed;
                conflict(set, &usable, &idle?.view)
            }
            _ => None,
        }
    }

    /// Finds the outcome of a set that does not start now, taking the file's other pods into
    /// account.
    fn outcome_if_not_now(
        &self,
        set: Replicas<'_>,
        first: &Attempt<'a>,
        now: &GroupSimulation<'a>,
        idle: &GroupSimulation<'a>,
    ) -> (Outcome<'a>, ScaleUpEstimate) {
        if first.capacity.is_cut_short {
            return (Outcome::TooManyToTry, ScaleUpEstimate::default());
        }
        let growth = if set.pod.is_one_per_node {
            ScaleUpEstimate::default()
        } else {
            let lacking = set.count - first.capacity.total();
            scale_up::find(set, lacking, &now.view, &idle.view, self.destination)
        };
        let holds = |view: &ClusterView<'_>| attempt(set, view).capacity.total();
        let outcome = match outcome_later(set, first, &growth, &now.view, &idle.view) {
            Outcome::Never(reasons)
                if idle.plan.is_none()
                    || matches!(reasons.as_slice(), [Unschedulable::Rejected(_)]) =>
            {
                Outcome::Never(reasons)
            }
            // The plan for the idle cluster has room for this set once the later sets are placed
            // too.
            Outcome::Never(_) if idle.found().is_some() => Outcome::Waits {
                rejections: Vec::new(),
                blockers: Vec::new(),
            },
            Outcome::Never(_) if idle.is_cut_short() => Outcome::SearchCutShort,
            Outcome::Never(_) if holds(&self.idle.empty) >= set.least => {
                Outcome::Never(vec![Unschedulable::Crowded {
                    at_best: holds(&idle.view),
                }])
            }
            // The set does not fit even alone, so report the reasons that it would have alone.
            Outcome::Never(_) => outcome_later(set, first, &growth, &now.view, &self.idle.empty),
            _ if now.is_cut_short() => Outcome::SearchCutShort,
            outcome => outcome,
        };
        (outcome, growth)
    }

    /// Records a group's pods, so that later groups compete with them. A group that never runs
    /// takes no room.
    fn keep(
        &mut self,
        PodGroup { sets, ends }: PodGroup<'_, 's>,
        placements: &[Placement<'a>],
        now: &GroupSimulation<'a>,
        idle: Option<&GroupSimulation<'a>>,
    ) {
        let fits_when_idle = |each: &Placement<'_>| {
            matches!(
                each.outcome,
                Outcome::Starts
                    | Outcome::Waits { .. }
                    | Outcome::Preempts(_)
                    | Outcome::AwaitsVictims(_)
            )
        };
        let may_run = placements
            .iter()
            .all(|each| fits_when_idle(each) || matches!(each.outcome, Outcome::NeedsNewNodes));
        self.quota_usage.end_group(may_run && !ends);
        if !may_run {
            return;
        }
        let starting = sets
            .iter()
            .zip(placements)
            .map(|(set, each)| Replicas::of(set.pod, set.count.min(each.capacity.total())));
        let starting: Vec<Replicas<'s>> = starting.collect();
        match now.found() {
            Some(plan) => self.now.apply(sets, plan),
            None => self.now.hold(starting.iter().copied()),
        }
        if ends {
            return;
        }
        match idle.and_then(GroupSimulation::found) {
            Some(plan) => self.idle.apply(sets, plan),
            None if placements.iter().all(fits_when_idle) => self.idle.hold(sets.iter().copied()),
            None => self.idle.hold(starting),
        }
    }
}
