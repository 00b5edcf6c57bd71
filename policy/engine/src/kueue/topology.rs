//! The nodes of a ResourceFlavor, as the tree of its Topology: blocks, racks, hosts and the like.
//!
//! Follows Kueue 0.19.2, `pkg/cache/scheduler/tas_flavor.go` and `tas_nodes_cache.go`.

use crate::scheduling::{ClusterView, Moment, node_affinity, taint_toleration};
use slotwise_cluster::constraints::Constraints;
use slotwise_cluster::conventions::HOSTNAME_LABEL;
use slotwise_cluster::queue_index::{QueueIndex, domain_id};
use slotwise_cluster::stores::queues::{ResourceFlavor, Topology};
use slotwise_cluster::{Node, NodeUsage, Resources};
use std::ops::Range;

/// A domain of the lowest level.
pub struct Leaf<'a> {
    pub id: String,
    /// The indexes of the domain's nodes in the cluster.
    pub nodes: Vec<usize>,
    /// Set if the lowest level is the hostname. Only then does Kueue look at taints and labels.
    pub host: Option<&'a Node>,
    pub allocatable: Resources,
    /// What pods hold that Kueue has not assigned to a domain.
    pub other_usage: Resources,
}

pub struct Level<'a> {
    pub label: &'a str,
    /// Each domain's children, as positions in the next level. The domains are in order of their label values.
    pub domains: Vec<Range<usize>>,
}

pub struct FlavorTopology<'a> {
    pub flavor: &'a ResourceFlavor,
    pub levels: Vec<Level<'a>>,
    /// One for each domain of the last level.
    pub leaves: Vec<Leaf<'a>>,
    /// Nodes that are offline now may return, so in a view of later they count.
    has_offline_nodes: bool,
}

impl<'a> FlavorTopology<'a> {
    pub fn new(
        flavor: &'a ResourceFlavor,
        view: &ClusterView<'a>,
        index: &QueueIndex,
    ) -> Option<FlavorTopology<'a>> {
        let topology: &Topology = view.lister().get("", &flavor.spec.topology).found()?;
        let keys = &topology.spec.levels;
        let lowest_level = keys.last()?.label.text.as_str();
        let has_offline_nodes = view.moment() == Moment::Later;
        let mut members: Vec<(Vec<&str>, usize, &Node, &NodeUsage)> = Vec::new();
        for (position, node, usage) in view.nodes_with_usage() {
            if (has_offline_nodes || is_ready(node))
                && node.labels.includes(&flavor.spec.labels)
                && let Some(values) = keys.iter().map(|key| node.labels.get(&key.label)).collect()
            {
                members.push((values, position, node, usage));
            }
        }
        members.sort_by(|a, b| a.0.cmp(&b.0));

        let empty_level = |label| Level {
            label,
            domains: Vec::new(),
        };
        let mut tree = FlavorTopology {
            flavor,
            levels: keys
                .iter()
                .map(|key| empty_level(&key.label.text))
                .collect(),
            leaves: Vec::new(),
            has_offline_nodes,
        };
        let mut previous: &[&str] = &[];
        for (values, position, node, usage) in &members {
            if values != previous {
                let shared = values
                    .iter()
                    .zip(previous)
                    .take_while(|(a, b)| a == b)
                    .count();
                tree.open_domains(shared);
                tree.leaves.push(Leaf {
                    id: domain_id(&flavor.metadata.name, lowest_level, values),
                    nodes: Vec::new(),
                    host: (lowest_level == HOSTNAME_LABEL).then_some(*node),
                    allocatable: Resources::default(),
                    other_usage: Resources::default(),
                });
            }
            tree.leaves
                .last_mut()?
                .add_node(*position, node, usage, index);
            previous = values;
        }
        Some(tree)
    }

    /// Starts a new domain at this level and at each level below.
    fn open_domains(&mut self, first_level: usize) {
        let mut children = 0..0;
        for (depth, level) in self.levels.iter_mut().enumerate().rev() {
            if depth >= first_level {
                level.domains.push(children);
                children = level.domains.len() - 1..level.domains.len();
            } else if let Some(parent) = level.domains.last_mut() {
                parent.end = children.end;
                return;
            }
        }
    }

    pub fn level_of(&self, label: &str) -> Option<usize> {
        self.levels.iter().position(|level| level.label == label)
    }

    pub fn admits(&self, constraints: &Constraints, leaf: &Leaf<'_>) -> bool {
        leaf.host.is_none_or(|node| {
            let mut taints = taint_toleration::blocking(&constraints.tolerations, node);
            node_affinity::admits(constraints, node)
                && taints.all(|taint| {
                    (self.has_offline_nodes && taint.is_temporary())
                        || taint_toleration::is_tolerated(&self.flavor.spec.tolerations, taint)
                })
        })
    }
}

fn is_ready(node: &Node) -> bool {
    let not_ready = [
        "node.kubernetes.io/not-ready",
        "node.kubernetes.io/unreachable",
    ];
    !node.cordoned
        && !node
            .taints
            .iter()
            .any(|taint| not_ready.contains(&taint.key.as_str()))
}

impl Leaf<'_> {
    /// How many pods with these requests fit beside the other pods and what Kueue has assigned.
    pub fn room(&self, requests: &Resources, assigned: [Option<&Resources>; 2]) -> i64 {
        let copies = requests.iter().map(|(resource, amount)| {
            let in_use = assigned.into_iter().flatten().chain([&self.other_usage]);
            let held = in_use.map(|usage| usage.get(&resource));
            held.fold(self.allocatable.get(&resource), i64::saturating_sub) / amount
        });
        copies.min().unwrap_or(0).clamp(0, i32::MAX.into())
    }

    fn add_node(&mut self, position: usize, node: &Node, usage: &NodeUsage, index: &QueueIndex) {
        self.nodes.push(position);
        self.allocatable.add_all(&node.allocatable);
        self.other_usage.add_all(&usage.requested);
        for pod in &usage.pods {
            if let Some(workload) = &pod.kueue_workload
                && index.is_topology_aware(&pod.namespace, workload)
            {
                self.other_usage.add_copies(&pod.requests, -1);
            }
        }
    }
}
