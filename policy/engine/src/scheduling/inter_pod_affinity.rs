//! The InterPodAffinity plugin: the pod's required terms, and those of running pods against it.

use super::selectors::selects;
use super::{ClusterView, PodInfo, Rejection};
use foldhash::HashMap;
use slotwise_cluster::constraints::PodTerm;
use slotwise_cluster::records::rules::Namespace;
use slotwise_cluster::{Cluster, Key, Labels, Node, Pod};

/// How many pods of some sort each topology domain holds, for each topology key.
#[derive(Clone, Default)]
struct Occupied(Vec<(Key, HashMap<String, isize>)>);

impl Occupied {
    /// Counts a pod in or out. Returns whether its domain was empty before, or is now.
    fn shift(&mut self, key: &Key, node: &Node, by: isize) -> bool {
        let Some(value) = node.labels.get(key) else {
            return false;
        };
        let Some((_, domains)) = self.0.iter_mut().find(|(known, _)| known == key) else {
            self.0
                .push((key.clone(), HashMap::from_iter([(value.to_owned(), by)])));
            return true;
        };
        let Some(count) = domains.get_mut(value) else {
            domains.insert(value.to_owned(), by);
            return true;
        };
        *count += by;
        *count == 0 && domains.remove(value).is_some()
    }

    fn keys_holding(&self, node: &Node) -> impl Iterator<Item = &Key> {
        self.0
            .iter()
            .filter_map(|(key, domains)| domains.contains_key(node.labels.get(key)?).then_some(key))
    }

    fn holds(&self, node: &Node) -> bool {
        self.keys_holding(node).next().is_some()
    }
}

/// Whether a term of `owner` selects `other`.
fn term_selects(term: &PodTerm, owner: &Pod, other: &Pod, cluster: &Cluster) -> bool {
    let in_namespace = || match &term.namespace_selector {
        None if term.namespaces.is_empty() => owner.namespace == other.namespace,
        _ if term
            .namespaces
            .iter()
            .any(|name| **name == *other.namespace) =>
        {
            true
        }
        None => false,
        selector => match cluster
            .records()
            .table::<Namespace>()
            .get("", &other.namespace)
        {
            Some(namespace) => selects(selector.as_ref(), &namespace.metadata.labels),
            None => {
                // Not loaded, but every namespace has this label.
                let mut labels = Labels::default();
                labels.push("kubernetes.io/metadata.name", &other.namespace);
                selects(selector.as_ref(), &labels)
            }
        },
    };
    selects(term.label_selector.as_ref(), &other.labels) && in_namespace()
}

pub fn matches_affinity(pod_info: &PodInfo, other: &Pod, cluster: &Cluster) -> bool {
    let terms = &pod_info.constraints.pod_affinity_terms;
    !terms.is_empty()
        && terms
            .iter()
            .all(|term| term_selects(term, &pod_info.pod, other, cluster))
}

/// The terms of `owner` that keep `other` away.
pub fn matching_anti_affinity_terms<'a>(
    owner: &'a Pod,
    other: &Pod,
    cluster: &Cluster,
) -> impl Iterator<Item = &'a PodTerm> {
    owner
        .pod_anti_affinity
        .iter()
        .filter(|term| term_selects(term, owner, other, cluster))
}

#[derive(Clone, Default)]
pub struct PodAffinity {
    /// Pods that it must be near.
    attracting: Occupied,
    /// Pods that it must avoid.
    avoided: Occupied,
    /// Pods that must avoid it.
    matching_anti_affinity_terms: Occupied,
    attracts_itself: bool,
    /// The topology keys over which copies of the pod keep apart.
    pub apart: Vec<Key>,
    /// Some running pod's anti-affinity selects this one, or did.
    pub has_existing_anti_affinity: bool,
}

