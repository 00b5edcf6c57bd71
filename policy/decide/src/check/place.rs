//! Places admitted workloads on their clusters, where they compete for the same nodes.

use super::agents::AgentPlacer;
use super::entry::{Admitted, Entry};
use super::queue::Kueue;
use super::{Detail, PodSetDecision, task};
use crate::Decision;
use crate::cause::{Cause, Never, Wait};
use crate::evidence::{Placed, nodes};
use crate::kueue::{KueueWait, QueueOutcome};
use crate::moves;
use crate::pools::SiteSnapshot;
use crate::site_notes;
use slotwise_api::{PoolRef, Verdict, WaitsFor};
use slotwise_cluster::stores::ObjectStores;
use slotwise_cluster::{Cluster, Pod};
use slotwise_engine::Destination;
use slotwise_engine::placement::{Placer, PodGroup, Replicas, order, rollout};
use slotwise_engine::scheduling::PodInfo;
use slotwise_frontends::submission::{Lifetime, PodSet, Strategy, Workload};
use std::sync::Arc;

/// Decides the pod sets of each entry. `own` are the objects that are applied along with them.
pub fn all(site: SiteSnapshot<'_>, own: &ObjectStores, entries: &mut [&mut Entry], detail: Detail) {
    let mut by_manager: Vec<(String, Vec<&mut Entry>)> = Vec::new();
    let mut agents = AgentPlacer::new(site);
    for entry in entries {
        if let Some(index) = entry.submission.route.pool
            && let Some(pool) = site.pool_set.pools.get(index)
        {
            let name = PoolRef {
                manager: pool.definition.manager.clone(),
                name: pool.definition.name.clone(),
            };
            entry.pool = Some((name, pool.label.clone()));
            if pool.definition.agents.is_some() {
                agents.place(entry, index);
                continue;
            }
        }
        if let Some(why) = entry.submission.never.take() {
            let decision = Decision::because(Cause::Never(Never::NotScheduled(why)));
            entry.pod_sets.push(PodSetDecision::new(decision));
            continue;
        }
        let manager = entry.manager_in(site);
        match by_manager.iter_mut().find(|(known, _)| *known == manager) {
            Some((_, entries)) => entries.push(entry),
            None => by_manager.push((manager, vec![entry])),
        }
    }
    for (manager, entries) in &mut by_manager {
        on_one_cluster(site, site.destination(manager).with(own), entries, detail);
    }
}

pub fn on_one_cluster(
    site: SiteSnapshot<'_>,
    destination: Destination<'_>,
    entries: &mut [&mut Entry],
    detail: Detail,
) {
    // Hooks run after the chart's workloads, or alone. A workload of a foreign kind may never run.
    entries.sort_by_key(|entry| {
        let is_outside_install = entry.hook.map(|hook| hook.only_by.is_some());
        (entry.is_foreign, is_outside_install)
    });
    let mut kueue = Kueue::new(destination);
    let admitted: Vec<Option<Admitted<'_>>> = entries
        .iter_mut()
        .map(|entry| entry.admit(destination, &mut kueue))
        .collect();
    let Some(cluster) = destination.cluster else {
        return;
    };
    let mut leaving = Vec::new();
    for workload in admitted.iter().flatten() {
        leaving.extend_from_slice(&workload.old_pods);
    }
    let mut evaluator = Evaluator {
        site,
        cluster,
        destination,
        detail,
        placer: Placer::new(cluster, destination, &leaving),
        leaving: &leaving,
    };
    let looks_for_moves = detail == Detail::NodesAndMoves && entries.len() == 1;
    for position in placement_order(entries, &admitted, cluster) {
        let (Some(entry), Some(Some(admitted))) =
            (entries.get_mut(position), admitted.get(position))
        else {
            continue;
        };
        entry.pod_sets = evaluator.decide(entry, admitted);
        if looks_for_moves {
            evaluator.add_moves(entry, admitted);
        }
        let mut verdicts = entry
            .pod_sets
            .iter()
            .map(|set| set.decision.if_assumptions_hold());
        if verdicts.all(|verdict| verdict != Verdict::Never) {
            entry.notes.extend(task::stuck_checkpoint_gc(site, entry));
        }
    }
}

