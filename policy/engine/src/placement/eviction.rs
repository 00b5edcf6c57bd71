//! Finds the running pods that must go before a pod set can start: either the pods that the
//! scheduler would preempt, or the pods that must finish.
//!
//! Follows Kubernetes 1.34, `pkg/scheduler/framework/plugins/defaultpreemption`.

use super::{Attempt, Replicas, attempt};
use crate::scheduling::{
    ClusterView, Filters, Interaction, PodInfo, Rejection, matches_affinity, node_resources,
};
use foldhash::{HashMap, HashSet};
use slotwise_cluster::{Node, NodeUsage, Pod, PodLifetime, Resources};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The search compares this many more nodes than the copies need. The scheduler also compares only
/// a sample of nodes. The limit affects which pods are named, but never whether any are found.
const EXTRA_NODES_COMPARED: usize = 16;

/// How the pods that are in the way leave their node.
#[derive(Clone, Copy, PartialEq)]
enum RemovedBy {
    Preemption,
    Finishing,
    /// The pods are being deleted already.
    Terminating,
}

/// Returns the terminating pods that a nominated pod waits for, or `None` if the pod may preempt.
/// The scheduler evicts nothing more for the pod until these pods are gone.
///
/// Follows `PodEligibleToPreemptOthers`. The scheduler also requires the pods' `DisruptionTarget`
/// condition, which Slotwise does not load.
pub fn terminating_victims(
    set: Replicas<'_>,
    first: &Attempt<'_>,
    view: &ClusterView<'_>,
) -> Option<Vec<Arc<Pod>>> {
    let index = view.cluster().index_of(&set.pod.pod.nominated_node)?;
    let (_, usage) = view.node_with_usage(index)?;
    let mut rejected = first.diagnosis.rejected.iter();
    let causes = &rejected.find(|group| group.nodes.contains(&index))?.causes;
    let search = VictimSearch::new(set, first, view, RemovedBy::Terminating);
    let terminating = usage.pods.iter().filter(|other| search.may_go(other));
    let terminating: Vec<Arc<Pod>> = terminating.cloned().collect();
    if terminating.is_empty() || !causes.iter().all(Rejection::yields_to_preemption) {
        return None;
    }
    // If these pods do not free enough room, the scheduler still waits for all of them.
    Some(search.run(vec![index]).unwrap_or(terminating))
}

/// Returns the pods of lower priority that the scheduler would evict, or `None` if preemption does
/// not make room.
pub fn victims(
    set: Replicas<'_>,
    first: &Attempt<'_>,
    view: &ClusterView<'_>,
) -> Option<Vec<Arc<Pod>>> {
    let pod = &set.pod.pod;
    if pod.never_preempts || set.pod.skips_scheduler() {
        return None;
    }
    let has_lower = |index: &usize| {
        let lowest = view
            .node_with_usage(*index)
            .and_then(|(_, usage)| usage.lowest_priority);
        lowest.is_some_and(|lowest| lowest < pod.priority)
    };
    let yielding = first
        .diagnosis
        .rejected
        .iter()
        .filter(|group| group.causes.iter().all(Rejection::yields_to_preemption));
    let nodes = yielding
        .flat_map(|group| &group.nodes)
        .chain(&first.diagnosis.passed);
    VictimSearch::new(set, first, view, RemovedBy::Preemption)
        .run(nodes.copied().filter(has_lower).collect())
}

/// Returns pods that must finish before the set can start on these nodes. No pod in the list is
/// unnecessary.
pub fn blockers(
    set: Replicas<'_>,
    first: &Attempt<'_>,
    nodes: &[usize],
    view: &ClusterView<'_>,
) -> Option<Vec<Arc<Pod>>> {
    let offline = first
        .diagnosis
        .rejected
        .iter()
        .filter(|group| group.causes.iter().any(Rejection::is_offline));
    let offline: HashSet<usize> = offline
        .flat_map(|group| group.nodes.iter().copied())
        .collect();
    let online = nodes
        .iter()
        .copied()
        .filter(|index| !offline.contains(index));
    VictimSearch::new(set, first, view, RemovedBy::Finishing).run(online.collect())
}

