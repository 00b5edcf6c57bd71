//! How many copies of a pod bind, when each one that binds may constrain the next.

use super::{Candidate, Fit};
use crate::cluster::{Cluster, Key, Machine};
use foldhash::HashMap;

/// Simulated binds are capped, so that an absurd `pods` allocatable cannot stall a count.
const MAX_SIMULATED: i64 = 1_000_000;

pub struct Capacity {
    /// Copies per node, by the node's index.
    pub placed: Vec<(usize, i64)>,
    /// False where the scheduler's own choices could give another total.
    pub exact: bool,
}

impl Capacity {
    pub fn total(&self) -> i64 {
        self.placed
            .iter()
            .fold(0, |sum, (_, copies)| sum.saturating_add(*copies))
    }
}

impl Fit {
    /// Whether one copy of the pod changes where the next may go, other than by filling its node.
    pub fn copies_interact(&self) -> bool {
        self.affinity.is_first_of_group()
            || !self.affinity.apart.is_empty()
            || self.skews.iter().any(|s| s.counts_itself)
    }

    /// Binds copies to the nodes of `among`. Where they interact, stops once there are `enough`.
    pub fn capacity(
        &self,
        candidate: &Candidate,
        cluster: &Cluster,
        among: &mut dyn Iterator<Item = usize>,
        enough: i64,
    ) -> Capacity {
        let interact = self.copies_interact();
        let (mut causes, mut open) = (Vec::new(), Vec::new());
        for (index, (machine, host)) in
            among.filter_map(|index| Some((index, cluster.node(index)?)))
        {
            let mut room = self.judge(candidate, machine, host, &mut causes);
            if interact
                && !causes.is_empty()
                && causes
                    .iter()
                    .all(|cause| matches!(cause, super::Cause::Spread(_)))
            {
                // Too full for the spread now, but it opens up as the other domains fill.
                room = self.room(candidate, machine, host);
            }
            if room > 0 {
                open.push(Open {
                    index,
                    machine,
                    room,
                    placed: 0,
                });
            }
        }
        if !interact {
            return Capacity {
                placed: open.iter().map(|node| (node.index, node.room)).collect(),
                exact: true,
            };
        }
        let spreads = self.skews.iter().any(|skew| skew.counts_itself);
        let exact = open.is_empty()
            || (!spreads && !self.affinity.is_first_of_group() && self.affinity.apart.len() == 1);
        self.clone()
            .simulate(candidate, &mut open, enough.min(MAX_SIMULATED));
        Capacity {
            placed: open.iter().map(|node| (node.index, node.placed)).collect(),
            exact,
        }
    }

    /// Deals copies out in rounds, one node from each domain in turn.
    fn simulate(mut self, candidate: &Candidate, open: &mut [Open<'_>], enough: i64) {
        let placement = &candidate.placement;
        let group_key = placement
            .attracted_to
            .first()
            .filter(|_| self.affinity.is_first_of_group());
        let key = group_key
            .map(|term| &term.topology_key)
            .or(placement.spread.first().map(|each| &each.topology_key));
        let mut domains = by_domain(open, key);
        // A group that stays together does best in the roomiest domain.
        let room = |domain: &Vec<usize>| {
            domain
                .iter()
                .filter_map(|at| open.get(*at))
                .fold(0, |sum: i64, n| sum.saturating_add(n.room))
        };
        if let Some(best) = (0..domains.len()).max_by_key(|at| domains.get(*at).map(room)) {
            domains.swap(0, best);
        }
        let (mut total, mut causes) = (0, Vec::new());
        loop {
            let before = total;
            for domain in &mut domains {
                let admitted = domain.iter().rposition(|at| {
                    causes.clear();
                    if let Some(node) = open.get(*at) {
                        self.topology(candidate, node.machine, &mut causes);
                    }
                    causes.is_empty()
                });
                let Some((turn, node)) =
                    admitted.and_then(|turn| Some((turn, open.get_mut(*domain.get(turn)?)?)))
                else {
                    continue;
                };
                self.affinity.place(candidate, node.machine);
                self.skews
                    .iter_mut()
                    .zip(&placement.spread)
                    .for_each(|(skew, each)| skew.place(each, node.machine));
                node.placed += 1;
                let kept_apart = self
                    .affinity
                    .apart
                    .iter()
                    .any(|key| node.machine.labels.get(key).is_some());
                if node.placed == node.room || kept_apart {
                    domain.swap_remove(turn);
                }
                total += 1;
            }
            if total == before || total >= enough {
                return;
            }
            domains.retain(|domain| !domain.is_empty());
        }
    }
}

struct Open<'a> {
    index: usize,
    machine: &'a Machine,
    room: i64,
    placed: i64,
}

/// Positions in `open`, grouped by the value of a label.
fn by_domain(open: &[Open<'_>], key: Option<&Key>) -> Vec<Vec<usize>> {
    let mut known: HashMap<String, usize> = HashMap::default();
    let mut domains: Vec<Vec<usize>> = Vec::new();
    for (at, node) in open.iter().enumerate() {
        let value = key
            .and_then(|key| node.machine.labels.get(key))
            .unwrap_or_default();
        let number = *known.entry(value.to_owned()).or_insert(domains.len());
        match domains.get_mut(number) {
            Some(domain) => domain.push(at),
            None => domains.push(vec![at]),
        }
    }
    domains
}
