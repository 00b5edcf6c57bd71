//! Chooses the Workloads that Kueue evicts to admit a workload, without fair sharing.
//!
//! Follows `classicalPreemptions` in Kueue 0.19.2, `pkg/scheduler/preemption/preemption.go`, and the package
//! `classical` beside it.

use super::flavor_assigner::{Assignment, GranularMode, Mode, Request};
use super::{NodeId, QueuedWorkload, Snapshot};
use slotwise_cluster::queue_index::{AdmittedWorkload, FlavorResource};
use slotwise_cluster::stores::queued_workloads::Workload;
use slotwise_cluster::stores::queues::ClusterQueue;
use std::cmp::Reverse;
use std::sync::Arc;

#[derive(Clone)]
pub(super) struct Target {
    pub queue: NodeId,
    pub admitted: Arc<AdmittedWorkload>,
}

/// Where a candidate comes from. Kueue evicts in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    /// The candidate borrows quota that the workload's own subtree needs back.
    HierarchicalReclaim,
    OtherQueue,
    SameQueue,
}

struct Candidate {
    target: Target,
    origin: Origin,
    /// The lowest cohort that has both the workload and the candidate below it.
    common_cohort: NodeId,
}

/// What must fit after the evictions.
#[derive(Clone, Copy)]
struct Goal<'g, 'a> {
    request: Request<'g, 'a>,
    quota: &'g [(FlavorResource, i64)],
    needs_preemption: &'g [FlavorResource],
    /// The pods must also fit in their topologies.
    assignment: Option<&'g Assignment<'a>>,
}

pub(super) fn may_borrow_by_preemption(queue: &ClusterQueue) -> bool {
    is_on(&queue.spec.preemption.borrow_within_cohort.policy)
}

fn is_on(policy: &str) -> bool {
    !matches!(policy, "" | "Never")
}

/// Follows `SatisfiesPreemptionPolicy`.
fn policy_allows(policy: &str, workload: &QueuedWorkload, candidate: &Workload) -> bool {
    let is_lower = candidate.spec.priority < workload.priority;
    let is_newer = |own: &String| own.as_str() < candidate.queued_at();
    match policy {
        "LowerPriority" => is_lower,
        "LowerOrNewerEqualPriority" if candidate.spec.priority == workload.priority => {
            workload.queued_at.as_ref().is_some_and(is_newer)
        }
        "LowerOrNewerEqualPriority" => is_lower,
        _ => policy == "Any",
    }
}

/// Follows `NewCandidateIterator` and `CandidatesOrdering`.
fn eviction_order(candidate: &Candidate) -> impl Ord {
    let workload = &candidate.target.admitted.workload;
    let is_evicted = workload.condition("Evicted", "True").is_some();
    let reserved_at = workload
        .condition("QuotaReserved", "True")
        .map(|it| &it.since);
    let age = (reserved_at.is_some(), Reverse(reserved_at));
    (
        !is_evicted,
        candidate.origin,
        workload.spec.priority,
        age,
        &workload.metadata.uid,
    )
}

impl<'a> Snapshot<'a> {
    /// The Workloads to evict. The list is empty if no evictions make the assignment fit.
    pub(super) fn preemption_targets(
        &mut self,
        request: Request<'_, 'a>,
        assignment: &Assignment<'a>,
    ) -> Vec<Target> {
        self.find_targets(Goal {
            request,
            quota: &assignment.usage.quota,
            needs_preemption: &assignment.needs_preemption,
            assignment: Some(assignment),
        })
    }

    /// How one resource of one flavor could be freed. Follows `SimulatePreemption`, in `preemption_oracle.go`.
    pub(super) fn simulate_preemption(
        &mut self,
        request: Request<'_, 'a>,
        key: &FlavorResource,
        amount: i64,
    ) -> GranularMode {
        let targets = self.find_targets(Goal {
            request,
            quota: &[(key.clone(), amount)],
            needs_preemption: std::slice::from_ref(key),
            assignment: None,
        });
        self.remove_targets(&targets);
        let (borrowing_level, _) = self.tree.borrowing_level(request.id, key, amount);
        self.restore_targets(&targets);
        let mode = if targets.is_empty() {
            Mode::NoCandidates
        } else if targets.iter().any(|target| target.queue == request.id) {
            Mode::Preempt
        } else {
            Mode::Reclaim
        };
        GranularMode {
            mode,
            borrowing_level,
        }
    }

    pub(super) fn remove_targets(&mut self, targets: &[Target]) {
        for target in targets {
            self.remove_workload(target.queue, &target.admitted);
        }
    }

    pub(super) fn restore_targets(&mut self, targets: &[Target]) {
        for target in targets {
            self.restore_workload(target.queue, &target.admitted);
        }
    }

    fn find_targets(&mut self, goal: Goal<'_, 'a>) -> Vec<Target> {
        let candidates = self.candidates(goal);
        for &may_borrow in self.attempts(goal, &candidates) {
            let mut targets = Vec::new();
            for candidate in &candidates {
                if !self.may_evict(goal, candidate, may_borrow) {
                    continue;
                }
                self.remove_workload(candidate.target.queue, &candidate.target.admitted);
                targets.push(candidate.target.clone());
                if self.fits(goal, may_borrow) {
                    self.spare_needless_targets(goal, may_borrow, &mut targets);
                    self.restore_targets(&targets);
                    return targets;
                }
            }
            self.restore_targets(&targets);
        }
        Vec::new()
    }

