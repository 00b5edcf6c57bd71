//! The quotas of ClusterQueues and their cohorts, with borrowing and lending.
//!
//! Follows Kueue 0.19.2, `pkg/cache/scheduler/resource_node.go`.

use foldhash::HashMap;
use slotwise_cluster::Resource;
use slotwise_cluster::queue_index::FlavorResource;
use slotwise_cluster::stores::Lister;
use slotwise_cluster::stores::queues::{ClusterQueue, Cohort, ResourceGroup};
use std::sync::Arc;

/// A ClusterQueue or a cohort.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NodeId(usize);

/// One resource of one flavor, at one node.
#[derive(Clone, Copy, Default)]
pub struct Account {
    pub nominal: i64,
    pub borrowing_limit: Option<i64>,
    pub lending_limit: Option<i64>,
    /// The nominal quota, plus what the node's children lend.
    pub subtree_quota: i64,
    /// For a cohort, this leaves out what the children take from quota that they do not lend.
    pub usage: i64,
}

impl Account {
    /// The quota that the node does not lend.
    pub fn local_quota(self) -> i64 {
        let limit = self.lending_limit.unwrap_or(i64::MAX);
        self.subtree_quota.saturating_sub(limit).max(0)
    }

    pub fn local_available(self) -> i64 {
        self.local_quota().saturating_sub(self.usage).max(0)
    }

    /// What the node takes from the quota that its parent manages.
    fn usage_in_parent(self) -> i64 {
        self.usage.saturating_sub(self.local_quota()).max(0)
    }

    pub fn borrows_with(self, more: i64) -> bool {
        self.usage.saturating_add(more) > self.subtree_quota
    }
}

#[derive(Default)]
struct Node<'a> {
    name: &'a str,
    /// `None` for a cohort.
    queue: Option<&'a ClusterQueue>,
    parent: Option<NodeId>,
    children: Vec<NodeId>,
    /// 0 for a ClusterQueue.
    height: usize,
    accounts: HashMap<FlavorResource, Account>,
}

/// Every ClusterQueue and cohort of a cluster. A ClusterQueue in no cohort is a tree of its own.
#[derive(Default)]
pub struct QuotaTree<'a> {
    nodes: Vec<Node<'a>>,
    queues: HashMap<&'a str, NodeId>,
    cohorts: HashMap<&'a str, NodeId>,
    /// The cohorts whose `parentName` closes a cycle. The tree leaves these edges out.
    cycles: Vec<NodeId>,
}

