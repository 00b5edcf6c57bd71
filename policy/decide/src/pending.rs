//! Why a pod of the cluster has no node. Every view that explains a Pending pod asks here.

use crate::Decision;
use crate::assumption::Condition;
use crate::cause::{Cause, Never, Unknown, Wait};
use crate::check::{self, Detail, FileDecision};
use crate::pools::{CountedPool, PoolSource, SiteSnapshot};
use crate::why::{self, Fault};
use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use slotwise_api::{PodState, StoredPod, Verdict, WaitsFor};
use slotwise_cluster::conventions::POOL_LABEL;
use slotwise_cluster::equivalence::EquivalenceKeys;
use slotwise_cluster::{Cluster, Pod};
use slotwise_engine::Destination;
use std::rc::Rc;

/// Each pod that differs from all pods before it costs as much as one check.
pub const MAX_DIFFERENT_PODS: usize = 1000;

pub struct PendingPod<'a> {
    pub pod: &'a Pod,
    /// The check, which equivalent pods share. `None` past `MAX_DIFFERENT_PODS`.
    pub check: Option<Rc<FileDecision>>,
    /// The check's decision, corrected by what the scheduler said about this pod.
    pub decision: Decision,
    /// The indexes of the pools whose slots the pod requests. Equivalent pods share the list.
    pub pools: Rc<[usize]>,
}

/// What is known about a pod that was asked for by name.
pub enum PodAnswer {
    Pending(Box<FileDecision>),
    /// The pod is bound to a node, and does not run there.
    Stuck(Decision, Box<Fault>),
    /// The pod runs on a node, has ended, or is being deleted.
    NotPending(Decision),
}

impl PendingPod<'_> {
    /// The pod's `creationTimestamp`.
    pub fn since(&self) -> Option<&str> {
        let info = self.pod.pending_info.as_ref()?;
        Some(info.created_at.as_str()).filter(|time| !time.is_empty())
    }
}

/// The pods that every view counts as Pending. The scheduler skips a pod that is being deleted.
pub fn pods(cluster: &Cluster) -> impl Iterator<Item = &Pod> {
    cluster.pending().filter(|pod| !pod.terminating)
}

/// The Pending pods of one cluster, those that request GPUs first. With `only_in`, those of one pool.
pub fn of_cluster<'a>(
    site: SiteSnapshot<'_>,
    manager: &str,
    cluster: &'a Cluster,
    only_in: Option<usize>,
) -> Vec<PendingPod<'a>> {
    let mut pods: Vec<&Pod> = pods(cluster).collect();
    if pods.is_empty() {
        return Vec::new();
    }
    pods.sort_by_key(|pod| (!pod.requests.has_gpu(), &pod.namespace, &pod.name));
    let destination = Destination::new(site.settings, manager, Some(cluster));
    let keys = EquivalenceKeys::new(cluster);
    let groups: Vec<String> = pods.iter().map(|pod| keys.group_of(pod)).collect();
    let mut members: HashMap<&str, Vec<&Pod>> = HashMap::default();
    for (group, pod) in groups.iter().zip(&pods) {
        members.entry(group).or_default().push(pod);
    }
    let mut pools_by_key: HashMap<&str, Rc<[usize]>> = HashMap::default();
    let mut checks_by_key: HashMap<&str, Rc<FileDecision>> = HashMap::default();
    let mut found = Vec::new();
    for (key, pod) in groups.iter().map(String::as_str).zip(pods) {
        if pools_by_key.len() < MAX_DIFFERENT_PODS && !pools_by_key.contains_key(key) {
            let pools = pools_of(site, destination, pod);
            if only_in.is_none_or(|index| pools.contains(&index)) {
                let mut alike = members.get(key).into_iter().flatten();
                let example = Pod {
                    stands_for_group: alike.any(|other| {
                        other.mounts != pod.mounts || other.device_claims != pod.device_claims
                    }),
                    ..pod.clone()
                };
                let check = check::stored_pod(site, destination, &example, Detail::DecisionOnly);
                checks_by_key.insert(key, Rc::new(check));
            }
            pools_by_key.insert(key, pools.into());
        }
        let pools = match pools_by_key.get(key) {
            Some(pools) => pools.clone(),
            // Past the limit no node is tried, so the pod is listed under every pool whose slots it requests.
            None => requested_pools(site, manager, pod, &|_| true).into(),
        };
        if only_in.is_some_and(|index| !pools.contains(&index)) {
            continue;
        }
        let check = checks_by_key.get(key).cloned();
        let decision = match &check {
            Some(check) => with_scheduler_message(&check.decision, pod),
            None => Decision::because(Cause::Unknown(Unknown::TooManyPendingPods(
                MAX_DIFFERENT_PODS,
            ))),
        };
        found.push(PendingPod {
            pod,
            check,
            decision,
            pools,
        });
    }
    found
}

