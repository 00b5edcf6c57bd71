//! Finds the nodes that an autoscaler could add for a pod. Each source describes groups of new
//! nodes, and the usual filters run on those nodes.
//!
//! Approximates kubernetes/autoscaler, `cluster-autoscaler/core/scaleup`.

mod daemons;
mod estimator;
mod group;
mod karpenter;
mod machine_sets;
mod new_node;
mod status;
mod templates;
mod undescribed;

pub use estimator::AddedNodes;
pub use group::{GroupName, Limit, Source};
pub use karpenter::MAX_CHOICES;
pub use new_node::{ScaleUpUncertainty, Unlikely, renamed};

use super::{Replicas, copies};
use crate::Destination;
use crate::scheduling::{ClusterView, Filters, PodInfo, Rejection, extended_resource_toleration};
use estimator::{Estimator, NewCapacity};
use group::Group;
use new_node::NewNode;
use slotwise_cluster::stores::scaling::{ConfigMap, MachineDeployment, MachineSet, NodePool};
use slotwise_cluster::{Cluster, Kind, Node, NodeUsage};
use std::cell::OnceCell;

/// cluster-autoscaler adds no node for a pod whose priority is below this. It is the default of
/// `--expendable-pods-priority-cutoff`, which `core/utils/expendable.go` applies.
pub const EXPENDABLE_CUTOFF: i64 = -10;

/// What autoscalers could add for one pod set.
#[derive(Default)]
pub struct ScaleUpEstimate {
    /// What the groups can add now.
    now: NewCapacity,
    /// What the groups can add after they remove other nodes. This is set only if their limits make
    /// that necessary.
    later: Option<NewCapacity>,
    /// The groups whose new nodes all reject the pod, each with the node that comes closest.
    rejected: Vec<(GroupName, NewNode)>,
    filters: Option<Filters>,
    /// The groups that might make room, although that could not be confirmed.
    pub unknowns: Vec<Unknown>,
}

/// Why it is not known whether a group would make room for the pod.
#[derive(Clone, Debug, PartialEq)]
pub enum Unknown {
    /// More nodes like the group's existing nodes would be enough, but nothing says whether the
    /// group grows.
    Undescribed(GroupName),
    /// Nothing shows what the group's nodes are like.
    NoNodeDescription(GroupName),
    /// The group would be enough if it added a node that it probably does not add.
    Unlikely(GroupName, Unlikely),
    /// The group would be enough if a new node could satisfy the pod's volume or device claims.
    Claims,
    /// The object of this kind and name may describe a group, but cannot be read.
    Unreadable(Kind, String),
    /// The pod has more than `MAX_CHOICES` terms or values, so no NodePool was tried.
    TooManyChoices,
}

impl ScaleUpEstimate {
    /// Returns how many copies the new nodes hold. The count may stop at the number that was
    /// wanted.
    pub fn pods(&self) -> i64 {
        self.now.pods
    }

    /// Like `pods`, but after the nodes that the pod cannot use have become empty and been removed.
    pub fn pods_at_best(&self) -> i64 {
        self.later.as_ref().unwrap_or(&self.now).pods
    }

    pub fn additions(&self) -> &[AddedNodes] {
        &self.later.as_ref().unwrap_or(&self.now).additions
    }

    /// Adds an uncertainty for each limited group that an earlier pod set of the workload also
    /// needs.
    pub fn compete_with(&mut self, earlier: &ScaleUpEstimate) {
        let is_shared = |own: &AddedNodes| {
            earlier
                .additions()
                .iter()
                .any(|each| each.group == own.group)
        };
        for addition in &mut self.later.as_mut().unwrap_or(&mut self.now).additions {
            if addition.has_limits && is_shared(addition) {
                addition.uncertainties.push(ScaleUpUncertainty::Shared);
            }
        }
    }

    /// Returns the limits that stop groups from adding the nodes that the set needs.
    pub fn reached(&self) -> &[(GroupName, Limit)] {
        &self.now.reached
    }

    /// Returns the groups whose new nodes would reject the pod, with the rejections.
    pub fn refusals(&self, pod: &PodInfo) -> Vec<(&GroupName, Vec<Rejection<'_>>)> {
        let Some(filters) = &self.filters else {
            return Vec::new();
        };
        let rejected = self.rejected.iter();
        rejected
            .map(|(name, new_node)| (name, rejections(filters, pod, new_node)))
            .collect()
    }
}

