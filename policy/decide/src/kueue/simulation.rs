//! Submits the workloads of a file to Kueue, one after another.

use super::pod_sets::{self, Share};
use super::{
    KueueRefusal, KueueWait, QueueDecision, QueueName, QueueOutcome, QuotaInUse, Reservation,
    WorkloadName, assumptions, holders,
};
use crate::assumption::{Condition, KueueCondition};
use slotwise_cluster::queue_index::AdmittedWorkload;
use slotwise_cluster::stores::queues::{ClusterQueue, LocalQueue, WorkloadPriorityClass};
use slotwise_cluster::{Cluster, Kind, Pod};
use slotwise_engine::Destination;
use slotwise_engine::kueue::{
    Assignment, InactiveQueue, LocalQueueState, NodeId, NotAdmitted, Snapshot, find_queue,
    pods_find_nodes,
};
use slotwise_engine::scheduling::{ClusterView, extended_resource_toleration};
use slotwise_frontends::kueue::{Queueing, Unit};
use std::sync::Arc;

/// Kubernetes supports no more pods than this in a cluster.
const MAX_COPIES: i64 = 150_000;

pub struct Simulation<'a> {
    destination: Destination<'a>,
    /// The cluster now, with the file's workloads so far. It is built for the first queued workload.
    now: Option<Snapshot<'a>>,
}

/// The result of submitting every copy of every unit of a workload.
#[derive(Default)]
struct Run<'q, 'a> {
    shares: Vec<Share>,
    /// The first admitted copy of each unit.
    assignments: Vec<(&'q Unit, Assignment<'a>)>,
    flavors: Vec<String>,
    borrows: bool,
    victims: Vec<Arc<AdmittedWorkload>>,
    /// Each unit that is not admitted in full, with the number of its copies that are.
    failures: Vec<(&'q Unit, i64, NotAdmitted)>,
}

impl<'q, 'a> Run<'q, 'a> {
    fn new(snapshot: &mut Snapshot<'a>, queue: NodeId, queueing: &'q Queueing) -> Run<'q, 'a> {
        let mut run = Run::default();
        for unit in &queueing.units {
            for copy in 0..unit.copies {
                if copy == MAX_COPIES {
                    run.failures.push((unit, copy, NotAdmitted::default()));
                    break;
                }
                let admitted = match snapshot.submit(queue, &unit.workload) {
                    Ok(admitted) => admitted,
                    Err(why) => {
                        run.failures.push((unit, copy, why));
                        break;
                    }
                };
                snapshot.commit(queue, &admitted);
                let assignment = admitted.assignment;
                pod_sets::add_copy(&mut run.shares, unit, &assignment);
                run.victims.extend(admitted.victims);
                run.borrows |= assignment.borrowing_level > 0;
                if let Some(flavor) = assignment.main_flavor()
                    && !run.flavors.iter().any(|known| known == flavor)
                {
                    run.flavors.push(flavor.to_owned());
                }
                if copy == 0 {
                    run.assignments.push((unit, assignment));
                }
            }
        }
        run
    }

    fn pods(&self) -> i64 {
        self.shares.iter().map(|share| share.count).sum()
    }

    /// For a run in an empty cluster: why the workload can never have the pods that it needs at once.
    fn refusal(&self) -> Option<KueueRefusal> {
        let (unit, copies, why) = self
            .failures
            .iter()
            .find(|(unit, copies, _)| *copies < unit.least.max(1))?;
        let position = |own: usize| unit.positions.get(own).copied().unwrap_or(0);
        let mut rejections = why.rejections.clone();
        for rejected in &mut rejections {
            rejected.pod_set = position(rejected.pod_set);
        }
        let pods_per_copy: i64 = unit.workload.counts().iter().sum();
        Some(match &why.unassignable {
            Some((own, why)) => KueueRefusal::Unassignable(position(*own), why.clone()),
            None if *copies == 0 => KueueRefusal::NoFlavor(rejections),
            None => KueueRefusal::TooFewPods {
                admitted: copies * pods_per_copy,
                needed: unit.least * pods_per_copy,
                rejections,
            },
        })
    }

