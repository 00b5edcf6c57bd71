//! Runs the filters on many nodes, and groups the nodes by their rejections.

use crate::scheduling::dynamic_resources::DeviceReason;
use crate::scheduling::volume_binding::VolumeReason;
use crate::scheduling::{ClusterView, Filters, PodInfo, Preselection, Rejection};
use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use slotwise_cluster::Cluster;
use std::cmp::Reverse;

/// Which nodes accept one copy of a pod, and why the other nodes reject it.
#[derive(Debug, Default)]
pub struct Diagnosis<'a> {
    /// The indexes of the nodes that passed, in the order in which they were tried.
    pub passed: Vec<usize>,
    /// The groups of nodes that are meant for the pod come first. Within that order, larger groups
    /// come first.
    pub rejected: Vec<RejectedNodes<'a>>,
}

/// Nodes that reject a pod for exactly the same reasons.
#[derive(Debug)]
pub struct RejectedNodes<'a> {
    pub causes: Vec<Rejection<'a>>,
    pub nodes: Vec<usize>,
}

/// One rejection, and the number of nodes that it applies to.
#[derive(Clone, Copy, Debug)]
pub struct RejectionCount<'a> {
    pub cause: Rejection<'a>,
    pub nodes: usize,
}

impl RejectedNodes<'_> {
    /// Whether the scheduler would bind the pod to these nodes, where the pod would then fail to
    /// start.
    pub fn is_bindable(&self) -> bool {
        self.causes.iter().all(Rejection::fails_after_binding)
    }

    /// Whether the pod matches these nodes, and could get its volumes and allocated devices there.
    pub fn are_within_reach(&self) -> bool {
        use VolumeReason::{
            Elsewhere, NoCapacity, NoFreeVolume, OtherNodeSelected, OutsideTopology,
        };
        let is_elsewhere = |cause: &Rejection<'_>| match cause {
            Rejection::Volume(it) => matches!(
                it.reason,
                Elsewhere | NoCapacity | NoFreeVolume | OtherNodeSelected | OutsideTopology
            ),
            Rejection::Device(it) => it.reason == DeviceReason::Elsewhere,
            _ => false,
        };
        self.matches_the_pod() && !self.causes.iter().any(is_elsewhere)
    }

    /// Whether these nodes are meant for the pod, by their names, labels and taints.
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
        let preselection = Preselection::new(pod, view.cluster());
        for (index, node, usage) in view.among(among) {
            if filters.run(preselection.pod_for(index), node, usage, &mut causes) {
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

    /// Returns the nodes that pass the scheduler's own filters, including nodes on which the pod
    /// would then fail to start. They are in the order of their names.
    pub fn bindable(&self, cluster: &Cluster) -> Vec<usize> {
        let mut nodes = self.passed.clone();
        for group in self.rejected.iter().filter(|group| group.is_bindable()) {
            nodes.extend(&group.nodes);
            nodes.sort_by_key(|index| cluster.node(*index).map(|node| &node.name));
        }
        nodes
    }

    /// Counts the rejections on these nodes. The most common rejection is first.
    pub fn rejections_on(&self, nodes: &[usize]) -> Vec<RejectionCount<'a>> {
        let counted: FixedBitSet = nodes.iter().copied().collect();
        let mut places: HashMap<Rejection<'a>, usize> = HashMap::default();
        let mut totals: Vec<RejectionCount<'a>> = Vec::new();
        for group in &self.rejected {
            let nodes = group
                .nodes
                .iter()
                .filter(|node| counted.contains(**node))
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
