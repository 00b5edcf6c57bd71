//! The nodes worth trying for a pod, so that many pools need not each try every node. The filters still decide.

use crate::cluster::placement::{NodeTerm, Placement};
use crate::cluster::{Cluster, Key};
use foldhash::HashMap;

pub struct Shortlist<'a> {
    cluster: &'a Cluster,
    indexes: Vec<Index<'a>>,
}

/// The nodes by their value of one label.
struct Index<'a> {
    key: Key,
    places: HashMap<&'a str, usize>,
    nodes: Vec<Vec<usize>>,
}

impl<'a> Shortlist<'a> {
    pub fn new(cluster: &'a Cluster) -> Shortlist<'a> {
        Shortlist {
            cluster,
            indexes: Vec::new(),
        }
    }

    fn with_label(&mut self, key: &str, value: &str) -> &[usize] {
        if self.indexes.iter().all(|index| index.key.text != key) {
            let mut index = Index {
                key: Key::new(key),
                places: HashMap::default(),
                nodes: Vec::new(),
            };
            for (node, value) in self
                .cluster
                .nodes()
                .filter_map(|(node, machine, _)| Some((node, machine.labels.get(&index.key)?)))
            {
                let place = *index.places.entry(value).or_insert(index.nodes.len());
                match index.nodes.get_mut(place) {
                    Some(nodes) => nodes.push(node),
                    None => index.nodes.push(vec![node]),
                }
            }
            self.indexes.push(index);
        }
        let index = self.indexes.iter().find(|index| index.key.text == key);
        index
            .and_then(|index| index.nodes.get(*index.places.get(value)?))
            .map_or(&[], Vec::as_slice)
    }

    /// `None` if the term names no values.
    fn of_term(&mut self, term: &NodeTerm) -> Option<Vec<usize>> {
        let listing = term
            .match_expressions
            .iter()
            .find(|requirement| requirement.operator == "In")?;
        Some(
            listing
                .values
                .iter()
                .flat_map(|value| self.with_label(&listing.key.text, value).to_vec())
                .collect(),
        )
    }

    /// In order, the indexes of at least all the nodes that the selector and the required affinity admit.
    pub fn nodes(&mut self, placement: &Placement) -> Vec<usize> {
        let terms = placement
            .node_affinity
            .required
            .as_ref()
            .map(|selector| &selector.node_selector_terms);
        let by_terms: Option<Vec<Vec<usize>>> =
            terms.and_then(|terms| terms.iter().map(|term| self.of_term(term)).collect());
        let mut nodes = match (placement.node_selector.iter().last(), by_terms) {
            (_, Some(each)) => each.concat(),
            (Some((key, value)), None) => self.with_label(key, value).to_vec(),
            (None, None) => return (0..self.cluster.index_bound()).collect(),
        };
        nodes.sort_unstable();
        nodes.dedup();
        nodes
    }
}
