//! Which running pods must go for a pod set to start: those that the scheduler would evict, or those that must end.

use super::{Attempt, Replicas, attempt};
use crate::scheduling::{
    ClusterView, Filters, Interaction, PodInfo, Rejection, matches_affinity, node_resources,
};
use foldhash::{HashMap, HashSet};
use slotwise_cluster::{Node, NodeUsage, Pod, PodLifetime, Resources};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

/// Beyond the nodes that the copies need, this many are compared. The scheduler too looks at only some.
/// It decides which pods are named, and never whether there are any.
const COMPARED: usize = 16;

#[derive(Clone, Copy, PartialEq)]
enum Going {
    Evicted,
    Ended,
}

/// The pods of lower priority that the scheduler would evict. `None` if that does not make room.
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
    Search::new(set, first, view, Going::Evicted).run(nodes.copied().filter(has_lower).collect())
}

/// A few pods whose end lets the set start on these nodes, of which none can be left out.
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
    Search::new(set, first, view, Going::Ended).run(online.collect())
}

struct Search<'s, 'a> {
    set: Replicas<'s>,
    first: &'s Attempt<'a>,
    view: &'s ClusterView<'a>,
    going: Going,
}

/// One node, and the pods that must leave it for it to take `copies`.
struct Clearing {
    index: usize,
    copies: i64,
    gone: Vec<Arc<Pod>>,
}

impl<'s, 'a> Search<'s, 'a> {
    fn new(
        set: Replicas<'s>,
        first: &'s Attempt<'a>,
        view: &'s ClusterView<'a>,
        going: Going,
    ) -> Search<'s, 'a> {
        Search {
            set,
            first,
            view,
            going,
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
        nodes.sort_by_cached_key(|index| self.shortfall(*index));

        let mut filters = self.first.filters.clone();
        let placed: HashMap<usize, i64> = self.first.capacity.placed.iter().copied().collect();
        let clearings = nodes.into_iter().filter_map(|index| {
            let goal = self.first_goal(placed.get(&index).copied().unwrap_or(0))?;
            self.clear(&mut filters, index, goal)
        });
        // Each node's next clearing, by its cost and then its turn.
        let mut next = BTreeMap::new();
        for (turn, clearing) in clearings
            .take(usize::try_from(lacking).ok()?.saturating_add(COMPARED))
            .enumerate()
        {
            next.insert((self.cost(&clearing, 0), turn), clearing);
        }
        let mut chosen = BTreeMap::new();
        for _ in 0..lacking {
            let ((_, turn), step) = next.pop_first()?;
            if matches!(interaction, Interaction::None | Interaction::Ordered)
                && let Some(further) = self.clear(&mut filters, step.index, step.copies + 1)
            {
                next.insert((self.cost(&further, step.gone.len()), turn), further);
            }
            chosen.insert(turn, step);
        }
        let chosen: Vec<Clearing> = chosen.into_values().collect();
        if interaction != Interaction::None && !self.starts_without(&chosen) {
            return None;
        }
        Some(chosen.into_iter().flat_map(|each| each.gone).collect())
    }

    /// How many copies a node that holds `placed` must hold to be of any more use. `None` if it cannot be.
    fn first_goal(&self, placed: i64) -> Option<i64> {
        match (self.first.filters.interaction(), placed) {
            (Interaction::OneNode, _) => Some(self.set.count),
            (Interaction::OnePerDomain(_), 1..) => None,
            _ => Some(placed + 1),
        }
    }

    /// What the node lacks for one copy, in thousandths of the requests. The nearest are tried first.
    fn shortfall(&self, index: usize) -> i64 {
        let node = self.view.node_with_usage(index);
        node.map_or(0, |(node, usage)| {
            let lacks = |(resource, amount): &(_, i64)| {
                let available = node_resources::available(resource, node, &usage.requested);
                thousandths(amount.saturating_sub(available), *amount)
            };
            self.set.pod.needs.iter().map(lacks).sum()
        })
    }

    /// The scheduler spares high priorities first, and then evicts few pods.
    fn cost(&self, clearing: &Clearing, spent: usize) -> (Option<i64>, usize) {
        let highest = clearing.gone.iter().map(|pod| pod.priority).max();
        let by_priority = if self.going == Going::Evicted {
            highest
        } else {
            None
        };
        (by_priority, clearing.gone.len().saturating_sub(spent))
    }

    fn may_go(&self, other: &Pod) -> bool {
        let pod = self.set.pod;
        let is_movable = match self.going {
            Going::Evicted => {
                other.priority < pod.pod.priority && other.lifetime != PodLifetime::Static
            }
            Going::Ended => !other.is_permanent(),
        };
        // The pods of an earlier set of the same workload have no node of their own.
        is_movable
            && !other.node_name.is_empty()
            && !matches_affinity(pod, other, self.view.cluster())
    }

    /// Takes every pod off that may go, and puts back as many as can stay. It leaves `fit` as it was.
    fn clear(&self, filters: &mut Filters, index: usize, copies: i64) -> Option<Clearing> {
        let (pod, cluster) = (self.set.pod, self.view.cluster());
        let (node, usage) = self.view.node_with_usage(index)?;
        if node_resources::copies(&pod.needs, node, &Resources::default()) < copies {
            return None;
        }
        let mut leaving: Vec<&Arc<Pod>> = usage
            .pods
            .iter()
            .filter(|other| self.may_go(other))
            .collect();
        let mut staying = usage.with_only(|other| !self.may_go(other));
        for other in &leaving {
            filters.shift(pod, other, node, -1, cluster);
        }
        let is_enough = holds(filters, pod, node, &staying, copies);

        let mut gone = Vec::new();
        if is_enough {
            leaving.sort_by_cached_key(|other| self.claim_to_stay(other, node, usage));
            for other in std::mem::take(&mut leaving) {
                filters.shift(pod, other, node, 1, cluster);
                if !staying.bind_if(other, |usage| holds(filters, pod, node, usage, copies)) {
                    filters.shift(pod, other, node, -1, cluster);
                    gone.push(other.clone());
                }
            }
        }
        for other in leaving.into_iter().chain(&gone) {
            filters.shift(pod, other, node, 1, cluster);
        }
        is_enough.then_some(Clearing {
            index,
            copies,
            gone,
        })
    }

    /// The least is put back first. Keeping the pods that hold little of what is short leaves the fewest to go.
    fn claim_to_stay<'p>(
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
        let priority = if self.going == Going::Evicted {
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

    /// Copies that constrain each other must be tried together.
    fn starts_without(&self, chosen: &[Clearing]) -> bool {
        let mut view = self.view.clone();
        for Clearing { index, gone, .. } in chosen {
            gone.iter().for_each(|pod| view.unbind(*index, pod));
        }
        attempt(self.set, &view).capacity.total() >= self.set.count
    }
}

fn holds(filters: &Filters, pod: &PodInfo, node: &Node, usage: &NodeUsage, copies: i64) -> bool {
    filters.run(pod, node, usage, &mut Vec::new())
        && (copies == 1 || filters.room(pod, node, usage) >= copies)
}

/// `part` of `whole`, from 0 to 1000.
fn thousandths(part: i64, whole: i64) -> i64 {
    (part as f64 / whole as f64 * 1000.0)
        .clamp(0.0, 1000.0)
        .ceil() as i64
}
