//! Warns when several files that each look like a whole cluster are loaded into one cluster.

use crate::Cluster;
use slotwise_document::{Code, Finding};

/// Counts the files that added both nodes and pods to one cluster.
#[derive(Clone, Default)]
pub struct MergedDumpDetector {
    /// How many nodes and pods the cluster had when the last file ended.
    previous_counts: (usize, usize),
    count: usize,
}

impl MergedDumpDetector {
    /// Returns a warning once, for the second such file.
    pub fn end_file(&mut self, cluster: &Cluster) -> Option<Finding> {
        let now = (cluster.node_count(), cluster.pod_count());
        let (nodes, pods) = std::mem::replace(&mut self.previous_counts, now);
        if now.0 == nodes || now.1 == pods {
            return None;
        }
        self.count += 1;
        if self.count != 2 {
            return None;
        }
        let message = "Several files each have their own nodes and pods, and Slotwise counts them as one cluster.";
        let help = "If the files come from different clusters, load one file at a time, or load a config that has a resource manager for each cluster.";
        Some(Code::MergedDumps.anywhere(message).help(help))
    }
}
