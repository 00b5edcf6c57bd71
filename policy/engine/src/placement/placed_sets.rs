//! Keeps track of the file's pod sets that are already placed in a view, and rearranges them if
//! that makes room for more.

use super::search::{ArrangementSearch, Assignment, NoArrangement};
use super::{Replicas, attempt, search};
use crate::scheduling::ClusterView;
use slotwise_cluster::Pod;

pub struct PlacedSets<'s, 'a> {
    /// The view without any of the file's pods.
    pub empty: ClusterView<'a>,
    pub held: Vec<Replicas<'s>>,
    /// `held`, with one entry for all the sets that take room only by the same requests.
    pub held_by_size: Vec<Replicas<'s>>,
    /// The view with the first `bound` sets of `held`. The other sets are bound only when the view
    /// is needed.
    view: ClusterView<'a>,
    bound: usize,
    /// Some held copies found no room in `view`, although another arrangement has room for them.
    is_short: bool,
}

/// The nodes for some more pod sets.
pub struct Plan<'a> {
    /// The view with the sets that were already held.
    pub before: ClusterView<'a>,
    /// There is one entry for each new set.
    pub assignments: Vec<Assignment>,
    /// Placing the sets one after another failed, so a search found this arrangement.
    pub is_arranged: bool,
}

impl<'s, 'a> PlacedSets<'s, 'a> {
    pub fn new(empty: ClusterView<'a>) -> PlacedSets<'s, 'a> {
        PlacedSets {
            view: empty.clone(),
            empty,
            held: Vec::new(),
            held_by_size: Vec::new(),
            bound: 0,
            is_short: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    /// Adds sets that are known to fit beside the others.
    pub fn hold(&mut self, sets: impl IntoIterator<Item = Replicas<'s>>) {
        let only_requests = |pod: &Pod| {
            pod.ports.is_empty() && pod.pod_anti_affinity.is_empty() && !pod.has_claims()
        };
        for set in sets.into_iter().filter(|set| set.count > 0) {
            self.held.push(set);
            let same_size = self.held_by_size.iter_mut().find(|known| {
                only_requests(&set.pod.pod)
                    && only_requests(&known.pod.pod)
                    && known.pod.pod.requests == set.pod.pod.requests
            });
            match same_size {
                Some(known) => known.count = known.count.saturating_add(set.count),
                None => self.held_by_size.push(set),
            }
        }
    }

    /// Adds sets on the nodes that were planned for them.
    pub fn apply(&mut self, sets: &[Replicas<'s>], plan: &Plan<'a>) {
        self.view = plan.before.clone();
        for (set, assignment) in sets.iter().zip(&plan.assignments) {
            search::bind(*set, assignment, &mut self.view);
        }
        self.hold(sets.iter().copied());
        (self.bound, self.is_short) = (self.held.len(), false);
    }

    /// Returns the view with all held sets bound.
    pub fn view(&mut self) -> &ClusterView<'a> {
        for set in self.held.iter().skip(self.bound) {
            let assignment = search::best_fit(*set, &self.view);
            self.is_short |= search::total(&assignment) < set.count;
            search::bind(*set, &assignment, &mut self.view);
        }
        self.bound = self.held.len();
        &self.view
    }

    /// Finds nodes for more sets, and moves the held sets if that is necessary.
    pub fn plan(
        &mut self,
        sets: &[Replicas<'s>],
        search: &mut ArrangementSearch,
    ) -> Result<Plan<'a>, NoArrangement> {
        let before = self.view().clone();
        if !self.is_short
            && let Some(assignments) = search::greedy(sets, &before)
        {
            return Ok(Plan {
                before,
                assignments,
                is_arranged: false,
            });
        }
        if sets
            .iter()
            .any(|set| search::fails_alone(*set, &attempt(*set, &self.empty)))
        {
            return Err(NoArrangement::Impossible);
        }
        let mut earlier = search.run(&[&self.held, sets].concat(), &self.empty)?;
        let assignments = earlier.split_off(self.held.len());
        let mut before = self.empty.clone();
        for (set, assignment) in self.held.iter().zip(&earlier) {
            search::bind(*set, assignment, &mut before);
        }
        Ok(Plan {
            before,
            assignments,
            is_arranged: true,
        })
    }
}
