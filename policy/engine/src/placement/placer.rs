//! The workloads of a file, one after another, each beside those before it.

use super::packing::{Packing, Plan};
use super::quota::QuotaUsage;
use super::scale_up::Growth;
use super::search::{Failure, Search};
use super::{
    Attempt, Outcome, Placement, Replicas, Unschedulable, attempt, outcome_later, scale_up, search,
};
use crate::Destination;
use crate::scheduling::ClusterView;
use slotwise_cluster::{Cluster, Pod};
use std::sync::Arc;

/// Pod sets that run at the same time.
#[derive(Clone, Copy)]
pub struct PodGroup<'u, 's> {
    pub sets: &'u [Replicas<'s>],
    /// Its pods make room for later ones by ending.
    pub ends: bool,
}

pub struct Placer<'s, 'a> {
    destination: Destination<'a>,
    /// The pods that start now.
    now: Packing<'s, 'a>,
    /// The pods that never end, on nodes that are otherwise idle.
    idle: Packing<'s, 'a>,
    quota_usage: QuotaUsage<'a>,
    search: Search,
}

/// One view, as a unit's sets go into it in turn.
struct Filling<'a> {
    view: ClusterView<'a>,
    /// `None` for a set that is alone, which needs no plan.
    plan: Option<Result<Plan<'a>, Failure>>,
}

impl<'a> Filling<'a> {
    fn new<'s>(
        packing: &mut Packing<'s, 'a>,
        sets: &[Replicas<'s>],
        search: &mut Search,
    ) -> Filling<'a> {
        let plan = (sets.len() > 1 || !packing.is_empty()).then(|| packing.plan(sets, search));
        let view = match &plan {
            Some(Ok(plan)) => plan.before.clone(),
            _ => packing.view().clone(),
        };
        Filling { view, plan }
    }

    fn found(&self) -> Option<&Plan<'a>> {
        self.plan.as_ref()?.as_ref().ok()
    }

    fn is_cut_short(&self) -> bool {
        matches!(self.plan, Some(Err(Failure::CutShort)))
    }

    /// Binds the set at this position of its unit: as planned, or else as far as it fits.
    fn add(&mut self, position: usize, set: Replicas<'_>) {
        let planned = self
            .found()
            .and_then(|plan| plan.spots.get(position))
            .cloned();
        let spots = planned.unwrap_or_else(|| search::first_spots(set, &self.view));
        search::bind(set, &spots, &mut self.view);
    }
}

impl<'s, 'a> Placer<'s, 'a> {
    /// `leaving` are running pods that give way to the file's own.
    pub fn new(
        cluster: &'a Cluster,
        destination: Destination<'a>,
        leaving: &[Arc<Pod>],
    ) -> Placer<'s, 'a> {
        let [now, idle] = [ClusterView::now(cluster), ClusterView::idle(cluster)].map(|view| {
            let mut view = view.with(destination.lister);
            for pod in leaving {
                cluster
                    .index_of(&pod.node_name)
                    .into_iter()
                    .for_each(|index| view.unbind(index, pod));
            }
            Packing::new(view)
        });
        let quota_usage = QuotaUsage::new(cluster, destination.lister).without(leaving);
        Placer {
            destination,
            now,
            idle,
            quota_usage,
            search: Search::default(),
        }
    }

    /// For a cluster in which these running pods never end.
    pub fn beside(
        cluster: &'a Cluster,
        destination: Destination<'a>,
        staying: &[Arc<Pod>],
    ) -> Placer<'s, 'a> {
        let mut idle = ClusterView::idle(cluster).with(destination.lister);
        for pod in staying.iter().filter(|pod| !pod.is_permanent()) {
            cluster
                .index_of(&pod.node_name)
                .into_iter()
                .for_each(|index| idle.bind(index, pod.clone()));
        }
        Placer {
            idle: Packing::new(idle),
            quota_usage: QuotaUsage::new(cluster, destination.lister).keeping(staying),
            ..Placer::new(cluster, destination, &[])
        }
    }

