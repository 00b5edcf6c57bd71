//! The nodes that an autoscaler could add for a pod. Each source makes groups, and the usual filters judge their nodes.

mod count;
mod group;
mod karpenter;
mod machine_sets;
mod shape;
mod status;
mod templates;
mod undescribed;

pub use count::Addition;
pub use group::{GroupName, Limit, Source};
pub use karpenter::MAX_CHOICES;
pub use shape::Uncertainty;

use super::{Replicas, copies};
use crate::Destination;
use crate::scheduling::{ClusterView, Filters, PodInfo, Rejection, extended_resource_toleration};
use count::{Count, Counter};
use group::Group;
use shape::Shape;
use slotwise_cluster::records::scaling::{ConfigMap, MachineDeployment, MachineSet, NodePool};
use slotwise_cluster::{Cluster, Kind, Node, NodeUsage};
use std::cell::OnceCell;

#[derive(Default)]
pub struct Growth {
    now: Count,
    /// Set where it takes the removal of a group's other nodes to stay within its limits.
    later: Option<Count>,
    /// The groups that would have had to take the pod, with the node that comes closest.
    rejected: Vec<(GroupName, Shape)>,
    filters: Option<Filters>,
    /// What could make room after all.
    pub unknowns: Vec<Unknown>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Unknown {
    /// More nodes like its own would do, and nothing says whether it grows.
    Undescribed(GroupName),
    /// Nothing shows what its nodes are like.
    Shapeless(GroupName),
    /// It would do if its nodes had the pod's devices.
    Devices(GroupName),
    /// It would do if a new node could meet the pod's claims.
    Claims(GroupName),
    Unreadable(Kind, String),
    /// The pod has more than `MAX_CHOICES`, so no NodePool was tried.
    TooManyChoices,
}

impl Growth {
    /// How many copies the new nodes hold. It may stop counting at the number that was wanted.
    pub fn pods(&self) -> i64 {
        self.now.pods
    }

    /// As `pods`, once the nodes that are of no use to the pod have emptied and gone.
    pub fn pods_at_best(&self) -> i64 {
        self.later.as_ref().unwrap_or(&self.now).pods
    }

    /// How many copies a new node holds, where all of them must share one.
    pub fn pods_on_one_node(&self) -> i64 {
        self.pods_at_best()
    }

    pub fn additions(&self) -> &[Addition] {
        &self.later.as_ref().unwrap_or(&self.now).additions
    }

    /// Notes where an earlier pod set of the workload draws on the same limits.
    pub fn compete_with(&mut self, earlier: &Growth) {
        let is_shared = |own: &Addition| earlier.additions().iter().any(|it| it.group == own.group);
        for addition in &mut self.later.as_mut().unwrap_or(&mut self.now).additions {
            if addition.has_limits && is_shared(addition) {
                addition.doubts.push(Uncertainty::Shared);
            }
        }
    }

    /// The limits that keep groups from adding the nodes that it needs.
    pub fn reached(&self) -> &[(GroupName, Limit)] {
        &self.now.reached
    }

    /// The groups whose new nodes would not take the pod, and why.
    pub fn refusals(&self, pod: &PodInfo) -> Vec<(&GroupName, Vec<Rejection<'_>>)> {
        let Some(filters) = &self.filters else {
            return Vec::new();
        };
        let rejected = self.rejected.iter();
        rejected
            .map(|(name, shape)| (name, causes(filters, pod, shape)))
            .collect()
    }
}

/// What new nodes are wanted for.
struct Demand<'a> {
    pod: &'a PodInfo,
    count: i64,
    /// How many copies must share a node.
    together: i64,
    cluster: &'a Cluster,
    destination: Destination<'a>,
    common_daemons: OnceCell<NodeUsage>,
}

