//! The pods that controllers create in place of evicted pods, and why some of them do not run.

use super::effects::{Effects, FateCause};
use super::scheduling_queue::{Origin, QueuedPod};
use super::simulation::Simulation;
use crate::check::{self, Detail};
use foldhash::HashMap;
use slotwise_api::JobRetry;
use slotwise_api::Verdict;
use slotwise_cluster::mounts::Mount;
use slotwise_cluster::stores::controllers::StatefulSet;
use slotwise_cluster::{Pod, Readiness};
use slotwise_engine::Destination;
use slotwise_engine::disruption::{self, ClaimDoubt, Doubt};
use slotwise_engine::scheduling::{ClusterView, scoring, shortlist};
use slotwise_frontends::admission::plugins::Admission;
use slotwise_frontends::assumption::Assumption;
use slotwise_frontends::workloads;
use std::rc::Rc;

/// Each different pod that gets no node costs as much as one check.
const MAX_EXPLAINED: usize = 50;

impl Simulation<'_> {
    /// Has the controller of a deleted pod make a replacement. `doubt` says why the controller may not.
    pub(super) fn replace(&mut self, old: &Pod, retry: Option<JobRetry>, doubt: Option<Doubt>) {
        if self.original.lacks_running_pod_constraints {
            return self.replace_unseen(old, FateCause::OldSnapshot);
        }
        let destination = self.original_destination();
        match self.templates.difference(destination, self.original, old) {
            Some(refused @ FateCause::Refused(_)) => {
                return self.set_fate(old, None, Some(refused));
            }
            Some(cause) => return self.replace_unseen(old, cause),
            None => {}
        }
        let Some(mut pod) = old.replacement() else {
            return self.replace_unseen(old, FateCause::UnreadableConstraints);
        };
        if retry.as_ref().is_some_and(|retry| retry.counted) {
            pod.index_failures = pod.index_failures.saturating_add(1);
        }
        let queued = QueuedPod::new(pod, Origin::Replacement(doubt), &self.keys);
        if !old.device_claims.is_empty()
            && let Some(doubt) = self.claim_doubt(&queued)
        {
            return self.replace_unseen(old, FateCause::DeviceClaims(doubt));
        }
        self.entry(old).0.retry = retry;
        self.state.uncreated.push(Rc::new(queued));
    }

    fn claim_doubt(&mut self, queued: &QueuedPod) -> Option<ClaimDoubt> {
        let destination = self.original_destination();
        let known = self.claim_doubts.entry(queued.key.clone());
        let find = || ClaimDoubt::of(&destination.stored_pod(queued.pod.clone()), self.original);
        known.or_insert_with(find).clone()
    }

    /// The replacement counts as healthy, so that no other pod is said to be blocked because of it.
    fn replace_unseen(&mut self, old: &Pod, cause: FateCause) {
        self.state.ledger.record_start(&self.cluster, old);
        self.set_fate(old, None, Some(cause));
    }

    /// Creates the replacements that quotas and StatefulSets allow now. Returns whether there were any.
    pub(super) fn create_replacements(&mut self) -> bool {
        let waiting = std::mem::take(&mut self.state.uncreated);
        let mut created = Vec::new();
        for queued in &waiting {
            let admitted = match self.earlier_pod_not_ready(&queued.pod) {
                Some(earlier) => Err(FateCause::WaitsForPod(earlier)),
                None => self
                    .state
                    .quotas
                    .admit(self.original, &queued.pod)
                    .map_err(FateCause::Quota),
            };
            if let Err(cause) = admitted {
                self.set_fate(&queued.pod, None, Some(cause));
                self.state.uncreated.push(queued.clone());
            } else {
                self.set_fate(&queued.pod, None, Some(FateCause::NoNode(queued.clone())));
                self.cluster.put_pod(queued.pod.clone());
                created.push(queued.clone());
            }
        }
        let has_created = !created.is_empty();
        self.state.queue.add(created);
        has_created
    }

    /// With `OrderedReady`, a StatefulSet creates a pod only while all pods before it are Ready. Follows
    /// `processReplica` in Kubernetes 1.34, `pkg/controller/statefulset/stateful_set_control.go`.
    fn earlier_pod_not_ready(&self, pod: &Pod) -> Option<String> {
        let set = pod
            .owner
            .as_ref()
            .filter(|owner| owner.is("StatefulSet"))?
            .name();
        let loaded = self
            .original
            .stores()
            .table::<StatefulSet>()
            .get(&pod.namespace, set);
        if loaded.is_some_and(|it| it.spec.pod_management_policy == "Parallel") {
            return None;
        }
        let ordinal: usize = pod
            .name
            .strip_prefix(set)?
            .strip_prefix('-')?
            .parse()
            .ok()?;
        let is_ready = |it: &Pod| {
            let is_stuck =
                it.terminating && disruption::unconfirmed_end(&self.cluster, it).is_some();
            it.readiness == Readiness::Ready && !it.node_name.is_empty() && !is_stuck
        };
        let earlier = (0..ordinal).rev().map(|number| format!("{set}-{number}"));
        earlier
            .take_while(|name| self.original.pod(&pod.namespace, name).is_some())
            .find(|name| {
                !self
                    .cluster
                    .pod(&pod.namespace, name)
                    .is_some_and(|it| is_ready(it))
            })
    }

    /// Finds out why replacements got no node, as for any Pending pod.
    pub fn explain(&self, effects: &mut Effects) {
        let mut explained: HashMap<Rc<str>, FateCause> = HashMap::default();
        for (_, cause) in &mut effects.displaced {
            let Some(FateCause::NoNode(queued)) = cause else {
                continue;
            };
            if explained.len() < MAX_EXPLAINED && !explained.contains_key(&queued.key) {
                explained.insert(queued.key.clone(), self.why_no_node(&queued.pod));
            }
            if let Some(found) = explained.get(&queued.key) {
                *cause = Some(found.clone());
            }
        }
    }

    fn why_no_node(&self, pod: &Pod) -> FateCause {
        let with = |mounts: &[Mount]| Pod {
            mounts: mounts.to_vec(),
            ..pod.clone()
        };
        let fits_with = |mounts: &[Mount]| {
            let pod = self.destination().stored_pod(with(mounts));
            let nodes = shortlist(&pod.constraints, &self.cluster);
            scoring::highest_scoring(&pod, &ClusterView::now(&self.cluster), nodes).is_some()
        };
        let check =
            |pod: &Pod| check::stored_pod(self.site, self.destination(), pod, Detail::DecisionOnly);
        if pod.mounts.is_empty() {
            return FateCause::Checked(Rc::new(check(pod)));
        }
        // Volumes are the slowest part of a check, and cannot help a pod that never starts without them.
        let without_volumes = check(&with(&[]));
        if without_volumes.decision.verdict() == Verdict::Never {
            return FateCause::Checked(Rc::new(without_volumes));
        }
        let is_to_blame =
            |it: &&Mount| !it.claim.is_empty() && !fits_with(std::slice::from_ref(it));
        if fits_with(&[])
            && let Some(mount) = pod.mounts.iter().find(is_to_blame)
        {
            return FateCause::Volume(mount.claim.clone());
        }
        FateCause::Checked(Rc::new(check(pod)))
    }

    /// What admission assumes about the pods that have got a node.
    pub fn assumptions(&self) -> Vec<Assumption> {
        assumptions_about(
            self.state.examples.values().map(|it| &it.pod),
            self.destination(),
        )
    }
}

pub(crate) fn assumptions_about<'p>(
    new_pods: impl Iterator<Item = &'p Pod>,
    destination: Destination<'_>,
) -> Vec<Assumption> {
    let mut admission = Admission::new(destination);
    for pod in new_pods {
        let pod_info = destination.stored_pod(pod.clone());
        for set in workloads::stored::workload(pod).pod_sets {
            admission.collect_assumptions(&set.template, &pod_info);
        }
    }
    admission.assumptions
}