    fn incomplete_slice(&self) -> Option<KueueWait> {
        for (unit, assignment) in &self.assignments {
            for (set, assigned) in unit.workload.pod_sets.iter().zip(&assignment.pod_sets) {
                if let Some((_, slice_size)) = set.topology.slices()
                    && slice_size > 1
                    && assigned.count % slice_size != 0
                {
                    return Some(KueueWait::IncompleteSlice {
                        pods: assigned.count,
                        slice_size,
                    });
                }
            }
        }
        None
    }

    fn admission_checks(&self, queue: &ClusterQueue) -> Vec<String> {
        let flavors = self.shares.iter().flat_map(|share| &share.flavors);
        let mut checks: Vec<String> = flavors
            .flat_map(|it| queue.spec.admission_checks_for(it))
            .cloned()
            .collect();
        checks.sort_unstable();
        checks.dedup();
        checks
    }
}

/// One workload in its ClusterQueue.
struct Submission<'s, 'q, 'a> {
    now: &'s mut Snapshot<'a>,
    destination: Destination<'a>,
    id: NodeId,
    queue: &'a ClusterQueue,
    queueing: &'q Queueing,
    decision: &'s mut QueueDecision,
}

impl<'a> Simulation<'a> {
    pub fn new(destination: Destination<'a>) -> Simulation<'a> {
        Simulation {
            destination,
            now: None,
        }
    }

    /// `old_pods` are the running pods that the workload replaces. Also returns the flavors that the pods get.
    pub fn submit(
        &mut self,
        cluster: &'a Cluster,
        queueing: &Queueing,
        name: QueueName,
        old_pods: &[Arc<Pod>],
    ) -> (QueueDecision, Vec<Share>) {
        let mut decision = QueueDecision {
            queue: name,
            outcome: QueueOutcome::Waits(KueueWait::NotKnown),
            reservation: None,
            ahead: 0,
            assumptions: queueing
                .assumptions
                .iter()
                .cloned()
                .map(Into::into)
                .collect(),
            victim_pods: Vec::new(),
            domains: Vec::new(),
        };
        let mut shares = Vec::new();
        if let Some((queue, is_stopped)) = self.find_cluster_queue(queueing, &mut decision) {
            let destination = self.destination;
            let now = self.now.get_or_insert_with(|| {
                Snapshot::new(ClusterView::now(cluster).with(destination.lister))
            });
            if let Some(id) = now.tree.find_queue(&queue.metadata.name) {
                let mut submission = Submission {
                    now,
                    destination,
                    id,
                    queue,
                    queueing,
                    decision: &mut decision,
                };
                submission.release(old_pods);
                shares = submission.decide(is_stopped);
                for condition in assumptions::of(now, id, queueing, &decision.outcome) {
                    decision.assume(condition);
                }
            }
        }
        (decision, shares)
    }

    /// Also returns whether the LocalQueue is stopped. If `None` is returned, the decision is complete.
    fn find_cluster_queue(
        &self,
        queueing: &Queueing,
        decision: &mut QueueDecision,
    ) -> Option<(&'a ClusterQueue, bool)> {
        let lister = self.destination.lister;
        let refusal = match find_queue(lister, &queueing.namespace, &queueing.local_queue) {
            LocalQueueState::NotLoaded(kind) => {
                decision.assume(KueueCondition::NotLoaded(kind));
                return None;
            }
            LocalQueueState::Missing => {
                let others = lister.within::<LocalQueue>(&queueing.namespace);
                KueueRefusal::NoLocalQueue(others.map(|it| it.metadata.name.clone()).collect())
            }
            LocalQueueState::NoClusterQueue(name) => {
                name.clone_into(&mut decision.queue.cluster);
                KueueRefusal::NoClusterQueue
            }
            LocalQueueState::Found {
                queue,
                is_stopped,
                is_selected,
            } => {
                decision.queue.cluster.clone_from(&queue.metadata.name);
                if is_selected.is_none() {
                    decision.assume(KueueCondition::NamespaceSelected);
                }
                match &queueing.missing_priority_class {
                    _ if is_selected == Some(false) => KueueRefusal::NamespaceNotSelected,
                    Some(label) => {
                        let classes = lister.all::<WorkloadPriorityClass>();
                        KueueRefusal::NoPriorityClass(
                            label.clone(),
                            classes.map(|it| it.metadata.name.clone()).collect(),
                        )
                    }
                    None => return Some((queue, is_stopped)),
                }
            }
        };
        decision.outcome = QueueOutcome::Never(refusal);
        None
    }
}

impl QueueDecision {
    fn assume(&mut self, condition: KueueCondition) {
        self.assumptions
            .push(Condition::Kueue(condition).at(self.queue.span));
    }
}

impl<'q, 'a> Submission<'_, 'q, 'a> {
    /// The pods that a workload replaces give their quota back.
    fn release(&mut self, old_pods: &[Arc<Pod>]) {
        let mut replaced = Vec::new();
        for admitted in self.now.admitted(self.id) {
            let workload = &admitted.workload;
            if workload.metadata.namespace == self.queueing.namespace
                && old_pods.iter().any(|pod| workload.has_pod(pod))
            {
                replaced.push(admitted.clone());
            }
        }
        for admitted in &replaced {
            self.now.release(admitted);
        }
    }

