//! A group of nodes that an autoscaler grows, and the limits on its growth.

use super::new_node::NewNode;
use slotwise_cluster::{Node, Resource};

/// Where the description of a group comes from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    NodePool,
    MachineSet,
    MachineDeployment,
    /// The status ConfigMap of cluster-autoscaler.
    Status,
    /// A node template in the settings.
    Template,
    /// Only a label on the group's nodes.
    Label,
}

#[derive(Clone, Debug, PartialEq)]
pub struct GroupName {
    pub source: Source,
    pub name: String,
}

impl Source {
    pub fn named(self, name: &str) -> GroupName {
        GroupName {
            source: self,
            name: name.to_owned(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Limit {
    /// The resource that is limited. `None` means that the number of nodes is limited.
    pub resource: Option<Resource>,
    pub most: i64,
    pub used: i64,
}

impl Limit {
    pub fn of_nodes(most: i64, used: i64) -> Limit {
        Limit {
            resource: None,
            most,
            used,
        }
    }

    /// Returns how much of the limit a node uses.
    pub fn cost(&self, node: &Node) -> i64 {
        self.resource.as_ref().map_or(1, |resource| {
            let allocatable = node.allocatable.get(resource);
            node.capacity.get(resource).max(allocatable)
        })
    }

    /// Returns how many more nodes like this the limit allows. A limit that is already exceeded
    /// allows none.
    pub fn allows(&self, node: &Node) -> i64 {
        match (self.most.saturating_sub(self.used), self.cost(node)) {
            (..0, _) => 0,
            (_, 0) => i64::MAX,
            (left, cost) => left / cost,
        }
    }

    pub fn charge(&mut self, node: &Node) {
        self.used = self.used.saturating_add(self.cost(node));
    }

    pub fn release(&mut self, node: &Node) {
        self.used = self.used.saturating_sub(self.cost(node)).max(0);
    }
}

pub struct Group {
    pub name: GroupName,
    pub limits: Vec<Limit>,
    /// The indexes of the group's existing nodes.
    pub members: Vec<usize>,
    /// The kinds of node that the group could add. The list is empty if nothing shows what they are
    /// like.
    pub new_nodes: Vec<NewNode>,
}

impl Group {
    pub fn is_full(&self) -> bool {
        self.limits.iter().any(|limit| limit.used >= limit.most)
    }
}