/// Without `manager`, the first cluster that has the pod answers.
pub fn one(
    site: SiteSnapshot<'_>,
    namespace: &str,
    name: &str,
    manager: Option<&str>,
) -> Option<(StoredPod, PodAnswer)> {
    let mut clusters = site
        .clusters()
        .filter(|(owner, _)| manager.is_none_or(|it| it == *owner));
    let (owner, cluster, pod) = clusters
        .find_map(|(owner, cluster)| Some((owner, cluster, cluster.pod(namespace, name)?)))?;
    let because = |why| PodAnswer::NotPending(Decision::because(Cause::Unknown(why)));
    let (state, answer) = if pod.ended {
        (PodState::Ended, because(Unknown::PodEnded))
    } else if pod.terminating {
        (PodState::Terminating, because(Unknown::PodTerminating))
    } else if let Some(fault) = why::stuck_pod(cluster, pod).map(Box::new) {
        let cause = if fault.may_be_starting {
            Cause::Unknown(Unknown::PodNotStarted)
        } else {
            Cause::Never(Never::Stuck(fault.clone()))
        };
        (
            PodState::Bound,
            PodAnswer::Stuck(Decision::because(cause), fault),
        )
    } else if pod.constraints.is_none() {
        let decision = Decision::new(Vec::new(), Vec::new(), Vec::new());
        (PodState::Bound, PodAnswer::NotPending(decision))
    } else {
        let check = check_in_full(site, owner, pod);
        (PodState::Pending, PodAnswer::Pending(Box::new(check)))
    };
    let stored = StoredPod {
        manager: owner.to_owned(),
        state,
        node: Some(pod.node_name.clone()).filter(|name| !name.is_empty()),
    };
    Some((stored, answer))
}

/// Also finds every node's answer, and the running pods to move.
pub(crate) fn check_in_full(site: SiteSnapshot<'_>, manager: &str, pod: &Pod) -> FileDecision {
    let mut check = check::stored_pod(site, site.destination(manager), pod, Detail::NodesAndMoves);
    check.decision = with_scheduler_message(&check.decision, pod);
    for workload in &mut check.workloads {
        workload.decision = with_scheduler_message(&workload.decision, pod);
    }
    check
}

/// A pod for which Slotwise finds room is still Pending, so its decision is never a plain `fits`.
pub(crate) fn with_scheduler_message(decision: &Decision, pod: &Pod) -> Decision {
    let message = pod.pending_info.as_ref().map_or("", |info| &info.message);
    let could_preempt =
        decision.waits_for() == [WaitsFor::Preemption] && pod.nominated_node.is_empty();
    let (mut causes, mut assumptions) = (Vec::new(), Vec::new());
    if decision.verdict() == Verdict::Fits && message.is_empty() {
        assumptions.push(Condition::PodIsNew.anywhere());
    } else if decision.verdict() == Verdict::Fits {
        causes.push(Cause::Unknown(Unknown::SchedulerDisagrees(
            message.to_owned(),
        )));
    } else if could_preempt && !message.is_empty() {
        causes.push(Cause::Waits(Wait::PreemptionNotStarted(message.to_owned())));
    }
    decision.with(causes, assumptions)
}

/// The configured pool that the pod's label names. Otherwise, the pools that have its kind of slot on a node that matches it.
fn pools_of(site: SiteSnapshot<'_>, destination: Destination<'_>, pod: &Pod) -> Vec<usize> {
    let pod_info = destination.stored_pod(pod.clone());
    let nodes = destination
        .cluster
        .into_iter()
        .flat_map(Cluster::nodes_with_usage);
    let matching: FixedBitSet = nodes
        .filter(|(_, node, _)| pod_info.belongs_on(node))
        .map(|(index, ..)| index)
        .collect();
    requested_pools(site, destination.manager, pod, &|index| {
        matching.contains(index)
    })
}

fn requested_pools(
    site: SiteSnapshot<'_>,
    manager: &str,
    pod: &Pod,
    matches_node: &dyn Fn(usize) -> bool,
) -> Vec<usize> {
    let is_requested = |pool: &CountedPool<'_>| match pod.labels.value(POOL_LABEL) {
        Some(name) if pool.source != PoolSource::NodeGroups => name == pool.definition.name,
        _ => pool.counts.slots_of(pod) > 0.0 && pool.counts.indexes().any(matches_node),
    };
    let pools = site.counted_in(manager).filter(is_requested);
    pools.map(|pool| pool.index).collect()
}
