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
pub use shape::Doubt;

use super::{Copies, copies};
use crate::admission::gates::{Destination, extended_tolerations};
use crate::cluster::records::scaling::{ConfigMap, MachineDeployment, MachineSet, NodePool};
use crate::cluster::{Cluster, Kind, Load, Machine};
use crate::scheduling::{Candidate, Cause, Fit, View};
use count::{Count, Counter};
use group::Group;
use shape::Shape;
use std::cell::OnceCell;

#[derive(Default)]
pub struct Growth {
    now: Count,
    /// Set where it takes the removal of a group's other nodes to stay within its limits.
    later: Option<Count>,
    /// The groups that would have had to take the pod, with the node that comes closest.
    refusing: Vec<(GroupName, Shape)>,
    fit: Option<Fit>,
    /// What could make room after all.
    pub unknowns: Vec<Unknown>,
}

#[derive(Debug, PartialEq)]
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
                addition.doubts.push(Doubt::Shared);
            }
        }
    }

    /// The limits that keep groups from adding the nodes that it needs.
    pub fn reached(&self) -> &[(GroupName, Limit)] {
        &self.now.reached
    }

    /// The groups whose new nodes would not take the pod, and why.
    pub fn refusals(&self, pod: &Candidate) -> Vec<(&GroupName, Vec<Cause<'_>>)> {
        let Some(fit) = &self.fit else {
            return Vec::new();
        };
        let refusing = self.refusing.iter();
        refusing
            .map(|(name, shape)| (name, causes(fit, pod, shape)))
            .collect()
    }
}

/// What new nodes are wanted for.
struct Demand<'a> {
    pod: &'a Candidate,
    count: i64,
    /// How many copies must share a node.
    together: i64,
    cluster: &'a Cluster,
    to: Destination<'a>,
    common_daemons: OnceCell<Load>,
}

impl<'a> Demand<'a> {
    fn new(set: Copies<'a>, fit: &Fit, cluster: &'a Cluster, to: Destination<'a>) -> Demand<'a> {
        Demand {
            pod: set.pod,
            count: set.count,
            together: fit.tether().map_or(1, |_| set.count),
            cluster,
            to,
            common_daemons: OnceCell::new(),
        }
    }

    /// The pods that come with a node like this one, or else with any node.
    fn daemons_like(&self, sibling: Option<usize>) -> Load {
        let common = || shape::common_daemons(self.cluster);
        match sibling.and_then(|index| self.cluster.hosts().get(index)) {
            Some(host) => host.lasting.clone(),
            None => self.common_daemons.get_or_init(common).clone(),
        }
    }

    fn topology_keys(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let Candidate {
            pod, constraints, ..
        } = self.pod;
        let terms = constraints.attracted_to.iter().chain(&pod.repels);
        let spread = constraints.spread.iter().map(|each| &each.topology_key);
        let keys = terms.map(|term| &term.topology_key).chain(spread);
        keys.map(|key| key.text.as_str())
    }

    fn doubts_plugin_on(&self, machine: &Machine) -> bool {
        self.pod.needs_plugin_on(machine) && !extended_tolerations::is_known(self.to)
    }

    fn described_groups(&self) -> Vec<Group> {
        let mut groups = karpenter::groups(self);
        groups.extend(machine_sets::groups(self));
        groups.extend(templates::groups(self));
        groups.extend(status::groups(self, &groups));
        groups
    }
}

fn is_anything_described(to: Destination<'_>) -> bool {
    let catalog = to.catalog;
    templates::of_manager(to).next().is_some()
        || catalog.all::<NodePool>().next().is_some()
        || catalog.all::<MachineSet>().next().is_some()
        || catalog.all::<MachineDeployment>().next().is_some()
        || catalog.all::<ConfigMap>().next().is_some()
}

/// For a set of which `lacking` copies do not bind now.
pub fn find(
    set: Copies<'_>,
    lacking: i64,
    now: &View<'_>,
    idle: &View<'_>,
    to: Destination<'_>,
) -> Growth {
    let cluster = idle.cluster();
    if set.pod.skips_scheduler() {
        return Growth::default();
    }
    let mut growth = Growth {
        unknowns: unreadable(cluster),
        ..Growth::default()
    };
    if !is_anything_described(to) && !cluster.has_node_groups() {
        return growth;
    }
    // If it runs once pods end, the question is only whether a new node comes sooner.
    let held = copies(set.pod, idle, cluster.indexes().iter().copied(), set.count);
    let held = (held < set.count).then_some(held);
    let view = if held.is_some() { idle } else { now };
    let fit = Fit::new(set.pod, view);
    let demand = Demand::new(set, &fit, cluster, to);
    let counter = Counter {
        demand: &demand,
        view,
        fit: &fit,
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
                addition.doubts.push(Doubt::Removal);
            }
            growth.later = Some(later);
            return growth;
        }
    }
    if karpenter::has_too_many_choices(&demand) {
        growth.unknowns.push(Unknown::TooManyChoices);
    }
    growth.refusing = refusing(&groups, &counter);
    groups.extend(undescribed::groups(&demand, &groups));
    let hoped = counter.count(&groups, true);
    if is_enough(&hoped) {
        growth.unknowns.extend(hopes(hoped, &growth.now));
    }
    let blind_spots = groups
        .iter()
        .filter_map(|group| blind_spot(group, &counter));
    growth.unknowns.extend(blind_spots);
    growth.fit = Some(fit.clone());
    growth
}

