//! Finds the worst thing that is true of one workload.

use super::members::Members;
use super::refusal::{self, TemplateCheck};
use super::stuck::{self, Fault, Warning, Warnings};
use super::{Explained, Situation};
use crate::check::{self, Detail, FileDecision};
use crate::kueue::{QueueName, Simulation};
use crate::pending::{MAX_DIFFERENT_PODS, with_scheduler_message};
use crate::pools::SiteSnapshot;
use foldhash::HashMap;
use slotwise_api::{WorkloadPod, WorkloadState};
use slotwise_cluster::conventions::QUEUE_LABEL;
use slotwise_cluster::equivalence::EquivalenceKeys;
use slotwise_cluster::pod_fault::{NODE_LOST, PodFault};
use slotwise_cluster::stores::controllers::Controller;
use slotwise_cluster::stores::queued_workloads::Workload;
use slotwise_cluster::{Cluster, Kind, Pod, PodLifetime};
use slotwise_document::Span;
use slotwise_engine::Destination;
use slotwise_engine::counts::gpus::PodGpus;
use slotwise_engine::kueue::QueuedWorkload;
use slotwise_frontends::kueue::{Queueing, Unit};
use std::cmp::Reverse;
use std::rc::Rc;

const JOB_CONTROLLER: &str = "kubernetes.io/job-controller";

/// A controller that has fewer pods than it wants.
struct Shortfall<'a> {
    kind: Kind,
    controller: &'a Controller,
    missing: i64,
    template: TemplateCheck,
}

pub struct Diagnoser<'a> {
    site: SiteSnapshot<'a>,
    cluster: &'a Cluster,
    /// Has the cluster's other objects even if its nodes are not loaded.
    destination: Destination<'a>,
    warnings: Warnings<'a>,
    keys: Option<EquivalenceKeys<'a>>,
    /// The check that each group of equivalent Pending pods shares.
    checks: HashMap<String, Rc<FileDecision>>,
}

fn is_live(pod: &Pod) -> bool {
    !pod.ended && !pod.terminating
}

fn is_owned_by(pod: &Pod, kind: Kind, controller: &Controller) -> bool {
    let owner = pod.owner.as_ref();
    owner.is_some_and(|it| it.kind() == kind.name() && it.name() == controller.metadata.name)
}

impl<'a> Diagnoser<'a> {
    pub fn new(site: SiteSnapshot<'a>, manager: &'a str, cluster: &'a Cluster) -> Diagnoser<'a> {
        Diagnoser {
            site,
            cluster,
            destination: Destination::new(site.settings, manager, Some(cluster)),
            warnings: Warnings::new(cluster),
            keys: None,
            checks: HashMap::default(),
        }
    }

    pub fn explain(&mut self, members: &Members<'a>) -> Explained {
        let shortfalls = self.shortfalls(members);
        let gpus = self.gpus(members, &shortfalls);
        let mut pods: Vec<WorkloadPod> = members.pods.iter().map(|it| self.row(it)).collect();
        pods.sort_by_key(|pod| Reverse(pod.state));
        Explained {
            id: members.id(self.destination.manager),
            gpus,
            situation: self.situation(members, shortfalls),
            pods,
        }
    }

    fn row(&self, pod: &Pod) -> WorkloadPod {
        let (state, reason) = match (&pod.fault, stuck::stuck_reason(pod, self.cluster)) {
            (_, Some(reason)) => (WorkloadState::Stuck, Some(reason)),
            (Some(fault), _) if pod.ended => {
                let reason = fault.reason.as_str().to_owned();
                (WorkloadState::Failed, Some(reason))
            }
            _ if pod.ended => (WorkloadState::Finished, None),
            _ if pod.terminating => (WorkloadState::Finished, Some("Terminating".to_owned())),
            _ if pod.is_gated() => (WorkloadState::Queued, Some("SchedulingGated".to_owned())),
            _ if pod.node_name.is_empty() => (WorkloadState::Pending, None),
            _ => (WorkloadState::Running, None),
        };
        WorkloadPod {
            name: pod.name.clone(),
            node: (!pod.node_name.is_empty()).then(|| pod.node_name.clone()),
            state,
            reason,
            gpus: PodGpus::of(pod, self.cluster).total() as f64,
        }
    }

    fn gpus(&self, members: &Members<'_>, shortfalls: &[Shortfall<'_>]) -> i64 {
        let mut of_pods: i64 = 0;
        for pod in members.pods.iter().filter(|pod| !pod.ended) {
            of_pods = of_pods.saturating_add(PodGpus::of(pod, self.cluster).total());
        }
        for short in shortfalls {
            of_pods = of_pods.saturating_add(short.template.gpus.saturating_mul(short.missing));
        }
        // Of an operator's kind that has no pods yet, only Kueue knows the size.
        let mut queued: i64 = 0;
        for workload in members.queued.iter().filter(|it| !it.is_finished()) {
            for set in QueuedWorkload::stored(workload).pod_sets {
                queued = queued.saturating_add(set.requests.gpus().saturating_mul(set.count));
            }
        }
        if of_pods > 0 { of_pods } else { queued }
    }