impl<'a> Demand<'a> {
    fn new(
        set: Replicas<'a>,
        filters: &Filters,
        cluster: &'a Cluster,
        destination: Destination<'a>,
    ) -> Demand<'a> {
        Demand {
            pod: set.pod,
            count: set.count,
            together: filters.single_node_cause().map_or(1, |_| set.count),
            cluster,
            destination,
            common_daemons: OnceCell::new(),
        }
    }

    /// The pods that come with a node like this one, or else with any node.
    fn daemons_like(&self, sibling: Option<usize>) -> NodeUsage {
        let common = || shape::common_daemons(self.cluster);
        match sibling.and_then(|index| self.cluster.node_infos().get(index)) {
            Some(host) => host.permanent.clone(),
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

    fn doubts_plugin_on(&self, node: &Node) -> bool {
        self.pod.needs_plugin_on(node) && !extended_resource_toleration::is_known(self.destination)
    }

    fn described_groups(&self) -> Vec<Group> {
        let mut groups = karpenter::groups(self);
        groups.extend(machine_sets::groups(self));
        groups.extend(templates::groups(self));
        groups.extend(status::groups(self, &groups));
        groups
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

/// For a set of which `lacking` copies do not bind now.
pub fn find(
    set: Replicas<'_>,
    lacking: i64,
    now: &ClusterView<'_>,
    idle: &ClusterView<'_>,
    destination: Destination<'_>,
) -> Growth {
    let cluster = idle.cluster();
    if set.pod.skips_scheduler() {
        return Growth::default();
    }
    let mut growth = Growth {
        unknowns: unreadable(cluster),
        ..Growth::default()
    };
    if !is_anything_described(destination) && !cluster.has_node_groups() {
        return growth;
    }
    // If it runs once pods end, the question is only whether a new node comes sooner.
    let held = copies(set.pod, idle, cluster.indexes().iter().copied(), set.count);
    let held = (held < set.count).then_some(held);
    let view = if held.is_some() { idle } else { now };
    let filters = Filters::new(set.pod, view);
    let demand = Demand::new(set, &filters, cluster, destination);
    let counter = Counter {
        demand: &demand,
        view,
        filters: &filters,
        wanted: lacking.max(demand.together),
        held,
    };
    let needed = held.map_or(lacking, |held| set.count - held);
    let is_enough = |count: &Count| count.pods >= needed.max(demand.together);

    let mut groups = demand.described_groups();
    growth.now = counter.count(&groups, false);
    if is_enough(&growth.now) {
        growth.now.reached.clear();
        growth.unknowns.clear();
        return growth;
    }
    if held.is_some() && !growth.now.reached.is_empty() {
        release_useless_nodes(&mut groups, &counter);
        let mut later = counter.count(&groups, false);
        if is_enough(&later) {
            let additions = later.additions.iter_mut();
            for addition in additions.filter(|it| it.group.source == Source::NodePool) {
                addition.doubts.push(Uncertainty::Removal);
            }
            growth.later = Some(later);
            return growth;
        }
    }
    if karpenter::has_too_many_choices(&demand) {
        growth.unknowns.push(Unknown::TooManyChoices);
    }
    growth.rejected = rejected(&groups, &counter);
    groups.extend(undescribed::groups(&demand, &groups));
    let hoped = counter.count(&groups, true);
    if is_enough(&hoped) {
        growth.unknowns.extend(hopes(hoped, &growth.now));
    }
    let blind_spots = groups
        .iter()
        .filter_map(|group| blind_spot(group, &counter));
    growth.unknowns.extend(blind_spots);
    growth.filters = Some(filters.clone());
    growth
}

/// What would be added for one copy of a pod. It costs nothing where nothing describes a group.
pub fn for_one(pod: &PodInfo, cluster: &Cluster, destination: Destination<'_>) -> Option<Addition> {
    if pod.skips_scheduler() || !is_anything_described(destination) {
        return None;
    }
    let view = ClusterView::idle(cluster).with(destination.lister);
    let filters = Filters::new(pod, &view);
    let demand = Demand::new(Replicas::of(pod, 1), &filters, cluster, destination);
    let counter = Counter {
        demand: &demand,
        view: &view,
        filters: &filters,
        wanted: 1,
        held: None,
    };
    counter
        .count(&demand.described_groups(), false)
        .additions
        .pop()
}

fn causes<'s>(filters: &Filters, pod: &PodInfo, shape: &'s Shape) -> Vec<Rejection<'s>> {
    let mut causes = Vec::new();
    filters.run(pod, &shape.node, &shape.usage, &mut causes);
    causes
}

/// Karpenter removes empty nodes, and can spend what that frees on another type.
fn release_useless_nodes(groups: &mut [Group], counter: &Counter<'_>) {
    let mut causes = Vec::new();
    for group in groups
        .iter_mut()
        .filter(|it| it.name.source == Source::NodePool)
    {
        for (_, node, usage) in counter.view.among(group.members.iter().copied()) {
            if !counter
                .filters
                .run(counter.demand.pod, node, usage, &mut causes)
            {
                group.limits.iter_mut().for_each(|it| it.release(node));
            }
        }
    }
}

/// The groups none of whose nodes takes the pod, the nearest miss first.
fn rejected(groups: &[Group], counter: &Counter<'_>) -> Vec<(GroupName, Shape)> {
    let distance = |shape: &Shape| {
        let causes = causes(counter.filters, counter.demand.pod, shape);
        (causes.iter().any(Rejection::is_unselected), causes.len())
    };
    let nearest = |group: &Group| {
        let shape = group.shapes.iter().min_by_key(|shape| distance(shape))?;
        (distance(shape).1 > 0).then(|| (group.name.clone(), shape.clone()))
    };
    let mut rejected: Vec<_> = groups.iter().filter_map(nearest).collect();
    rejected.sort_by_cached_key(|(_, shape)| distance(shape));
    rejected
}

/// The groups that add to `hoped` only if the unlikely is so.
fn hopes(hoped: Count, sure: &Count) -> Vec<Unknown> {
    let is_sure = |name: &GroupName| sure.additions.iter().any(|it| it.group == *name);
    let names = hoped.additions.into_iter().map(|addition| addition.group);
    let mut names: Vec<GroupName> = names.collect();
    if !names.iter().all(is_sure) {
        names.retain(|name| !is_sure(name));
    }
    let unknown = |name: GroupName| match name.source {
        Source::Label => Unknown::Undescribed(name),
        _ => Unknown::Devices(name),
    };
    names.into_iter().map(unknown).collect()
}

/// Where the filters cannot tell whether a group's new node would take the pod.
fn blind_spot(group: &Group, counter: &Counter<'_>) -> Option<Unknown> {
    if group.is_full() {
        return None;
    }
    if group.shapes.is_empty() && group.name.source != Source::NodePool {
        return Some(Unknown::Shapeless(group.name.clone()));
    }
    // A new node has no slices yet, and may be in a zone that no node is in.
    let has_other_zones = group.name.source == Source::NodePool
        && karpenter::may_have_other_zones(&group.name.name, counter.demand);
    let is_open = |cause: &Rejection<'_>| match cause {
        Rejection::Device(_) => true,
        Rejection::Volume(_) => has_other_zones,
        _ => false,
    };
    let hangs_on_claims = |shape: &Shape| {
        let causes = causes(counter.filters, counter.demand.pod, shape);
        !causes.is_empty() && causes.iter().all(is_open)
    };
    let mut shapes = group.shapes.iter();
    shapes
        .any(hangs_on_claims)
        .then(|| Unknown::Claims(group.name.clone()))
}

fn unreadable(cluster: &Cluster) -> Vec<Unknown> {
    let kinds = [
        Kind::NodePool,
        Kind::MachineSet,
        Kind::MachineDeployment,
        Kind::ConfigMap,
    ];
    let of_kind = |kind: Kind| {
        let table = cluster.records().of_kind(kind);
        let names = table.into_iter().flat_map(|table| table.unreadable());
        names.map(move |(_, name)| Unknown::Unreadable(kind, name.to_owned()))
    };
    kinds.into_iter().flat_map(of_kind).collect()
}
