//! The fewest running pods to move to other nodes, so that a pod set starts.

use super::{Copies, attempt, search};
use crate::admission::gates::{self, Destination};
use crate::cluster::{Load, Machine, Pod, Resources, Tenure};
use crate::scheduling::{Candidate, Cause, Fit, View, resources, scoring};
use foldhash::HashSet;
use std::sync::Arc;

/// The most pods that are moved off one node for one copy.
pub const MAX_FROM_A_NODE: usize = 8;
/// How many nodes and sets of pods one search may look at, all told.
const BUDGET: usize = 1_000_000;

pub struct Move {
    pub pod: Arc<Pod>,
    /// A node's index.
    pub to: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Failure {
    NoWay,
    CutShort,
    /// The cluster does not say where its running pods may run.
    RulesUnknown,
}

/// Each further copy takes the node that needs the fewest moves.
pub fn find(set: Copies<'_>, view: &View<'_>, to: Destination<'_>) -> Result<Vec<Move>, Failure> {
    if view.cluster().lacks_pod_rules {
        return Err(Failure::RulesUnknown);
    }
    let mut search = Search {
        pod: set.pod,
        to,
        view: view.clone(),
        cordoned: HashSet::default(),
        stuck: HashSet::default(),
        budget: BUDGET,
    };
    let spots = search::first_spots(set, view);
    search::bind(set, &spots, &mut search.view);
    // A moved pod could otherwise take the room that the set has already.
    search
        .cordoned
        .extend(spots.iter().map(|(index, _)| *index));
    let mut moves = Vec::new();
    let missing = usize::try_from(set.count - search::total(&spots)).unwrap_or(0);
    // Each of them takes a look at every node. Paying first ends a search that is too large at once.
    search.spend(missing.saturating_mul(view.cluster().node_count()))?;
    for _ in 0..missing {
        moves.extend(search.make_room_for_one()?);
    }
    Ok(moves)
}

/// A controller makes it again, and it has not asked to be left alone.
fn is_movable(pod: &Pod) -> bool {
    let is_running = !pod.terminating && !pod.node_name.is_empty();
    is_running && pod.tenure == Tenure::Passing && pod.has_owner && !pod.asks_to_stay
}

struct Search<'s, 'a> {
    pod: &'s Candidate,
    to: Destination<'s>,
    view: View<'a>,
    /// The nodes that the set is to have, and that no moved pod may go to.
    cordoned: HashSet<usize>,
    /// The pods that no other node takes, even if they are the first to move.
    stuck: HashSet<*const Pod>,
    budget: usize,
}

impl Search<'_, '_> {
    fn spend(&mut self, cost: usize) -> Result<(), Failure> {
        self.budget = self.budget.checked_sub(cost).ok_or(Failure::CutShort)?;
        Ok(())
    }

    fn make_room_for_one(&mut self) -> Result<Vec<Move>, Failure> {
        let one = Copies::of(self.pod, 1);
        let trial = attempt(one, &self.view).trial;
        // An earlier move may have left room for more than one.
        if let Some(&index) = trial.passed.first() {
            search::bind(one, &[(index, 1)], &mut self.view);
            self.cordoned.insert(index);
            return Ok(Vec::new());
        }
        let crowded = trial
            .refusing
            .iter()
            .filter(|group| group.causes.iter().all(Cause::yields_to_preemption));
        let nodes: Vec<usize> = crowded
            .flat_map(|group| group.nodes.iter().copied())
            .collect();
        let in_the_way: Vec<(usize, Vec<Arc<Pod>>)> = nodes
            .into_iter()
            .filter_map(|index| Some((index, self.in_the_way(index)?)))
            .collect();
        for size in 1..=MAX_FROM_A_NODE {
            for (index, pods) in &in_the_way {
                if let Some(moves) = self.try_subsets(*index, pods, size, &mut Vec::new())? {
                    return Ok(moves);
                }
            }
        }
        Err(Failure::NoWay)
    }

