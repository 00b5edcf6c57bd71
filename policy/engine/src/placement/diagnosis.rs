//! The result of every filter on some nodes.

use crate::scheduling::{ClusterView, Filters, PodInfo, Rejection};
use foldhash::{HashMap, HashSet};
use slotwise_cluster::Cluster;
use std::cmp::Reverse;

#[derive(Debug, Default)]
pub struct Diagnosis<'a> {
    /// By index, in the order tried.
    pub passed: Vec<usize>,
    /// Nodes that are meant for the pod first, and then the largest groups.
    pub rejected: Vec<RejectedNodes<'a>>,
}

/// The nodes that refuse a pod for the very same causes.
#[derive(Debug)]
pub struct RejectedNodes<'a> {
    pub causes: Vec<Rejection<'a>>,
    pub nodes: Vec<usize>,
}

/// One cause, and on how many nodes it holds.
#[derive(Clone, Copy, Debug)]
pub struct RejectionCount<'a> {
    pub cause: Rejection<'a>,
    pub nodes: usize,
}

impl RejectedNodes<'_> {
    /// The scheduler would bind the pod here, and it would then not start.
    pub fn is_bindable(&self) -> bool {
        self.causes.iter().all(Rejection::fails_after_binding)
    }

    pub fn matches_the_pod(&self) -> bool {
        !self.causes.iter().any(Rejection::is_mismatch)
    }
}

impl<'a> Diagnosis<'a> {
    pub fn new(
        pod: &PodInfo,
        filters: &Filters,
        view: &ClusterView<'a>,
        among: impl IntoIterator<Item = usize>,
    ) -> Diagnosis<'a> {
        let mut passed = Vec::new();
        let mut groups: HashMap<Vec<Rejection<'a>>, Vec<usize>> = HashMap::default();
        let mut causes = Vec::new();
        for (index, node, usage) in view.among(among) {
            if filters.run(pod, node, usage, &mut causes) {
                passed.push(index);
            } else if let Some(nodes) = groups.get_mut(&causes) {
                nodes.push(index);
            } else {
                groups.insert(causes.clone(), vec![index]);
            }
        }
        let groups = groups
            .into_iter()
            .map(|(causes, nodes)| RejectedNodes { causes, nodes });
        let mut rejected: Vec<RejectedNodes<'a>> = groups.collect();
        rejected.sort_by_key(|group| {
            let first = group.nodes.first().copied();
            (!group.matches_the_pod(), Reverse(group.nodes.len()), first)
        });
        Diagnosis { passed, rejected }
    }

    /// The nodes that pass the scheduler's own filters, by name.
    pub fn bindable(&self, cluster: &Cluster) -> Vec<usize> {
        let mut nodes = self.passed.clone();
        for group in self.rejected.iter().filter(|group| group.is_bindable()) {
            nodes.extend(&group.nodes);
            nodes.sort_by_key(|index| cluster.node(*index).map(|node| &node.name));
        }
        nodes
    }

    /// The causes on these nodes, the commonest first.
    pub fn rejections_on(&self, nodes: &[usize]) -> Vec<RejectionCount<'a>> {
        let counted: HashSet<usize> = nodes.iter().copied().collect();
        let mut places: HashMap<Rejection<'a>, usize> = HashMap::default();
        let mut totals: Vec<RejectionCount<'a>> = Vec::new();
        for group in &self.rejected {
            let nodes = group
                .nodes
                .iter()
                .filter(|node| counted.contains(node))
                .count();
            if nodes == 0 {
                continue;
            }
            for &cause in &group.causes {
                let place = *places.entry(cause).or_insert(totals.len());
                match totals.get_mut(place) {
                    Some(total) => total.nodes += nodes,
                    None => totals.push(RejectionCount { cause, nodes }),
                }
            }
        }
        totals.sort_by_key(|total| Reverse(total.nodes));
        totals
    }
}
