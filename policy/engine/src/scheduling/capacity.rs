//! Counts how many copies of a pod can be bound, given that each bound copy may restrict the next.

use super::{ClusterView, Filters, PodInfo, Rejection};
use foldhash::{HashMap, HashSet};
use slotwise_cluster::{Key, Node};

/// How binding one copy of a pod changes where the next copy may go.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Interaction<'a> {
    /// A copy only uses up room on its own node.
    None,
    /// A copy keeps all other copies out of its domain of this topology key.
    OnePerDomain(&'a Key),
    /// All copies must run on the same node.
    OneNode,
    /// The total depends on the order in which the scheduler picks nodes.
    Ordered,
}

/// How many copies of a pod can be bound, and where.
#[derive(Clone, Debug)]
pub struct Capacity {
    /// Pairs of a node's index and its number of copies, in the order in which nodes were tried.
    pub placed: Vec<(usize, i64)>,
    /// This is false if the scheduler's own choices could give another total.
    pub is_exact: bool,
    /// The count stopped at `MAX_SIMULATED`, before it reached the number that was asked for.
    pub is_cut_short: bool,
}

impl Capacity {
    /// Copies that interact are simulated one by one. This limit keeps the simulation short even if
    /// a node reports a huge allocatable `pods`.
    pub const MAX_SIMULATED: i64 = 1_000_000;

    pub fn total(&self) -> i64 {
        self.placed
            .iter()
            .fold(0, |sum, (_, copies)| sum.saturating_add(*copies))
    }
}

/// A node that has room for `room` copies, of which `placed` are bound so far.
struct NodeWithRoom<'a> {
    index: usize,
    node: &'a Node,
    room: i64,
    placed: i64,
}

