//! The InterPodAffinity filter checks the pod's required affinity and anti-affinity, and the
//! required anti-affinity of the pods that are already running.
//!
//! Follows Kubernetes 1.34, `pkg/scheduler/framework/plugins/interpodaffinity/filtering.go`.

use crate::scheduling::selectors::selects;
use crate::scheduling::{ClusterView, Filters, PodInfo, Rejection};
use foldhash::HashMap;
use slotwise_cluster::constraints::PodAffinityTerm;
use slotwise_cluster::pod_index::PodQuery;
use slotwise_cluster::stores::admission::Namespace;
use slotwise_cluster::{Cluster, Key, Labels, Node, NodeUsage, Pod};

pub fn filter(
    filters: &Filters,
    pod_info: &PodInfo,
    node: &Node,
    _usage: &NodeUsage,
    out: &mut Vec<Rejection<'_>>,
) {
    filters.affinity.reject(pod_info, node, out);
}

/// For each topology key, the number of matching pods in each domain. Empty domains are left out.
#[derive(Clone, Default)]
struct DomainCounts(Vec<(Key, HashMap<String, isize>)>);

impl DomainCounts {
    /// Adds `delta` to the count of the node's domain. Returns whether the domain was empty before,
    /// or is empty now.
    fn add(&mut self, key: &Key, node: &Node, delta: isize) -> bool {
        let Some(value) = node.labels.get(key) else {
            return false;
        };
        let Some((_, domains)) = self.0.iter_mut().find(|(known, _)| known == key) else {
            self.0
                .push((key.clone(), HashMap::from_iter([(value.to_owned(), delta)])));
            return true;
        };
        let Some(count) = domains.get_mut(value) else {
            domains.insert(value.to_owned(), delta);
            return true;
        };
        *count += delta;
        *count == 0 && domains.remove(value).is_some()
    }

    /// Returns the topology keys under which the node's domain has a matching pod.
    fn keys_with_pods(&self, node: &Node) -> impl Iterator<Item = &Key> {
        self.0
            .iter()
            .filter_map(|(key, domains)| domains.contains_key(node.labels.get(key)?).then_some(key))
    }

    fn has_pods_near(&self, node: &Node) -> bool {
        self.keys_with_pods(node).next().is_some()
    }
}

/// Whether a term of `owner` selects `other`.
fn term_selects(term: &PodAffinityTerm, owner: &Pod, other: &Pod, cluster: &Cluster) -> bool {
    selects(term.label_selector.as_ref(), &other.labels)
        && covers_namespace(term, owner, &other.namespace, cluster)
}

/// A term without `namespaces` or a `namespaceSelector` covers only its owner's namespace.
fn covers_namespace(
    term: &PodAffinityTerm,
    owner: &Pod,
    namespace: &str,
    cluster: &Cluster,
) -> bool {
    if term.namespaces.iter().any(|name| name == namespace) {
        return true;
    }
    let Some(selector) = &term.namespace_selector else {
        return term.namespaces.is_empty() && owner.namespace == namespace;
    };
    if selector.match_labels.is_empty() && selector.match_expressions.is_empty() {
        return true;
    }
    if let Some(loaded) = cluster.stores().table::<Namespace>().get("", namespace) {
        return selects(Some(selector), &loaded.metadata.labels);
    }
    // The Namespace is not loaded, but every Namespace has this label.
    let mut labels = Labels::default();
    labels.push("kubernetes.io/metadata.name", namespace);
    selects(Some(selector), &labels)
}

/// Whether the pod has required affinity terms, and all of them select `other`.
pub fn matches_affinity(pod_info: &PodInfo, other: &Pod, cluster: &Cluster) -> bool {
    let terms = &pod_info.constraints.pod_affinity_terms;
    !terms.is_empty()
        && terms
            .iter()
            .all(|term| term_selects(term, &pod_info.pod, other, cluster))
}

/// Returns the anti-affinity terms of `owner` that select `other`.
pub fn matching_anti_affinity_terms<'a>(
    owner: &'a Pod,
    other: &Pod,
    cluster: &Cluster,
) -> impl Iterator<Item = &'a PodAffinityTerm> {
    owner
        .pod_anti_affinity
        .iter()
        .filter(|term| term_selects(term, owner, other, cluster))
}