/// The pod set that new nodes are wanted for.
struct ScaleUpRequest<'a> {
    pod: &'a PodInfo,
    count: i64,
    /// How many copies must share a node.
    copies_on_one_node: i64,
    cluster: &'a Cluster,
    destination: Destination<'a>,
    common_daemons: OnceCell<NodeUsage>,
    all_daemons: OnceCell<NodeUsage>,
}

impl<'a> ScaleUpRequest<'a> {
    fn new(
        set: Replicas<'a>,
        filters: &Filters,
        cluster: &'a Cluster,
        destination: Destination<'a>,
    ) -> ScaleUpRequest<'a> {
        ScaleUpRequest {
            pod: set.pod,
            count: set.count,
            copies_on_one_node: if filters.single_node_rejection().is_some() {
                set.count
            } else {
                1
            },
            cluster,
            destination,
            common_daemons: OnceCell::new(),
            all_daemons: OnceCell::new(),
        }
    }

    /// Returns the DaemonSet and static pods that a new node would run: the pods of the node
    /// `sibling`, or else the pods that every node runs.
    fn daemons_like(&self, sibling: Option<usize>) -> NodeUsage {
        let common = || daemons::on_every_node(self.cluster);
        match sibling.and_then(|index| self.cluster.node_infos().get(index)) {
            Some(node_info) => node_info.permanent.clone(),
            None => self.common_daemons.get_or_init(common).clone(),
        }
    }

    fn topology_keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let PodInfo {
            pod, constraints, ..
        } = self.pod;
        let terms = constraints
            .pod_affinity_terms
            .iter()
            .chain(&pod.pod_anti_affinity);
        let spread = constraints.spread.iter().map(|each| &each.topology_key);
        let keys = terms.map(|term| &term.topology_key).chain(spread);
        keys.map(|key| key.text.as_str())
    }

    /// Whether the pod needs ExtendedResourceToleration on this node, and it is not known whether
    /// that plugin runs.
    fn depends_on_unknown_plugin(&self, node: &Node) -> bool {
        self.pod.needs_plugin_on(node) && !extended_resource_toleration::is_known(self.destination)
    }

    fn described_groups(&self) -> Vec<Group> {
        let mut groups = karpenter::groups(self);
        groups.extend(machine_sets::groups(self));
        groups.extend(status::with_templates(self, &groups));
        if self.pod.pod.priority < EXPENDABLE_CUTOFF {
            for group in &mut groups {
                if self.is_of_cluster_autoscaler(group) {
                    for new_node in &mut group.new_nodes {
                        new_node.unlikely.get_or_insert(Unlikely::Expendable);
                    }
                }
            }
        }
        groups
    }

    /// A template in the settings is taken to be Karpenter's if the cluster has NodePools.
    fn is_of_cluster_autoscaler(&self, group: &Group) -> bool {
        match group.name.source {
            Source::MachineSet | Source::MachineDeployment | Source::Status => true,
            Source::Template => self.destination.lister.all::<NodePool>().next().is_none(),
            Source::NodePool | Source::Label => false,
        }
    }
}

fn is_anything_described(destination: Destination<'_>) -> bool {
    let lister = destination.lister;
    templates::of_manager(destination).next().is_some()
        || lister.all::<NodePool>().next().is_some()
        || lister.all::<MachineSet>().next().is_some()
        || lister.all::<MachineDeployment>().next().is_some()
        || lister.all::<ConfigMap>().next().is_some()
}

