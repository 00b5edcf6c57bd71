//! A node for every pod of several sets, or the knowledge that there is none.

use super::{Attempt, Diagnosis, Replicas, attempt, shortage};
use crate::scheduling::selectors::selects;
use crate::scheduling::{Capacity, ClusterView, Filters, Interaction, PodInfo, node_resources};
use foldhash::HashSet;
use std::sync::Arc;

/// Where a set's copies go: a node's index, and how many.
pub type Spots = Vec<(usize, i64)>;

/// How many nodes the searches of one check may try, all told.
const BUDGET: usize = 3_000_000;
/// What one more try costs, in nodes, before it has looked at any.
const OVERHEAD: usize = 100;
/// More pods than this are only packed greedily.
const MAX_EXHAUSTIVE: i64 = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    Impossible,
    CutShort,
}

pub struct Search {
    budget: usize,
}

impl Default for Search {
    fn default() -> Search {
        Search { budget: BUDGET }
    }
}

impl Search {
    /// The spots of each set, in the order of `sets`.
    pub fn run(
        &mut self,
        sets: &[Replicas<'_>],
        view: &ClusterView<'_>,
    ) -> Result<Vec<Spots>, Failure> {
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
            return Err(Failure::Impossible);
        }
        let order = hardest_first(sets, &alone);
        let ordered: Vec<Replicas<'_>> = order
            .iter()
            .filter_map(|at| sets.get(*at).copied())
            .collect();
        let spots = match greedy(&ordered, view) {
            Some(spots) => spots,
            None => self.exhaustive(&ordered, view)?,
        };
        let mut numbered: Vec<(usize, Spots)> = order.into_iter().zip(spots).collect();
        numbered.sort_by_key(|(at, _)| *at);
        Ok(numbered.into_iter().map(|(_, spots)| spots).collect())
    }

    fn spend(&mut self, tries: usize, view: &ClusterView<'_>) -> Result<(), Failure> {
        let cost = tries.saturating_mul(view.cluster().node_count() + OVERHEAD);
        self.budget = self.budget.checked_sub(cost).ok_or(Failure::CutShort)?;
        Ok(())
    }

    fn exhaustive(
        &mut self,
        sets: &[Replicas<'_>],
        view: &ClusterView<'_>,
    ) -> Result<Vec<Spots>, Failure> {
        if sets
            .iter()
            .fold(0, |sum: i64, set| sum.saturating_add(set.count))
            > MAX_EXHAUSTIVE
        {
            return Err(Failure::CutShort);
        }
        let mut spots = vec![Spots::new(); sets.len()];
        match self.descend(sets, &mut spots, view) {
            Ok(()) => Ok(spots),
            // Only one order of the pods was tried, and another could do.
            Err(_) if order_matters(sets) => Err(Failure::CutShort),
            Err(failure) => Err(failure),
        }
    }

    /// Puts the next pod on each node in turn. `spots` has one entry for each pod that is placed.
    fn descend(
        &mut self,
        sets: &[Replicas<'_>],
        spots: &mut [Spots],
        view: &ClusterView<'_>,
    ) -> Result<(), Failure> {
        let ([set, later @ ..], [own, others @ ..]) = (sets, &mut *spots) else {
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
            // Copies are alike, so one order of them stands for all.
            (Some(previous), _) => *index >= previous,
        });
        drop_twins(&mut nodes, sets, view);
        for index in nodes {
            let mut next = view.clone();
            bind(*set, &[(index, 1)], &mut next);
            spots
                .iter_mut()
                .take(1)
                .for_each(|own| own.push((index, 1)));
            match self.descend(sets, spots, &next) {
                Err(Failure::Impossible) => spots.first_mut().and_then(Vec::pop),
                found_or_cut_short => return found_or_cut_short,
            };
        }
        Err(Failure::Impossible)
    }
}

/// Not where the only attractions keep groups together, as exclusive placement does.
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

pub fn fails_alone(set: Replicas<'_>, alone: &Attempt<'_>) -> bool {
    alone.capacity.total() < set.count
        && !alone.capacity.is_cut_short
        && !shortage::depends_on_others(set)
}

/// Positions in `sets`. Those that need company come last, and before that those with the least room to spare.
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

/// Of nodes that no remaining pod can tell apart, keeps the first.
fn drop_twins(nodes: &mut Vec<usize>, sets: &[Replicas<'_>], view: &ClusterView<'_>) {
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

/// Each set in turn takes the nodes that it fills best. `None` if one is left short.
pub fn greedy(sets: &[Replicas<'_>], view: &ClusterView<'_>) -> Option<Vec<Spots>> {
    let mut view = view.clone();
    let place = |set: &Replicas<'_>| {
        let spots = first_spots(*set, &view);
        bind(*set, &spots, &mut view);
        (total(&spots) == set.count).then_some(spots)
    };
    sets.iter().map(place).collect()
}

/// Spots for as many of the set's copies as fit.
pub fn first_spots(set: Replicas<'_>, view: &ClusterView<'_>) -> Spots {
    let wanted = set.count.min(Capacity::MAX_SIMULATED);
    let filters = Filters::new(set.pod, view);
    let mut spots = filters
        .capacity(
            set.pod,
            view,
            view.cluster().indexes().iter().copied(),
            wanted,
        )
        .placed;
    spots.sort_by_key(|(_, room)| *room);
    let mut left = wanted;
    for (_, copies) in &mut spots {
        *copies = left.min(*copies);
        left -= *copies;
    }
    spots.retain(|(_, copies)| *copies > 0);
    spots
}

pub fn total(spots: &[(usize, i64)]) -> i64 {
    spots.iter().map(|(_, copies)| copies).sum()
}

pub fn bind(set: Replicas<'_>, spots: &[(usize, i64)], view: &mut ClusterView<'_>) {
    let mut pod = set.pod.pod.clone();
    // It is no running pod, so nothing evicts it or waits for it.
    pod.node_name.clear();
    let pod = Arc::new(pod);
    for (index, copies) in spots {
        (0..*copies).for_each(|_| view.bind(*index, pod.clone()));
    }
}
