//! Two files that each bring new nodes and new pods are seldom of one cluster at one time.

use crate::Cluster;
use slotwise_document::{Code, Finding};

/// Counts such files, of those that load into one cluster.
#[derive(Default)]
pub struct WholeFiles {
    /// The cluster's nodes and pods when the last file ended.
    held: (usize, usize),
    count: usize,
}

impl WholeFiles {
    /// Warns once, at the second of them.
    pub fn end_file(&mut self, cluster: &Cluster) -> Option<Finding> {
        let now = (cluster.node_count(), cluster.pod_count());
        let (nodes, pods) = std::mem::replace(&mut self.held, now);
        if now.0 == nodes || now.1 == pods {
            return None;
        }
        self.count += 1;
        let message =
            "These files each have nodes and pods of their own, and are counted as one cluster.";
        let help = "If they are of several clusters, load one at a time, or with a config that has a manager for each.";
        (self.count == 2).then(|| Code::MergedDumps.anywhere(message).help(help))
    }
}