impl Filters {
    pub fn interaction(&self) -> Interaction<'_> {
        match self.single_node_rejection() {
            Some(_) => Interaction::OneNode,
            None if self.volumes.copies_compete_for_volumes() => Interaction::Ordered,
            None => self.interaction_by_topology(),
        }
    }

    fn interaction_by_topology(&self) -> Interaction<'_> {
        if self.affinity.is_first_of_group()
            || self.spread_counts.iter().any(|counts| counts.counts_itself)
        {
            return Interaction::Ordered;
        }
        match self.affinity.self_anti_affinity_keys.as_slice() {
            [] => Interaction::None,
            [key] => Interaction::OnePerDomain(key),
            _ => Interaction::Ordered,
        }
    }

    /// Counts the copies that can be bound to the nodes in `among`. If the copies must be simulated
    /// one by one, the count stops at `enough`.
    pub fn capacity(
        &self,
        pod_info: &PodInfo,
        view: &ClusterView<'_>,
        among: impl IntoIterator<Item = usize>,
        enough: i64,
    ) -> Capacity {
        self.distribute(
            pod_info,
            self.nodes_with_room(pod_info, view, among),
            enough,
        )
    }

    /// Like `capacity` for the whole view, but faster, because the caller already knows which nodes
    /// `passed` the filters for one copy.
    pub fn capacity_on_feasible_nodes(
        &self,
        pod_info: &PodInfo,
        view: &ClusterView<'_>,
        passed: &[usize],
        enough: i64,
    ) -> Capacity {
        // With topology spread, a node that rejects the first copy may accept a later copy.
        if self.interaction() == Interaction::Ordered {
            return self.capacity(
                pod_info,
                view,
                view.cluster().indexes().iter().copied(),
                enough,
            );
        }
        let nodes = view.among(passed.iter().copied());
        let candidates = nodes.map(|(index, node, usage)| NodeWithRoom {
            index,
            node,
            room: self.room(pod_info, node, usage),
            placed: 0,
        });
        self.distribute(pod_info, candidates.collect(), enough)
    }

    fn distribute(
        &self,
        pod_info: &PodInfo,
        mut candidates: Vec<NodeWithRoom<'_>>,
        enough: i64,
    ) -> Capacity {
        let mut is_cut_short = false;
        if self.single_node_rejection().is_some() {
            keep_node_with_most_room(&mut candidates);
        }
        match self.interaction_by_topology() {
            Interaction::None | Interaction::OneNode => {
                for node in &mut candidates {
                    node.placed = node.room;
                }
            }
            Interaction::OnePerDomain(key) => one_per_domain(&mut candidates, key),
            Interaction::Ordered => {
                let goal = enough.min(Capacity::MAX_SIMULATED);
                let total = self.clone().simulate(pod_info, &mut candidates, goal);
                is_cut_short = (goal..enough).contains(&total);
            }
        }
        if self.volumes.copies_compete_for_volumes() {
            self.limit_to_available_volumes(&mut candidates);
        }
        Capacity {
            is_exact: candidates.is_empty()
                || self.interaction_by_topology() != Interaction::Ordered,
            is_cut_short,
            placed: candidates
                .iter()
                .map(|node| (node.index, node.placed))
                .collect(),
        }
    }

    /// Removes the copies for which no PersistentVolume is left.
    fn limit_to_available_volumes(&self, candidates: &mut [NodeWithRoom<'_>]) {
        // Ordered copies could have gone to other nodes, so only their total is limited.
        let is_ordered = self.interaction_by_topology() == Interaction::Ordered;
        let offered = |node: &NodeWithRoom<'_>| if is_ordered { node.room } else { node.placed };
        let rooms: Vec<_> = candidates
            .iter()
            .map(|node| (node.node, offered(node)))
            .collect();
        let with_volumes = self.volumes.assign_volumes(&rooms);
        let mut left = with_volumes.iter().copied().fold(0, i64::saturating_add);
        for (node, with_volumes) in candidates.iter_mut().zip(with_volumes) {
            node.placed = if is_ordered {
                node.placed.min(left)
            } else {
                with_volumes
            };
            left -= node.placed;
        }
    }

    fn nodes_with_room<'a>(
        &self,
        pod_info: &PodInfo,
        view: &ClusterView<'a>,
        among: impl IntoIterator<Item = usize>,
    ) -> Vec<NodeWithRoom<'a>> {
        // A node that would break the spread now becomes usable as copies fill the other domains.
        let may_pass_later = |rejection: &Rejection<'_>| match rejection {
            Rejection::Spread(index) => self
                .spread_counts
                .get(*index)
                .is_some_and(|counts| counts.counts_itself),
            _ => false,
        };
        let mut rejections = Vec::new();
        let mut candidates = Vec::new();
        for (index, node, usage) in view.among(among) {
            self.passes(pod_info, node, usage, &mut rejections);
            if rejections.iter().all(may_pass_later) {
                let room = self.room(pod_info, node, usage);
                candidates.push(NodeWithRoom {
                    index,
                    node,
                    room,
                    placed: 0,
                });
            }
        }
        candidates
    }

    /// Binds copies in rounds, with one copy for each domain in a round. Returns how many were
    /// bound.
    fn simulate(
        mut self,
        pod_info: &PodInfo,
        candidates: &mut [NodeWithRoom<'_>],
        enough: i64,
    ) -> i64 {
        let mut domains = by_domain(candidates, self.round_robin_key(pod_info));
        // Pods with affinity to each other all follow the first pod, so start in the domain with
        // the most room.
        let room = |domain: &Vec<usize>| {
            let nodes = domain.iter().filter_map(|at| candidates.get(*at));
            nodes.fold(0, |sum: i64, node| sum.saturating_add(node.room))
        };
        if let Some(best) = (0..domains.len()).max_by_key(|at| domains.get(*at).map(room)) {
            domains.swap(0, best);
        }
        let mut total = 0;
        loop {
            let before = total;
            for domain in &mut domains {
                total += i64::from(self.bind_one(pod_info, domain, candidates));
            }
            if total == before || total >= enough {
                return total;
            }
            domains.retain(|domain| !domain.is_empty());
        }
    }

    /// Returns the topology key whose domains take turns in the simulation.
    fn round_robin_key<'c>(&self, pod_info: &'c PodInfo) -> Option<&'c Key> {
        match pod_info.constraints.pod_affinity_terms.first() {
            Some(term) if self.affinity.is_first_of_group() => Some(&term.topology_key),
            _ => pod_info
                .constraints
                .spread
                .first()
                .map(|each| &each.topology_key),
        }
    }

    /// Binds a copy to a node of the domain, and returns whether any node accepted it. A node that
    /// can take no more copies is removed from `domain`.
    fn bind_one(
        &mut self,
        pod_info: &PodInfo,
        domain: &mut Vec<usize>,
        candidates: &mut [NodeWithRoom<'_>],
    ) -> bool {
        let admits = |node: &NodeWithRoom<'_>| {
            let mut rejections = Vec::new();
            self.filter_by_topology(pod_info, node.node, &mut rejections);
            rejections.is_empty()
        };
        let Some(turn) = domain
            .iter()
            .rposition(|at| candidates.get(*at).is_some_and(admits))
        else {
            return false;
        };
        let Some(node) = domain.get(turn).and_then(|at| candidates.get_mut(*at)) else {
            return false;
        };
        self.add_copy(pod_info, node.node);
        node.placed += 1;
        let has_key = |key: &Key| node.node.labels.get(key).is_some();
        if node.placed == node.room || self.affinity.self_anti_affinity_keys.iter().any(has_key) {
            domain.swap_remove(turn);
        }
        true
    }
}

