//! Takes one workload through Kueue's scheduling cycles, until Kueue admits it or sets it aside.
//!
//! Follows Kueue 0.19.2, `pkg/scheduler/scheduler.go`, and `RequeueIfNotPresent` in `pkg/cache/queue/cluster_queue.go`.

use super::flavor_assigner::{
    Assignment, Mode, NextFlavors, RejectedFlavor, Request, Unassignable,
};
use super::preemption::Target;
use super::queue_state::selects_namespace;
use super::{NodeId, QueuedWorkload, Snapshot};
use slotwise_cluster::queue_index::{AdmittedWorkload, Usage};
use slotwise_cluster::stores::queued_workloads::Workload;
use std::sync::Arc;

/// After its victims are gone, Kueue judges a workload afresh, and may evict more.
const MAX_PREEMPTION_ROUNDS: usize = 8;
/// With several resource groups, the attempts may go round without end.
const MAX_ATTEMPTS: usize = 256;

pub struct Admitted<'a> {
    pub assignment: Assignment<'a>,
    /// The Workloads that Kueue evicts first.
    pub victims: Vec<Arc<AdmittedWorkload>>,
}

#[derive(Default)]
pub struct NotAdmitted {
    /// Why each flavor that was tried does not take the workload.
    pub rejections: Vec<RejectedFlavor>,
    /// With the position of the pod set.
    pub unassignable: Option<(usize, Unassignable)>,
    /// The queue is StrictFIFO, and Kueue does not look past the first pending Workload.
    pub is_behind_head: bool,
    /// The head of another StrictFIFO queue keeps what this workload needs for itself.
    pub reserved_for: Option<Arc<Workload>>,
}

/// What the head of a StrictFIFO queue keeps from the workloads after it in a scheduling cycle.
pub(super) struct Reservation {
    pub queue: NodeId,
    head: Arc<Workload>,
    pub usage: Usage,
    /// `None` if the head fits. The head then holds its quota between cycles too, whatever the order in a cycle.
    borrowing_level: Option<usize>,
}

impl Reservation {
    /// Whether a cycle takes the head before a workload that borrows at this level.
    pub fn outranks(&self, workload: &QueuedWorkload, borrowing_level: usize) -> bool {
        match self.borrowing_level.cmp(&Some(borrowing_level)) {
            std::cmp::Ordering::Equal => workload.is_behind(&self.head),
            order => order.is_lt(),
        }
    }
}

fn is_viable(assignment: &Assignment<'_>, targets: &[Target]) -> bool {
    assignment.mode == Mode::Fit || !targets.is_empty()
}

