//! Estimates how many copies of a pod fit on the nodes that the groups can add within their limits.

use super::group::{Group, GroupName, Limit};
use super::new_node::{NewNode, ScaleUpUncertainty, Unlikely};
use super::{ScaleUpRequest, new_node};
use crate::placement::copies;
use crate::scheduling::{ClusterView, Filters, Interaction, Rejection, matches_affinity};
use slotwise_cluster::stores::admission::Namespace;
use slotwise_cluster::{Cluster, Node, Object, Pod};
use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

/// Copies that restrict each other are simulated on this many new nodes, or on as many as the
/// cluster already has if that is more.
const TRIED_NODES: usize = 1000;

/// The nodes that one group would add.
#[derive(Clone, Debug)]
pub struct AddedNodes {
    pub group: GroupName,
    /// The number is `None` if it depends on an unknown node size, or on the scheduler's choices.
    pub nodes: Option<i64>,
    pub uncertainties: Vec<ScaleUpUncertainty>,
    pub has_limits: bool,
    pub unlikely: Option<Unlikely>,
    pub example: Arc<NewNode>,
    /// How many nodes like `example` the group's limits allow.
    pub most_nodes: i64,
}

/// What all groups together would add.
#[derive(Clone, Debug, Default)]
pub struct NewCapacity {
    pub pods: i64,
    pub additions: Vec<AddedNodes>,
    /// The limits that stopped a group from adding more nodes.
    pub reached: Vec<(GroupName, Limit)>,
}

/// A new node that accepts the pod, and the number of copies that it has room for.
#[derive(Clone, Copy)]
struct UsableNode<'g> {
    new_node: &'g NewNode,
    room: i64,
}

impl UsableNode<'_> {
    fn tightest<'l>(&self, limits: &'l [Limit]) -> Option<&'l Limit> {
        limits
            .iter()
            .min_by_key(|each| each.allows(&self.new_node.node))
    }

    fn most_nodes(&self, limits: &[Limit]) -> i64 {
        let tightest = self.tightest(limits);
        tightest.map_or(i64::MAX, |limit| limit.allows(&self.new_node.node))
    }

    fn nodes_for(&self, pods: i64) -> i64 {
        (pods - 1) / self.room + 1
    }

    fn most_pods(&self, limits: &[Limit]) -> i64 {
        self.most_nodes(limits).saturating_mul(self.room)
    }
}

pub struct Estimator<'a> {
    pub request: &'a ScaleUpRequest<'a>,
    pub view: &'a ClusterView<'a>,
    pub filters: &'a Filters,
    /// How many copies to find room for.
    pub wanted: i64,
    /// How many copies the existing nodes hold when idle. This is `None` if they hold all copies.
    pub held: Option<i64>,
}

