//! How many copies of a pod bind, when each one that binds may constrain the next.

use super::{ClusterView, Filters, PodInfo, Rejection};
use foldhash::{HashMap, HashSet};
use slotwise_cluster::{Key, Node};

/// How one copy of a pod changes where the next may go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interaction<'a> {
    /// Only by filling its node.
    None,
    /// It closes its domain under this topology key.
    OnePerDomain(&'a Key),
    /// It holds the others to its node.
    OneNode,
    /// In ways that make the total depend on the scheduler's choices.
    Ordered,
}

#[derive(Clone, Debug)]
pub struct Capacity {
    /// Copies per node, by the node's index, in the order tried.
    pub placed: Vec<(usize, i64)>,
    /// False where the scheduler's own choices could give another total.
    pub is_exact: bool,
    /// The count stopped at `MAX_SIMULATED`, short of what was asked.
    pub is_cut_short: bool,
}

impl Capacity {
    /// Copies that interact are bound one by one, and an absurd `pods` allocatable must not stall that.
    pub const MAX_SIMULATED: i64 = 1_000_000;

    pub fn total(&self) -> i64 {
        self.placed
            .iter()
            .fold(0, |sum, (_, copies)| sum.saturating_add(*copies))
    }
}

/// A node with room.
struct Open<'a> {
    index: usize,
    node: &'a Node,
    room: i64,
    placed: i64,
}

