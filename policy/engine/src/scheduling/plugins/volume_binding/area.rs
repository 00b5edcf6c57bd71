//! Describes the nodes from which some storage can be reached, and indexes storage by those nodes.

pub use super::volume_zone::ZoneLabels;

use crate::scheduling::selectors::meets;
use foldhash::HashMap;
use slotwise_cluster::constraints::{LabelSelector, Requirement};
use slotwise_cluster::stores::storage::{PersistentVolume, StorageClass, Topology};
use slotwise_cluster::{Key, Labels};

/// A set of nodes. A node is in the area if it meets all requirements of at least one term.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Area {
    pub terms: Vec<Vec<Requirement>>,
}

impl Area {
    pub fn everywhere() -> Area {
        Area {
            terms: vec![Vec::new()],
        }
    }

    /// Kubernetes matches a volume's node affinity against labels only, so `matchFields` rules out
    /// no node.
    pub fn of_volume(volume: &PersistentVolume) -> Area {
        let Some(required) = &volume.spec.node_affinity.required else {
            return Area::everywhere();
        };
        let terms = (required.node_selector_terms.iter())
            .filter(|term| !(term.match_expressions.is_empty() && term.match_fields.is_empty()))
            .map(|term| term.match_expressions.clone());
        Area {
            terms: terms.collect(),
        }
    }

    /// Returns the StorageClass's `allowedTopologies`.
    pub fn of_class(class: &StorageClass) -> Area {
        if class.topologies.is_empty() {
            return Area::everywhere();
        }
        let term = |topology: &Topology| {
            let labels = topology.labels.iter();
            labels
                .map(|label| one_of(label.key.clone(), label.values.clone()))
                .collect()
        };
        let topologies = class
            .topologies
            .iter()
            .filter(|each| !each.labels.is_empty());
        Area {
            terms: topologies.map(term).collect(),
        }
    }

    pub fn of_selector(selector: &LabelSelector) -> Area {
        let labels = selector.match_labels.iter();
        let labels = labels.map(|(key, value)| one_of(Key::new(key), vec![value.to_owned()]));
        Area {
            terms: vec![labels.chain(selector.match_expressions.clone()).collect()],
        }
    }

    pub fn is_everywhere(&self) -> bool {
        self.terms.iter().any(Vec::is_empty)
    }

    pub fn contains(&self, node: &Labels) -> bool {
        let is_met = |wanted: &Requirement| meets(wanted, node.get(&wanted.key));
        self.terms.iter().any(|term| term.iter().all(is_met))
    }
}

pub(super) fn one_of(key: Key, values: Vec<String>) -> Requirement {
    Requirement {
        key,
        operator: "In".to_owned(),
        values,
    }
}

/// Groups items by their area, so that the items for one node are found without testing every area.
pub struct AreaIndex<T> {
    areas: Vec<(Area, Vec<T>)>,
    /// For some label keys and each of their values, the positions of the areas with a term that
    /// requires that value.
    by_label: Vec<(Key, HashMap<String, Vec<usize>>)>,
    /// The positions of the areas that have a term without an `In` requirement. Every lookup tests
    /// these areas.
    unlisted: Vec<usize>,
}

impl<T> AreaIndex<T> {
    /// The items of one area keep their order.
    pub fn new(items: impl Iterator<Item = (Area, T)>) -> AreaIndex<T> {
        let mut index = AreaIndex {
            areas: Vec::new(),
            by_label: Vec::new(),
            unlisted: Vec::new(),
        };
        let mut numbers: HashMap<String, usize> = HashMap::default();
        for (area, item) in items {
            let written = serde_json::to_string(&area).unwrap_or_default();
            let number = *numbers.entry(written).or_insert(index.areas.len());
            match index.areas.get_mut(number) {
                Some((_, items)) => items.push(item),
                None => {
                    for term in &area.terms {
                        index.list(term, number);
                    }
                    index.areas.push((area, vec![item]));
                }
            }
        }
        index
    }

    /// Indexes a term by one of its `In` requirements. The hostname is preferred, because it
    /// selects the fewest nodes.
    fn list(&mut self, term: &[Requirement], number: usize) {
        let listing = term.iter().filter(|wanted| wanted.operator == "In");
        let Some(wanted) = listing.max_by_key(|wanted| wanted.key.text.ends_with("hostname"))
        else {
            return self.unlisted.push(number);
        };
        if self.by_label.iter().all(|(key, _)| *key != wanted.key) {
            self.by_label.push((wanted.key.clone(), HashMap::default()));
        }
        for (_, by_value) in self
            .by_label
            .iter_mut()
            .filter(|(key, _)| *key == wanted.key)
        {
            for value in &wanted.values {
                by_value.entry(value.clone()).or_default().push(number);
            }
        }
    }

    /// Returns each area's position and items.
    pub fn areas(&self) -> impl Iterator<Item = (usize, &[T])> {
        self.areas
            .iter()
            .map(|(_, items)| items.as_slice())
            .enumerate()
    }

    /// Returns the position and items of each area that contains a node with these labels.
    pub fn containing(&self, node: &Labels) -> impl Iterator<Item = (usize, &[T])> {
        let listed = self
            .by_label
            .iter()
            .filter_map(|(key, by_value)| by_value.get(node.get(key)?));
        let mut numbers: Vec<usize> = listed.flatten().chain(&self.unlisted).copied().collect();
        numbers.sort_unstable();
        numbers.dedup();
        numbers.into_iter().filter_map(|number| {
            let (area, items) = self.areas.get(number)?;
            area.contains(node).then_some((number, items.as_slice()))
        })
    }
}