/// Finds what autoscalers could add for a set of which `lacking` copies cannot be bound now.
pub fn find(
    set: Replicas<'_>,
    lacking: i64,
    now: &ClusterView<'_>,
    idle: &ClusterView<'_>,
    destination: Destination<'_>,
) -> ScaleUpEstimate {
    let cluster = idle.cluster();
    if set.pod.skips_scheduler() {
        return ScaleUpEstimate::default();
    }
    let mut growth = ScaleUpEstimate {
        unknowns: unreadable(cluster),
        ..ScaleUpEstimate::default()
    };
    if !is_anything_described(destination) && !cluster.has_node_groups() {
        return growth;
    }
    // If the set fits once running pods end, the only question is whether a new node comes sooner.
    let held = copies(set.pod, idle, cluster.indexes().iter().copied(), set.count);
    let held = (held < set.count).then_some(held);
    let view = if held.is_some() { idle } else { now };
    let filters = Filters::new(set.pod, view);
    let request = ScaleUpRequest::new(set, &filters, cluster, destination);
    let estimator = Estimator {
        request: &request,
        view,
        filters: &filters,
        wanted: lacking.max(request.copies_on_one_node),
        held,
    };
    let needed = held.map_or(lacking, |held| set.count - held);
    let is_enough = |count: &NewCapacity| count.pods >= needed.max(request.copies_on_one_node);

    let mut groups = request.described_groups();
    growth.now = estimator.count(&groups, false);
    if is_enough(&growth.now) {
        growth.now.reached.clear();
        growth.unknowns.clear();
        return growth;
    }
    if held.is_some() && !growth.now.reached.is_empty() {
        release_unusable_nodes(&mut groups, &estimator);
        let mut later = estimator.count(&groups, false);
        if is_enough(&later) {
            let additions = later.additions.iter_mut();
            for addition in additions.filter(|each| each.group.source == Source::NodePool) {
                addition.uncertainties.push(ScaleUpUncertainty::Removal);
            }
            growth.later = Some(later);
            return growth;
        }
    }
    if karpenter::has_too_many_choices(&request) {
        growth.unknowns.push(Unknown::TooManyChoices);
    }
    growth.rejected = rejected(&groups, &estimator);
    groups.extend(undescribed::groups(&request, &groups));
    let optimistic = estimator.count(&groups, true);
    if is_enough(&optimistic) {
        growth
            .unknowns
            .extend(unconfirmed_groups(optimistic, &growth.now));
    }
    let undecidable_groups = groups
        .iter()
        .filter_map(|group| undecidable(group, &estimator));
    growth.unknowns.extend(undecidable_groups);
    growth.filters = Some(filters.clone());
    growth
}

/// Returns the node that would be added for one copy of a pod. It returns at once if nothing
/// describes a group.
pub fn for_one(
    pod: &PodInfo,
    cluster: &Cluster,
    destination: Destination<'_>,
) -> Option<AddedNodes> {
    if pod.skips_scheduler() || !is_anything_described(destination) {
        return None;
    }
    let view = ClusterView::idle(cluster).with(destination.lister);
    let filters = Filters::new(pod, &view);
    let request = ScaleUpRequest::new(Replicas::of(pod, 1), &filters, cluster, destination);
    let estimator = Estimator {
        request: &request,
        view: &view,
        filters: &filters,
        wanted: 1,
        held: None,
    };
    estimator
        .count(&request.described_groups(), false)
        .additions
        .pop()
}

fn rejections<'s>(filters: &Filters, pod: &PodInfo, new_node: &'s NewNode) -> Vec<Rejection<'s>> {
    let mut rejections = Vec::new();
    filters.run(pod, &new_node.node, &new_node.usage, &mut rejections);
    rejections
}

/// Gives back to each NodePool's limits the nodes that the pod cannot use. Karpenter removes empty
/// nodes, and can then add nodes of another type.
fn release_unusable_nodes(groups: &mut [Group], estimator: &Estimator<'_>) {
    let mut rejections = Vec::new();
    for group in groups
        .iter_mut()
        .filter(|each| each.name.source == Source::NodePool)
    {
        for (_, node, usage) in estimator.view.among(group.members.iter().copied()) {
            if !estimator
                .filters
                .run(estimator.request.pod, node, usage, &mut rejections)
            {
                for limit in &mut group.limits {
                    limit.release(node);
                }
            }
        }
    }
}

