//! The fewest running pods to move to other nodes, so that a pod set starts.

use super::{Replicas, attempt, search};
use crate::Destination;
use crate::scheduling::{ClusterView, Filters, PodInfo, Rejection, node_resources, scoring};
use foldhash::HashSet;
use slotwise_cluster::{Node, NodeUsage, Pod, PodLifetime, Resources};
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
pub fn find(
    set: Replicas<'_>,
    view: &ClusterView<'_>,
    destination: Destination<'_>,
) -> Result<Vec<Move>, Failure> {
    if view.cluster().lacks_pod_rules {
        return Err(Failure::RulesUnknown);
    }
    let mut search = Search {
        pod: set.pod,
        destination,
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
    is_running && pod.lifetime == PodLifetime::Temporary && pod.has_owner && !pod.refuses_eviction
}

struct Search<'s, 'a> {
    pod: &'s PodInfo,
    destination: Destination<'s>,
    view: ClusterView<'a>,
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
        let one = Replicas::of(self.pod, 1);
        let diagnosis = attempt(one, &self.view).diagnosis;
        // An earlier move may have left room for more than one.
        if let Some(&index) = diagnosis.passed.first() {
            search::bind(one, &[(index, 1)], &mut self.view);
            self.cordoned.insert(index);
            return Ok(Vec::new());
        }
        let crowded = diagnosis
            .rejected
            .iter()
            .filter(|group| group.causes.iter().all(Rejection::yields_to_preemption));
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
        let (node, usage) = self.view.node_with_usage(index)?;
        let needs = self.pod.needs.iter();
        let short: Vec<_> = needs
            .filter(|(resource, amount)| {
                *amount > node_resources::available(resource, node, &usage.requested)
            })
            .collect();
        let matters = |other: &Pod| {
            short.is_empty()
                || short
                    .iter()
                    .any(|(resource, _)| other.requests.get(resource) > 0)
        };
        let mut pods: Vec<Arc<Pod>> = usage
            .pods
            .iter()
            .filter(|it| is_movable(it) && matters(it))
            .cloned()
            .collect();
        pods.sort_by(|a, b| {
            (a.requests.gpu_devices(), &a.name).cmp(&(b.requests.gpu_devices(), &b.name))
        });
        (!pods.is_empty() && self.has_room_without(&pods, node, usage)).then_some(pods)
    }

    fn has_room_without(&self, gone: &[Arc<Pod>], node: &Node, usage: &NodeUsage) -> bool {
        let mut requested = Resources::default();
        for pod in usage
            .pods
            .iter()
            .filter(|pod| !gone.iter().any(|it| Arc::ptr_eq(it, pod)))
        {
            requested.add_all(&pod.requests);
        }
        node_resources::copies(&self.pod.needs, node, &requested) > 0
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
        let node = self.view.node_with_usage(index);
        if !node.is_some_and(|(node, usage)| self.has_room_without(pods, node, usage)) {
            return Ok(None);
        }
        let mut view = self.view.clone();
        pods.iter().for_each(|pod| view.unbind(index, pod));
        let mut moves = Vec::new();
        // The largest first, as it has the fewest nodes to choose from.
        for pod in pods.iter().rev() {
            self.spend(view.cluster().node_count())?;
            let Some(destination) = self.rehome(pod, index, &mut view) else {
                if moves.is_empty() {
                    self.stuck.insert(Arc::as_ptr(pod));
                }
                return Ok(None);
            };
            moves.push(Move {
                pod: pod.clone(),
                to: destination,
            });
        }
        let filters = Filters::new(self.pod, &view);
        let node = view.node_with_usage(index);
        if !node.is_some_and(|(node, usage)| filters.run(self.pod, node, usage, &mut Vec::new())) {
            return Ok(None);
        }
        search::bind(Replicas::of(self.pod, 1), &[(index, 1)], &mut view);
        self.view = view;
        self.cordoned.insert(index);
        Ok(Some(moves))
    }

    fn rehome(&self, pod: &Pod, from: usize, view: &mut ClusterView<'_>) -> Option<usize> {
        let next = self.destination.stored_pod(pod.successor()?);
        let open = view.cluster().indexes().iter().copied();
        let open = open.filter(|index| *index != from && !self.cordoned.contains(index));
        let home = scoring::highest_scoring(&next, view, open)?;
        search::bind(Replicas::of(&next, 1), &[(home, 1)], view);
        Some(home)
    }
}
