//! Finds the fewest running pods to move to other nodes so that a pod set can start.

mod rivals;
mod targets;

use super::{Attempt, Replicas, attempt, search};
use crate::Destination;
use crate::scheduling::dynamic_resources::{DeviceFilter, DeviceReason};
use crate::scheduling::{ClusterView, Filters, PodInfo, Rejection, node_resources};
use foldhash::{HashMap, HashSet};
use slotwise_cluster::equivalence::EquivalenceKeys;
use slotwise_cluster::{Node, NodeUsage, Pod, PodLifetime, Resources};
use std::sync::Arc;

/// At most this many pods are moved off one node to make room for one copy.
pub const MAX_FROM_A_NODE: usize = 8;
/// One search may look at this many nodes and sets of pods in total.
const BUDGET: usize = 1_000_000;

pub struct Move {
    pub pod: Arc<Pod>,
    /// The index of the node that the pod moves to.
    pub to: usize,
}

pub struct FoundMoves {
    /// In the order in which to evict the pods.
    pub moves: Vec<Move>,
    /// The moves work only if the pods go to these nodes, and the scheduler would likely pick others.
    pub needs_steering: bool,
    /// The Pending pods that are ahead in the scheduler's queue, and would take the room first.
    pub rivals: Vec<Arc<Pod>>,
}

/// Says whether all of these pods can be evicted together.
pub type MayEvict<'s> = &'s dyn Fn(&[Arc<Pod>]) -> bool;

/// Why no moves were found.
#[derive(Clone, Copy, PartialEq)]
pub enum NoMoves {
    /// No set of moves that was tried makes room.
    NoWay,
    /// The search used up its budget.
    CutShort,
    /// The cluster was loaded from a snapshot that does not say where its running pods may run.
    RulesUnknown,
}

/// Returns the moves. Each copy that does not fit yet takes the node that needs the fewest moves.
pub fn find(
    set: Replicas<'_>,
    view: &ClusterView<'_>,
    destination: Destination<'_>,
    may_evict: MayEvict<'_>,
) -> Result<FoundMoves, NoMoves> {
    if view.cluster().lacks_running_pod_constraints {
        return Err(NoMoves::RulesUnknown);
    }
    let mut search = MoveSearch {
        pod: set.pod,
        destination,
        may_evict,
        view: view.clone(),
        moves: Vec::new(),
        needs_steering: false,
        skipped_some: false,
        reserved_nodes: HashSet::default(),
        unmovable: HashSet::default(),
        keys: EquivalenceKeys::new(view.cluster()),
        has_sure_devices: HashMap::default(),
        devices: DeviceFilter::default(),
        budget: BUDGET,
    };
    let assignment = search::best_fit(set, view);
    search::bind(set, &assignment, &mut search.view);
    // Without this, a moved pod could take the room that the set already has.
    search
        .reserved_nodes
        .extend(assignment.iter().map(|(index, _)| *index));
    let missing = usize::try_from(set.count - search::total(&assignment)).unwrap_or(0);
    // Each missing copy needs a pass over all nodes. Charging for that first stops a search that is
    // too large before it starts.
    search.spend(missing.saturating_mul(view.cluster().node_count()))?;
    for _ in 0..missing {
        search.make_room_for_one()?;
    }
    Ok(FoundMoves {
        rivals: rivals::of(set, &search.moves, view, destination),
        moves: search.moves,
        needs_steering: search.needs_steering,
    })
}

/// Whether a controller would create the pod again, and the pod has no annotation against eviction.
fn is_movable(pod: &Pod) -> bool {
    let is_running = !pod.terminating && !pod.node_name.is_empty();
    is_running
        && pod.lifetime == PodLifetime::Temporary
        && pod.has_controller
        && !pod.refuses_eviction
}

/// Unlike preemption, a move also frees DRA devices.
fn yields_to_a_move(rejection: &Rejection<'_>) -> bool {
    matches!(rejection, Rejection::Device(it) if it.reason == DeviceReason::Unmet)
        || rejection.yields_to_preemption()
}

struct MoveSearch<'s, 'a> {
    pod: &'s PodInfo,
    destination: Destination<'s>,
    may_evict: MayEvict<'s>,
    view: ClusterView<'a>,
    moves: Vec<Move>,
    needs_steering: bool,
    /// Some choices of nodes for a set of pods were not tried.
    skipped_some: bool,
    /// The nodes that the set will use. No moved pod may go to them.
    reserved_nodes: HashSet<usize>,
    /// The pods that no other node accepts, even if they move first.
    unmovable: HashSet<*const Pod>,
    keys: EquivalenceKeys<'a>,
    /// By the equivalence key of a moved pod's replacement.
    has_sure_devices: HashMap<String, bool>,
    /// The filter for the set's pod, in the current view.
    devices: DeviceFilter,
    budget: usize,
}

