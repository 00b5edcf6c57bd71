//! The objects that are applied together, so that one workload can look up another object.

use foldhash::HashMap;
use slotwise_document::YamlNode;

/// Indexed by kind, so that a lookup does not read every object of a large file.
#[derive(Default)]
pub struct Neighbours<'a> {
    by_kind: HashMap<&'a str, Vec<&'a YamlNode>>,
}

impl<'a> Neighbours<'a> {
    /// In the order in which they were written.
    pub fn of_kind(&self, kind: &str) -> &[&'a YamlNode] {
        self.by_kind.get(kind).map_or(&[], Vec::as_slice)
    }
}

impl<'a> FromIterator<&'a YamlNode> for Neighbours<'a> {
    fn from_iter<I: IntoIterator<Item = &'a YamlNode>>(objects: I) -> Neighbours<'a> {
        let mut all = Neighbours::default();
        for object in objects {
            let kind = object.get("kind").text();
            all.by_kind.entry(kind).or_default().push(object);
        }
        all
    }
}
