//! What draining, removing or adding nodes would do. The changes are made on a copy of the cluster.

mod nodes;
mod scheduling_queue;

use crate::check::FileDecision;
use crate::pools::{CountedPool, SiteSnapshot};
use scheduling_queue::SchedulingQueue;
use slotwise_api::{Fate, NodeChanges, PodMove, PodRef, PoolChange, PoolSize, Verdict, WaitsFor};
use slotwise_cluster::{Cluster, Kind, Pod};
use slotwise_document::words;
use slotwise_engine::Destination;
use slotwise_engine::counts::PoolCounts;
use slotwise_engine::counts::gpus::PodGpus;
use slotwise_frontends::assumption::Assumption;
use std::rc::Rc;

#[derive(Default)]
pub struct PlanDecision {
    pub pools: Vec<PoolChange>,
    /// The evicted pods, by fate and then by name. Those that get no node come with the cause.
    pub displaced: Vec<(PodMove, Option<Unplaced>)>,
    /// The Pending pods that would start.
    pub unblocked: Vec<PodRef>,
    /// What admission assumes about the pods that get a node.
    pub pod_assumptions: Vec<Assumption>,
    pub conditions: Vec<PlanCondition>,
}

/// Why an evicted pod gets no node.
#[derive(Clone)]
pub enum Unplaced {
    NoController,
    /// The snapshot is of a version that does not say where running pods may run.
    OldSnapshot,
    HasDeviceClaims,
    UnreadableConstraints,
    /// The check of the pod that its controller would create.
    Checked(Rc<FileDecision>),
    /// This many different pods were explained before it.
    NotExplained(usize),
}

/// What a whole plan assumes.
#[derive(Clone, Copy)]
pub enum PlanCondition {
    NoDisruptionBudget,
    SchedulingOrder,
    NoRivalForNewRoom,
    NoNeedForNodeObjects,
}

pub enum PlanError {
    NoCluster {
        manager: Option<String>,
    },
    /// Each unknown name, with the most similar name of a node.
    UnknownNodes(Vec<(String, Option<String>)>),
    NodesInSeveralClusters,
    NodesInDifferentClusters,
    PodsNotLoaded,
    TooManyNewNodes {
        limit: i64,
    },
}

pub fn of(site: SiteSnapshot<'_>, changes: &NodeChanges) -> Result<PlanDecision, PlanError> {
    let (manager, before) = nodes::cluster_for(site, changes)?;
    if !before.knows_pods {
        return Err(PlanError::PodsNotLoaded);
    }
    let mut after = before.clone();
    // The pools' counts are current, so they need to follow only the plan's own changes.
    after.take_changes();
    let added = nodes::add(&changes.add, &mut after)?;
    let evicted = nodes::take_out(changes, &mut after);

    let mut plan = SchedulingQueue::new(site, manager, before, &mut after, added).run(&evicted);
    plan.displaced.sort_by(|(a, _), (b, _)| {
        (a.fate, &a.namespace, &a.name).cmp(&(b.fate, &b.namespace, &b.name))
    });
    plan.conditions = conditions(&plan, changes, before);
    let made = after.take_changes();
    let destination = Destination::new(site.settings, manager, Some(&after));
    for pool in site.counted_in(manager).filter(|it| it.counts.is_decided()) {
        if let Some(state) = site.pool_set.pools.get(pool.index)
            && let Some(counts) = state.counts_after(&after, made.as_ref(), destination)
        {
            plan.pools.push(pool_change(pool, &counts, &after));
        }
    }
    Ok(plan)
}

impl PlanDecision {
    pub fn count(&self, fate: Fate) -> usize {
        self.displaced
            .iter()
            .filter(|(pod, _)| pod.fate == fate)
            .count()
    }
}

impl Unplaced {
    fn fate(&self) -> Fate {
        let decision = match self {
            Unplaced::NoController => return Fate::Lost,
            Unplaced::NotExplained(_) => return Fate::Pending,
            Unplaced::OldSnapshot | Unplaced::HasDeviceClaims | Unplaced::UnreadableConstraints => {
                return Fate::Unknown;
            }
            Unplaced::Checked(check) => &check.decision,
        };
        match decision.verdict() {
            Verdict::Fits | Verdict::Valid => Fate::Unknown,
            _ if decision.waits_for().contains(&WaitsFor::Preemption) => Fate::Preempts,
            _ if decision.waits_for().contains(&WaitsFor::ScaleUp) => Fate::ScaleUp,
            _ => Fate::Pending,
        }
    }
}

pub(crate) fn moved(manager: &str, cluster: &Cluster, pod: &Pod, to: String) -> PodMove {
    let gpus = PodGpus::of(pod, cluster);
    PodMove {
        manager: manager.to_owned(),
        namespace: pod.namespace.clone(),
        name: pod.name.clone(),
        gpus: gpus.total(),
        other_devices: gpus.other_devices(),
        from: pod.node_name.clone(),
        to: Some(to),
        fate: Fate::Moves,
        reason: String::new(),
        budget: None,
        ends_with: Vec::new(),
        lost_data: Vec::new(),
        retry: None,
        preempted_by: None,
    }
}

fn conditions(plan: &PlanDecision, changes: &NodeChanges, cluster: &Cluster) -> Vec<PlanCondition> {
    let placed = plan.count(Fate::Moves) + plan.unblocked.len();
    let making_room = plan.count(Fate::Preempts) + plan.count(Fate::ScaleUp);
    let mut conditions = Vec::new();
    if !plan.displaced.is_empty() {
        conditions.push(PlanCondition::NoDisruptionBudget);
    }
    if placed > 0 && placed + making_room + plan.count(Fate::Pending) > 1 {
        conditions.push(PlanCondition::SchedulingOrder);
    }
    if making_room > 0 {
        conditions.push(PlanCondition::NoRivalForNewRoom);
    }
    let objects = cluster.stores();
    if !changes.add.is_empty()
        && (objects.has_any(Kind::ResourceSlice) || objects.has_any(Kind::CSINode))
    {
        conditions.push(PlanCondition::NoNeedForNodeObjects);
    }
    conditions
}

fn pool_change(pool: CountedPool<'_>, counts: &PoolCounts, cluster: &Cluster) -> PoolChange {
    let size = |counts: &PoolCounts| PoolSize {
        nodes: counts.members.len(),
        slots: Some(counts.slots),
    };
    let (before, after) = (size(pool.counts), size(counts));
    let gained = nodes_only_in(counts, cluster, pool.counts);
    let lost = nodes_only_in(pool.counts, pool.cluster, counts);
    PoolChange {
        manager: pool.definition.manager.clone(),
        name: pool.definition.name.clone(),
        label: pool.label.to_owned(),
        changed: before != after || !gained.is_empty() || !lost.is_empty(),
        before: Some(before),
        after: Some(after),
        gained,
        lost,
    }
}

/// Nodes are added before any is removed, so an index means the same node in both counts.
fn nodes_only_in(counts: &PoolCounts, cluster: &Cluster, other: &PoolCounts) -> Vec<String> {
    let own = counts
        .indexes()
        .filter(|index| other.member(*index).is_none());
    let names = own.filter_map(|index| Some(cluster.node(index)?.name.as_str()));
    words::sorted(names)
        .into_iter()
        .map(str::to_owned)
        .collect()
}