impl<'a> Snapshot<'a> {
    /// Predicts what Kueue does with a workload in an active ClusterQueue. The snapshot stays as it is.
    pub fn submit(
        &mut self,
        queue: NodeId,
        workload: &QueuedWorkload,
    ) -> Result<Admitted<'a>, NotAdmitted> {
        let request = self
            .request(queue, workload)
            .ok_or_else(NotAdmitted::default)?;
        if request.queue.spec.is_strict_fifo() && self.count_ahead(queue, workload) > 0 {
            return Err(NotAdmitted {
                is_behind_head: true,
                ..NotAdmitted::default()
            });
        }
        let (mut assignment, mut targets) = self.try_flavors(request)?;
        let mut evicted: Vec<Target> = Vec::new();
        for _ in 0..MAX_PREEMPTION_ROUNDS {
            if targets.is_empty() {
                break;
            }
            self.remove_targets(&targets);
            evicted.append(&mut targets);
            if let Ok(afresh) = self.try_flavors(request) {
                (assignment, targets) = afresh;
            }
        }
        self.restore_targets(&evicted);
        let victims = evicted.into_iter().map(|target| target.admitted).collect();
        Ok(Admitted {
            assignment,
            victims,
        })
    }

    /// Carries an admission out, so that later workloads compete with it.
    pub fn commit(&mut self, queue: NodeId, admitted: &Admitted<'a>) {
        for victim in &admitted.victims {
            self.release(victim);
        }
        self.add_usage(queue, &admitted.assignment.usage);
    }

    /// Frees all that a Workload holds.
    pub fn release(&mut self, admitted: &Arc<AdmittedWorkload>) {
        if let Some(admission) = &admitted.workload.status.admission
            && let Some(queue) = self.tree.find_queue(&admission.cluster_queue)
        {
            self.remove_workload(queue, admitted);
        }
    }

    fn request<'r>(&self, id: NodeId, workload: &'r QueuedWorkload) -> Option<Request<'r, 'a>> {
        let queue = self.tree.queue_of(id)?;
        let has_topology = |name| {
            self.flavor(name)
                .is_some_and(|it| !it.spec.topology.is_empty())
        };
        let has_only_topologies =
            !queue.spec.groups.is_empty() && queue.spec.flavors().all(has_topology);
        Some(Request {
            id,
            queue,
            workload,
            has_only_topologies,
            nominated: None,
        })
    }

    /// After a failed attempt, Kueue starts the next cycle at the flavor after the last that it tried.
    fn try_flavors(
        &mut self,
        request: Request<'_, 'a>,
    ) -> Result<(Assignment<'a>, Vec<Target>), NotAdmitted> {
        let mut failure = NotAdmitted::default();
        let mut tried: Vec<NextFlavors> = Vec::new();
        let mut start = NextFlavors::new();
        while tried.len() < MAX_ATTEMPTS && !tried.contains(&start) {
            let (assignment, targets) = self.nominate(request, &start);
            if is_viable(&assignment, &targets) {
                match self.after_other_heads(request, &assignment, targets) {
                    Ok(nomination) => return Ok(nomination),
                    Err(head) => failure.reserved_for = Some(head),
                }
            }
            for rejected in assignment.rejections {
                if !failure.rejections.contains(&rejected) {
                    failure.rejections.push(rejected);
                }
            }
            failure.unassignable = failure.unassignable.or(assignment.unassignable);
            tried.push(std::mem::replace(&mut start, assignment.next_flavors));
        }
        Err(failure)
    }

    /// Follows `getInitialAssignments`, and `Search` in `podset_reducer.go` for partial admission.
    fn nominate(
        &mut self,
        request: Request<'_, 'a>,
        start: &NextFlavors,
    ) -> (Assignment<'a>, Vec<Target>) {
        let sets = &request.workload.pod_sets;
        let mut best = self.attempt(request, &request.workload.counts(), start);
        if is_viable(&best.0, &best.1) {
            return best;
        }
        let spare: Vec<i64> = sets
            .iter()
            .map(|set| (set.count - set.min_count.unwrap_or(set.count)).max(0))
            .collect();
        let total: i64 = spare.iter().sum();
        let (mut low, mut high) = (0, if total > 0 { total + 1 } else { 0 });
        while low < high {
            let dropped = low.midpoint(high);
            let reduced = sets
                .iter()
                .zip(&spare)
                .map(|(set, spare)| set.count - spare.saturating_mul(dropped) / total);
            let attempt = self.attempt(request, &reduced.collect::<Vec<_>>(), start);
            if is_viable(&attempt.0, &attempt.1) {
                (best, high) = (attempt, dropped);
            } else {
                if dropped == total {
                    // The reasons against the fewest pods say best what is missing.
                    best.0.rejections = attempt.0.rejections;
                }
                low = dropped + 1;
            }
        }
        best
    }

    fn attempt(
        &mut self,
        request: Request<'_, 'a>,
        counts: &[i64],
        start: &NextFlavors,
    ) -> (Assignment<'a>, Vec<Target>) {
        let mut assignment = self.assign_flavors(request, counts, start);
        self.check_topologies(request, &mut assignment);
        let mut targets = Vec::new();
        if assignment.mode == Mode::Preempt {
            targets = self.preemption_targets(request, &assignment);
        }
        if !targets.is_empty() {
            self.remove_targets(&targets);
            self.update_domains(request, &mut assignment);
            self.restore_targets(&targets);
        }
        (assignment, targets)
    }

    /// What remains of a nomination after the heads that come first in the cycle have made their reservations.
    /// The error is the head that leaves too little. Follows `processEntry` and `updateAssignmentIfNeeded`.
    fn after_other_heads(
        &mut self,
        request: Request<'_, 'a>,
        assignment: &Assignment<'a>,
        targets: Vec<Target>,
    ) -> Result<(Assignment<'a>, Vec<Target>), Arc<Workload>> {
        let mut reservations = self.reservations(request, assignment);
        reservations.retain(|it| it.outranks(request.workload, assignment.borrowing_level));
        let (mut takes_quota, mut takes_domains) = (None, None);
        self.remove_targets(&targets);
        for reservation in &reservations {
            self.add_usage(reservation.queue, &reservation.usage);
            let mut quota = assignment.usage.quota.iter();
            if quota.any(|(key, amount)| *amount > self.tree.available(request.id, key)) {
                takes_quota.get_or_insert(&reservation.head);
            } else if !self.has_room_in_domains(assignment) {
                takes_domains.get_or_insert(&reservation.head);
            }
        }
        self.restore_targets(&targets);
        let result = match (takes_quota, takes_domains) {
            (Some(head), _) => Err(head.clone()),
            (None, Some(head)) => {
                // Kueue looks for other domains of the same flavors, and may evict Workloads to free them.
                let again = Request {
                    nominated: Some(&assignment.pod_sets),
                    ..request
                };
                let (assignment, targets) = self.nominate(again, &NextFlavors::new());
                if is_viable(&assignment, &targets) {
                    Ok((assignment, targets))
                } else {
                    Err(head.clone())
                }
            }
            (None, None) => Ok((assignment.clone(), targets)),
        };
        for reservation in &reservations {
            self.remove_usage(reservation.queue, &reservation.usage);
        }
        result
    }

    /// Kueue tries the head of each StrictFIFO queue in every cycle. Other queues set a failed head aside.
    fn reservations(
        &mut self,
        request: Request<'_, 'a>,
        assignment: &Assignment<'a>,
    ) -> Vec<Reservation> {
        let root = self.tree.root(request.id);
        let shares_nodes = !assignment.usage.domains.is_empty();
        self.reservations_of_heads(|id, own_root| {
            id != request.id && (shares_nodes || own_root == root)
        })
    }

    /// `matters` is given each queue and the root of its tree.
    pub(super) fn reservations_of_heads(
        &mut self,
        matters: impl Fn(NodeId, NodeId) -> bool,
    ) -> Vec<Reservation> {
        let mut heads = Vec::new();
        for (id, queue) in self.tree.queues() {
            if queue.spec.is_strict_fifo()
                && matters(id, self.tree.root(id))
                && let Some(head) = self.contents(id).and_then(|it| it.pending.first())
                && selects_namespace(self.view.lister(), queue, &head.metadata.namespace)
                    != Some(false)
                && self.why_inactive(id).is_none()
            {
                heads.push((id, head.clone()));
            }
        }
        heads
            .into_iter()
            .filter_map(|(id, head)| self.reservation_of(id, head))
            .collect()
    }

    /// Follows `reserveCapacityForUnreclaimablePreempt` and `quotaResourcesToReserve`.
    fn reservation_of(&mut self, queue: NodeId, head: Arc<Workload>) -> Option<Reservation> {
        let workload = QueuedWorkload::stored(&head);
        let (assignment, targets) =
            self.nominate(self.request(queue, &workload)?, &NextFlavors::new());
        if assignment.mode == Mode::Fit {
            // Kueue is about to admit the head, or tries in every cycle and fails to write the admission.
            return Some(Reservation {
                queue,
                head,
                usage: assignment.usage,
                borrowing_level: None,
            });
        }
        // A head with more flavors to try reserves something else in the next cycle.
        if assignment.mode != Mode::Preempt
            || !targets.is_empty()
            || !assignment.next_flavors.is_empty()
            || self
                .tree
                .queue_of(queue)?
                .spec
                .preemption
                .reclaim_within_cohort
                == "Any"
        {
            return None;
        }
        let Assignment {
            mut usage,
            borrowing_level,
            ..
        } = assignment;
        for (key, amount) in &mut usage.quota {
            let account = self.tree.account(queue, key);
            let limit = match borrowing_level {
                0 => 0,
                _ => account.borrowing_limit.unwrap_or(i64::MAX),
            };
            *amount = (*amount)
                .min(account.nominal.saturating_add(limit) - account.usage)
                .max(0);
        }
        Some(Reservation {
            queue,
            head,
            usage,
            borrowing_level: Some(borrowing_level),
        })
    }
}