impl<'a> QuotaTree<'a> {
    /// Nothing is in use in the new tree.
    pub fn new(lister: Lister<'a>) -> QuotaTree<'a> {
        let mut tree = QuotaTree::default();
        for cohort in lister.all::<Cohort>() {
            let id = tree.cohort(&cohort.metadata.name);
            tree.link(id, &cohort.spec.parent);
        }
        for queue in lister.all::<ClusterQueue>() {
            let id = tree.push(&queue.metadata.name, Some(queue));
            tree.queues.insert(&queue.metadata.name, id);
            tree.link(id, queue.spec.cohort());
        }
        for id in (0..tree.nodes.len()).map(NodeId) {
            let groups = match tree.queue_of(id) {
                Some(queue) => Some(&queue.spec.groups),
                None => lister
                    .get::<Cohort>("", tree.name(id))
                    .found()
                    .map(|it| &it.spec.groups),
            };
            tree.set_quotas(id, groups.map_or(&[], Vec::as_slice));
        }
        for id in tree.parents_first().into_iter().rev() {
            tree.lend_to_parent(id);
        }
        tree
    }

    fn push(&mut self, name: &'a str, queue: Option<&'a ClusterQueue>) -> NodeId {
        self.nodes.push(Node {
            name,
            queue,
            ..Node::default()
        });
        NodeId(self.nodes.len() - 1)
    }

    /// A cohort exists as soon as something names it.
    fn cohort(&mut self, name: &'a str) -> NodeId {
        if let Some(id) = self.cohorts.get(name) {
            return *id;
        }
        let id = self.push(name, None);
        self.cohorts.insert(name, id);
        id
    }

    fn link(&mut self, child: NodeId, parent_name: &'a str) {
        if parent_name.is_empty() {
            return;
        }
        let parent = self.cohort(parent_name);
        if self.root(parent) == child {
            self.cycles.push(child);
        } else if let Ok([own, above]) = self.nodes.get_disjoint_mut([child.0, parent.0]) {
            own.parent = Some(parent);
            above.children.push(child);
        }
    }

    fn set_quotas(&mut self, id: NodeId, groups: &[ResourceGroup]) {
        let Some(node) = self.nodes.get_mut(id.0) else {
            return;
        };
        for quotas in groups.iter().flat_map(|group| &group.flavors) {
            let flavor: Arc<str> = quotas.name.as_str().into();
            for quota in &quotas.resources {
                let resource = Resource::new(&quota.name);
                let nominal = resource.amount(quota.nominal);
                let account = Account {
                    nominal,
                    borrowing_limit: quota.borrowing_limit.map(|it| resource.amount(it)),
                    lending_limit: quota.lending_limit.map(|it| resource.amount(it)),
                    subtree_quota: nominal,
                    usage: 0,
                };
                let flavor = flavor.clone();
                node.accounts
                    .insert(FlavorResource { flavor, resource }, account);
            }
        }
    }

    /// Every node, with each parent before its children.
    fn parents_first(&self) -> Vec<NodeId> {
        let all = (0..self.nodes.len()).map(NodeId);
        let mut order: Vec<NodeId> = all.filter(|id| self.parent(*id).is_none()).collect();
        let mut next = 0;
        while let Some(&id) = order.get(next) {
            order.extend_from_slice(self.children(id));
            next += 1;
        }
        order
    }

    fn lend_to_parent(&mut self, id: NodeId) {
        let Some(parent) = self.parent(id) else {
            return;
        };
        let Ok([child, parent]) = self.nodes.get_disjoint_mut([id.0, parent.0]) else {
            return;
        };
        parent.height = parent.height.max(child.height + 1);
        for (key, account) in &child.accounts {
            let lent = account.subtree_quota - account.local_quota();
            let total = &mut parent
                .accounts
                .entry(key.clone())
                .or_default()
                .subtree_quota;
            *total = total.saturating_add(lent);
        }
    }
}

/// The shape of the tree.
impl<'a> QuotaTree<'a> {
    pub fn find_queue(&self, name: &str) -> Option<NodeId> {
        self.queues.get(name).copied()
    }

    pub fn find_cohort(&self, name: &str) -> Option<NodeId> {
        self.cohorts.get(name).copied()
    }

    /// 0 for a ClusterQueue.
    pub fn height(&self, id: NodeId) -> usize {
        self.nodes.get(id.0).map_or(0, |node| node.height)
    }

    /// Every ClusterQueue, in order of name.
    pub fn queues(&self) -> impl Iterator<Item = (NodeId, &'a ClusterQueue)> {
        let nodes = self.nodes.iter().enumerate();
        nodes.filter_map(|(index, node)| Some((NodeId(index), node.queue?)))
    }

    pub fn name(&self, id: NodeId) -> &'a str {
        self.nodes.get(id.0).map_or("", |node| node.name)
    }

    /// `None` for a cohort.
    pub fn queue_of(&self, id: NodeId) -> Option<&'a ClusterQueue> {
        self.nodes.get(id.0)?.queue
    }

    pub fn parent(&self, id: NodeId) -> Option<NodeId> {
        self.nodes.get(id.0)?.parent
    }

    pub fn children(&self, id: NodeId) -> &[NodeId] {
        self.nodes.get(id.0).map_or(&[], |node| &node.children)
    }

    /// The node itself, and then each cohort above it.
    pub fn path_to_root(&self, id: NodeId) -> impl Iterator<Item = NodeId> {
        std::iter::successors(Some(id), |id| self.parent(*id))
    }

    pub fn root(&self, id: NodeId) -> NodeId {
        self.path_to_root(id).last().unwrap_or(id)
    }

    /// A cohort above the node that is its own ancestor.
    pub fn cycle_above(&self, id: NodeId) -> Option<&'a str> {
        let root = self.root(id);
        self.cycles.contains(&root).then(|| self.name(root))
    }
}