/// Where the pods are that matter to one pod's affinity and anti-affinity.
#[derive(Clone, Default)]
pub struct AffinityCounts {
    /// The pods that the pod's affinity selects.
    affinity: DomainCounts,
    /// The pods that the pod's anti-affinity selects.
    anti_affinity: DomainCounts,
    /// The pods whose own anti-affinity selects the pod.
    existing_anti_affinity: DomainCounts,
    /// The pod's affinity selects the pod itself, and so its other copies.
    has_self_affinity: bool,
    /// The topology keys of the anti-affinity terms that select the pod itself.
    pub self_anti_affinity_keys: Vec<Key>,
    /// The anti-affinity of some pod has selected this pod, even if that pod has since ended.
    pub has_existing_anti_affinity: bool,
}

impl AffinityCounts {
    pub fn new(pod_info: &PodInfo, view: &ClusterView<'_>) -> AffinityCounts {
        let (pod, cluster) = (&pod_info.pod, view.cluster());
        let self_anti_affinity_keys =
            matching_anti_affinity_terms(pod, pod, cluster).map(|term| term.topology_key.clone());
        let mut state = AffinityCounts {
            has_self_affinity: matches_affinity(pod_info, pod, cluster),
            self_anti_affinity_keys: self_anti_affinity_keys.collect(),
            ..AffinityCounts::default()
        };
        state.self_anti_affinity_keys.dedup();
        if !pod_info.constraints.pod_affinity_terms.is_empty() {
            state.count_affinity(pod_info, view);
        }
        if !pod.pod_anti_affinity.is_empty() || view.may_have_anti_affinity() {
            state.count_anti_affinity(pod_info, view);
        }
        state
    }

    fn count_affinity(&mut self, pod_info: &PodInfo, view: &ClusterView<'_>) {
        for (index, node, usage) in view.nodes_with_usage() {
            // Pods with affinity to each other can start again anywhere once the last of them has ended.
            let candidates = if self.has_self_affinity {
                usage
            } else {
                view.pods_for_affinity(index)
            };
            if candidates
                .pods
                .iter()
                .any(|other| matches_affinity(pod_info, other, view.cluster()))
            {
                self.add_affinity_match(pod_info, node);
            }
        }
    }

    fn count_anti_affinity(&mut self, pod_info: &PodInfo, view: &ClusterView<'_>) {
        // A pod whose node is not loaded yet is in no domain. It still sets
        // `has_existing_anti_affinity`, so that the counts are built again when the node arrives.
        let terms = pod_info.pod.pod_anti_affinity.iter();
        let selected =
            terms.filter_map(|term| term.label_selector.as_ref().map(PodQuery::SelectedBy));
        for (node, usage) in
            view.where_may_run(selected.chain([PodQuery::Repelling(&pod_info.pod)]))
        {
            let others = if pod_info.pod.pod_anti_affinity.is_empty() {
                &usage.pods_with_anti_affinity
            } else {
                &usage.pods
            };
            for other in others {
                self.add_or_remove_pod(pod_info, other, node, 1, view.cluster());
            }
        }
    }

    /// Updates both anti-affinity counts for a pod that joins (`delta` is 1) or leaves (-1) a node.
    /// Returns the topology keys under which the node's domain became empty or stopped being empty.
    pub fn add_or_remove_pod(
        &mut self,
        pod_info: &PodInfo,
        other: &Pod,
        node: Option<&Node>,
        delta: isize,
        cluster: &Cluster,
    ) -> Vec<Key> {
        let mut changed_keys = Vec::new();
        let mut count = |counts: &mut DomainCounts, key: &Key| {
            if node.is_some_and(|node| counts.add(key, node, delta)) {
                changed_keys.push(key.clone());
            }
        };
        for term in matching_anti_affinity_terms(other, &pod_info.pod, cluster) {
            self.has_existing_anti_affinity = true;
            count(&mut self.existing_anti_affinity, &term.topology_key);
        }
        for term in matching_anti_affinity_terms(&pod_info.pod, other, cluster) {
            count(&mut self.anti_affinity, &term.topology_key);
        }
        changed_keys
    }

    fn add_affinity_match(&mut self, pod_info: &PodInfo, node: &Node) {
        for term in &pod_info.constraints.pod_affinity_terms {
            self.affinity.add(&term.topology_key, node, 1);
        }
    }