    fn shortfalls(&self, members: &Members<'a>) -> Vec<Shortfall<'a>> {
        let mut kinds = members.controllers.iter().map(|(kind, _)| *kind);
        let has_replica_sets = kinds.any(|kind| kind == Kind::ReplicaSet);
        let mut shortfalls = Vec::new();
        for &(kind, controller) in &members.controllers {
            let pods = members.pods.iter().filter(|pod| match &pod.owner {
                Some(owner) if kind == Kind::Deployment => owner.kind() == "ReplicaSet",
                _ => is_owned_by(pod, kind, controller),
            });
            let wanted = match kind {
                Kind::Deployment if has_replica_sets => continue,
                Kind::Job => {
                    let seen = pods.clone().filter(|pod| pod.ended && pod.fault.is_none());
                    controller.wanted_by_job(controller.status.succeeded.max(seen.count() as i64))
                }
                _ => controller.spec.replicas.unwrap_or(1),
            };
            let missing = wanted.saturating_sub(pods.filter(|pod| is_live(pod)).count() as i64);
            if missing > 0 {
                let template = refusal::check(
                    self.destination,
                    self.cluster,
                    members.namespace,
                    controller,
                );
                shortfalls.push(Shortfall {
                    kind,
                    controller,
                    missing,
                    template: template.unwrap_or_default(),
                });
            }
        }
        shortfalls
    }

    fn situation(
        &mut self,
        members: &Members<'a>,
        mut shortfalls: Vec<Shortfall<'a>>,
    ) -> Situation {
        let live: Vec<&'a Pod> = members
            .pods
            .iter()
            .copied()
            .filter(|it| is_live(it))
            .collect();
        let is_active =
            |(_, it): &(Kind, &Controller)| !it.has_completed() && it.failure().is_none();
        let is_ended_job = members.kind == "Job"
            && !members.controllers.is_empty()
            && !members.controllers.iter().any(is_active);
        if is_ended_job {
            return self.ended(members);
        }
        if let Some(fault) = self.worst_fault(&live) {
            return Situation::Stuck(fault);
        }
        if let Some(held) = members.queued.iter().find_map(|it| self.held_by_kueue(it)) {
            return held;
        }
        let missing = shortfalls
            .iter()
            .fold(0, |sum: i64, it| sum.saturating_add(it.missing));
        let is_paused = members.controllers.iter().any(|(_, it)| it.spec.is_paused);
        let unbound: Vec<&Pod> = live
            .iter()
            .copied()
            .filter(|it| it.node_name.is_empty())
            .collect();
        for short in &mut shortfalls {
            let Controller { spec, status, .. } = short.controller;
            let counted = status.active.max(status.replicas);
            if spec.is_suspended {
                return match short.controller.metadata.labels.value(QUEUE_LABEL) {
                    Some(queue) if members.queued.is_empty() => {
                        Situation::SuspendedInQueue(queue.to_owned())
                    }
                    _ => Situation::Suspended,
                };
            } else if is_paused && short.kind == Kind::Deployment {
                return Situation::Paused;
            } else if !["", JOB_CONTROLLER].contains(&spec.managed_by.as_str()) {
                return Situation::ManagedElsewhere(spec.managed_by.clone());
            } else if !self.cluster.knows_pods && counted > 0 {
                return Situation::PodsNotLoaded(counted);
            }
            let failed_create = self.failed_create(members.namespace, short);
            // A StatefulSet may wait for one pod before it tries to create the next.
            let is_trying = short.kind != Kind::StatefulSet || unbound.is_empty();
            if failed_create.is_some() || (is_trying && short.template.refusal.is_some()) {
                return Situation::NoPods {
                    missing,
                    refusal: short.template.refusal.take(),
                    failed_create,
                    failed_pods: status.failed,
                };
            }
        }
        if let Some(pending) = self.pending(&unbound) {
            return pending;
        }
        // A StatefulSet creates a pod only once the old pod of that name is gone.
        let is_lost =
            |pod: &&&Pod| pod.terminating && stuck::is_on_unreachable_node(pod, self.cluster);
        if shortfalls.iter().any(|it| it.kind == Kind::StatefulSet)
            && let Some(pod) = members.pods.iter().find(is_lost)
        {
            return Situation::Stuck(self.warnings.fault(pod, &PodFault::because(NODE_LOST)));
        }
        let is_admitted = members.queued.iter().any(|it| !it.is_finished());
        if !unbound.is_empty() {
            Situation::Gated
        } else if !live.is_empty() {
            Situation::Running { missing }
        } else if missing > 0 || (is_admitted && members.pods.is_empty()) {
            let failed = shortfalls.iter().map(|it| it.controller.status.failed);
            Situation::NoPods {
                missing,
                refusal: None,
                failed_create: None,
                failed_pods: failed.max().unwrap_or(0),
            }
        } else {
            self.ended(members)
        }
    }

    /// A pod with a fault or a warning says more than a pod that may only be starting.
    fn worst_fault(&mut self, pods: &[&'a Pod]) -> Option<Fault> {
        let cluster = self.cluster;
        let is_lost = |pod: &Pod| stuck::is_on_unreachable_node(pod, cluster);
        let has_other_pods = pods.iter().any(|pod| !is_lost(pod));
        let mut starting = None;
        for &pod in pods {
            // One unreachable node would otherwise make every DaemonSet stuck.
            if has_other_pods && pod.lifetime == PodLifetime::Daemon && is_lost(pod) {
                continue;
            }
            if let Some(fault) = stuck::fault_of(pod, self.cluster) {
                let fault = self.warnings.fault(pod, &fault);
                if !fault.may_be_starting {
                    return Some(fault);
                }
                starting = starting.or(Some(fault));
            }
        }
        starting
    }

    fn failed_create(&mut self, namespace: &'a str, short: &Shortfall<'a>) -> Option<Warning> {
        let controller: &'a Controller = short.controller;
        if let Some(condition) = controller.condition("ReplicaFailure") {
            return Some(Warning {
                reason: condition.reason.as_str().to_owned(),
                message: condition.message.shown(),
            });
        }
        let name = &controller.metadata.name;
        let latest = self.warnings.latest(namespace, short.kind.name(), name);
        latest.filter(|warning| warning.reason == "FailedCreate")
    }

    fn held_by_kueue(&self, workload: &Workload) -> Option<Situation> {
        if workload.is_finished() {
            return None;
        }
        if workload.spec.is_active == Some(false) {
            return Some(Situation::Deactivated);
        }
        if let Some(admission) = &workload.status.admission {
            let is_waiting = workload.condition("QuotaReserved", "True").is_some()
                && workload.condition("Admitted", "True").is_none();
            return is_waiting
                .then(|| Situation::AwaitsAdmissionChecks(admission.cluster_queue.clone()));
        }
        if !workload.is_pending() {
            return Some(Situation::AdmissionGated);
        }
        let positions: Vec<usize> = (0..workload.spec.pod_sets.len()).collect();
        let name = QueueName {
            namespace: workload.metadata.namespace.clone(),
            local: workload.spec.queue.clone(),
            ..QueueName::default()
        };
        let queueing = Queueing {
            namespace: name.namespace.clone(),
            local_queue: name.local.clone(),
            span: Span::NONE,
            units: vec![Unit {
                workload: QueuedWorkload::stored(workload),
                members: positions.iter().map(|it| vec![*it]).collect(),
                positions,
                copies: 1,
                least: 1,
            }],
            missing_priority_class: None,
            inadmissible: None,
            suspended: None,
            assumptions: Vec::new(),
        };
        let mut simulation = Simulation::new(self.destination);
        let (decision, _) = simulation.submit(self.cluster, &queueing, name, &[]);
        Some(Situation::InQueue(Box::new(decision)))
    }

    /// Explains the pod with the worst verdict. `None` if every pod has a scheduling gate.
    fn pending(&mut self, unbound: &[&Pod]) -> Option<Situation> {
        let mut worst: Option<(Rc<FileDecision>, crate::Decision)> = None;
        let mut unchecked = None;
        for &pod in unbound.iter().filter(|pod| !pod.is_gated()) {
            let Some(check) = self.check(pod) else {
                unchecked = unchecked.or(Some(pod));
                continue;
            };
            let decision = with_scheduler_message(&check.decision, pod);
            if worst
                .as_ref()
                .is_none_or(|(_, it)| decision.verdict() > it.verdict())
            {
                worst = Some((check, decision));
            }
        }
        if let Some((check, decision)) = worst {
            return Some(Situation::Pending { check, decision });
        }
        let info = unchecked?.pending_info.as_ref();
        Some(Situation::Unchecked {
            scheduler_message: info.map(|it| it.message.clone()).unwrap_or_default(),
            lacks_nodes: !self.cluster.knows_nodes,
        })
    }

    fn check(&mut self, pod: &Pod) -> Option<Rc<FileDecision>> {
        let cluster = self.cluster;
        if !cluster.knows_nodes {
            return None;
        }
        let keys = self
            .keys
            .get_or_insert_with(|| EquivalenceKeys::new(cluster));
        let mut key = keys.group_of(pod);
        // The answer names the claims of the pod that was checked, so only the same workload can share it.
        if pod.has_claims() {
            key.push_str(pod.owner.as_ref().map_or(&pod.name, |owner| owner.name()));
        }
        if self.checks.len() < MAX_DIFFERENT_PODS && !self.checks.contains_key(&key) {
            let check = check::stored_pod(self.site, self.destination, pod, Detail::DecisionOnly);
            self.checks.insert(key.clone(), Rc::new(check));
        }
        self.checks.get(&key).cloned()
    }

    /// For a workload that has no live pods, and wants none.
    fn ended(&mut self, members: &Members<'a>) -> Situation {
        let jobs = || {
            members
                .controllers
                .iter()
                .filter(|(kind, _)| *kind == Kind::Job)
        };
        for &(kind, job) in jobs() {
            if let Some(failure) = job.failure() {
                let own = members.pods.iter().copied();
                return Situation::JobFailed {
                    job: job.metadata.name.clone(),
                    reason: failure.reason.as_str().to_owned(),
                    failed_pods: job.status.failed,
                    backoff_limit: job.spec.backoff_limit,
                    fault: self.failure(own.filter(|pod| is_owned_by(pod, kind, job))),
                };
            }
        }
        let has_success = members
            .pods
            .iter()
            .any(|pod| pod.ended && pod.fault.is_none());
        if jobs().any(|(_, job)| job.has_completed() || job.status.succeeded > 0) {
            return Situation::Completed;
        }
        if !members.controllers.is_empty() && !has_success {
            return Situation::ScaledToZero;
        }
        // A Job retries, so a pod that failed before another succeeded does not count.
        let was_retried = has_success && members.kind == "Job";
        if !was_retried && let Some(fault) = self.failure(members.pods.iter().copied()) {
            return Situation::PodFailed(fault);
        }
        let mut endings = members
            .queued
            .iter()
            .filter_map(|it| it.condition("Finished", "True"));
        if members.pods.iter().any(|pod| !pod.ended) {
            Situation::BeingDeleted
        } else if endings.any(|it| it.reason == "Failed") {
            Situation::FailedInKueue
        } else {
            Situation::Completed
        }
    }

    fn failure(&mut self, pods: impl Iterator<Item = &'a Pod>) -> Option<Fault> {
        let mut ended = pods.filter(|pod| pod.ended);
        let (pod, fault) = ended.find_map(|pod| Some((pod, pod.fault.as_deref()?)))?;
        Some(self.warnings.fault(pod, fault))
    }
}
