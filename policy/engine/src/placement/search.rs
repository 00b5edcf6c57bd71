//! Searches for a node for every pod of several sets, or proves that no such arrangement exists.

use super::{Attempt, Diagnosis, Replicas, attempt, shortage};
use crate::scheduling::selectors::selects;
use crate::scheduling::{Capacity, ClusterView, Filters, Interaction, PodInfo, node_resources};
use foldhash::HashSet;
use std::sync::Arc;

/// Where the copies of one set go, as pairs of a node's index and a number of copies.
pub type Assignment = Vec<(usize, i64)>;

/// The searches for one file may try this many nodes in total.
const BUDGET: usize = 3_000_000;
/// Each try costs as much as this many nodes, in addition to the nodes that it looks at.
const OVERHEAD: usize = 100;
/// With more pods than this, only the greedy search runs.
const MAX_EXHAUSTIVE: i64 = 256;

/// Why a search found no arrangement.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum NoArrangement {
    /// No arrangement exists.
    Impossible,
    /// The search stopped early, so an arrangement may still exist.
    CutShort,
}

pub struct ArrangementSearch {
    budget: usize,
}

impl Default for ArrangementSearch {
    fn default() -> ArrangementSearch {
        ArrangementSearch::with_budget(BUDGET)
    }
}

impl ArrangementSearch {
    pub fn with_budget(budget: usize) -> ArrangementSearch {
        ArrangementSearch { budget }
    }

