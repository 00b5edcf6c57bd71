//! The flags without which `kubectl drain` refuses a node.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/kubectl/pkg/drain/filters.go`.

use slotwise_cluster::{Cluster, PodLifetime};

/// One `kubectl drain`.
#[derive(Clone, Default)]
pub struct DrainCommand {
    pub nodes: Vec<String>,
    pub ignore_daemonsets: bool,
    pub delete_emptydir_data: bool,
    pub force: bool,
}

impl DrainCommand {
    /// `cluster` is as it is just before the drain.
    pub(super) fn of(nodes: &[String], cluster: &Cluster) -> DrainCommand {
        let mut command = DrainCommand {
            nodes: nodes.to_vec(),
            ..DrainCommand::default()
        };
        for pod in super::nodes::pods_on(nodes, cluster) {
            match pod.lifetime {
                PodLifetime::Daemon => command.ignore_daemonsets = true,
                PodLifetime::Static => {}
                PodLifetime::Temporary => {
                    command.delete_emptydir_data |= !pod.empty_dirs.is_empty();
                    command.force |= !pod.has_controller;
                }
            }
        }
        command
    }
}