/// Quota and usage.
impl QuotaTree<'_> {
    pub fn account(&self, id: NodeId, key: &FlavorResource) -> Account {
        let account = self.nodes.get(id.0).and_then(|node| node.accounts.get(key));
        account.copied().unwrap_or_default()
    }

    /// A negative amount frees quota.
    pub fn add_usage(&mut self, id: NodeId, key: &FlavorResource, mut amount: i64) {
        let mut next = Some(id);
        while amount != 0
            && let Some(node) = next.and_then(|id| self.nodes.get_mut(id.0))
        {
            let account = node.accounts.entry(key.clone()).or_default();
            let before = account.usage_in_parent();
            account.usage = account.usage.saturating_add(amount);
            (next, amount) = (node.parent, account.usage_in_parent() - before);
        }
    }

    /// What the node can still get, with borrowing.
    pub fn available(&self, id: NodeId, key: &FlavorResource) -> i64 {
        let available = self.fold_from_root(id, key, |account, of_parent| {
            let Some(mut from_parent) = of_parent else {
                return account.subtree_quota.saturating_sub(account.usage);
            };
            if let Some(limit) = account.borrowing_limit {
                let unused =
                    account.subtree_quota - account.local_quota() - account.usage_in_parent();
                from_parent = from_parent.min(unused.saturating_add(limit));
            }
            account.local_available().saturating_add(from_parent)
        });
        available.max(0)
    }

    /// What the node could get if nothing were in use.
    pub fn potential_available(&self, id: NodeId, key: &FlavorResource) -> i64 {
        self.fold_from_root(id, key, |account, of_parent| {
            let Some(from_parent) = of_parent else {
                return account.subtree_quota;
            };
            let limit = account.borrowing_limit.unwrap_or(i64::MAX);
            let with_borrowing = account.subtree_quota.saturating_add(limit);
            with_borrowing.min(account.local_quota().saturating_add(from_parent))
        })
    }

    /// Computes a value for the node from the value of its parent.
    fn fold_from_root(
        &self,
        id: NodeId,
        key: &FlavorResource,
        value_of: impl Fn(Account, Option<i64>) -> i64,
    ) -> i64 {
        let path: Vec<NodeId> = self.path_to_root(id).collect();
        let mut value = None;
        for id in path.into_iter().rev() {
            value = Some(value_of(self.account(id, key), value));
        }
        value.unwrap_or(0)
    }

    /// The height of the lowest subtree whose quota covers the amount, which is 0 without borrowing. Also returns
    /// whether that subtree has a parent, in which it may reclaim quota that it has lent.
    ///
    /// Follows `FindHeightOfLowestSubtreeThatFits`, in `pkg/scheduler/preemption/classical`.
    pub fn borrowing_level(
        &self,
        id: NodeId,
        key: &FlavorResource,
        mut amount: i64,
    ) -> (usize, bool) {
        let mut height = 0;
        for node in self.path_to_root(id).filter_map(|id| self.nodes.get(id.0)) {
            let account = node.accounts.get(key).copied().unwrap_or_default();
            height = node.height;
            if !account.borrows_with(amount) {
                return (height, node.parent.is_some());
            }
            amount -= account.local_available();
        }
        (height, false)
    }

    pub fn is_within_nominal(&self, id: NodeId, keys: &[FlavorResource]) -> bool {
        keys.iter()
            .all(|key| !self.account(id, key).borrows_with(0))
    }
}