struct VictimSearch<'s, 'a> {
    set: Replicas<'s>,
    /// The attempt to place the set with all running pods in place.
    first: &'s Attempt<'a>,
    view: &'s ClusterView<'a>,
    removed_by: RemovedBy,
}

/// The pods that must leave one node so that it can hold `copies` copies.
struct NodeVictims {
    index: usize,
    copies: i64,
    gone: Vec<Arc<Pod>>,
}

impl<'s, 'a> VictimSearch<'s, 'a> {
    fn new(
        set: Replicas<'s>,
        first: &'s Attempt<'a>,
        view: &'s ClusterView<'a>,
        removed_by: RemovedBy,
    ) -> VictimSearch<'s, 'a> {
        VictimSearch {
            set,
            first,
            view,
            removed_by,
        }
    }

    fn run(&self, mut nodes: Vec<usize>) -> Option<Vec<Arc<Pod>>> {
        if nodes.is_empty() || self.first.capacity.total() >= self.set.count {
            return None;
        }
        let interaction = self.first.filters.interaction();
        let lacking = match interaction {
            Interaction::OneNode => 1,
            _ => self.set.count - self.first.capacity.total(),
        };
        nodes.sort_by_cached_key(|index| self.missing_resources(*index));

        let mut filters = self.first.filters.clone();
        let placed: HashMap<usize, i64> = self.first.capacity.placed.iter().copied().collect();
        let first_steps = nodes.into_iter().filter_map(|index| {
            let goal = self.first_goal(placed.get(&index).copied().unwrap_or(0))?;
            self.select_victims(&mut filters, index, goal)
        });
        // This holds the next step for each node, ordered by its cost and then by the node's turn.
        let mut next = BTreeMap::new();
        for (turn, victims) in first_steps
            .take(
                usize::try_from(lacking)
                    .ok()?
                    .saturating_add(EXTRA_NODES_COMPARED),
            )
            .enumerate()
        {
            next.insert((self.cost(&victims, 0), turn), victims);
        }
        let mut chosen = BTreeMap::new();
        for _ in 0..lacking {
            let ((_, turn), step) = next.pop_first()?;
            if matches!(interaction, Interaction::None | Interaction::Ordered)
                && let Some(further) =
                    self.select_victims(&mut filters, step.index, step.copies + 1)
            {
                next.insert((self.cost(&further, step.gone.len()), turn), further);
            }
            chosen.insert(turn, step);
        }
        let chosen: Vec<NodeVictims> = chosen.into_values().collect();
        if interaction != Interaction::None && !self.starts_without(&chosen) {
            return None;
        }
        Some(chosen.into_iter().flat_map(|each| each.gone).collect())
    }

    /// Returns how many copies a node that already holds `placed` must hold to help, or `None` if
    /// the node cannot help.
    fn first_goal(&self, placed: i64) -> Option<i64> {
        match (self.first.filters.interaction(), placed) {
            (Interaction::OneNode, _) => Some(self.set.count),
            (Interaction::OnePerDomain(_), 1..) => None,
            _ => Some(placed + 1),
        }
    }

    /// Returns what the node lacks for one copy, in thousandths of the requests. Nodes that lack
    /// the least are tried first.
    fn missing_resources(&self, index: usize) -> i64 {
        let node = self.view.node_with_usage(index);
        node.map_or(0, |(node, usage)| {
            let lacks = |(resource, amount): &(_, i64)| {
                let available = node_resources::available(resource, node, &usage.requested);
                thousandths(amount.saturating_sub(available), *amount)
            };
            self.set.pod.needs.iter().map(lacks).sum()
        })
    }

    /// The scheduler first avoids evicting pods of high priority, and then prefers to evict few
    /// pods.
    fn cost(&self, victims: &NodeVictims, spent: usize) -> (Option<i64>, usize) {
        let highest = victims.gone.iter().map(|pod| pod.priority).max();
        let by_priority = if self.removed_by == RemovedBy::Preemption {
            highest
        } else {
            None
        };
        (by_priority, victims.gone.len().saturating_sub(spent))
    }

