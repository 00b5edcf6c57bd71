//! Evicted and Pending pods, bound one by one in the order of the scheduler's queue.

use crate::advice::plan as wording;
use crate::advice::plan::Reason;
use crate::check;
use crate::pools::SiteSnapshot;
use foldhash::{HashMap, HashSet};
use slotwise_api::{Fate, Plan, PodRef, Report, Verdict, WaitsFor};
use slotwise_cluster::likeness::EquivalenceKeys;
use slotwise_cluster::{Cluster, Object, Pod};
use slotwise_engine::Destination;
use slotwise_engine::scheduling::{ClusterView, scoring, shortlist};
use slotwise_frontends::admission::plugins::Admission;
use slotwise_frontends::assumption::Assumption;
use slotwise_frontends::workloads;
use std::cmp::Reverse;
use std::sync::Arc;

/// Each shape that is left without a node costs as much as one check.
const MAX_EXPLAINED: usize = 50;

/// A pod that looks for a node.
struct Seeker<'p> {
    pod: Pod,
    shape: String,
    /// The running pod that it replaces. `None` if it is Pending already.
    evicted: Option<&'p Pod>,
}

pub struct Queue<'a> {
    site: SiteSnapshot<'a>,
    manager: &'a str,
    before: &'a Cluster,
    after: &'a mut Cluster,
    /// The new nodes' indexes.
    added: Vec<usize>,
    /// The shapes that have found no node, each with whether it is Pending. Binding more pods makes no room for them.
    homeless: HashSet<(String, bool)>,
    /// The shapes that have found one, and what that takes on trust.
    trusted: HashMap<String, Vec<Assumption>>,
    plan: Plan,
}

