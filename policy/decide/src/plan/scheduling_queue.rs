//! Binds evicted and Pending pods one by one, in the order of kube-scheduler's PrioritySort plugin.

use super::{PlanDecision, Unplaced, moved};
use crate::check::{self, Detail};
use crate::pools::SiteSnapshot;
use foldhash::{HashMap, HashSet};
use slotwise_api::{PodMove, PodRef};
use slotwise_cluster::equivalence::EquivalenceKeys;
use slotwise_cluster::{Cluster, Object, Pod};
use slotwise_engine::Destination;
use slotwise_engine::scheduling::{ClusterView, scoring, shortlist};
use slotwise_frontends::admission::plugins::Admission;
use slotwise_frontends::assumption::Assumption;
use slotwise_frontends::workloads;
use std::cmp::Reverse;
use std::rc::Rc;
use std::sync::Arc;

/// Each different pod that gets no node costs as much as one check.
const MAX_EXPLAINED: usize = 50;

struct QueuedPod<'p> {
    pod: Pod,
    equivalence_key: String,
    /// The running pod that this pod replaces. `None` if the pod is Pending already.
    replaces: Option<&'p Pod>,
}

pub struct SchedulingQueue<'a> {
    site: SiteSnapshot<'a>,
    manager: &'a str,
    before: &'a Cluster,
    after: &'a mut Cluster,
    /// The indexes of the new nodes.
    added: Vec<usize>,
    /// The equivalence keys of pods that found no node, each with whether the pod was Pending already.
    /// Binding more pods makes no room for them.
    unschedulable: HashSet<(String, bool)>,
    /// The equivalence keys of pods that found a node.
    scheduled: HashSet<String>,
    plan: PlanDecision,
}

