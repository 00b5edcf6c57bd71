//! Groups the pods that the scheduler treats alike, so that one answer serves the whole group.

mod fresh_claims;

use crate::constraints::LabelSelector;
use crate::conventions::{POOL_LABEL, QUEUE_LABEL};
use crate::{Cluster, Labels, Pod, Readiness, export};
use foldhash::HashSet;
use fresh_claims::FreshClaims;
use std::cell::OnceCell;

pub struct EquivalenceKeys<'a> {
    /// The label keys that the required anti-affinity of some bound or nominated pod selects by.
    anti_affinity_keys: HashSet<&'a str>,
    cluster: &'a Cluster,
    fresh_claims: OnceCell<FreshClaims<'a>>,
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
            .flat_map(|node_info| &node_info.usage.pods_with_anti_affinity);
        let terms = bound
            .chain(cluster.nominees())
            .flat_map(|pod| &pod.pod_anti_affinity);
        let selectors = terms.filter_map(|term| term.label_selector.as_ref());
        EquivalenceKeys {
            anti_affinity_keys: selectors.flat_map(keys_of).collect(),
            cluster,
            fresh_claims: OnceCell::new(),
        }
    }

    /// Like `key_of`, but also equal for pods that each have claims of their own, if those request the same. The same
    /// nodes take such pods. An answer that names a claim is true of only one of them.
    pub fn group_of(&self, pod: &Pod) -> String {
        if !pod.has_claims() || !pod.nominated_node.is_empty() {
            return self.key_of(pod);
        }
        let fresh = self
            .fresh_claims
            .get_or_init(|| FreshClaims::new(self.cluster));
        let mut unnamed = pod.clone();
        unnamed.mounts.clear();
        let mut claims = String::new();
        for mount in &pod.mounts {
            match fresh.of_mount(pod, mount) {
                Some(claim) => claims.extend([&mount.name, "=", &claim]),
                None => unnamed.mounts.push(mount.clone()),
            }
        }
        for named in &mut unnamed.device_claims {
            if let Some(claim) = fresh.of_device_claim(pod, named) {
                named.claim = claim;
            }
        }
        self.key_of(&unnamed) + &claims
    }

    /// A key that is equal for unbound pods that differ only in name, age, and labels that no selector reads.
    pub fn key_of(&self, pod: &Pod) -> String {
        let affinity = pod
            .constraints
            .iter()
            .flat_map(|constraints| &constraints.pod_affinity_terms);
        let spread = pod
            .constraints
            .iter()
            .flat_map(|constraints| &constraints.spread);
        let selectors = affinity
            .chain(&pod.pod_anti_affinity)
            .map(|term| &term.label_selector);
        let selectors = selectors.chain(spread.map(|each| &each.label_selector));
        let selected_keys: Vec<&str> = selectors.flatten().flat_map(keys_of).collect();
        let matters = |key: &str| {
            [POOL_LABEL, QUEUE_LABEL].contains(&key)
                || selected_keys.contains(&key)
                || self.anti_affinity_keys.contains(key)
        };
        let mut anonymous = Pod {
            labels: Labels::default(),
            pending_info: None,
            owner: None,
            readiness: Readiness::Ready,
            empty_dirs: Box::default(),
            index_failures: 0,
            kueue_workload: None,
            ..pod.clone()
        };
        for (key, value) in pod.labels.iter().filter(|(key, _)| matters(key)) {
            anonymous.labels.push(key, value);
        }
        // The name matters for a nominated pod, because the scheduler reserves room for that pod alone. The name is
        // also part of the claim name of each ephemeral volume.
        if pod.nominated_node.is_empty()
            && pod.mounts.iter().all(|mount| mount.template().is_none())
        {
            anonymous.name.clear();
        }
        // The caller may treat a pod without a controller differently.
        let mut key = export::pod(&anonymous, "");
        key.push(if pod.owner.is_some() { '+' } else { '-' });
        key
    }
}
