//! A list of node names. An answer about a large cluster has tens of thousands, so a list holds no name itself.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::sync::Arc;

/// Positions in a table of names that many lists share. In JSON, it is an array of the names.
#[derive(Clone, Default)]
pub struct NodeNames {
    pub table: Arc<Vec<String>>,
    pub positions: Vec<usize>,
}

impl NodeNames {
    pub fn iter(&self) -> impl Iterator<Item = &String> + Clone {
        self.positions.iter().filter_map(|it| self.table.get(*it))
    }

    pub fn to_vec(&self) -> Vec<String> {
        self.iter().cloned().collect()
    }

    pub fn len(&self) -> usize {
        self.positions.len()
    }

    pub fn is_empty(&self) -> bool {
        self.positions.is_empty()
    }
}

impl FromIterator<String> for NodeNames {
    fn from_iter<I: IntoIterator<Item = String>>(names: I) -> NodeNames {
        let table = Vec::from_iter(names);
        NodeNames {
            positions: (0..table.len()).collect(),
            table: Arc::new(table),
        }
    }
}

impl PartialEq for NodeNames {
    fn eq(&self, other: &NodeNames) -> bool {
        self.iter().eq(other.iter())
    }
}

impl<const N: usize> PartialEq<[&str; N]> for NodeNames {
    fn eq(&self, other: &[&str; N]) -> bool {
        self.iter().eq(other)
    }
}

impl std::fmt::Debug for NodeNames {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.debug_list().entries(self.iter()).finish()
    }
}

impl Serialize for NodeNames {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for NodeNames {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<NodeNames, D::Error> {
        Vec::<String>::deserialize(input).map(NodeNames::from_iter)
    }
}