    /// Whether the pod has affinity to itself and no matching pod runs yet. Such a pod may go to
    /// any domain, and later copies must follow it.
    pub fn is_first_of_group(&self) -> bool {
        self.has_self_affinity && self.affinity.0.is_empty()
    }

    fn satisfies(&self, term: &PodAffinityTerm, node: &Node) -> bool {
        if self.is_first_of_group() {
            return node.labels.get(&term.topology_key).is_some();
        }
        self.affinity
            .keys_with_pods(node)
            .any(|key| *key == term.topology_key)
    }

    pub fn reject(&self, pod_info: &PodInfo, node: &Node, out: &mut Vec<Rejection<'_>>) {
        let terms = &pod_info.constraints.pod_affinity_terms;
        if !terms.iter().all(|term| self.satisfies(term, node)) {
            out.push(Rejection::PodAffinity);
        }
        if self.anti_affinity.has_pods_near(node) {
            out.push(Rejection::PodAntiAffinity);
        }
        if self.existing_anti_affinity.has_pods_near(node) {
            out.push(Rejection::ExistingPodAntiAffinity);
        }
    }

    /// Updates the counts for a copy of the pod that is bound to the node.
    pub fn add_copy(&mut self, pod_info: &PodInfo, node: &Node) {
        if self.has_self_affinity {
            self.add_affinity_match(pod_info, node);
        }
        for key in &self.self_anti_affinity_keys {
            self.anti_affinity.add(key, node, 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::*;
    use Rejection::{ExistingPodAntiAffinity, PodAffinity, PodAntiAffinity};

    #[test]
    fn rejects_domains_by_the_pods_in_them() {
        let objects = [
            node("a").label("zone", "x"),
            node("b").label("zone", "x"),
            node("c"),
            pod("db")
                .on("a")
                .label("app", "db")
                .pod_term("podAntiAffinity", "noisy", HOSTNAME),
        ];
        let cases = [
            (
                "affinity by zone",
                pod("new").pod_term("podAffinity", "db", "zone"),
                [vec![], vec![], vec![PodAffinity]],
            ),
            (
                "affinity by node",
                pod("new").pod_term("podAffinity", "db", HOSTNAME),
                [vec![], vec![PodAffinity], vec![PodAffinity]],
            ),
            (
                "affinity to no running pod",
                pod("new").pod_term("podAffinity", "web", "zone"),
                [vec![PodAffinity], vec![PodAffinity], vec![PodAffinity]],
            ),
            (
                "the first pod with affinity to itself",
                pod("new")
                    .label("app", "web")
                    .pod_term("podAffinity", "web", "zone"),
                [vec![], vec![], vec![PodAffinity]],
            ),
            (
                "anti-affinity by zone",
                pod("new").pod_term("podAntiAffinity", "db", "zone"),
                [vec![PodAntiAffinity], vec![PodAntiAffinity], vec![]],
            ),
            (
                "anti-affinity from another namespace",
                pod("new").with("metadata.namespace", "other").pod_term(
                    "podAntiAffinity",
                    "db",
                    "zone",
                ),
                [vec![], vec![], vec![]],
            ),
            (
                "a running pod's anti-affinity",
                pod("new").label("app", "noisy"),
                [vec![ExistingPodAntiAffinity], vec![], vec![]],
            ),
        ];
        for (case, incoming, expected) in cases {
            assert_rejections(case, &objects, &incoming, &expected);
        }
    }

    #[test]
    fn a_term_covers_the_namespaces_that_it_lists_or_selects() {
        let objects = [node("a"), pod("db").on("a").label("app", "db")];
        let named = |name: &str| json!({"matchLabels": {"kubernetes.io/metadata.name": name}});
        let cases = [
            ("namespaces", json!(["team"]), vec![PodAntiAffinity]),
            ("namespaces", json!(["other"]), vec![]),
            ("namespaceSelector", json!({}), vec![PodAntiAffinity]),
            ("namespaceSelector", named("team"), vec![PodAntiAffinity]),
            ("namespaceSelector", named("other"), vec![]),
        ];
        for (field, value, expected) in cases {
            let term = json!({"labelSelector": {}, "topologyKey": HOSTNAME, field: value});
            let path =
                "spec.affinity.podAntiAffinity.requiredDuringSchedulingIgnoredDuringExecution";
            let incoming = pod("new").with(path, json!([term]));
            assert_rejections(&term.to_string(), &objects, &incoming, &[expected]);
        }
    }
}
