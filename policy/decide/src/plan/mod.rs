//! What draining, removing or adding nodes would do. The changes are made on a copy of the cluster.

mod cluster_copy;
mod commands;
mod effects;
mod nodes;
mod replacements;
mod risks;
pub mod rolling;
mod scheduling_queue;
mod simulation;
pub(crate) mod templates;

pub use commands::DrainCommand;
pub use effects::{Effects, FateCause, Risk};
pub use slotwise_engine::disruption::{
    ClaimDoubt, Doubt, Failure, Loss, Missing, QuotaRefusal, Refusal,
};

pub(crate) use replacements::assumptions_about;

use crate::pools::{CountedPool, SiteSnapshot};
use rolling::Rolling;
use simulation::Simulation;
use slotwise_api::{Fate, NodeChanges, PlanOutcome, PodMove, PoolChange, PoolSize};
use slotwise_cluster::{Cluster, Kind, Pod};
use slotwise_document::words;
use slotwise_engine::counts::PoolCounts;
use slotwise_engine::counts::gpus::PodGpus;
use slotwise_engine::{Destination, disruption};
use slotwise_frontends::assumption::Assumption;

#[derive(Default)]
pub struct PlanDecision {
    pub not_loaded: Vec<Missing>,
    /// With waves, what all of them do together.
    pub effects: Effects,
    pub rolling: Option<Rolling>,
    /// The nodes to drain or remove, in order of name.
    pub drain: DrainCommand,
    /// The nodes to delete. A node on which a pod is blocked is not deleted.
    pub remove: Vec<String>,
    pub uncordon: Vec<String>,
    pub pools: Vec<PoolChange>,
    /// What admission assumes about the pods that get a node.
    pub pod_assumptions: Vec<Assumption>,
    pub conditions: Vec<PlanCondition>,
}

/// What a whole plan assumes.
#[derive(Clone, Copy)]
pub enum PlanCondition {
    SamePods,
    JobPodsAreIndependent,
    SchedulingOrder,
    NoNeedForNodeObjects,
    /// Nodes are added while a pod with claims is Pending.
    NewNodesServeNoClaims,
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
    /// With the part that cannot be read.
    InvalidSelector(String),
    NothingSelected(String),
    NoGpuNodes,
    RollingWithAddOrRemove,
    DrainedAndUncordoned(String),
    TooManyNewNodes {
        limit: i64,
    },
}

pub fn of(site: SiteSnapshot<'_>, changes: &NodeChanges) -> Result<PlanDecision, PlanError> {
    let (manager, before) = nodes::cluster_for(site, changes)?;
    if !before.knows_pods {
        return Err(PlanError::PodsNotLoaded);
    }
    let drained = nodes::to_drain(changes, before)?;
    let mut plan = PlanDecision {
        drain: DrainCommand::of(&drained, before),
        uncordon: changes.uncordon.clone(),
        ..PlanDecision::default()
    };
    if !drained.is_empty() {
        plan.not_loaded = disruption::not_loaded(before);
    }

    let mut simulation = Simulation::new(site, manager, before);
    simulation.add(&changes.add)?;
    if changes.rolling {
        plan.effects = simulation.uncordon(&changes.uncordon);
        simulation.commit();
        let (rolling, effects) = rolling::of(&mut simulation, &drained);
        plan.effects.append(effects);
        plan.rolling = Some(rolling);
    } else {
        simulation.set_cordons(&changes.uncordon, false);
        plan.effects = simulation.drain(&drained);
        plan.remove = simulation.remove(&changes.remove);
        if let Some(risk) = simulation.volume_left_behind(&plan.remove) {
            plan.effects.risk = Some(risk);
        }
        simulation.explain(&mut plan.effects);
    }
    plan.conditions = conditions(&plan.effects, changes, before);
    plan.pod_assumptions = simulation.assumptions();

    let mut after = simulation.into_cluster();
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
    pub fn outcome(&self) -> PlanOutcome {
        let undrainable = self.rolling.iter().flat_map(|rolling| &rolling.undrainable);
        let mut outcomes: Vec<PlanOutcome> =
            undrainable.map(|(_, effects)| effects.outcome()).collect();
        outcomes.push(self.effects.outcome());
        if outcomes.contains(&PlanOutcome::Harmful) {
            PlanOutcome::Harmful
        } else if outcomes.contains(&PlanOutcome::Unknown) || !self.not_loaded.is_empty() {
            PlanOutcome::Unknown
        } else {
            PlanOutcome::Harmless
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

fn conditions(effects: &Effects, changes: &NodeChanges, cluster: &Cluster) -> Vec<PlanCondition> {
    let placed = effects.count(Fate::Moves) + effects.unblocked.len();
    let mut conditions = Vec::new();
    if effects.displaced.iter().any(|(pod, _)| pod.to.is_some()) {
        conditions.push(PlanCondition::SamePods);
    }
    if effects.displaced.iter().any(|(pod, _)| pod.retry.is_some()) {
        conditions.push(PlanCondition::JobPodsAreIndependent);
    }
    if placed > 0 && placed + effects.count(Fate::Pending) > 1 {
        conditions.push(PlanCondition::SchedulingOrder);
    }
    let objects = cluster.stores();
    if !changes.add.is_empty()
        && (objects.has_any(Kind::ResourceSlice) || objects.has_any(Kind::CSINode))
    {
        conditions.push(PlanCondition::NoNeedForNodeObjects);
    }
    if !changes.add.is_empty() && cluster.pending().any(|pod| pod.has_claims()) {
        conditions.push(PlanCondition::NewNodesServeNoClaims);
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
