//! A set of nodes that grows as one, whoever describes it.

use super::shape::Shape;
use slotwise_cluster::{Node, Resource};

/// What describes a group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    NodePool,
    MachineSet,
    MachineDeployment,
    /// cluster-autoscaler's status.
    Status,
    /// A node template in the settings.
    Template,
    /// Nothing but a label on its nodes.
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
    /// `None` counts nodes.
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

    /// How much of it a node takes.
    pub fn cost(&self, node: &Node) -> i64 {
        self.resource.as_ref().map_or(1, |resource| {
            let allocatable = node.allocatable.get(resource);
            node.capacity.get(resource).max(allocatable)
        })
    }

    /// How many more such nodes it allows. A group that is over any limit gets none.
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
    /// The indexes of its nodes.
    pub members: Vec<usize>,
    /// The nodes that it could add. Empty if nothing shows what they are like.
    pub shapes: Vec<Shape>,
}

impl Group {
    pub fn is_full(&self) -> bool {
        self.limits.iter().any(|limit| limit.used >= limit.most)
    }
}