    fn decide(&mut self, is_local_queue_stopped: bool) -> Vec<Share> {
        let wait = match self.now.why_inactive(self.id) {
            Some(InactiveQueue::NotLoaded(kind)) => {
                self.decision.assume(KueueCondition::NotLoaded(kind));
                return Vec::new();
            }
            Some(InactiveQueue::Stopped) => KueueWait::Stopped {
                is_local_queue: false,
            },
            Some(why) => {
                self.decision.outcome = QueueOutcome::Never(KueueRefusal::Inactive(why));
                return Vec::new();
            }
            None if is_local_queue_stopped => KueueWait::Stopped {
                is_local_queue: true,
            },
            None if !self.now.knows_usage(self.id) => KueueWait::NotKnown,
            None => {
                let run = Run::new(self.now, self.id, self.queueing);
                match self.why_queued(&run) {
                    Some(wait) => wait,
                    None => return self.admit(run),
                }
            }
        };
        self.leave_in_queue(wait)
    }

    fn idle_view(&self) -> ClusterView<'a> {
        ClusterView::idle(self.now.view().cluster()).with(self.destination.lister)
    }

    fn run_alone(&self) -> Run<'q, 'a> {
        let mut idle = Snapshot::new(self.idle_view());
        Run::new(&mut idle, self.id, self.queueing)
    }

    fn finds_idle_nodes(&self, run: &Run<'_, '_>) -> bool {
        let (view, has_plugin) = (
            self.idle_view(),
            extended_resource_toleration::is_on(self.destination),
        );
        let mut assignments = run.assignments.iter();
        assignments.all(|(unit, assignment)| {
            pods_find_nodes(&unit.workload, assignment, &view, has_plugin)
        })
    }

    fn why_queued(&mut self, run: &Run<'_, '_>) -> Option<KueueWait> {
        let (unit, _, why) = run.failures.first()?;
        let ahead = self.now.count_ahead(self.id, &unit.workload);
        Some(if why.is_behind_head {
            let head = self.now.ahead_of(self.id, &unit.workload).first();
            KueueWait::BehindHead {
                ahead,
                head: head.map(|it| WorkloadName::of(it)),
            }
        } else if let Some(head) = &why.reserved_for {
            KueueWait::ReservedFor(WorkloadName::of(head))
        } else {
            let in_use = holders::quota_in_use(self.now, self.id, why.rejections.clone());
            KueueWait::NoQuota(QuotaInUse {
                ahead,
                admitted_pods: run.pods(),
                ..in_use
            })
        })
    }

    fn admit(&mut self, run: Run<'_, 'a>) -> Vec<Share> {
        let units = self.queueing.units.iter();
        let asked = units
            .map(|it| {
                it.workload
                    .counts()
                    .iter()
                    .sum::<i64>()
                    .saturating_mul(it.copies)
            })
            .sum();
        self.decision.reservation = Some(Reservation {
            flavors: run.flavors.clone(),
            borrows: run.borrows,
            partial: (run.pods() < asked).then_some((run.pods(), asked)),
        });
        self.decision.victim_pods = holders::pods_of(&run.victims, self.now.view().cluster());
        let checks = run.admission_checks(self.queue);
        let victims: Vec<WorkloadName> = run
            .victims
            .iter()
            .map(|it| WorkloadName::of(&it.workload))
            .collect();
        self.decision.outcome = if victims.is_empty() && !checks.is_empty() {
            QueueOutcome::Waits(KueueWait::AdmissionChecks(checks.clone()))
        } else if let Some(better) = self.better_flavor(&run) {
            QueueOutcome::Waits(KueueWait::WrongFlavor { better, victims })
        } else if !victims.is_empty() {
            QueueOutcome::Waits(KueueWait::Evicts(victims))
        } else if let Some(wait) = run.incomplete_slice() {
            QueueOutcome::Waits(wait)
        } else {
            QueueOutcome::Admitted
        };
        if !checks.is_empty() {
            self.decision.assume(KueueCondition::ChecksPass(checks));
        }
        run.shares
    }

    /// If the nodes of the admitted flavor can never run the pods: the flavor that an empty queue would give them.
    fn better_flavor(&self, run: &Run<'_, 'a>) -> Option<String> {
        if self.queue.spec.flavors().count() < 2 || self.finds_idle_nodes(run) {
            return None;
        }
        let alone = self.run_alone();
        let is_better = alone.failures.is_empty() && self.finds_idle_nodes(&alone);
        if is_better {
            alone.flavors.into_iter().next()
        } else {
            None
        }
    }

    /// The pods are then judged with the flavors that they would get in an empty queue.
    fn leave_in_queue(&mut self, mut wait: KueueWait) -> Vec<Share> {
        let mut alone = self.run_alone();
        if let Some(refusal) = alone.refusal() {
            self.decision.outcome = QueueOutcome::Never(refusal);
            return Vec::new();
        }
        if let Some(unit) = self.queueing.units.first() {
            self.decision.ahead = self.now.count_ahead(self.id, &unit.workload);
            self.now.enqueue(self.id, &unit.workload);
        }
        if matches!(wait, KueueWait::NotKnown) {
            self.decision
                .assume(KueueCondition::NotLoaded(Kind::Workload));
        }
        let checks = alone.admission_checks(self.queue);
        if !checks.is_empty() {
            self.decision
                .assume(KueueCondition::ChecksPass(checks.clone()));
            if !self.finds_idle_nodes(&alone) {
                wait = KueueWait::AdmissionChecks(checks);
            }
        } else if let Some(flavor) = alone.flavors.first()
            && self
                .queue
                .spec
                .groups
                .iter()
                .any(|group| group.flavors.len() > 1)
            && !self.finds_idle_nodes(&alone)
        {
            self.decision
                .assume(KueueCondition::GetsFlavor(flavor.clone()));
        }
        self.decision.outcome = QueueOutcome::Waits(wait);
        // The copies that must wait for earlier copies still belong to the pod set.
        for (unit, copies, _) in &alone.failures {
            for (position, count) in unit.positions.iter().zip(unit.workload.counts()) {
                if let Some(share) = alone.shares.iter_mut().rfind(|it| it.position == *position) {
                    share.count += (unit.copies - copies) * count;
                }
            }
        }
        alone.shares
    }
}
