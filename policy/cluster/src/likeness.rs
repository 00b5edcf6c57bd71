//! Which pods the scheduler cannot tell apart, so that one answer serves them all.

use crate::constraints::LabelSelector;
use crate::conventions::{POOL_LABEL, QUEUE_LABEL};
use crate::{Cluster, Labels, Pod, slim};
use foldhash::HashSet;

pub struct EquivalenceKeys<'a> {
    /// The labels by which some pod of the cluster keeps others away.
    repelling_keys: HashSet<&'a str>,
}

fn keys_of(selector: &LabelSelector) -> impl Iterator<Item = &str> {
    let expressions = selector.match_expressions.iter();
    let labels = selector.match_labels.iter().map(|(key, _)| key);
    labels.chain(expressions.map(|each| each.key.text.as_str()))
}

impl<'a> EquivalenceKeys<'a> {
    pub fn new(cluster: &'a Cluster) -> EquivalenceKeys<'a> {
        let bound = cluster
            .node_infos()
            .iter()
            .flat_map(|host| &host.usage.pods_with_anti_affinity);
        let terms = bound
            .chain(cluster.nominees())
            .flat_map(|pod| &pod.pod_anti_affinity);
        let selectors = terms.filter_map(|term| term.label_selector.as_ref());
        EquivalenceKeys {
            repelling_keys: selectors.flat_map(keys_of).collect(),
        }
    }

    /// Equal for pods without a node that differ only in their names, ages and labels that nothing selects by.
    pub fn key_of(&self, pod: &Pod) -> String {
        let attracting = pod.constraints.iter().flat_map(|it| &it.pod_affinity_terms);
        let spread = pod.constraints.iter().flat_map(|it| &it.spread);
        let selectors = attracting
            .chain(&pod.pod_anti_affinity)
            .map(|term| &term.label_selector);
        let selectors = selectors.chain(spread.map(|each| &each.label_selector));
        let own: Vec<&str> = selectors.flatten().flat_map(keys_of).collect();
        let matters = |key: &str| {
            [POOL_LABEL, QUEUE_LABEL].contains(&key)
                || own.contains(&key)
                || self.repelling_keys.contains(key)
        };
        let mut shape = Pod {
            labels: Labels::default(),
            pending_info: None,
            ..pod.clone()
        };
        for (key, value) in pod.labels.iter().filter(|(key, _)| matters(key)) {
            shape.labels.push(key, value);
        }
        // Room is kept for a nominee by its name, and the claims of its ephemeral volumes have it.
        if pod.nominated_node.is_empty() && pod.mounts.iter().all(|it| it.template().is_none()) {
            shape.name.clear();
        }
        slim::pod(&shape, "")
    }
}