impl PodAffinity {
    pub fn new(pod_info: &PodInfo, view: &ClusterView<'_>) -> PodAffinity {
        let (pod, cluster) = (&pod_info.pod, view.cluster());
        let apart =
            matching_anti_affinity_terms(pod, pod, cluster).map(|term| term.topology_key.clone());
        let mut state = PodAffinity {
            attracts_itself: matches_affinity(pod_info, pod, cluster),
            apart: apart.collect(),
            ..PodAffinity::default()
        };
        state.apart.dedup();
        if !pod_info.constraints.pod_affinity_terms.is_empty() {
            state.find_attracting(pod_info, view);
        }
        if !pod.pod_anti_affinity.is_empty() || view.may_have_anti_affinity() {
            state.find_opposed(pod_info, view);
        }
        state
    }

    fn find_attracting(&mut self, pod_info: &PodInfo, view: &ClusterView<'_>) {
        for (index, node, usage) in view.nodes_with_usage() {
            // A group that attracts itself can start over where its last pods have ended.
            let matching_pods = if self.attracts_itself {
                usage
            } else {
                view.matching_pods(index)
            };
            if matching_pods
                .pods
                .iter()
                .any(|other| matches_affinity(pod_info, other, view.cluster()))
            {
                self.attract(pod_info, node);
            }
        }
    }

    fn find_opposed(&mut self, pod_info: &PodInfo, view: &ClusterView<'_>) {
        // A pod whose node is yet to be loaded keeps nothing away, but will.
        for (node, usage) in view.node_infos() {
            let others = if pod_info.pod.pod_anti_affinity.is_empty() {
                &usage.pods_with_anti_affinity
            } else {
                &usage.pods
            };
            for other in others {
                self.shift(pod_info, other, node, 1, view.cluster());
            }
        }
    }

    /// Accounts for the anti-affinity, either way, of a pod that comes (1) or goes (-1).
    /// Returns the topology keys under which its node's domain has opened or closed.
    pub fn shift(
        &mut self,
        pod_info: &PodInfo,
        other: &Pod,
        node: Option<&Node>,
        by: isize,
        cluster: &Cluster,
    ) -> Vec<Key> {
        let mut turned = Vec::new();
        let mut count = |occupied: &mut Occupied, key: &Key| {
            if node.is_some_and(|node| occupied.shift(key, node, by)) {
                turned.push(key.clone());
            }
        };
        for term in matching_anti_affinity_terms(other, &pod_info.pod, cluster) {
            self.has_existing_anti_affinity = true;
            count(&mut self.matching_anti_affinity_terms, &term.topology_key);
        }
        for term in matching_anti_affinity_terms(&pod_info.pod, other, cluster) {
            count(&mut self.avoided, &term.topology_key);
        }
        turned
    }

    fn attract(&mut self, pod_info: &PodInfo, node: &Node) {
        for term in &pod_info.constraints.pod_affinity_terms {
            self.attracting.shift(&term.topology_key, node, 1);
        }
    }

    /// The first pod of a group that is attracted to itself may go anywhere, and the rest follow it.
    pub fn is_first_of_group(&self) -> bool {
        self.attracts_itself && self.attracting.0.is_empty()
    }

    fn is_near(&self, term: &PodTerm, node: &Node) -> bool {
        if self.is_first_of_group() {
            return node.labels.get(&term.topology_key).is_some();
        }
        self.attracting
            .keys_holding(node)
            .any(|key| *key == term.topology_key)
    }

    pub fn causes(&self, pod_info: &PodInfo, node: &Node, out: &mut Vec<Rejection<'_>>) {
        let terms = &pod_info.constraints.pod_affinity_terms;
        if !terms.iter().all(|term| self.is_near(term, node)) {
            out.push(Rejection::PodAffinity);
        }
        if self.avoided.holds(node) {
            out.push(Rejection::PodAntiAffinity);
        }
        if self.matching_anti_affinity_terms.holds(node) {
            out.push(Rejection::ExistingPodAntiAffinity);
        }
    }

    /// Accounts for a copy of the pod bound to the node.
    pub fn place(&mut self, pod_info: &PodInfo, node: &Node) {
        if self.attracts_itself {
            self.attract(pod_info, node);
        }
        for key in &self.apart {
            self.avoided.shift(key, node, 1);
        }
    }
}