    /// The cluster now, without the file's pods and those that they replace.
    pub fn view_without_the_file(&self) -> &ClusterView<'a> {
        &self.now.empty
    }

    /// One placement for each set.
    pub fn place(&mut self, PodGroup { sets, ends }: PodGroup<'_, 's>) -> Vec<Placement<'a>> {
        let fewest: Vec<Replicas<'s>> = sets
            .iter()
            .map(|set| Replicas::of(set.pod, set.least))
            .collect();
        let mut now = Filling::new(&mut self.now, sets, &mut self.search);
        let mut idle = now
            .found()
            .is_none()
            .then(|| Filling::new(&mut self.idle, &fewest, &mut self.search));

        let mut placements: Vec<Placement<'a>> = Vec::new();
        for (position, (set, fewest)) in sets.iter().zip(&fewest).enumerate() {
            let first = attempt(*set, &now.view);
            let (outcome, mut growth) = match &idle {
                Some(idle) if first.capacity.total() < set.count => {
                    self.outcome_if_not_now(*set, &first, &now, idle)
                }
                _ => (Outcome::Starts, Growth::default()),
            };
            placements
                .iter()
                .for_each(|earlier| growth.compete_with(&earlier.growth));
            placements.push(Placement {
                quota_check: self.quota_usage.charge(*set, outcome.blockers()),
                now: first.diagnosis,
                capacity: first.capacity,
                outcome,
                growth,
                needs_one_arrangement: now.found().is_some_and(|plan| plan.is_arranged),
            });
            if position + 1 < sets.len() {
                now.add(position, *set);
                idle.iter_mut().for_each(|idle| idle.add(position, *fewest));
            }
        }
        self.keep(PodGroup { sets, ends }, &placements, &now, idle.as_ref());
        placements
    }

    /// What comes of a set that does not start now.
    fn outcome_if_not_now(
        &self,
        set: Replicas<'_>,
        first: &Attempt<'a>,
        now: &Filling<'a>,
        idle: &Filling<'a>,
    ) -> (Outcome<'a>, Growth) {
        if first.capacity.is_cut_short {
            return (Outcome::TooManyToTry, Growth::default());
        }
        let growth = match set.pod.is_one_per_node {
            true => Growth::default(),
            false => scale_up::find(
                set,
                set.count - first.capacity.total(),
                &now.view,
                &idle.view,
                self.destination,
            ),
        };
        let holds = |view: &ClusterView<'_>| attempt(set, view).capacity.total();
        let outcome = match outcome_later(set, first, &growth, &now.view, &idle.view) {
            Outcome::Never(obstacles)
                if idle.plan.is_none()
                    || matches!(obstacles.as_slice(), [Unschedulable::Rejected(_)]) =>
            {
                Outcome::Never(obstacles)
            }
            // The plan has it beside sets that come after it.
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
            // Its own faults are told as if it were alone.
            Outcome::Never(_) => outcome_later(set, first, &growth, &now.view, &self.idle.empty),
            _ if now.is_cut_short() => Outcome::SearchCutShort,
            outcome => outcome,
        };
        (outcome, growth)
    }

    /// Leaves a unit's pods where later units meet them. One that never runs is in nobody's way.
    fn keep(
        &mut self,
        PodGroup { sets, ends }: PodGroup<'_, 's>,
        placements: &[Placement<'a>],
        now: &Filling<'a>,
        idle: Option<&Filling<'a>>,
    ) {
        let fits_when_idle = |each: &Placement<'_>| {
            matches!(
                each.outcome,
                Outcome::Starts | Outcome::Waits { .. } | Outcome::Preempts(_)
            )
        };
        let may_run = placements
            .iter()
            .all(|each| fits_when_idle(each) || matches!(each.outcome, Outcome::NeedsNewNodes));
        self.quota_usage.end_unit(may_run && !ends);
        if !may_run {
            return;
        }
        let starting = sets
            .iter()
            .zip(placements)
            .map(|(set, each)| Replicas::of(set.pod, set.count.min(each.capacity.total())));
        let starting: Vec<Replicas<'s>> = starting.collect();
        match now.found() {
            Some(plan) => self.now.follow(sets, plan),
            None => self.now.hold(starting.iter().copied()),
        }
        match idle.and_then(Filling::found) {
            _ if ends => {}
            Some(plan) => self.idle.follow(sets, plan),
            None if placements.iter().all(fits_when_idle) => self.idle.hold(sets.iter().copied()),
            None => self.idle.hold(starting),
        }
    }
}
