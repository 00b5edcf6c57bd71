//! The nodes from which some storage can be reached.

use crate::scheduling::selectors::meets;
use foldhash::HashMap;
use slotwise_cluster::constraints::{LabelSelector, Requirement};
use slotwise_cluster::records::storage::{PersistentVolume, StorageClass, Topology};
use slotwise_cluster::{Key, Labels};

/// A node must meet all requirements of one term.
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

    /// Kubernetes matches a volume's affinity against labels alone, so `matchFields` rules out no node.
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

fn one_of(key: Key, values: Vec<String>) -> Requirement {
    Requirement {
        key,
        operator: "In".to_owned(),
        values,
    }
}

/// Each label, and the one that a node may have in its place.
const ZONE_LABELS: [(&str, &str); 4] = [
    (ZONE, ZONE),
    (REGION, REGION),
    ("failure-domain.beta.kubernetes.io/zone", ZONE),
    ("failure-domain.beta.kubernetes.io/region", REGION),
];
const ZONE: &str = "topology.kubernetes.io/zone";
const REGION: &str = "topology.kubernetes.io/region";

/// The VolumeZone plugin: a volume's own zone and region labels.
#[derive(Default)]
pub struct Zones(Vec<(Requirement, &'static str)>);

impl Zones {
    pub fn of(volume: &PersistentVolume) -> Zones {
        let wanted = |(key, instead)| {
            let listed = volume.metadata.labels.value(key)?.split("__");
            let values: Vec<String> = listed.map(|zone| zone.trim().to_owned()).collect();
            let is_valid = !values.iter().any(String::is_empty);
            is_valid.then(|| (one_of(Key::new(key), values), instead))
        };
        Zones(ZONE_LABELS.into_iter().filter_map(wanted).collect())
    }

    pub fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.0.iter().map(|(wanted, _)| wanted)
    }

    /// A node with none of the labels is in every zone.
    pub fn contains(&self, node: &Labels) -> bool {
        let is_met = |(wanted, instead): &(Requirement, &str)| {
            meets(
                wanted,
                node.get(&wanted.key).or_else(|| node.value(instead)),
            )
        };
        self.0.iter().all(is_met) || ZONE_LABELS.iter().all(|(key, _)| node.value(key).is_none())
    }
}

/// Things by their area, so that a node finds its own without a look at the others.
pub struct Atlas<T> {
    places: Vec<(Area, Vec<T>)>,
    /// For some labels, the places with a term that wants each value.
    by_label: Vec<(Key, HashMap<String, Vec<usize>>)>,
    /// The places with a term that lists no values.
    unlisted: Vec<usize>,
}

impl<T> Atlas<T> {
    /// The things of one area keep their order.
    pub fn new(things: impl Iterator<Item = (Area, T)>) -> Atlas<T> {
        let mut atlas = Atlas {
            places: Vec::new(),
            by_label: Vec::new(),
            unlisted: Vec::new(),
        };
        let mut numbers: HashMap<String, usize> = HashMap::default();
        for (area, thing) in things {
            let written = serde_json::to_string(&area).unwrap_or_default();
            let number = *numbers.entry(written).or_insert(atlas.places.len());
            match atlas.places.get_mut(number) {
                Some((_, things)) => things.push(thing),
                None => {
                    area.terms.iter().for_each(|term| atlas.list(term, number));
                    atlas.places.push((area, vec![thing]));
                }
            }
        }
        atlas
    }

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

    /// Each place's number and things.
    pub fn places(&self) -> impl Iterator<Item = (usize, &[T])> {
        self.places
            .iter()
            .map(|(_, things)| things.as_slice())
            .enumerate()
    }

    /// The places that a node is in.
    pub fn around(&self, node: &Labels) -> impl Iterator<Item = (usize, &[T])> {
        let listed = self
            .by_label
            .iter()
            .filter_map(|(key, by_value)| by_value.get(node.get(key)?));
        let mut numbers: Vec<usize> = listed.flatten().chain(&self.unlisted).copied().collect();
        numbers.sort_unstable();
        numbers.dedup();
        numbers.into_iter().filter_map(|number| {
            let (area, things) = self.places.get(number)?;
            area.contains(node).then_some((number, things.as_slice()))
        })
    }
}