    /// For each attempt, whether the workload may borrow.
    fn attempts(&self, goal: Goal<'_, 'a>, candidates: &[Candidate]) -> &'static [bool] {
        let has = |origin| candidates.iter().any(|it| it.origin == origin);
        let may_not_borrow = !may_borrow_by_preemption(goal.request.queue);
        let is_under_nominal = goal.needs_preemption.iter().all(|key| {
            let account = self.tree.account(goal.request.id, key);
            account.usage < account.nominal
        });
        let has_other_queues = has(Origin::HierarchicalReclaim) || has(Origin::OtherQueue);
        if !has_other_queues || (may_not_borrow && !is_under_nominal) {
            &[true]
        } else if may_not_borrow && !has(Origin::HierarchicalReclaim) {
            &[false, true]
        } else {
            &[true, false]
        }
    }

    /// Follows `fillBackWorkloads`. The last target is always needed.
    fn spare_needless_targets(
        &mut self,
        goal: Goal<'_, 'a>,
        may_borrow: bool,
        targets: &mut Vec<Target>,
    ) {
        for position in (0..targets.len().saturating_sub(1)).rev() {
            let Some(Target { queue, admitted }) = targets.get(position) else {
                continue;
            };
            self.restore_workload(*queue, admitted);
            if self.fits(goal, may_borrow) {
                targets.swap_remove(position);
            } else {
                self.remove_workload(*queue, admitted);
            }
        }
    }

    fn fits(&mut self, goal: Goal<'_, 'a>, may_borrow: bool) -> bool {
        let queue = goal.request.id;
        let has_quota = goal.quota.iter().all(|(key, amount)| {
            (may_borrow || !self.tree.account(queue, key).borrows_with(*amount))
                && *amount <= self.tree.available(queue, key)
        });
        has_quota
            && goal
                .assignment
                .is_none_or(|it| self.fits_topologies(goal.request, it))
    }

    /// Follows `candidateIsValid`. Another queue gives up only what it borrows.
    fn may_evict(&self, goal: Goal<'_, 'a>, candidate: &Candidate, may_borrow: bool) -> bool {
        if candidate.origin == Origin::SameQueue {
            return true;
        }
        if may_borrow && candidate.origin == Origin::OtherQueue {
            let Request {
                queue, workload, ..
            } = goal.request;
            let priority = candidate.target.admitted.workload.spec.priority;
            let threshold = queue.spec.preemption.borrow_within_cohort.max_priority;
            if !may_borrow_by_preemption(queue)
                || priority >= workload.priority
                || threshold.is_some_and(|threshold| priority > threshold)
            {
                return false;
            }
        }
        let path = self.tree.path_to_root(candidate.target.queue);
        let mut below = path.take_while(|id| *id != candidate.common_cohort);
        below.all(|id| !self.tree.is_within_nominal(id, goal.needs_preemption))
    }

    /// Follows `collectCandidatesForHierarchicalReclaim`.
    fn candidates(&self, goal: Goal<'_, 'a>) -> Vec<Candidate> {
        let own = goal.request.id;
        let mut candidates = Vec::new();
        self.add_candidates(goal, own, Origin::SameQueue, own, &mut candidates);
        let may_reclaim = is_on(&goal.request.queue.spec.preemption.reclaim_within_cohort);
        let (mut remaining, mut origin) = (goal.quota.to_vec(), Origin::OtherQueue);
        let mut subtree = own;
        while may_reclaim && let Some(cohort) = self.tree.parent(subtree) {
            let mut fits_in_subtree = true;
            for (key, amount) in &mut remaining {
                let account = self.tree.account(subtree, key);
                fits_in_subtree &= !account.borrows_with(*amount);
                *amount = (*amount - account.local_available()).max(0);
            }
            if fits_in_subtree {
                origin = Origin::HierarchicalReclaim;
            }
            let mut unvisited = self.tree.children(cohort).to_vec();
            while let Some(id) = unvisited.pop() {
                if id != subtree && !self.tree.is_within_nominal(id, goal.needs_preemption) {
                    unvisited.extend_from_slice(self.tree.children(id));
                    self.add_candidates(goal, id, origin, cohort, &mut candidates);
                }
            }
            subtree = cohort;
        }
        candidates.sort_by(|a, b| eviction_order(a).cmp(&eviction_order(b)));
        candidates
    }

    fn add_candidates(
        &self,
        goal: Goal<'_, 'a>,
        queue: NodeId,
        origin: Origin,
        common_cohort: NodeId,
        candidates: &mut Vec<Candidate>,
    ) {
        let preemption = &goal.request.queue.spec.preemption;
        let policy = match origin {
            Origin::SameQueue => &preemption.within_cluster_queue,
            _ => &preemption.reclaim_within_cohort,
        };
        // An inactive ClusterQueue is not in Kueue's snapshot, although its usage counts.
        if !is_on(policy)
            || self.tree.queue_of(queue).is_none()
            || (origin != Origin::SameQueue && self.why_inactive(queue).is_some())
        {
            return;
        }
        for admitted in self.admitted(queue) {
            let mut needed = goal.needs_preemption.iter();
            if policy_allows(policy, goal.request.workload, &admitted.workload)
                && needed.any(|key| admitted.usage.quota_of(key).is_some())
            {
                let target = Target {
                    queue,
                    admitted: admitted.clone(),
                };
                candidates.push(Candidate {
                    target,
                    origin,
                    common_cohort,
                });
            }
        }
    }
}