impl Filters {
    pub fn interaction(&self) -> Interaction<'_> {
        match self.single_node_cause() {
            Some(_) => Interaction::OneNode,
            None if self.volumes.is_rationed() => Interaction::Ordered,
            None => self.interaction_by_topology(),
        }
    }

    fn interaction_by_topology(&self) -> Interaction<'_> {
        if self.affinity.is_first_of_group() || self.skews.iter().any(|skew| skew.counts_itself) {
            return Interaction::Ordered;
        }
        match self.affinity.apart.as_slice() {
            [] => Interaction::None,
            [key] => Interaction::OnePerDomain(key),
            _ => Interaction::Ordered,
        }
    }

    /// Binds copies to the nodes of `among`. Where their order matters, stops once there are `enough`.
    pub fn capacity(
        &self,
        pod_info: &PodInfo,
        view: &ClusterView<'_>,
        among: impl IntoIterator<Item = usize>,
        enough: i64,
    ) -> Capacity {
        self.fill(pod_info, self.open_nodes(pod_info, view, among), enough)
    }

    /// The same for the whole view, given the nodes that pass one copy.
    pub fn capacity_given(
        &self,
        pod_info: &PodInfo,
        view: &ClusterView<'_>,
        passed: &[usize],
        enough: i64,
    ) -> Capacity {
        // Copies that spread can open nodes that refuse the first.
        if self.interaction() == Interaction::Ordered {
            return self.capacity(
                pod_info,
                view,
                view.cluster().indexes().iter().copied(),
                enough,
            );
        }
        let nodes = view.among(passed.iter().copied());
        let open = nodes.map(|(index, node, usage)| Open {
            index,
            node,
            room: self.room(pod_info, node, usage),
            placed: 0,
        });
        self.fill(pod_info, open.collect(), enough)
    }

    fn fill(&self, pod_info: &PodInfo, mut open: Vec<Open<'_>>, enough: i64) -> Capacity {
        let mut is_cut_short = false;
        if self.single_node_cause().is_some() {
            keep_the_roomiest(&mut open);
        }
        match self.interaction_by_topology() {
            Interaction::None | Interaction::OneNode => {
                open.iter_mut().for_each(|node| node.placed = node.room)
            }
            Interaction::OnePerDomain(key) => one_per_domain(&mut open, key),
            Interaction::Ordered => {
                let goal = enough.min(Capacity::MAX_SIMULATED);
                let total = self.clone().simulate(pod_info, &mut open, goal);
                is_cut_short = (goal..enough).contains(&total);
            }
        }
        if self.volumes.is_rationed() {
            self.ration(&mut open);
        }
        Capacity {
            is_exact: open.is_empty() || self.interaction_by_topology() != Interaction::Ordered,
            is_cut_short,
            placed: open.iter().map(|node| (node.index, node.placed)).collect(),
        }
    }

    /// Takes back the copies that get no volume of their own.
    fn ration(&self, open: &mut [Open<'_>]) {
        // Ordered copies could have gone to other nodes, so for them only the total is bounded.
        let is_ordered = self.interaction_by_topology() == Interaction::Ordered;
        let offered = |node: &Open<'_>| if is_ordered { node.room } else { node.placed };
        let rooms: Vec<_> = open.iter().map(|node| (node.node, offered(node))).collect();
        let served = self.volumes.serve(&rooms);
        let mut left = served.iter().copied().fold(0, i64::saturating_add);
        for (node, served) in open.iter_mut().zip(served) {
            node.placed = if is_ordered {
                node.placed.min(left)
            } else {
                served
            };
            left -= node.placed;
        }
    }

    fn open_nodes<'a>(
        &self,
        pod_info: &PodInfo,
        view: &ClusterView<'a>,
        among: impl IntoIterator<Item = usize>,
    ) -> Vec<Open<'a>> {
        // A node that is too full for the spread opens up as the copies fill the other domains.
        let may_open = |cause: &Rejection<'_>| match cause {
            Rejection::Spread(index) => self
                .skews
                .get(*index)
                .is_some_and(|skew| skew.counts_itself),
            _ => false,
        };
        let mut causes = Vec::new();
        let mut open = Vec::new();
        for (index, node, usage) in view.among(among) {
            self.run(pod_info, node, usage, &mut causes);
            if causes.iter().all(may_open) {
                let room = self.room(pod_info, node, usage);
                open.push(Open {
                    index,
                    node,
                    room,
                    placed: 0,
                });
            }
        }
        open
    }

    /// Deals copies out in rounds, one node from each domain in turn. Returns how many were bound.
    fn simulate(mut self, pod_info: &PodInfo, open: &mut [Open<'_>], enough: i64) -> i64 {
        let mut domains = by_domain(open, self.dealing_key(pod_info));
        // A group that stays together does best in the roomiest domain.
        let room = |domain: &Vec<usize>| {
            let nodes = domain.iter().filter_map(|at| open.get(*at));
            nodes.fold(0, |sum: i64, node| sum.saturating_add(node.room))
        };
        if let Some(best) = (0..domains.len()).max_by_key(|at| domains.get(*at).map(room)) {
            domains.swap(0, best);
        }
        let mut total = 0;
        loop {
            let before = total;
            for domain in &mut domains {
                total += i64::from(self.bind_one(pod_info, domain, open));
            }
            if total == before || total >= enough {
                return total;
            }
            domains.retain(|domain| !domain.is_empty());
        }
    }

    /// The topology key whose domains take turns.
    fn dealing_key<'c>(&self, pod_info: &'c PodInfo) -> Option<&'c Key> {
        match pod_info.constraints.pod_affinity_terms.first() {
            Some(term) if self.affinity.is_first_of_group() => Some(&term.topology_key),
            _ => pod_info
                .constraints
                .spread
                .first()
                .map(|each| &each.topology_key),
        }
    }

    /// Binds a copy to some node of the domain, and drops a node that can take no more.
    fn bind_one(
        &mut self,
        pod_info: &PodInfo,
        domain: &mut Vec<usize>,
        open: &mut [Open<'_>],
    ) -> bool {
        let admits = |node: &Open<'_>| {
            let mut causes = Vec::new();
            self.topology(pod_info, node.node, &mut causes);
            causes.is_empty()
        };
        let Some(turn) = domain
            .iter()
            .rposition(|at| open.get(*at).is_some_and(admits))
        else {
            return false;
        };
        let Some(node) = domain.get(turn).and_then(|at| open.get_mut(*at)) else {
            return false;
        };
        self.affinity.place(pod_info, node.node);
        for (skew, constraint) in self.skews.iter_mut().zip(&pod_info.constraints.spread) {
            skew.place(constraint, node.node);
        }
        node.placed += 1;
        let has_key = |key: &Key| node.node.labels.get(key).is_some();
        if node.placed == node.room || self.affinity.apart.iter().any(has_key) {
            domain.swap_remove(turn);
        }
        true
    }
}

fn keep_the_roomiest(open: &mut Vec<Open<'_>>) {
    let roomiest = open
        .iter()
        .max_by_key(|node| node.room)
        .map(|node| node.index);
    open.retain(|node| Some(node.index) == roomiest);
}

/// The last node of each domain gets its one copy. A node without the label is in no domain.
fn one_per_domain(open: &mut [Open<'_>], key: &Key) {
    let mut taken = HashSet::default();
    for node in open.iter_mut().rev() {
        node.placed = match node.node.labels.get(key) {
            Some(domain) => i64::from(taken.insert(domain)),
            None => node.room,
        };
    }
}

/// Positions in `open`, grouped by the value of a label.
fn by_domain(open: &[Open<'_>], key: Option<&Key>) -> Vec<Vec<usize>> {
    let mut numbers: HashMap<&str, usize> = HashMap::default();
    let mut domains: Vec<Vec<usize>> = Vec::new();
    for (at, node) in open.iter().enumerate() {
        let value = key.and_then(|key| node.node.labels.get(key));
        let number = *numbers
            .entry(value.unwrap_or_default())
            .or_insert(domains.len());
        match domains.get_mut(number) {
            Some(domain) => domain.push(at),
            None => domains.push(vec![at]),
        }
    }
    domains
}
