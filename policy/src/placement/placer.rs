//! The workloads of a file, one after another, each beside those before it.

use super::packing::{Packing, Plan};
use super::quota::Ledger;
use super::scale_up::{self, Growth};
use super::search::{self, Failure, Search};
use super::{Attempt, Copies, Obstacle, Outcome, Placement, attempt, later_on};
use crate::admission::gates::Destination;
use crate::cluster::{Cluster, Pod};
use crate::scheduling::View;
use std::sync::Arc;

/// Pod sets that run at the same time.
#[derive(Clone, Copy)]
pub struct Unit<'u, 's> {
    pub sets: &'u [Copies<'s>],
    /// Its pods make room for later ones by ending.
    pub ends: bool,
}

pub struct Placer<'s, 'a> {
    to: Destination<'a>,
    /// The pods that start now.
    now: Packing<'s, 'a>,
    /// The pods that never end, on nodes that are otherwise idle.
    idle: Packing<'s, 'a>,
    ledger: Ledger<'a>,
    search: Search,
}

/// One view, as a unit's sets go into it in turn.
struct Filling<'a> {
    view: View<'a>,
    /// `None` for a set that is alone, which needs no plan.
    plan: Option<Result<Plan<'a>, Failure>>,
}

impl<'a> Filling<'a> {
    fn new<'s>(
        packing: &mut Packing<'s, 'a>,
        sets: &[Copies<'s>],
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
    fn add(&mut self, position: usize, set: Copies<'_>) {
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
    pub fn new(cluster: &'a Cluster, to: Destination<'a>, leaving: &[Arc<Pod>]) -> Placer<'s, 'a> {
        let [now, idle] = [View::now(cluster), View::idle(cluster)].map(|view| {
            let mut view = view.with(to.catalog);
            for pod in leaving {
                cluster
                    .index_of(&pod.node_name)
                    .into_iter()
                    .for_each(|index| view.unbind(index, pod));
            }
            Packing::new(view)
        });
        let ledger = Ledger::new(cluster, to.catalog).without(leaving);
        Placer {
            to,
            now,
            idle,
            ledger,
            search: Search::default(),
        }
    }

    /// For a cluster in which these running pods never end.
    pub fn beside(
        cluster: &'a Cluster,
        to: Destination<'a>,
        staying: &[Arc<Pod>],
    ) -> Placer<'s, 'a> {
        let mut idle = View::idle(cluster).with(to.catalog);
        for pod in staying.iter().filter(|pod| !pod.is_lasting()) {
            cluster
                .index_of(&pod.node_name)
                .into_iter()
                .for_each(|index| idle.bind(index, pod.clone()));
        }
        Placer {
            idle: Packing::new(idle),
            ledger: Ledger::new(cluster, to.catalog).keeping(staying),
            ..Placer::new(cluster, to, &[])
        }
    }

    /// The cluster now, without the file's pods and those that they replace.
    pub fn before_the_file(&self) -> &View<'a> {
        &self.now.empty
    }

    /// One placement for each set.
    pub fn place(&mut self, Unit { sets, ends }: Unit<'_, 's>) -> Vec<Placement<'a>> {
        let fewest: Vec<Copies<'s>> = sets
            .iter()
            .map(|set| Copies::of(set.pod, set.least))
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
                    self.hold_up(*set, &first, &now, idle)
                }
                _ => (Outcome::Starts, Growth::default()),
            };
            placements
                .iter()
                .for_each(|earlier| growth.compete_with(&earlier.growth));
            placements.push(Placement {
                allowance: self.ledger.charge(*set, outcome.blockers()),
                now: first.trial,
                capacity: first.capacity,
                outcome,
                growth,
                needs_arranging: now.found().is_some_and(|plan| plan.is_arranged),
            });
            if position + 1 < sets.len() {
                now.add(position, *set);
                idle.iter_mut().for_each(|idle| idle.add(position, *fewest));
            }
        }
        self.keep(Unit { sets, ends }, &placements, &now, idle.as_ref());
        placements
    }

    /// What comes of a set that does not start now.
    fn hold_up(
        &self,
        set: Copies<'_>,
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
                self.to,
            ),
        };
        let holds = |view: &View<'_>| attempt(set, view).capacity.total();
        let outcome = match later_on(set, first, &growth, &now.view, &idle.view) {
            Outcome::Never(obstacles)
                if idle.plan.is_none()
                    || matches!(obstacles.as_slice(), [Obstacle::Rejected(_)]) =>
            {
                Outcome::Never(obstacles)
            }
            // The plan has it beside sets that come after it.
            Outcome::Never(_) if idle.found().is_some() => Outcome::Waits {
                hindrances: Vec::new(),
                blockers: Vec::new(),
            },
            Outcome::Never(_) if idle.is_cut_short() => Outcome::SearchCutShort,
            Outcome::Never(_) if holds(&self.idle.empty) >= set.least => {
                Outcome::Never(vec![Obstacle::Crowded {
                    at_best: holds(&idle.view),
                }])
            }
            // Its own faults are told as if it were alone.
            Outcome::Never(_) => later_on(set, first, &growth, &now.view, &self.idle.empty),
            _ if now.is_cut_short() => Outcome::SearchCutShort,
            outcome => outcome,
        };
        (outcome, growth)
    }

    /// Leaves a unit's pods where later units meet them. One that never runs is in nobody's way.
    fn keep(
        &mut self,
        Unit { sets, ends }: Unit<'_, 's>,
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
        self.ledger.end_unit(may_run && !ends);
        if !may_run {
            return;
        }
        let starting = sets
            .iter()
            .zip(placements)
            .map(|(set, each)| Copies::of(set.pod, set.count.min(each.capacity.total())));
        let starting: Vec<Copies<'s>> = starting.collect();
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