impl<'a> MoveSearch<'_, 'a> {
    fn spend(&mut self, cost: usize) -> Result<(), NoMoves> {
        self.budget = self.budget.checked_sub(cost).ok_or(NoMoves::CutShort)?;
        Ok(())
    }

    fn make_room_for_one(&mut self) -> Result<(), NoMoves> {
        let one = Replicas::of(self.pod, 1);
        let Attempt {
            diagnosis, filters, ..
        } = attempt(one, &self.view);
        self.devices = filters.devices;
        // An earlier move may have made room for more than one copy.
        if let Some(&index) = diagnosis.passed.first() {
            search::bind(one, &[(index, 1)], &mut self.view);
            self.reserved_nodes.insert(index);
            return Ok(());
        }
        let crowded = diagnosis
            .rejected
            .iter()
            .filter(|group| group.causes.iter().all(yields_to_a_move));
        let nodes: Vec<usize> = crowded
            .flat_map(|group| group.nodes.iter().copied())
            .collect();
        let in_the_way: Vec<(usize, Vec<Arc<Pod>>)> = nodes
            .into_iter()
            .filter_map(|index| Some((index, self.in_the_way(index)?)))
            .collect();
        for size in 1..=MAX_FROM_A_NODE {
            // Moves that the scheduler makes unaided are easier to follow, so they are tried first.
            let mut to_steer = Vec::new();
            for (index, pods) in &in_the_way {
                if self.try_subsets(*index, pods, size, &mut Vec::new(), &mut to_steer)? {
                    return Ok(());
                }
            }
            for (index, pods) in &to_steer {
                if self.try_steering(*index, pods)? {
                    return Ok(());
                }
            }
        }
        if self.skipped_some {
            return Err(NoMoves::CutShort);
        }
        Err(NoMoves::NoWay)
    }

    /// Returns the node's movable pods that hold something that the pod lacks there, or `None` if
    /// moving all of them is not enough.
    fn in_the_way(&self, index: usize) -> Option<Vec<Arc<Pod>>> {
        let (node, usage) = self.view.node_with_usage(index)?;
        let needs = self.pod.needs.iter();
        let short: Vec<_> = needs
            .filter(|(resource, amount)| {
                *amount > node_resources::available(resource, node, &usage.requested)
            })
            .collect();
        let lacks_devices = self.devices.room(node, usage) == 0;
        let matters = |other: &Pod| {
            (short.is_empty() && !lacks_devices)
                || (lacks_devices && !other.device_claims.is_empty())
                || short
                    .iter()
                    .any(|(resource, _)| other.requests.get(resource) > 0)
        };
        let mut pods: Vec<Arc<Pod>> = usage
            .pods
            .iter()
            .filter(|other| is_movable(other) && matters(other))
            .filter(|other| (self.may_evict)(std::slice::from_ref(other)))
            .cloned()
            .collect();
        pods.sort_by(|a, b| {
            (a.requests.gpu_devices(), &a.name).cmp(&(b.requests.gpu_devices(), &b.name))
        });
        (!pods.is_empty() && self.has_room_without(&pods, node, usage)).then_some(pods)
    }

    fn has_room_without(&self, gone: &[Arc<Pod>], node: &Node, usage: &NodeUsage) -> bool {
        let stays = |pod: &Pod| !gone.iter().any(|other| std::ptr::eq(&**other, pod));
        let mut requested = Resources::default();
        for pod in usage.pods.iter().filter(|pod| stays(pod)) {
            requested.add_all(&pod.requests);
        }
        node_resources::copies(&self.pod.needs_on(node), node, &requested) > 0
            && (self.pod.pod.device_claims.is_empty()
                || self.devices.room(node, &usage.with_only(stays)) > 0)
    }

    /// Tries every way to add `more` of `pods` to `chosen`, until moving the chosen pods works.
    /// The sets that might work with other nodes than the scheduler's choice are added to `to_steer`.
    fn try_subsets(
        &mut self,
        index: usize,
        pods: &[Arc<Pod>],
        more: usize,
        chosen: &mut Vec<Arc<Pod>>,
        to_steer: &mut Vec<(usize, Vec<Arc<Pod>>)>,
    ) -> Result<bool, NoMoves> {
        if more == 0 {
            if !self.is_worth_trying(index, chosen)? {
                return Ok(false);
            }
            let has_worked = self.try_likely_nodes(index, chosen)?;
            if !has_worked && chosen.len() > 1 {
                to_steer.push((index, chosen.clone()));
            }
            return Ok(has_worked);
        }
        let mut rest = pods;
        while rest.len() >= more
            && let Some((first, others)) = rest.split_first()
        {
            rest = others;
            if self.unmovable.contains(&Arc::as_ptr(first)) {
                continue;
            }
            chosen.push(first.clone());
            let has_worked = self.try_subsets(index, rest, more - 1, chosen, to_steer)?;
            chosen.pop();
            if has_worked {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the pods hold enough room, and can be evicted along with those of the earlier moves.
    fn is_worth_trying(&mut self, index: usize, pods: &[Arc<Pod>]) -> Result<bool, NoMoves> {
        self.spend(pods.len())?;
        let node = self.view.node_with_usage(index);
        if !node.is_some_and(|(node, usage)| self.has_room_without(pods, node, usage)) {
            return Ok(false);
        }
        self.spend(self.moves.len())?;
        let earlier = self.moves.iter().map(|each| &each.pod);
        let all: Vec<Arc<Pod>> = earlier.chain(pods).cloned().collect();
        Ok((self.may_evict)(&all))
    }

    /// Keeps the moves, and `view`, in which they are made, if one copy then fits on the node.
    fn keep_if_copy_fits(
        &mut self,
        index: usize,
        moves: Vec<Move>,
        mut view: ClusterView<'a>,
    ) -> bool {
        let filters = Filters::new(self.pod, &view);
        let node = view.node_with_usage(index);
        if !node.is_some_and(|(node, usage)| filters.run(self.pod, node, usage, &mut Vec::new())) {
            return false;
        }
        search::bind(Replicas::of(self.pod, 1), &[(index, 1)], &mut view);
        self.view = view;
        self.reserved_nodes.insert(index);
        self.moves.extend(moves);
        true
    }
}
