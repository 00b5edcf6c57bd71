//! The pod sets of a file that a view holds so far. They are moved about if that makes room for more.

use super::search::{Failure, Search, Spots};
use super::{Replicas, attempt, search};
use crate::scheduling::ClusterView;

pub struct Packing<'s, 'a> {
    /// Without any of the file's pods.
    pub empty: ClusterView<'a>,
    held: Vec<Replicas<'s>>,
    /// With the first `bound` of `held`. The others are bound only when someone looks.
    view: ClusterView<'a>,
    bound: usize,
    /// Some that are held found no room in `view`, though another arrangement has it.
    is_short: bool,
}

/// Where some more sets go.
pub struct Plan<'a> {
    /// With the sets that were held before.
    pub before: ClusterView<'a>,
    pub spots: Vec<Spots>,
    /// Taking each set in turn did not do.
    pub is_arranged: bool,
}

impl<'s, 'a> Packing<'s, 'a> {
    pub fn new(empty: ClusterView<'a>) -> Packing<'s, 'a> {
        Packing {
            view: empty.clone(),
            empty,
            held: Vec::new(),
            bound: 0,
            is_short: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    /// Adds sets that are known to fit beside the others.
    pub fn hold(&mut self, sets: impl IntoIterator<Item = Replicas<'s>>) {
        self.held
            .extend(sets.into_iter().filter(|set| set.count > 0));
    }

    /// Adds sets at the spots that were planned for them.
    pub fn follow(&mut self, sets: &[Replicas<'s>], plan: &Plan<'a>) {
        self.view = plan.before.clone();
        for (set, spots) in sets.iter().zip(&plan.spots) {
            search::bind(*set, spots, &mut self.view);
        }
        self.hold(sets.iter().copied());
        (self.bound, self.is_short) = (self.held.len(), false);
    }

    pub fn view(&mut self) -> &ClusterView<'a> {
        for set in self.held.iter().skip(self.bound) {
            let spots = search::first_spots(*set, &self.view);
            self.is_short |= search::total(&spots) < set.count;
            search::bind(*set, &spots, &mut self.view);
        }
        self.bound = self.held.len();
        &self.view
    }

    pub fn plan(
        &mut self,
        sets: &[Replicas<'s>],
        search: &mut Search,
    ) -> Result<Plan<'a>, Failure> {
        let before = self.view().clone();
        if !self.is_short
            && let Some(spots) = search::greedy(sets, &before)
        {
            return Ok(Plan {
                before,
                spots,
                is_arranged: false,
            });
        }
        if sets
            .iter()
            .any(|set| search::fails_alone(*set, &attempt(*set, &self.empty)))
        {
            return Err(Failure::Impossible);
        }
        let mut earlier = search.run(&[&self.held, sets].concat(), &self.empty)?;
        let spots = earlier.split_off(self.held.len());
        let mut before = self.empty.clone();
        for (set, spots) in self.held.iter().zip(&earlier) {
            search::bind(*set, spots, &mut before);
        }
        Ok(Plan {
            before,
            spots,
            is_arranged: true,
        })
    }
}