impl Estimator<'_> {
    /// Counts what the groups can add. Unlikely new nodes count only if
    /// `includes_unlikely` is set.
    pub fn count(&self, groups: &[Group], includes_unlikely: bool) -> NewCapacity {
        let copies_interact = self.request.count > 1
            && match self.filters.interaction() {
                Interaction::None | Interaction::OneNode => false,
                Interaction::OnePerDomain(key) => !new_node::is_hostname(&key.text),
                Interaction::Ordered => true,
            };
        let simulates = copies_interact && self.held.is_some();
        let mut usable_nodes: Vec<(&Group, Vec<UsableNode<'_>>)> = groups
            .iter()
            .map(|group| {
                (
                    group,
                    self.usable_nodes(group, includes_unlikely, simulates),
                )
            })
            .filter(|(_, usable_nodes)| !usable_nodes.is_empty())
            .collect();
        usable_nodes.sort_by_key(|(_, usable_nodes)| {
            usable_nodes
                .first()
                .map(|each| each.new_node.uncertainties.len())
        });
        if usable_nodes.is_empty() {
            return NewCapacity::default();
        }
        if simulates && let Some(count) = self.by_simulation(&usable_nodes) {
            return count;
        }
        let mut count = self.by_arithmetic(&usable_nodes);
        if copies_interact {
            for addition in &mut count.additions {
                addition.nodes = None;
                addition.uncertainties.push(ScaleUpUncertainty::Order);
            }
        }
        count
    }

    /// Returns the group's new nodes that accept the pod, with the most certain node first. For a
    /// simulation, topology spread is ignored, because later copies may use a domain that the first
    /// copy cannot.
    fn usable_nodes<'g>(
        &self,
        group: &'g Group,
        includes_unlikely: bool,
        is_for_simulation: bool,
    ) -> Vec<UsableNode<'g>> {
        let pod = self.request.pod;
        let usable = |new_node: &'g NewNode| {
            let mut rejections = Vec::new();
            self.filters
                .run(pod, &new_node.node, &new_node.usage, &mut rejections);
            rejections.retain(|rejection| {
                !(is_for_simulation && matches!(rejection, Rejection::Spread(_)))
            });
            if !rejections.is_empty() {
                return None;
            }
            let room = match self.filters.interaction() {
                Interaction::OnePerDomain(key) if new_node.node.labels.get(key).is_some() => 1,
                _ => self.filters.room(pod, &new_node.node, &new_node.usage),
            };
            (room >= self.request.copies_on_one_node).then_some(UsableNode { new_node, room })
        };
        let new_nodes = group
            .new_nodes
            .iter()
            .filter(|each| includes_unlikely || each.unlikely.is_none());
        let mut usable_nodes: Vec<UsableNode<'g>> = new_nodes.filter_map(usable).collect();
        usable_nodes
            .sort_by_key(|usable| (usable.new_node.uncertainties.len(), Reverse(usable.room)));
        usable_nodes
    }

    /// Counts without a simulation. Each group adds its most certain kind of node that holds the
    /// remaining copies, or else the kind that holds the most.
    fn by_arithmetic(&self, usable_nodes: &[(&Group, Vec<UsableNode<'_>>)]) -> NewCapacity {
        let mut count = NewCapacity::default();
        for (group, usable_nodes) in usable_nodes {
            let left = self.wanted - count.pods;
            if left <= 0 {
                break;
            }
            let holds = |usable: &&UsableNode<'_>| usable.most_pods(&group.limits).min(left);
            let Some(usable) = usable_nodes.iter().rev().max_by_key(holds) else {
                break;
            };
            let pods = holds(&usable);
            if pods > 0 {
                count.pods += pods;
                count
                    .additions
                    .push(self.addition(group, usable, Some(usable.nodes_for(pods))));
            }
            if pods < left
                && let Some(limit) = usable.tightest(&group.limits)
            {
                count.reached.push((group.name.clone(), limit.clone()));
            }
        }
        count
    }

    fn addition(&self, group: &Group, usable: &UsableNode<'_>, nodes: Option<i64>) -> AddedNodes {
        let mut uncertainties = usable.new_node.uncertainties.clone();
        let is_sized = !uncertainties
            .iter()
            .any(|doubt| matches!(doubt, ScaleUpUncertainty::Size(_)));
        if self
            .request
            .depends_on_unknown_plugin(&usable.new_node.node)
        {
            uncertainties.push(ScaleUpUncertainty::Plugin);
        }
        AddedNodes {
            group: group.name.clone(),
            nodes: if is_sized { nodes } else { None },
            uncertainties,
            has_limits: !group.limits.is_empty(),
            unlikely: usable.new_node.unlikely,
            example: Arc::new(usable.new_node.clone()),
            most_nodes: usable.most_nodes(&group.limits),
        }
    }

    /// Simulates binding the copies to the idle nodes and the new nodes together. Returns `None` if
    /// the copies need more nodes than are simulated.
    fn by_simulation(&self, usable_nodes: &[(&Group, Vec<UsableNode<'_>>)]) -> Option<NewCapacity> {
        let mut simulated = self.idle_copy();
        let before = simulated.node_count();
        let share = (before.max(TRIED_NODES) / usable_nodes.len()).max(1);
        let (mut count, mut is_cut_short) = (NewCapacity::default(), false);
        // The indexes of each group's new nodes, in the order of `count.additions`.
        let mut added_by_group: Vec<Range<usize>> = Vec::new();
        for (group, usable_nodes) in usable_nodes {
            let added = self.add_round_robin(group, usable_nodes, share, &mut count);
            is_cut_short |= added.len() >= share;
            let first = simulated.node_count();
            for new_node in &added {
                let node = new_node::renamed(&new_node.node, simulated.node_count());
                put(&mut simulated, node, new_node.usage.pods.iter());
            }
            if !added.is_empty() {
                added_by_group.push(first..simulated.node_count());
            }
        }
        let view = ClusterView::now(&simulated).with(self.view.lister());
        let all = simulated.indexes().iter().copied();
        let bound = copies(self.request.pod, &view, all, self.request.count);
        count.pods = (bound - self.held.unwrap_or(0)).max(0);
        if bound < self.request.count {
            let has_used_them = count.pods >= (simulated.node_count() - before) as i64;
            return (!(is_cut_short && has_used_them)).then_some(count);
        }
        // If the new nodes hold every copy by themselves, no running pod has to end first.
        let mut existing = 0..before;
        if count.pods < self.wanted && self.holds_all(&view, before..simulated.node_count()) {
            count.pods = self.wanted;
            existing = 0..0;
        }
        // Only the groups that the copies need are named. The least certain group is dropped first.
        for position in (0..added_by_group.len()).rev() {
            let mut others = added_by_group.clone();
            others.remove(position);
            let nodes = existing.clone().chain(others.iter().cloned().flatten());
            if !others.is_empty() && self.holds_all(&view, nodes) {
                added_by_group = others;
                count.additions.remove(position);
            }
        }
        Some(count)
    }

    fn holds_all(&self, view: &ClusterView<'_>, nodes: impl Iterator<Item = usize>) -> bool {
        copies(self.request.pod, view, nodes, self.request.count) >= self.request.count
    }

    /// Adds new nodes of the group in rounds, with one node for each topology domain in a round.
    /// It stops after the round that reaches `most` nodes.
    fn add_round_robin<'g>(
        &self,
        group: &Group,
        usable_nodes: &[UsableNode<'g>],
        most: usize,
        count: &mut NewCapacity,
    ) -> Vec<&'g NewNode> {
        let domain = |usable: &UsableNode<'g>| {
            let keys = self.request.topology_keys();
            Vec::from_iter(keys.map(|key| usable.new_node.node.labels.value(key)))
        };
        let (mut limits, mut added) = (group.limits.clone(), Vec::new());
        for _ in 0..self.wanted {
            let mut served = Vec::new();
            for usable in usable_nodes {
                if usable.most_nodes(&limits) == 0 || served.contains(&domain(usable)) {
                    continue;
                }
                if added.is_empty() {
                    count.additions.push(self.addition(group, usable, None));
                }
                served.push(domain(usable));
                for limit in &mut limits {
                    limit.charge(&usable.new_node.node);
                }
                added.push(usable.new_node);
            }
            if served.is_empty() {
                let limit = usable_nodes
                    .first()
                    .and_then(|each| each.tightest(&group.limits));
                count
                    .reached
                    .extend(limit.map(|each| (group.name.clone(), each.clone())));
            }
            if served.is_empty() || added.len() >= most {
                break;
            }
        }
        added
    }

    /// Copies the view to a cluster of its own, to which nodes can be added.
    fn idle_copy(&self) -> Cluster {
        let (pod, cluster) = (self.request.pod, self.request.cluster);
        let mut copy = Cluster::default();
        for namespace in cluster.stores().table::<Namespace>().iter() {
            copy.put(Object::Other(Box::new(namespace.clone())));
        }
        // As in the idle view, the pods that the affinity needs stay in place but request nothing.
        let needs_other_pods = !pod.constraints.pod_affinity_terms.is_empty()
            && !matches_affinity(pod, &pod.pod, cluster);
        for (index, node, usage) in self.view.nodes_with_usage() {
            let mut stand_in = None;
            if needs_other_pods
                && let Some((_, running)) = cluster.node_with_usage(index)
                && let Some(other) = running
                    .pods
                    .iter()
                    .find(|other| matches_affinity(pod, other, cluster))
            {
                stand_in = Some(Arc::new(Pod {
                    namespace: other.namespace.clone(),
                    labels: other.labels.clone(),
                    ..Pod::default()
                }));
            }
            put(&mut copy, node.clone(), usage.pods.iter().chain(&stand_in));
        }
        copy
    }
}

fn put<'p>(cluster: &mut Cluster, node: Node, pods: impl Iterator<Item = &'p Arc<Pod>>) {
    for (number, pod) in pods.enumerate() {
        cluster.put(Object::Pod(Pod {
            name: format!("{} {number}", node.name),
            node_name: node.name.clone(),
            ..Pod::clone(pod)
        }));
    }
    cluster.put(Object::Node(node));
}
