//! Gives every physical GPU one state. The summary and its details are both sums of the same portions.

mod agents;
mod node;
mod usual_pod;

pub use usual_pod::UsualSize;

use crate::pools::SiteSnapshot;
use crate::pools::device_plugin::{DevicePlugins, PluginState};
use crate::why::{self, Warnings};
use foldhash::HashMap;
use node::NodeGpus;
use slotwise_api::{GpuQuery, GpuState, GpuWorkload};
use slotwise_cluster::{Cluster, Kind, Node, Pod, Resource};
use std::collections::BTreeMap;

/// Less than this is an error of rounding.
const EPSILON: f64 = 1e-6;

/// Some GPUs of one node that are in the same state for the same cause.
pub struct Portion<'a> {
    pub manager: &'a str,
    pub node: &'a str,
    pub model: &'a str,
    pub gpus: f64,
    pub cause: StateCause<'a>,
}

#[derive(Clone)]
pub enum StateCause<'a> {
    Running(&'a Pod),
    NotRunning(&'a Pod),
    /// A ResourceClaim holds the device, and no pod on the node uses the claim.
    UnusedClaim,
    /// A task of Determined's agents. Empty if the master does not say which.
    Task(&'a str),
    Free,
    /// The node has too little of this resource for a pod of the usual size.
    TooLittle(Resource),
    /// The rest of a card that MIG has split.
    NotPartitioned,
    Cordoned,
    /// With the key of the taint.
    Tainted(&'a str),
    AgentDisabled,
    NotOffered(&'a Node),
    DeviceTainted,
}

impl<'a> StateCause<'a> {
    pub fn state(&self) -> GpuState {
        match self {
            StateCause::Running(_) | StateCause::Task(_) => GpuState::Working,
            StateCause::NotRunning(_) | StateCause::UnusedClaim => GpuState::Stuck,
            StateCause::Free => GpuState::Free,
            StateCause::TooLittle(_) | StateCause::NotPartitioned => GpuState::Stranded,
            StateCause::Cordoned | StateCause::Tainted(_) | StateCause::AgentDisabled => {
                GpuState::Offline
            }
            StateCause::NotOffered(_) | StateCause::DeviceTainted => GpuState::Unhealthy,
        }
    }

    pub fn pod(&self) -> Option<&'a Pod> {
        match self {
            StateCause::Running(pod) | StateCause::NotRunning(pod) => Some(pod),
            _ => None,
        }
    }
}

/// What the numbers of one cluster leave out, or cannot tell.
pub enum Gap {
    /// Neither nodes nor agents are loaded.
    NoNodes,
    NoPods,
    NoClaims,
    /// Pods have ResourceClaims on a GPU node that has no device plugin, and ResourceSlices are not loaded.
    NoSlices,
    /// This many nodes and pods cannot be read.
    Unreadable(usize),
    /// With the names of the nodes.
    UnknownCount(Vec<String>),
}

#[derive(Default)]
pub struct GpuStates<'a> {
    pub portions: Vec<Portion<'a>>,
    /// By model. It is the same in all clusters.
    pub usual_sizes: HashMap<&'a str, UsualSize>,
    pub gaps: Vec<(&'a str, Gap)>,
    /// The physical total of each manager and model, which is counted apart from the portions.
    pub installed: BTreeMap<(&'a str, &'a str), f64>,
}

/// Gives the states to `read`. They borrow from the clusters' inventories, which live only that long.
pub fn with_states<T>(site: SiteSnapshot<'_>, read: impl FnOnce(GpuStates<'_>) -> T) -> T {
    let inventories: Vec<_> = site
        .clusters()
        .map(|(_, cluster)| cluster.inventory())
        .collect();
    let mut states = GpuStates::default();
    let mut nodes = Vec::new();
    for ((manager, cluster), inventory) in site.clusters().zip(&inventories) {
        let first = nodes.len();
        node::add_all(manager, cluster, inventory, &mut nodes, &mut states);
        let own = nodes.get(first..).unwrap_or_default();
        states
            .gaps
            .extend(gaps(cluster, own).into_iter().map(|gap| (manager, gap)));
    }
    states.usual_sizes = usual_pod::by_model(&nodes, &states.portions);
    for node in &nodes {
        node.add_idle(&mut states);
    }
    agents::add(site, &mut states);
    if inventories.is_empty() && site.fleets.iter().next().is_none() {
        let manager = site.pool_set.managers.first();
        states
            .gaps
            .push((manager.map_or("", String::as_str), Gap::NoNodes));
    }
    read(states)
}

fn gaps(cluster: &Cluster, nodes: &[NodeGpus<'_>]) -> Vec<Gap> {
    let mut gaps = Vec::new();
    if !cluster.knows_pods {
        gaps.push(Gap::NoPods);
    }
    let inventory = cluster.inventory();
    let has_slices = |it: &NodeGpus<'_>| inventory.has_gpu_on(&it.node.name);
    if !cluster.stores().knows(Kind::ResourceClaim)
        && !inventory.devices.is_empty()
        && nodes.iter().any(has_slices)
    {
        gaps.push(Gap::NoClaims);
    }
    let has_only_claims =
        |it: &NodeGpus<'_>| !it.node.allocatable.has_gpu() && !it.usage.pods_with_claims.is_empty();
    if !cluster.stores().knows(Kind::ResourceSlice) && nodes.iter().any(has_only_claims) {
        gaps.push(Gap::NoSlices);
    }
    if let unreadable @ 1.. = cluster.unreadable().nodes.len() + cluster.unreadable().pods.len() {
        gaps.push(Gap::Unreadable(unreadable));
    }
    let uncertain = nodes.iter().filter(|node| node.is_uncertain);
    let uncertain: Vec<String> = uncertain.map(|it| it.node.name.clone()).collect();
    if !uncertain.is_empty() {
        gaps.push(Gap::UnknownCount(uncertain));
    }
    gaps
}

/// A portion, with what is known about its holder or its fault.
pub struct DetailedPortion<'a> {
    pub portion: Portion<'a>,
    pub workload: Option<GpuWorkload>,
    /// The reason code of a pod that is stuck.
    pub fault: Option<String>,
    pub plugin: Option<PluginState>,
}

pub fn details<'a>(
    site: SiteSnapshot<'a>,
    portions: Vec<Portion<'a>>,
    query: &GpuQuery,
) -> Vec<DetailedPortion<'a>> {
    let lookups = site
        .clusters()
        .map(|(manager, it)| (manager, (it, Warnings::new(it), DevicePlugins::new(it))));
    let mut lookups: HashMap<&str, _> = lookups.collect();
    let mut details = Vec::new();
    for portion in portions {
        let team = portion.cause.pod().map(|pod| &pod.namespace);
        if query
            .state
            .is_some_and(|state| state != portion.cause.state())
            || query
                .model
                .as_ref()
                .is_some_and(|model| model != portion.model)
            || (query.team.is_some() && query.team.as_ref() != team)
        {
            continue;
        }
        let workload = |namespace: &str, (kind, name): (&str, &str)| GpuWorkload {
            namespace: namespace.to_owned(),
            kind: kind.to_owned(),
            name: name.to_owned(),
        };
        let mut detail = DetailedPortion {
            portion,
            workload: None,
            fault: None,
            plugin: None,
        };
        match (
            &detail.portion.cause,
            lookups.get_mut(detail.portion.manager),
        ) {
            (StateCause::Task(task), _) if !task.is_empty() => {
                detail.workload = Some(workload("", ("Task", task)))
            }
            (StateCause::NotOffered(node), Some((_, _, plugins))) => {
                detail.plugin = plugins.state_on(node)
            }
            (
                &(StateCause::Running(pod) | StateCause::NotRunning(pod)),
                Some((cluster, warnings, _)),
            ) => {
                detail.workload = Some(workload(&pod.namespace, why::workload_of(cluster, pod)));
                detail.fault = pod.fault.as_ref().map(|fault| {
                    match warnings.latest(&pod.namespace, "Pod", &pod.name) {
                        Some(warning) if fault.is_starting() => warning.reason,
                        _ => fault.reason.as_str().to_owned(),
                    }
                });
            }
            _ => {}
        }
        details.push(detail);
    }
    details
}
