//! An index of nodes by label. A key is indexed the first time that it is looked up.

use crate::{Key, Node};
use foldhash::HashMap;
use std::cell::RefCell;
use std::sync::Arc;

/// The nodes that have one label key, grouped by the label's value. Each group is a topology domain.
#[derive(Debug, Default)]
pub struct Domains(HashMap<String, Vec<usize>>);

impl Domains {
    /// Node indexes, in the order of the nodes' names.
    pub fn nodes(&self, value: &str) -> &[usize] {
        self.0.get(value).map_or(&[], Vec::as_slice)
    }

    /// The label's values, in no particular order.
    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// Keys also come from users' files, so the index is cleared once it holds this many keys.
const KEPT_KEYS: usize = 256;

#[derive(Clone, Debug, Default)]
pub(super) struct LabelIndex(RefCell<HashMap<String, Arc<Domains>>>);

impl LabelIndex {
    pub fn domains<'a>(
        &self,
        key: &str,
        nodes: impl Iterator<Item = (usize, &'a Node)>,
    ) -> Arc<Domains> {
        let mut known = self.0.borrow_mut();
        if let Some(domains) = known.get(key) {
            return domains.clone();
        }
        if known.len() == KEPT_KEYS {
            known.clear();
        }
        let domains = Arc::new(group(&Key::new(key), nodes));
        known.insert(key.to_owned(), domains.clone());
        domains
    }

    pub fn clear(&mut self) {
        self.0.get_mut().clear();
    }
}

fn group<'a>(key: &Key, nodes: impl Iterator<Item = (usize, &'a Node)>) -> Domains {
    let mut by_value: HashMap<&str, Vec<usize>> = HashMap::default();
    for (index, node) in nodes {
        if let Some(value) = node.labels.get(key) {
            by_value.entry(value).or_default().push(index);
        }
    }
    let owned = by_value
        .into_iter()
        .map(|(value, nodes)| (value.to_owned(), nodes));
    Domains(owned.collect())
}
