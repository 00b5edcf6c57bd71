//! The result of every filter on some nodes.

use crate::cluster::Cluster;
use crate::scheduling::{Candidate, Cause, Fit, View};
use foldhash::{HashMap, HashSet};
use std::cmp::Reverse;

#[derive(Debug, Default)]
pub struct Trial<'a> {
    /// By index, in the order tried.
    pub passed: Vec<usize>,
    /// Nodes that are meant for the pod first, and then the largest groups.
    pub refusing: Vec<Refusing<'a>>,
}

/// The nodes that refuse a pod for the very same causes.
#[derive(Debug)]
pub struct Refusing<'a> {
    pub causes: Vec<Cause<'a>>,
    pub nodes: Vec<usize>,
}

/// One cause, and on how many nodes it holds.
#[derive(Clone, Copy, Debug)]
pub struct Hindrance<'a> {
    pub cause: Cause<'a>,
    pub nodes: usize,
}

impl Refusing<'_> {
    /// The scheduler would bind the pod here, and it would then not start.
    pub fn is_bindable(&self) -> bool {
        self.causes.iter().all(Cause::is_after_binding)
    }

    pub fn is_meant_for_the_pod(&self) -> bool {
        !self.causes.iter().any(Cause::is_mismatch)
    }
}

impl<'a> Trial<'a> {
    pub fn new(
        pod: &Candidate,
        fit: &Fit,
        view: &View<'a>,
        among: impl IntoIterator<Item = usize>,
    ) -> Trial<'a> {
        let mut passed = Vec::new();
        let mut groups: HashMap<Vec<Cause<'a>>, Vec<usize>> = HashMap::default();
        let mut causes = Vec::new();
        for (index, machine, load) in view.among(among) {
            if fit.judge(pod, machine, load, &mut causes) {
                passed.push(index);
            } else if let Some(nodes) = groups.get_mut(&causes) {
                nodes.push(index);
            } else {
                groups.insert(causes.clone(), vec![index]);
            }
        }
        let groups = groups
            .into_iter()
            .map(|(causes, nodes)| Refusing { causes, nodes });
        let mut refusing: Vec<Refusing<'a>> = groups.collect();
        refusing.sort_by_key(|group| {
            let first = group.nodes.first().copied();
            (
                !group.is_meant_for_the_pod(),
                Reverse(group.nodes.len()),
                first,
            )
        });
        Trial { passed, refusing }
    }

    /// The nodes that pass the scheduler's own filters, by name.
    pub fn bindable(&self, cluster: &Cluster) -> Vec<usize> {
        let mut nodes = self.passed.clone();
        for group in self.refusing.iter().filter(|group| group.is_bindable()) {
            nodes.extend(&group.nodes);
            nodes.sort_by_key(|index| cluster.machine(*index).map(|machine| &machine.name));
        }
        nodes
    }

    /// The causes on these nodes, the commonest first.
    pub fn hindrances_on(&self, nodes: &[usize]) -> Vec<Hindrance<'a>> {
        let counted: HashSet<usize> = nodes.iter().copied().collect();
        let mut places: HashMap<Cause<'a>, usize> = HashMap::default();
        let mut totals: Vec<Hindrance<'a>> = Vec::new();
        for group in &self.refusing {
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
                    None => totals.push(Hindrance { cause, nodes }),
                }
            }
        }
        totals.sort_by_key(|total| Reverse(total.nodes));
        totals
    }
}
