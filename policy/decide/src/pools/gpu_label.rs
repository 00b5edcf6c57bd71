//! Whether a label tells GPU nodes from the others, and which one would.

use slotwise_api::CpuPreference;
use slotwise_cluster::conventions::{GPU_LABELS, INSTANCE_TYPE_LABEL};
use slotwise_cluster::{Cluster, Node};
use slotwise_engine::scheduling::node_affinity;
use slotwise_frontends::admission::plugins::cpu_preference;
use std::collections::BTreeSet;

/// A label with more values than this on GPU nodes names something else, such as their racks.
const MAX_VALUES: usize = 12;

#[derive(Clone, Debug)]
pub struct WrongGpuLabel {
    pub key: String,
    /// GPU nodes that the label does not mark.
    pub missed: usize,
    /// Nodes without GPUs that the label marks.
    pub mistaken: usize,
    pub better: Option<CpuPreference>,
}

/// `None` if the label marks all GPU nodes, and only those.
pub fn check<'a>(
    preference: &CpuPreference,
    clusters: impl IntoIterator<Item = &'a Cluster>,
) -> Option<WrongGpuLabel> {
    let nodes = clusters.into_iter().flat_map(Cluster::nodes);
    let (with_gpus, others) = nodes.partition(|node| node.is_gpu_node());
    let nodes = Nodes { with_gpus, others };
    match nodes.mistakes(preference) {
        (0, 0) => None,
        (missed, mistaken) => Some(WrongGpuLabel {
            key: preference.key.clone(),
            missed,
            mistaken,
            better: nodes.suggest(),
        }),
    }
}

struct Nodes<'a> {
    with_gpus: Vec<&'a Node>,
    others: Vec<&'a Node>,
}

impl Nodes<'_> {
    /// How many GPU nodes the label misses, and how many other nodes it marks.
    fn mistakes(&self, preference: &CpuPreference) -> (usize, usize) {
        let term = cpu_preference::node_term(preference);
        let preferred = |nodes: &[&Node]| {
            nodes
                .iter()
                .filter(|node| node_affinity::matches(&term, node))
                .count()
        };
        (
            preferred(&self.with_gpus),
            self.others.len() - preferred(&self.others),
        )
    }

    /// A vendor's label, any other that only GPU nodes have, or else the values of a node group's label.
    fn suggest(&self) -> Option<CpuPreference> {
        // Without other nodes to compare with, every label would seem to work.
        let own_keys: Vec<&str> = match self.with_gpus.first() {
            Some(first) if !self.others.is_empty() => {
                first.labels.iter().map(|(key, _)| key).collect()
            }
            _ => Vec::new(),
        };
        let vendors = GPU_LABELS
            .iter()
            .map(|(key, value)| CpuPreference::new(key, value.as_slice()));
        let present = own_keys.iter().map(|key| CpuPreference::new(key, &[]));
        let grouping = own_keys
            .iter()
            .copied()
            .filter(|key| !key.contains("hostname"));
        let by_value = std::iter::once(INSTANCE_TYPE_LABEL)
            .chain(grouping)
            .filter_map(|key| self.by_values(key));
        vendors
            .chain(present)
            .chain(by_value)
            .find(|preference| self.mistakes(preference) == (0, 0))
    }

    fn by_values(&self, key: &str) -> Option<CpuPreference> {
        let values = self
            .with_gpus
            .iter()
            .filter_map(|node| node.labels.value(key));
        let values = Vec::from_iter(values.collect::<BTreeSet<&str>>());
        (1..=MAX_VALUES)
            .contains(&values.len())
            .then(|| CpuPreference::new(key, &values))
    }
}
