//! A node name, selector or affinity that no node matches, and what the nodes have instead.

use crate::cause::{NearestLabels, Unmatched};
use foldhash::HashSet;
use slotwise_cluster::{Cluster, Node};
use slotwise_document::words;
use slotwise_engine::placement::Mismatch;
use slotwise_engine::scheduling::{PodInfo, node_affinity};

/// How many similar keys are offered for a key that no node has.
const SIMILAR_KEYS: usize = 3;

pub fn of(mismatch: Mismatch, pod: &PodInfo, cluster: &Cluster) -> Unmatched {
    match mismatch {
        Mismatch::NoNodes => Unmatched::NoNodes,
        Mismatch::NodeName => Unmatched::NodeName {
            known: cluster.nodes().map(|node| node.name.clone()).collect(),
        },
        Mismatch::Selector(index) => {
            let entry = pod.constraints.node_selector.iter().nth(index);
            let (key, value) = entry.unwrap_or_default();
            Unmatched::Selector {
                key: key.to_owned(),
                value: value.to_owned(),
                nearest: nearest_labels(key, value, pod, cluster),
            }
        }
        Mismatch::Requirement { term, expression } => {
            let written = node_affinity::required_terms(&pod.constraints).get(term);
            let Some(requirement) = written.and_then(|it| it.match_expressions.get(expression))
            else {
                return Unmatched::Terms;
            };
            let key = &requirement.key.text;
            let value = requirement.values.first().unwrap_or(key);
            Unmatched::Requirement {
                term,
                expression,
                requirement: requirement.clone(),
                nearest: nearest_labels(key, value, pod, cluster),
            }
        }
        Mismatch::Terms => Unmatched::Terms,
        Mismatch::Together => Unmatched::Together,
        Mismatch::More => Unmatched::More,
    }
}

fn nearest_labels(key: &str, value: &str, pod: &PodInfo, cluster: &Cluster) -> NearestLabels {
    let nodes = nodes_matching_the_rest(key, pod, cluster);
    let domains = cluster.domains(key);
    if domains.is_empty() {
        return nearest_keys(key, value, &nodes);
    }
    let all = words::sorted(domains.values());
    let mut usable = words::sorted(nodes.iter().filter_map(|node| node.labels.value(key)));
    // `A100` is short for `NVIDIA-A100-SXM4-80GB`.
    let typed = value.to_lowercase();
    let contains_typed = |other: &&str| other.to_lowercase().contains(&typed);
    if usable.iter().any(contains_typed) {
        usable.retain(contains_typed);
    }
    NearestLabels::Values {
        all: owned(words::closest(value, &all, all.len())),
        suggested: owned(words::candidates(value, &usable)),
    }
}

fn nearest_keys(key: &str, value: &str, nodes: &[&Node]) -> NearestLabels {
    let mut all: HashSet<&str> = HashSet::default();
    let mut with_value: HashSet<&str> = HashSet::default();
    for (other_key, other_value) in nodes.iter().flat_map(|node| node.labels.iter()) {
        all.insert(other_key);
        if other_value == value {
            with_value.insert(other_key);
        }
    }
    let with_value = words::sorted(with_value.into_iter());
    match (words::nearest(key, &with_value), with_value.as_slice()) {
        (Some(meant), _) => NearestLabels::ValueUnder(meant.to_owned()),
        // Too many labels have the value `true` for that to point at a key.
        (None, [only]) if value != "true" => NearestLabels::ValueUnder((*only).to_owned()),
        _ => NearestLabels::Keys(owned(words::closest(
            key,
            &words::sorted(all.into_iter()),
            SIMILAR_KEYS,
        ))),
    }
}

/// The nodes that the pod's other selectors match, so that a fix leads to one of them.
fn nodes_matching_the_rest<'a>(key: &str, pod: &PodInfo, cluster: &'a Cluster) -> Vec<&'a Node> {
    let matches_other_selectors = |node: &&Node| {
        let mut entries = pod.constraints.node_selector.iter();
        entries.all(|(other, value)| other == key || node.labels.value(other) == Some(value))
    };
    let mut nodes: Vec<&Node> = cluster.nodes().filter(matches_other_selectors).collect();
    if nodes.is_empty() {
        nodes.extend(cluster.nodes());
    }
    let matches_affinity = |node: &&Node| node_affinity::required(&pod.constraints, node);
    if nodes.iter().any(matches_affinity) {
        nodes.retain(matches_affinity);
    }
    nodes
}

fn owned(names: Vec<&str>) -> Vec<String> {
    names.into_iter().map(str::to_owned).collect()
}