fn keep_node_with_most_room(candidates: &mut Vec<NodeWithRoom<'_>>) {
    let best = candidates
        .iter()
        .max_by_key(|node| node.room)
        .map(|node| node.index);
    candidates.retain(|node| Some(node.index) == best);
}

/// Gives one copy to the last node of each domain. A node without the label is in no domain, and
/// takes as many copies as it has room for.
fn one_per_domain(candidates: &mut [NodeWithRoom<'_>], key: &Key) {
    let mut taken = HashSet::default();
    for node in candidates.iter_mut().rev() {
        node.placed = match node.node.labels.get(key) {
            Some(domain) => i64::from(taken.insert(domain)),
            None => node.room,
        };
    }
}

/// Groups the positions in `open` by the nodes' value of a label.
fn by_domain(candidates: &[NodeWithRoom<'_>], key: Option<&Key>) -> Vec<Vec<usize>> {
    let mut numbers: HashMap<&str, usize> = HashMap::default();
    let mut domains: Vec<Vec<usize>> = Vec::new();
    for (at, node) in candidates.iter().enumerate() {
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;

    #[test]
    fn counts_copies_that_restrict_each_other() {
        let cluster = cluster(&[
            node("a").label("zone", "x"),
            node("b").label("zone", "x"),
            node("c").label("zone", "y"),
            pod("running").on("c").gpus(6),
        ]);
        let worker = || pod("worker").label("app", "train").gpus(2);
        let spread =
            json!({"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "DoNotSchedule"})
                .with("labelSelector.matchLabels.app", "train");
        // Each case has the number of copies, and whether that number is exact.
        let cases = [
            ("independent", worker(), (9, true)),
            (
                "a host port",
                worker().container("ports", json!([{"hostPort": 80}])),
                (3, true),
            ),
            (
                "one for each zone",
                worker().pod_term("podAntiAffinity", "train", "zone"),
                (2, true),
            ),
            (
                "all in one zone",
                worker().pod_term("podAffinity", "train", "zone"),
                (8, false),
            ),
            (
                "spread over zones",
                worker().with("spec.topologySpreadConstraints", json!([spread])),
                (3, false),
            ),
        ];
        for (case, worker, expected) in cases {
            let (pod_info, view) = (submit(&worker), ClusterView::now(&cluster));
            let all_nodes = cluster.indexes().iter().copied();
            let capacity =
                Filters::new(&pod_info, &view).capacity(&pod_info, &view, all_nodes, 100);
            assert_eq!((capacity.total(), capacity.is_exact), expected, "{case}");
        }
    }
}
