//! Finds the nodes that may run certain pods, so that a filter need not read every pod of the cluster.
//!
//! The index holds hashes, so it may name too many nodes, but never too few. Each facet is built the first time that
//! it is asked for, and then follows every pod that is bound or ends.

use crate::constraints::LabelSelector;
use crate::{NodeInfo, Pod};
use foldhash::fast::FixedState;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::hash::BuildHasher;

/// Label keys also come from users' files, so the index is cleared once it holds this many facets.
const KEPT_FACETS: usize = 32;
/// The hash of an anti-affinity term that requires no particular label.
const ANY_LABELS: u64 = 0;

#[derive(Clone, Copy)]
pub enum PodQuery<'a> {
    /// The pods that mount this PersistentVolumeClaim.
    Mounting {
        namespace: &'a str,
        claim: &'a str,
    },
    SelectedBy(&'a LabelSelector),
    /// The pods whose required anti-affinity selects this pod.
    Repelling(&'a Pod),
}

/// What pods are indexed by.
#[derive(Clone, Debug, PartialEq)]
enum Facet {
    Claims,
    Label(String),
    AntiAffinity,
}

fn hash(first: &str, second: &str) -> u64 {
    FixedState::default().hash_one((first, second))
}

/// A label key that every selected pod has, with the hashes of its possible values.
fn required_label(selector: &LabelSelector) -> Option<(&str, Vec<u64>)> {
    if let Some((key, value)) = selector.match_labels.iter().next() {
        return Some((key, vec![hash(key, value)]));
    }
    let mut expressions = selector.match_expressions.iter();
    let listing = expressions.find(|each| each.operator == "In")?;
    let key = &listing.key.text;
    Some((key, listing.values.iter().map(|it| hash(key, it)).collect()))
}

impl Facet {
    fn hashes_of(&self, pod: &Pod) -> Vec<u64> {
        let mut hashes = Vec::new();
        match self {
            Facet::Claims => {
                hashes.extend(pod.mounts.iter().map(|it| hash(&pod.namespace, &it.claim)));
            }
            Facet::Label(key) => hashes.extend(pod.labels.value(key).map(|it| hash(key, it))),
            Facet::AntiAffinity => {
                for term in &pod.pod_anti_affinity {
                    match term.label_selector.as_ref().and_then(required_label) {
                        Some((_, of_values)) => hashes.extend(of_values),
                        None => hashes.push(ANY_LABELS),
                    }
                }
            }
        }
        hashes
    }
}

impl PodQuery<'_> {
    /// `None` if the pods may be anywhere.
    fn lookup(self) -> Option<(Facet, Vec<u64>)> {
        Some(match self {
            PodQuery::Mounting { namespace, claim } => {
                (Facet::Claims, vec![hash(namespace, claim)])
            }
            PodQuery::SelectedBy(selector) => {
                let (key, hashes) = required_label(selector)?;
                (Facet::Label(key.to_owned()), hashes)
            }
            PodQuery::Repelling(pod) => {
                let hashes = pod.labels.iter().map(|(key, value)| hash(key, value));
                (Facet::AntiAffinity, hashes.chain([ANY_LABELS]).collect())
            }
        })
    }
}

/// How many pods have each hash on each node, by the hash and the node's index.
type Counts = BTreeMap<(u64, usize), isize>;

#[derive(Clone, Debug, Default)]
pub(super) struct PodIndex(RefCell<Vec<(Facet, Counts)>>);

impl PodIndex {
    /// Node indexes, in no particular order and possibly repeated.
    pub fn nodes(&self, query: PodQuery<'_>, node_infos: &[NodeInfo]) -> Vec<usize> {
        let Some((facet, hashes)) = query.lookup() else {
            return (0..node_infos.len()).collect();
        };
        let mut facets = self.0.borrow_mut();
        if facets.iter().all(|(known, _)| *known != facet) {
            if facets.len() == KEPT_FACETS {
                facets.clear();
            }
            let mut counts = Counts::new();
            for (index, node_info) in node_infos.iter().enumerate() {
                for pod in &node_info.usage.pods {
                    count(&mut counts, &facet, pod, index, 1);
                }
            }
            facets.push((facet.clone(), counts));
        }
        let mut nodes = Vec::new();
        for (_, counts) in facets.iter().filter(|(known, _)| *known == facet) {
            for hash in &hashes {
                let found = counts.range((*hash, 0)..=(*hash, usize::MAX));
                nodes.extend(found.map(|((_, index), _)| *index));
            }
        }
        nodes
    }

    /// For a pod that joins (`delta` is 1) or leaves (-1) the node with this index.
    pub fn follow(&mut self, pod: &Pod, index: usize, delta: isize) {
        for (facet, counts) in self.0.get_mut() {
            count(counts, facet, pod, index, delta);
        }
    }
}

fn count(counts: &mut Counts, facet: &Facet, pod: &Pod, index: usize, delta: isize) {
    for hash in facet.hashes_of(pod) {
        let pods = counts.entry((hash, index)).or_default();
        *pods += delta;
        if *pods == 0 {
            counts.remove(&(hash, index));
        }
    }
}