    /// Returns an assignment for each set, in the order of `sets`.
    pub fn run(
        &mut self,
        sets: &[Replicas<'_>],
        view: &ClusterView<'_>,
    ) -> Result<Vec<Assignment>, NoArrangement> {
        // Each set is tried alone, and once more in the greedy pass.
        self.spend(2 * sets.len(), view)?;
        let alone: Vec<Attempt<'_>> = sets.iter().map(|set| attempt(*set, view)).collect();
        if sets
            .iter()
            .zip(&alone)
            .any(|(set, alone)| fails_alone(*set, alone))
            || shortage::exists(sets, &alone, view)
            || (!order_matters(sets) && shortage::of_domains(sets, &alone, view))
        {
            return Err(NoArrangement::Impossible);
        }
        let order = hardest_first(sets, &alone);
        let ordered: Vec<Replicas<'_>> = order
            .iter()
            .filter_map(|at| sets.get(*at).copied())
            .collect();
        let assignments = match greedy(&ordered, view) {
            Some(assignments) => assignments,
            None => self.exhaustive(&ordered, view)?,
        };
        let mut numbered: Vec<(usize, Assignment)> = order.into_iter().zip(assignments).collect();
        numbered.sort_by_key(|(at, _)| *at);
        Ok(numbered
            .into_iter()
            .map(|(_, assignment)| assignment)
            .collect())
    }

    pub fn spend(&mut self, tries: usize, view: &ClusterView<'_>) -> Result<(), NoArrangement> {
        self.pay(tries.saturating_mul(view.cluster().node_count() + OVERHEAD))
    }

    /// Spends one try that looks at only some nodes.
    pub fn spend_on_nodes(&mut self, nodes: usize) -> Result<(), NoArrangement> {
        self.pay(nodes + 1)
    }

    fn pay(&mut self, cost: usize) -> Result<(), NoArrangement> {
        self.budget = self
            .budget
            .checked_sub(cost)
            .ok_or(NoArrangement::CutShort)?;
        Ok(())
    }

    fn exhaustive(
        &mut self,
        sets: &[Replicas<'_>],
        view: &ClusterView<'_>,
    ) -> Result<Vec<Assignment>, NoArrangement> {
        if sets
            .iter()
            .fold(0, |sum: i64, set| sum.saturating_add(set.count))
            > MAX_EXHAUSTIVE
        {
            return Err(NoArrangement::CutShort);
        }
        let mut assignments = vec![Assignment::new(); sets.len()];
        match self.descend(sets, &mut assignments, view) {
            Ok(()) => Ok(assignments),
            // Only one order of the pods was tried, and another order might work.
            Err(_) if order_matters(sets) => Err(NoArrangement::CutShort),
            Err(error) => Err(error),
        }
    }

    /// Tries the next pod on each node in turn, and recurses. `assignments` has one pair for each
    /// pod that is already placed.
    fn descend(
        &mut self,
        sets: &[Replicas<'_>],
        assignments: &mut [Assignment],
        view: &ClusterView<'_>,
    ) -> Result<(), NoArrangement> {
        let ([set, later @ ..], [own, others @ ..]) = (sets, &mut *assignments) else {
            return Ok(());
        };
        if own.len() as i64 == set.count {
            return self.descend(later, others, view);
        }
        self.spend(1, view)?;
        let filters = Filters::new(set.pod, view);
        let diagnosis = Diagnosis::new(
            set.pod,
            &filters,
            view,
            view.cluster().indexes().iter().copied(),
        );
        let previous = own.last().map(|(index, _)| *index);
        let mut nodes = diagnosis.passed;
        nodes.sort_unstable();
        nodes.retain(|index| match (previous, filters.interaction()) {
            (Some(previous), _) if set.pod.is_one_per_node => *index > previous,
            (None, _) | (_, Interaction::Ordered) => true,
            (Some(previous), Interaction::OneNode) => *index == previous,
            // Copies are identical, so it is enough to try their nodes in ascending order.
            (Some(previous), _) => *index >= previous,
        });
        drop_equivalent_nodes(&mut nodes, sets, view);
        for index in nodes {
            let mut next = view.clone();
            bind(*set, &[(index, 1)], &mut next);
            if let Some(own) = assignments.first_mut() {
                own.push((index, 1));
            }
            let result = self.descend(sets, assignments, &next);
            if result != Err(NoArrangement::Impossible) {
                return result;
            }
            if let Some(own) = assignments.first_mut() {
                own.pop();
            }
        }
        Err(NoArrangement::Impossible)
    }
}

/// Whether the order in which pods are bound can decide if they fit. Topology spread and pod
/// affinity make it matter, except for affinity that only keeps each group together, as in
/// exclusive placement.
fn order_matters(sets: &[Replicas<'_>]) -> bool {
    let pods = || sets.iter().map(|set| set.pod);
    let keeps_to_its_group = |pod: &PodInfo| {
        let terms = &pod.constraints.pod_affinity_terms;
        terms.iter().all(|term| {
            pods().all(|other| {
                let is_selected = selects(term.label_selector.as_ref(), &other.pod.labels);
                is_selected == (other.constraints.pod_affinity_terms == *terms)
            })
        })
    };
    let dependent = sets.iter().filter(|set| shortage::depends_on_others(**set));
    pods().any(|pod| !pod.constraints.spread.is_empty())
        || (dependent.count() > 1 && !pods().all(keeps_to_its_group))
}

/// Whether the set does not fit even alone, and no other pod could change that.
pub fn fails_alone(set: Replicas<'_>, alone: &Attempt<'_>) -> bool {
    alone.capacity.total() < set.count
        && !alone.capacity.is_cut_short
        && !shortage::depends_on_others(set)
}

/// Returns positions in `sets`. Sets with room for the fewest copies come first, and sets with pod
/// affinity come last.
fn hardest_first(sets: &[Replicas<'_>], alone: &[Attempt<'_>]) -> Vec<usize> {
    let ranks = sets
        .iter()
        .zip(alone)
        .enumerate()
        .map(|(at, (set, alone))| {
            (
                !set.pod.constraints.pod_affinity_terms.is_empty(),
                alone.capacity.total(),
                at,
            )
        });
    let mut ranks: Vec<(bool, i64, usize)> = ranks.collect();
    ranks.sort_unstable();
    ranks.into_iter().map(|(.., at)| at).collect()
}

/// Keeps only the first of any nodes that the remaining pods cannot tell apart.
fn drop_equivalent_nodes(nodes: &mut Vec<usize>, sets: &[Replicas<'_>], view: &ClusterView<'_>) {
    let is_plain = |set: &Replicas<'_>| {
        let pod = &set.pod.pod;
        !shortage::depends_on_others(*set)
            && pod.pod_anti_affinity.is_empty()
            && pod.ports.is_empty()
            && !pod.has_claims()
            && !set.pod.is_one_per_node
    };
    if !sets.iter().all(is_plain) {
        return;
    }
    let all_filters: Vec<Filters> = sets.iter().map(|set| Filters::new(set.pod, view)).collect();
    let mut seen = HashSet::default();
    nodes.retain(|index| {
        let Some((node, usage)) = view.node_with_usage(*index) else {
            return false;
        };
        let mut traits = Vec::new();
        for (set, filters) in sets.iter().zip(&all_filters) {
            traits.push(i64::from(filters.run(
                set.pod,
                node,
                usage,
                &mut Vec::new(),
            )));
            traits.push(filters.room(set.pod, node, usage));
            traits.extend(
                set.pod.needs.iter().map(|(resource, _)| {
                    node_resources::available(resource, node, &usage.requested)
                }),
            );
        }
        seen.insert(traits)
    });
}

/// Places each set in turn with `best_fit`. Returns `None` if some set does not fit completely.
pub fn greedy(sets: &[Replicas<'_>], view: &ClusterView<'_>) -> Option<Vec<Assignment>> {
    let mut view = view.clone();
    let mut assignments = Vec::new();
    for set in sets {
        let assignment = best_fit(*set, &view);
        if total(&assignment) != set.count {
            return None;
        }
        bind(*set, &assignment, &mut view);
        assignments.push(assignment);
    }
    Some(assignments)
}

/// Assigns as many of the set's copies as fit, and fills the nodes with the least room first.
pub fn best_fit(set: Replicas<'_>, view: &ClusterView<'_>) -> Assignment {
    let wanted = set.count.min(Capacity::MAX_SIMULATED);
    let filters = Filters::new(set.pod, view);
    let mut assignment = filters
        .capacity(
            set.pod,
            view,
            view.cluster().indexes().iter().copied(),
            wanted,
        )
        .placed;
    assignment.sort_by_key(|(_, room)| *room);
    let mut left = wanted;
    for (_, copies) in &mut assignment {
        *copies = left.min(*copies);
        left -= *copies;
    }
    assignment.retain(|(_, copies)| *copies > 0);
    assignment
}

pub fn total(assignment: &[(usize, i64)]) -> i64 {
    assignment.iter().map(|(_, copies)| copies).sum()
}

pub fn bind(set: Replicas<'_>, assignment: &[(usize, i64)], view: &mut ClusterView<'_>) {
    let mut pod = set.pod.pod.clone();
    // An empty `nodeName` marks the copy as simulated, so that it is never named as a pod to evict
    // or to wait for.
    pod.node_name.clear();
    let pod = Arc::new(pod);
    for (index, copies) in assignment {
        for _ in 0..*copies {
            view.bind(*index, pod.clone());
        }
    }
}