/// Returns the groups whose new nodes all reject the pod. The group that comes closest is first.
fn rejected(groups: &[Group], estimator: &Estimator<'_>) -> Vec<(GroupName, NewNode)> {
    let distance = |new_node: &NewNode| {
        let rejections = rejections(estimator.filters, estimator.request.pod, new_node);
        (
            rejections.iter().any(Rejection::is_unselected),
            rejections.len(),
        )
    };
    let nearest = |group: &Group| {
        let new_node = group
            .new_nodes
            .iter()
            .filter(|new_node| new_node.unlikely != Some(Unlikely::NoDaemons))
            .min_by_key(|new_node| distance(new_node))?;
        (distance(new_node).1 > 0).then(|| (group.name.clone(), new_node.clone()))
    };
    let mut rejected: Vec<_> = groups.iter().filter_map(nearest).collect();
    rejected.sort_by_cached_key(|(_, new_node)| distance(new_node));
    rejected
}

/// Returns the groups that count in `optimistic` only because unconfirmed nodes were included.
fn unconfirmed_groups(optimistic: NewCapacity, sure: &NewCapacity) -> Vec<Unknown> {
    let is_sure = |added: &AddedNodes| sure.additions.iter().any(|each| each.group == added.group);
    let mut additions = optimistic.additions;
    if !additions.iter().all(is_sure) {
        additions.retain(|added| !is_sure(added));
    }
    let unknown = |added: AddedNodes| match added.group.source {
        Source::Label => Unknown::Undescribed(added.group),
        _ => Unknown::Unlikely(added.group, added.unlikely.unwrap_or(Unlikely::Devices)),
    };
    additions.into_iter().map(unknown).collect()
}

/// Returns why the filters cannot tell whether the group's new node would accept the pod, if that
/// is so.
fn undecidable(group: &Group, estimator: &Estimator<'_>) -> Option<Unknown> {
    if group.is_full() {
        return None;
    }
    if group.new_nodes.is_empty() && group.name.source != Source::NodePool {
        return Some(Unknown::NoNodeDescription(group.name.clone()));
    }
    if is_rejected_for_a_fault(group, estimator) {
        return Some(Unknown::NoNodeDescription(group.name.clone()));
    }
    // A new node has no ResourceSlices yet, and may be in a zone that has no node now.
    let has_other_zones = group.name.source == Source::NodePool
        && karpenter::may_have_other_zones(&group.name.name, estimator.request);
    let is_open = |rejection: &Rejection<'_>| match rejection {
        Rejection::Device(_) => true,
        Rejection::Volume(_) => has_other_zones,
        _ => false,
    };
    let depends_on_claims = |new_node: &NewNode| {
        let rejections = rejections(estimator.filters, estimator.request.pod, new_node);
        !rejections.is_empty() && rejections.iter().all(is_open)
    };
    let mut new_nodes = group.new_nodes.iter();
    new_nodes.any(depends_on_claims).then_some(Unknown::Claims)
}

/// Whether the group's new node is a copy of a faulty node, and rejects the pod only for what may be
/// part of that fault: a taint, or missing GPUs.
fn is_rejected_for_a_fault(group: &Group, estimator: &Estimator<'_>) -> bool {
    let pod = estimator.request.pod;
    let is_rejected = |new_node: &NewNode| {
        let may_be_the_fault = |rejection: &Rejection<'_>| match rejection {
            Rejection::Taint(_) => true,
            Rejection::Resource(position) => {
                let need = pod.needs.get(*position);
                need.is_some_and(|(resource, _)| resource.is_gpu())
                    && new_node.node.gpu_label().is_some()
                    && !new_node.node.allocatable.has_gpu()
            }
            _ => false,
        };
        let rejections = rejections(estimator.filters, pod, new_node);
        !rejections.is_empty() && rejections.iter().all(may_be_the_fault)
    };
    let mut new_nodes = group.new_nodes.iter();
    new_nodes.any(|new_node| new_node.is_copy_of_faulty_node && is_rejected(new_node))
}

fn unreadable(cluster: &Cluster) -> Vec<Unknown> {
    let kinds = [
        Kind::NodePool,
        Kind::MachineSet,
        Kind::MachineDeployment,
        Kind::ConfigMap,
    ];
    let of_kind = |kind: Kind| {
        let table = cluster.stores().of_kind(kind);
        let names = table.into_iter().flat_map(|table| table.unreadable());
        names.map(move |(_, name)| Unknown::Unreadable(kind, name.to_owned()))
    };
    kinds.into_iter().flat_map(of_kind).collect()
}