    /// The node's movable pods that hold something that the pod lacks there. `None` if all of them are not enough.
    fn in_the_way(&self, index: usize) -> Option<Vec<Arc<Pod>>> {
        let (machine, load) = self.view.node(index)?;
        let needs = self.pod.needs.iter();
        let short: Vec<_> = needs
            .filter(|(resource, amount)| {
                *amount > resources::available(resource, machine, &load.requested)
            })
            .collect();
        let matters = |other: &Pod| {
            short.is_empty()
                || short
                    .iter()
                    .any(|(resource, _)| other.requests.get(resource) > 0)
        };
        let mut pods: Vec<Arc<Pod>> = load
            .pods
            .iter()
            .filter(|it| is_movable(it) && matters(it))
            .cloned()
            .collect();
        pods.sort_by(|a, b| {
            (a.requests.gpu_devices(), &a.name).cmp(&(b.requests.gpu_devices(), &b.name))
        });
        (!pods.is_empty() && self.has_room_without(&pods, machine, load)).then_some(pods)
    }

    fn has_room_without(&self, gone: &[Arc<Pod>], machine: &Machine, load: &Load) -> bool {
        let mut requested = Resources::default();
        for pod in load
            .pods
            .iter()
            .filter(|pod| !gone.iter().any(|it| Arc::ptr_eq(it, pod)))
        {
            requested.add_all(&pod.requests);
        }
        resources::copies(&self.pod.needs, machine, &requested) > 0
    }

    /// Adds `more` of `pods` to those that are `chosen`, in every way, until one works.
    fn try_subsets(
        &mut self,
        index: usize,
        pods: &[Arc<Pod>],
        more: usize,
        chosen: &mut Vec<Arc<Pod>>,
    ) -> Result<Option<Vec<Move>>, Failure> {
        if more == 0 {
            return self.try_moving(index, chosen);
        }
        let mut rest = pods;
        while let Some((first, others)) = rest.split_first().filter(|_| rest.len() >= more) {
            rest = others;
            if self.stuck.contains(&Arc::as_ptr(first)) {
                continue;
            }
            chosen.push(first.clone());
            let found = self.try_subsets(index, rest, more - 1, chosen)?;
            chosen.pop();
            if found.is_some() {
                return Ok(found);
            }
        }
        Ok(None)
    }

    /// Keeps the new view if every pod finds a node, and the copy then binds.
    fn try_moving(
        &mut self,
        index: usize,
        pods: &[Arc<Pod>],
    ) -> Result<Option<Vec<Move>>, Failure> {
        self.spend(pods.len())?;
        let node = self.view.node(index);
        if !node.is_some_and(|(machine, load)| self.has_room_without(pods, machine, load)) {
            return Ok(None);
        }
        let mut view = self.view.clone();
        pods.iter().for_each(|pod| view.unbind(index, pod));
        let mut moves = Vec::new();
        // The largest first, as it has the fewest nodes to choose from.
        for pod in pods.iter().rev() {
            self.spend(view.cluster().node_count())?;
            let Some(to) = self.rehome(pod, index, &mut view) else {
                if moves.is_empty() {
                    self.stuck.insert(Arc::as_ptr(pod));
                }
                return Ok(None);
            };
            moves.push(Move {
                pod: pod.clone(),
                to,
            });
        }
        let fit = Fit::new(self.pod, &view);
        let node = view.node(index);
        if !node.is_some_and(|(machine, load)| fit.judge(self.pod, machine, load, &mut Vec::new()))
        {
            return Ok(None);
        }
        search::bind(Copies::of(self.pod, 1), &[(index, 1)], &mut view);
        self.view = view;
        self.cordoned.insert(index);
        Ok(Some(moves))
    }

    fn rehome(&self, pod: &Pod, from: usize, view: &mut View<'_>) -> Option<usize> {
        let next = gates::as_stored(pod.successor()?, self.to);
        let open = view.cluster().indexes().iter().copied();
        let open = open.filter(|index| *index != from && !self.cordoned.contains(index));
        let home = scoring::likeliest(&next, view, open)?;
        search::bind(Copies::of(&next, 1), &[(home, 1)], view);
        Some(home)
    }
}