impl<'a> SchedulingQueue<'a> {
    pub fn new(
        site: SiteSnapshot<'a>,
        manager: &'a str,
        before: &'a Cluster,
        after: &'a mut Cluster,
        added: Vec<usize>,
    ) -> SchedulingQueue<'a> {
        SchedulingQueue {
            site,
            manager,
            before,
            after,
            added,
            unschedulable: HashSet::default(),
            scheduled: HashSet::default(),
            plan: PlanDecision::default(),
        }
    }

    /// Gives the fate of each pod, and what admission assumes about them.
    pub fn run(mut self, evicted: &[Arc<Pod>]) -> PlanDecision {
        let mut queue = self.enqueue(evicted);
        queue.sort_by(|a, b| a.rank().cmp(&b.rank()));
        let mut left_over = Vec::new();
        for queued in queue {
            match (queued.replaces, self.bind(&queued)) {
                (Some(old), Some(node)) => {
                    let pod_move = moved(self.manager, self.before, old, node);
                    self.plan.displaced.push((pod_move, None));
                }
                (Some(old), None) => left_over.push((old, queued)),
                (None, Some(node)) => self.plan.unblocked.push(PodRef {
                    manager: self.manager.to_owned(),
                    namespace: queued.pod.namespace,
                    name: queued.pod.name,
                    node,
                }),
                (None, None) => {}
            }
        }
        self.explain(&left_over);
        self.plan
    }

    fn destination<'c>(&'c self, cluster: &'c Cluster) -> Destination<'c> {
        Destination::new(self.site.settings, self.manager, Some(cluster))
    }

    fn add_unplaced(&mut self, pod: &Pod, why: Unplaced) {
        let pod_move = PodMove {
            to: None,
            fate: why.fate(),
            ..moved(self.manager, self.before, pod, String::new())
        };
        self.plan.displaced.push((pod_move, Some(why)));
    }

    /// The pods that look for a node. An evicted pod that is not replaced gets its fate here.
    fn enqueue<'p>(&mut self, evicted: &'p [Arc<Pod>]) -> Vec<QueuedPod<'p>> {
        let keys = EquivalenceKeys::new(self.before);
        let mut queue = Vec::new();
        let mut add = |pod: Pod, replaces| {
            let equivalence_key = keys.key_of(&pod);
            queue.push(QueuedPod {
                pod,
                equivalence_key,
                replaces,
            });
        };
        for old in evicted {
            match self.replacement_of(old) {
                Ok(replacement) => add(replacement, Some(&**old)),
                Err(why) => self.add_unplaced(old, why),
            }
        }
        for pod in self.before.pending() {
            let is_gated = pod.constraints.as_ref().is_some_and(|it| it.gated);
            let may_gain_a_node = !self.added.is_empty() || self.depends_on_other_pods(pod);
            if !is_gated && !pod.terminating && may_gain_a_node {
                add(pod.clone(), None);
            }
        }
        queue
    }

    fn replacement_of(&self, old: &Pod) -> Result<Pod, Unplaced> {
        if self.before.lacks_running_pod_constraints {
            return Err(Unplaced::OldSnapshot);
        }
        if old.owner.is_none() {
            return Err(Unplaced::NoController);
        }
        match old.replacement() {
            Some(replacement) => Ok(replacement),
            None if old.device_claims.is_empty() => Err(Unplaced::UnreadableConstraints),
            None => Err(Unplaced::HasDeviceClaims),
        }
    }

    /// Whether pods that leave one node can open another node to this pod.
    fn depends_on_other_pods(&self, pod: &Pod) -> bool {
        let constraints = pod.constraints.as_ref();
        constraints.is_some_and(|it| !it.spread.is_empty() || !it.pod_affinity_terms.is_empty())
            || !pod.pod_anti_affinity.is_empty()
            || pod.has_claims()
            || self.before.has_pods_with_anti_affinity()
    }

    fn best_node(&self, cluster: &Cluster, pod: &Pod, among: Option<&[usize]>) -> Option<usize> {
        let pod = self.destination(cluster).stored_pod(pod.clone());
        let nodes = match among {
            Some(nodes) => nodes.to_vec(),
            None => shortlist(&pod.constraints, cluster),
        };
        scoring::highest_scoring(&pod, &ClusterView::now(cluster), nodes)
    }

    /// A Pending pod that already had room is held back by something else, which the plan does not change.
    fn node_gained_by(&self, pod: &Pod) -> Option<usize> {
        let only_new = (!self.depends_on_other_pods(pod)).then_some(self.added.as_slice());
        let index = self.best_node(self.after, pod, only_new)?;
        let had_room = self.best_node(self.before, pod, None).is_some();
        (!had_room).then_some(index)
    }

    /// Returns the name of the pod's new node.
    fn bind(&mut self, queued: &QueuedPod<'_>) -> Option<String> {
        let pod = &queued.pod;
        let key = (queued.equivalence_key.clone(), queued.replaces.is_none());
        if self.unschedulable.contains(&key) {
            return None;
        }
        let found = match queued.replaces {
            Some(_) => self.best_node(self.after, pod, None),
            None => self.node_gained_by(pod),
        };
        let Some(index) = found else {
            self.unschedulable.insert(key);
            return None;
        };
        if self.scheduled.insert(queued.equivalence_key.clone()) {
            let assumptions = self.assumptions_for(pod);
            self.plan.pod_assumptions.extend(assumptions);
        }
        let node_name = self.after.node(index)?.name.clone();
        let as_scheduled = self.destination(self.after).stored_pod(pod.clone());
        self.after.put(Object::Pod(Pod {
            device_claims: as_scheduled.pod.device_claims,
            node_name: node_name.clone(),
            nominated_node: String::new(),
            constraints: None,
            ..pod.clone()
        }));
        Some(node_name)
    }

    fn assumptions_for(&self, pod: &Pod) -> Vec<Assumption> {
        let destination = self.destination(self.after);
        let mut admission = Admission::new(destination);
        let pod_info = destination.stored_pod(pod.clone());
        for set in workloads::stored::workload(pod).pod_sets {
            admission.collect_assumptions(&set.template, &pod_info);
        }
        admission.assumptions
    }

    /// Checks the replacements that got no node, as any Pending pod is checked.
    fn explain(&mut self, left_over: &[(&Pod, QueuedPod<'_>)]) {
        let mut explained: HashMap<&str, Unplaced> = HashMap::default();
        for (old, queued) in left_over {
            let key = queued.equivalence_key.as_str();
            if explained.len() < MAX_EXPLAINED && !explained.contains_key(key) {
                let destination = self.destination(self.after);
                let check =
                    check::stored_pod(self.site, destination, &queued.pod, Detail::DecisionOnly);
                explained.insert(key, Unplaced::Checked(Rc::new(check)));
            }
            let why = explained.get(key).cloned();
            self.add_unplaced(old, why.unwrap_or(Unplaced::NotExplained(MAX_EXPLAINED)));
        }
    }
}

impl QueuedPod<'_> {
    /// By priority, and then by age. A replacement is younger than any Pending pod.
    fn rank(&self) -> impl Ord {
        let pod = &self.pod;
        let created_at = pod.pending_info.as_ref().map(|info| &info.created_at);
        (
            Reverse(pod.priority),
            self.replaces.is_some(),
            created_at,
            &pod.namespace,
            &pod.name,
        )
    }
}