impl<'a> Queue<'a> {
    pub fn new(
        site: SiteSnapshot<'a>,
        manager: &'a str,
        before: &'a Cluster,
        after: &'a mut Cluster,
        added: Vec<usize>,
    ) -> Queue<'a> {
        Queue {
            site,
            manager,
            before,
            after,
            added,
            homeless: HashSet::default(),
            trusted: HashMap::default(),
            plan: Plan::default(),
        }
    }

    fn destination<'c>(&'c self, cluster: &'c Cluster) -> Destination<'c> {
        Destination::new(self.site.settings, self.manager, Some(cluster))
    }

    /// Gives the plan's pods and assumptions.
    pub fn run(mut self, evicted: &[Arc<Pod>]) -> Plan {
        let mut seekers = self.seekers(evicted);
        seekers.sort_by(|a, b| a.turn().cmp(&b.turn()));
        let mut left = Vec::new();
        for seeker in seekers {
            let node = self.bind(&seeker);
            match (seeker.evicted, node) {
                (Some(old), Some(node)) => {
                    self.plan
                        .displaced
                        .push(wording::moved(self.manager, self.before, old, node))
                }
                (Some(_), None) => left.push(seeker),
                (None, Some(node)) => self.plan.unblocked.push(PodRef {
                    manager: self.manager.to_owned(),
                    namespace: seeker.pod.namespace,
                    name: seeker.pod.name,
                    node,
                }),
                (None, None) => {}
            }
        }
        self.explain(&left);
        self.plan.assumes = wording::trusted(self.trusted.values().flatten());
        self.plan
    }

    /// Notes the evicted pods that will not look for a node, or of which we cannot tell.
    fn seekers<'p>(&mut self, evicted: &'p [Arc<Pod>]) -> Vec<Seeker<'p>> {
        let likeness = EquivalenceKeys::new(self.before);
        let seeker = |pod: Pod, evicted| Seeker {
            shape: likeness.key_of(&pod),
            pod,
            evicted,
        };
        let mut seekers = Vec::new();
        for old in evicted {
            let next = match old.successor() {
                _ if self.before.lacks_pod_rules => Err(Reason::OldSnapshot),
                _ if !old.has_owner => Err(Reason::NoOwner),
                None if !old.device_claims.is_empty() => Err(Reason::DeviceClaims),
                next => next.ok_or(Reason::Unreadable),
            };
            match next {
                Ok(next) => seekers.push(seeker(next, Some(&**old))),
                Err(why) => {
                    self.plan
                        .displaced
                        .push(wording::unplaced(self.manager, self.before, old, why))
                }
            }
        }
        let may_start = |pod: &&Pod| {
            let is_gated = pod.constraints.as_ref().is_some_and(|it| it.gated);
            !is_gated && !pod.terminating && (!self.added.is_empty() || self.reads_other_pods(pod))
        };
        let pending = self.before.pending().filter(may_start);
        seekers.extend(pending.map(|pod| seeker(pod.clone(), None)));
        seekers
    }

    /// Whether pods that leave one node can open another to it.
    fn reads_other_pods(&self, pod: &Pod) -> bool {
        let has_terms = pod
            .constraints
            .as_ref()
            .is_some_and(|it| !it.spread.is_empty() || !it.pod_affinity_terms.is_empty());
        has_terms
            || !pod.pod_anti_affinity.is_empty()
            || pod.has_claims()
            || self.before.has_pods_with_anti_affinity()
    }

    fn node_in(&self, cluster: &Cluster, pod: &Pod, among: Option<&[usize]>) -> Option<usize> {
        let pod = self.destination(cluster).stored_pod(pod.clone());
        let nodes = among.map_or_else(|| shortlist(&pod.constraints, cluster), <[usize]>::to_vec);
        scoring::highest_scoring(&pod, &ClusterView::now(cluster), nodes)
    }

    /// For a Pending pod. What keeps it from room that it has now is not the plan's to mend.
    fn node_gained_by(&self, pod: &Pod) -> Option<usize> {
        let only_new = (!self.reads_other_pods(pod)).then_some(self.added.as_slice());
        let index = self.node_in(self.after, pod, only_new)?;
        self.node_in(self.before, pod, None)
            .is_none()
            .then_some(index)
    }

    /// Returns its node's name.
    fn bind(
        &mut self,
        Seeker {
            pod,
            shape,
            evicted,
        }: &Seeker<'_>,
    ) -> Option<String> {
        let key = (shape.clone(), evicted.is_none());
        if self.homeless.contains(&key) {
            return None;
        }
        let found = match evicted {
            Some(_) => self.node_in(self.after, pod, None),
            None => self.node_gained_by(pod),
        };
        let Some(index) = found else {
            self.homeless.insert(key);
            return None;
        };
        if !self.trusted.contains_key(shape) {
            self.trusted
                .insert(shape.clone(), self.assumptions_for(pod));
        }
        let node_name = self.after.node(index)?.name.clone();
        self.after.put(Object::Pod(Pod {
            node_name: node_name.clone(),
            nominated_node: String::new(),
            constraints: None,
            ..pod.clone()
        }));
        Some(node_name)
    }

    fn assumptions_for(&self, pod: &Pod) -> Vec<Assumption> {
        let destination = self.destination(self.after);
        let (mut admission, candidate) = (
            Admission::new(destination),
            destination.stored_pod(pod.clone()),
        );
        for set in workloads::stored::workload(pod).pod_sets {
            admission.readmit(&set.template, &candidate);
        }
        admission.assumptions
    }

    /// Says of the evicted pods without a node what they would wait for.
    fn explain(&mut self, left: &[Seeker<'_>]) {
        let mut said: HashMap<&str, Reason> = HashMap::default();
        for Seeker {
            pod,
            shape,
            evicted,
        } in left
        {
            if said.len() < MAX_EXPLAINED && !said.contains_key(shape.as_str()) {
                let report =
                    check::pending::judge(self.site, self.destination(self.after), pod, false);
                said.insert(shape, Reason::Judged(fate_of(&report), report.summary));
            }
            let why = said
                .get(shape.as_str())
                .cloned()
                .unwrap_or(Reason::NotExplained(MAX_EXPLAINED));
            self.plan
                .displaced
                .extend(evicted.map(|old| wording::unplaced(self.manager, self.before, old, why)));
        }
    }
}

/// For an evicted pod that was given no node.
fn fate_of(report: &Report) -> Fate {
    match report.verdict {
        Verdict::Fits | Verdict::Valid => Fate::Unknown,
        _ if report.waits_for.contains(&WaitsFor::Preemption) => Fate::Preempts,
        _ if report.waits_for.contains(&WaitsFor::ScaleUp) => Fate::ScaleUp,
        _ => Fate::Pending,
    }
}

impl Seeker<'_> {
    /// By priority, and then by age. A pod that replaces another is the youngest.
    fn turn(&self) -> impl Ord {
        let pod = &self.pod;
        let created_at = pod.pending_info.as_ref().map(|wait| &wait.created_at);
        (
            Reverse(pod.priority),
            self.evicted.is_some(),
            created_at,
            &pod.namespace,
            &pod.name,
        )
    }
}