/// Hooks and workloads of foreign kinds keep their places at the end, and no workload counts on their pods.
fn placement_order(
    entries: &[&mut Entry],
    admitted: &[Option<Admitted<'_>>],
    cluster: &Cluster,
) -> Vec<usize> {
    let mut workloads: Vec<Vec<&PodInfo>> = Vec::new();
    for (entry, admitted) in entries.iter().zip(admitted) {
        workloads.push(match admitted {
            Some(admitted) if !entry.is_foreign && entry.hook.is_none() => {
                admitted.pods.iter().map(|(pod, _)| pod).collect()
            }
            _ => Vec::new(),
        });
    }
    order::by_affinity(&workloads, cluster)
}

/// One cluster, with the workloads that have been placed on it so far.
struct Evaluator<'s, 'a> {
    site: SiteSnapshot<'a>,
    cluster: &'a Cluster,
    destination: Destination<'a>,
    detail: Detail,
    placer: Placer<'s, 'a>,
    /// The running pods that the workloads replace.
    leaving: &'s [Arc<Pod>],
}

impl<'s> Evaluator<'s, '_> {
    /// One decision for each pod set, in the workload's order.
    fn decide(&mut self, entry: &Entry, admitted: &'s Admitted<'_>) -> Vec<PodSetDecision> {
        let workload = &entry.submission.workload;
        let pool = entry
            .submission
            .route
            .pool
            .and_then(|index| self.site.pool_set.pools.get(index));
        let slot = pool.and_then(|pool| Some(&pool.counts.as_ref()?.slot));
        let mut decisions = Vec::new();
        for (order, stage) in stages(workload).into_iter().enumerate() {
            let mut members = Vec::new();
            let mut group = Vec::new();
            for (position, (set, (pod, admission))) in
                workload.pod_sets.iter().zip(&admitted.pods).enumerate()
            {
                if set.stage == stage {
                    members.push((position, set, pod, admission));
                    group.push(replicas(set, pod));
                }
            }
            let pod_group = PodGroup {
                sets: &group,
                ends: workload.lifetime == Lifetime::Ends || entry.hook.is_some(),
            };
            let placements = if entry.hook.is_some_and(|hook| !hook.runs_beside_the_chart) {
                Placer::new(self.cluster, self.destination, &admitted.old_pods).place(pod_group)
            } else if let Some(queue) = &entry.queue
                && !matches!(
                    queue.outcome,
                    QueueOutcome::Admitted | QueueOutcome::Waits(KueueWait::NotKnown)
                )
            {
                // Until Kueue admits the workload, it takes no room from other workloads.
                let leaving = [self.leaving, &queue.victim_pods].concat();
                Placer::new(self.cluster, self.destination, &leaving).place(pod_group)
            } else if entry.hook.is_some_and(|hook| hook.only_by.is_some()) {
                // An install does not create such a hook, so it takes no room from other workloads.
                self.placer.try_out(pod_group)
            } else if order == 0 {
                self.placer.place(pod_group)
            } else {
                // A later stage does not run yet, so it takes no room from other workloads.
                Placer::new(self.cluster, self.destination, self.leaving).place(pod_group)
            };
            let stall = match workload.update.as_ref().map(|update| &update.strategy) {
                Some(Strategy::Surges { by, .. }) => rollout::stall(
                    &group,
                    *by,
                    &admitted.old_pods,
                    self.cluster,
                    self.destination,
                ),
                _ => None,
            };
            for ((position, set, pod, admission), placement) in members.into_iter().zip(&placements)
            {
                let queue = entry.queue.as_ref();
                let domains = queue.and_then(|queue| queue.domains.get(position));
                let placed = Placed {
                    workload,
                    set,
                    pod,
                    admission,
                    slot,
                    cluster: self.cluster,
                    destination: self.destination,
                    replaced_pods: admitted.old_pods.len(),
                    leaving: self.leaving,
                    queue,
                    domains: domains.map_or(&[], Vec::as_slice),
                    stall,
                    placement,
                };
                decisions.push((position, self.decide_set(placed)));
            }
        }
        decisions.sort_by_key(|(position, _)| *position);
        decisions
            .into_iter()
            .map(|(_, decision)| decision)
            .collect()
    }

    fn decide_set(&self, placed: Placed<'_>) -> PodSetDecision {
        let (decision, notes) = placed.decide();
        let mut decided = PodSetDecision {
            notes,
            mutations: placed.admission.mutations.clone(),
            open_nodes: placed.placement.now.passed.len(),
            replaced_pods: placed.replaced_pods,
            nodes_without_room: nodes::without_room_for_daemon(placed),
            kinds_not_loaded: placed
                .has_pods()
                .then(|| site_notes::kinds_not_loaded(self.cluster)),
            ..PodSetDecision::new(decision)
        };
        if self.detail >= Detail::Nodes {
            decided.nodes = nodes::results(placed);
        }
        decided
    }

    /// Looks for running pods to move, if the workload is one pod set that waits only for room on nodes.
    fn add_moves(&self, entry: &mut Entry, admitted: &Admitted<'_>) {
        let ([set], [(pod, _)], [decided]) = (
            entry.submission.workload.pod_sets.as_slice(),
            admitted.pods.as_slice(),
            entry.pod_sets.as_mut_slice(),
        ) else {
            return;
        };
        let waits_for = decided.decision.waits_for();
        let is_about_nodes = |wait: &WaitsFor| {
            matches!(
                wait,
                WaitsFor::Capacity | WaitsFor::Node | WaitsFor::ScaleUp
            )
        };
        if !waits_for.contains(&WaitsFor::Capacity) || !waits_for.iter().all(is_about_nodes) {
            return;
        }
        // The scheduler is already making room for such a pod.
        if let [Cause::Waits(Wait::TerminatingVictims { .. })] = decided.decision.causes() {
            return;
        }
        let view = self.placer.view_without_the_file();
        decided.moves = Some(moves::find(replicas(set, pod), view, self.destination));
    }
}

fn stages(workload: &Workload) -> Vec<usize> {
    let mut stages: Vec<usize> = workload.pod_sets.iter().map(|set| set.stage).collect();
    stages.sort_unstable();
    stages.dedup();
    stages
}

fn replicas<'s>(set: &PodSet, pod: &'s PodInfo) -> Replicas<'s> {
    // One pod is tried even for a DaemonSet that selects no node, so that the user is told why.
    let count = if pod.is_one_per_node {
        set.count.max(1)
    } else {
        set.count
    };
    Replicas {
        pod,
        count,
        least: set.least.unwrap_or(count).min(count),
    }
}