    fn may_go(&self, other: &Pod) -> bool {
        let pod = self.set.pod;
        let is_movable = match self.removed_by {
            RemovedBy::Preemption => {
                other.priority < pod.pod.priority && other.lifetime != PodLifetime::Static
            }
            RemovedBy::Finishing => !other.is_permanent(),
            RemovedBy::Terminating => other.terminating && other.priority < pod.pod.priority,
        };
        // A pod without a `nodeName` is a copy from an earlier pod set of the same workload, and
        // must stay.
        is_movable
            && !other.node_name.is_empty()
            && !matches_affinity(pod, other, self.view.cluster())
    }

    /// Removes every pod that may go from the node, and then puts back as many pods as still leave
    /// room for `copies`. `filters` is the same afterwards as before.
    fn select_victims(
        &self,
        filters: &mut Filters,
        index: usize,
        copies: i64,
    ) -> Option<NodeVictims> {
        let (pod, cluster) = (self.set.pod, self.view.cluster());
        let (node, usage) = self.view.node_with_usage(index)?;
        if node_resources::copies(&pod.needs_on(node), node, &Resources::default()) < copies {
            return None;
        }
        let mut leaving: Vec<&Arc<Pod>> = usage
            .pods
            .iter()
            .filter(|other| self.may_go(other))
            .collect();
        let mut staying = usage.with_only(|other| !self.may_go(other));
        for other in &leaving {
            filters.add_or_remove_pod(pod, other, node, -1, cluster);
        }
        let is_enough = holds(filters, pod, node, &staying, copies);

        let mut gone = Vec::new();
        if is_enough {
            leaving.sort_by_cached_key(|other| self.put_back_order(other, node, usage));
            for other in std::mem::take(&mut leaving) {
                filters.add_or_remove_pod(pod, other, node, 1, cluster);
                if !staying.bind_if(other, |usage| holds(filters, pod, node, usage, copies)) {
                    filters.add_or_remove_pod(pod, other, node, -1, cluster);
                    gone.push(other.clone());
                }
            }
        }
        for other in leaving.into_iter().chain(&gone) {
            filters.add_or_remove_pod(pod, other, node, 1, cluster);
        }
        is_enough.then_some(NodeVictims {
            index,
            copies,
            gone,
        })
    }

    /// Returns a sort key: pods with smaller keys are put back first. Keeping the pods that hold
    /// little of the missing resources leaves the fewest pods to remove.
    fn put_back_order<'p>(
        &self,
        other: &'p Pod,
        node: &Node,
        usage: &NodeUsage,
    ) -> (Reverse<i64>, bool, i64, &'p str) {
        let holds = |(resource, amount): &(_, i64)| {
            let short =
                amount.saturating_sub(node_resources::available(resource, node, &usage.requested));
            thousandths(
                other.requests.get(resource),
                if short > 0 { short } else { i64::MAX },
            )
        };
        let priority = if self.removed_by == RemovedBy::Preemption {
            other.priority
        } else {
            0
        };
        (
            Reverse(priority),
            other.terminating,
            self.set.pod.needs.iter().map(holds).sum(),
            &other.name,
        )
    }

    /// Whether the whole set starts once the chosen pods are gone. Copies that restrict each other
    /// must be checked together.
    fn starts_without(&self, chosen: &[NodeVictims]) -> bool {
        let mut view = self.view.clone();
        for NodeVictims { index, gone, .. } in chosen {
            for pod in gone {
                view.unbind(*index, pod);
            }
        }
        attempt(self.set, &view).capacity.total() >= self.set.count
    }
}

/// Whether the node accepts this many copies of the pod. The search is given only nodes whose own labels, taints and
/// condition admit the pod.
fn holds(filters: &Filters, pod: &PodInfo, node: &Node, usage: &NodeUsage, copies: i64) -> bool {
    filters.passes_beside(pod, node, usage)
        && (copies == 1 || filters.room(pod, node, usage) >= copies)
}

/// Returns `part` as a share of `whole`, from 0 to 1000.
fn thousandths(part: i64, whole: i64) -> i64 {
    (part as f64 / whole as f64 * 1000.0)
        .clamp(0.0, 1000.0)
        .ceil() as i64
}