/// What would be added for one copy of a pod. It costs nothing where nothing describes a group.
pub fn for_one(pod: &Candidate, cluster: &Cluster, to: Destination<'_>) -> Option<Addition> {
    if pod.skips_scheduler() || !is_anything_described(to) {
        return None;
    }
    let view = View::idle(cluster).with(to.catalog);
    let fit = Fit::new(pod, &view);
    let demand = Demand::new(Copies::of(pod, 1), &fit, cluster, to);
    let counter = Counter {
        demand: &demand,
        view: &view,
        fit: &fit,
        wanted: 1,
        held: None,
    };
    counter
        .count(&demand.described_groups(), false)
        .additions
        .pop()
}

fn causes<'s>(fit: &Fit, pod: &Candidate, shape: &'s Shape) -> Vec<Cause<'s>> {
    let mut causes = Vec::new();
    fit.judge(pod, &shape.machine, &shape.load, &mut causes);
    causes
}

/// Karpenter removes empty nodes, and can spend what that frees on another type.
fn release_useless_nodes(groups: &mut [Group], counter: &Counter<'_>) {
    let mut causes = Vec::new();
    for group in groups
        .iter_mut()
        .filter(|it| it.name.source == Source::NodePool)
    {
        for (_, machine, load) in counter.view.among(group.members.iter().copied()) {
            if !counter
                .fit
                .judge(counter.demand.pod, machine, load, &mut causes)
            {
                group.limits.iter_mut().for_each(|it| it.release(machine));
            }
        }
    }
}

/// The groups none of whose nodes takes the pod, the nearest miss first.
fn refusing(groups: &[Group], counter: &Counter<'_>) -> Vec<(GroupName, Shape)> {
    let distance = |shape: &Shape| {
        let causes = causes(counter.fit, counter.demand.pod, shape);
        (causes.iter().any(Cause::is_unselected), causes.len())
    };
    let nearest = |group: &Group| {
        let shape = group.shapes.iter().min_by_key(|shape| distance(shape))?;
        (distance(shape).1 > 0).then(|| (group.name.clone(), shape.clone()))
    };
    let mut refusing: Vec<_> = groups.iter().filter_map(nearest).collect();
    refusing.sort_by_cached_key(|(_, shape)| distance(shape));
    refusing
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
    let is_open = |cause: &Cause<'_>| match cause {
        Cause::Device(_) => true,
        Cause::Volume(_) => has_other_zones,
        _ => false,
    };
    let hangs_on_claims = |shape: &Shape| {
        let causes = causes(counter.fit, counter.demand.pod, shape);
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
