//! Carries out the steps of a plan on a copy of the cluster.
//!
//! A drain follows Kubernetes 1.34, `staging/src/k8s.io/kubectl/pkg/drain/drain.go`: it evicts the pods at once, and
//! tries each refused eviction again. Here that goes in rounds, with the controllers and the scheduler in between.

use super::cluster_copy::ClusterCopy;
use super::effects::{Effects, FateCause};
use super::nodes::{self, pods_on};
use super::scheduling_queue::{QueuedPod, SchedulingQueue};
use super::templates::Templates;
use super::{PlanError, moved};
use crate::pools::SiteSnapshot;
use foldhash::HashMap;
use slotwise_api::{Fate, NewNodes, PodMove, PodRef};
use slotwise_cluster::equivalence::EquivalenceKeys;
use slotwise_cluster::{Cluster, Node, Pod, PodLifetime};
use slotwise_engine::Destination;
use slotwise_engine::disruption::{self, ClaimDoubt, Eviction, Failure, Ledger, QuotaLedger};
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

/// What a rollback restores, apart from the cluster.
#[derive(Clone, Default)]
pub(super) struct State {
    pub ledger: Ledger,
    pub quotas: QuotaLedger,
    pub queue: SchedulingQueue,
    /// The replacements that their controllers have yet to create.
    pub uncreated: Vec<Rc<QueuedPod>>,
    /// The group of each node that an autoscaler has added, by the node's name.
    pub new_nodes: HashMap<String, String>,
    /// How many more nodes each of those groups may add.
    pub nodes_left: HashMap<String, i64>,
    /// One pod of each kind that has got a node, by its equivalence key.
    pub examples: BTreeMap<Rc<str>, Rc<QueuedPod>>,
}

/// What the current step has done so far.
#[derive(Default)]
pub(super) struct Step {
    /// The nodes that the step drains.
    pub drained: Vec<String>,
    /// By namespace and name. A replacement keeps the name of its pod.
    pub displaced: BTreeMap<(String, String), (PodMove, Option<FateCause>)>,
    pub unblocked: Vec<PodRef>,
    /// Every pod that has got a node.
    pub bound: Vec<Rc<QueuedPod>>,
}

pub(super) struct Simulation<'a> {
    pub site: SiteSnapshot<'a>,
    pub manager: &'a str,
    pub original: &'a Cluster,
    pub keys: EquivalenceKeys<'a>,
    pub cluster: ClusterCopy,
    pub state: State,
    pub step: Step,
    /// By the equivalence key of a replacement.
    pub claim_doubts: HashMap<Rc<str>, Option<ClaimDoubt>>,
    pub templates: Templates,
    committed: State,
}

impl<'a> Simulation<'a> {
    pub fn new(site: SiteSnapshot<'a>, manager: &'a str, original: &'a Cluster) -> Simulation<'a> {
        let keys = EquivalenceKeys::new(original);
        let state = State {
            queue: SchedulingQueue::of(original, &keys),
            ..State::default()
        };
        Simulation {
            site,
            manager,
            original,
            keys,
            cluster: ClusterCopy::of(original),
            committed: state.clone(),
            state,
            step: Step::default(),
            templates: Templates::default(),
            claim_doubts: HashMap::default(),
        }
    }

    pub fn cluster(&self) -> &Cluster {
        &self.cluster
    }

    pub fn into_cluster(self) -> Cluster {
        self.cluster.into_cluster()
    }

    pub fn ledger(&self) -> &Ledger {
        &self.state.ledger
    }

    pub fn destination(&self) -> Destination<'_> {
        Destination::new(self.site.settings, self.manager, Some(&self.cluster))
    }

    /// The cluster as it was before the plan.
    pub fn original_destination(&self) -> Destination<'a> {
        Destination::new(self.site.settings, self.manager, Some(self.original))
    }

    pub fn commit(&mut self) {
        self.cluster.commit();
        self.committed = self.state.clone();
    }

    pub fn rollback(&mut self) {
        self.cluster.rollback();
        self.state = self.committed.clone();
    }

    pub fn add(&mut self, all: &[NewNodes]) -> Result<(), PlanError> {
        for (node, daemons) in nodes::copies(all, self.original)? {
            self.add_node(node, &daemons);
        }
        Ok(())
    }

    pub fn add_node(&mut self, node: Node, daemons: &[Arc<Pod>]) {
        let name = node.name.clone();
        self.cluster.put_node(node);
        for daemon in daemons {
            self.cluster.put_pod(Pod {
                name: format!("{} on {name}", daemon.name),
                node_name: name.clone(),
                ..Pod::clone(daemon)
            });
        }
        self.state.queue.note_room_on(&name, &self.cluster);
    }

    pub fn set_cordons(&mut self, names: &[String], cordoned: bool) {
        for name in names {
            let Some(mut node) = self.cluster.node_named(name).cloned() else {
                continue;
            };
            node.cordoned = cordoned;
            if !cordoned {
                // The node controller takes this taint away with the cordon.
                let kept = node
                    .taints
                    .iter()
                    .filter(|taint| taint.key != "node.kubernetes.io/unschedulable");
                node.taints = kept.cloned().collect();
            }
            self.cluster.put_node(node);
            self.state.queue.note_room_on(name, &self.cluster);
        }
    }

    pub fn uncordon(&mut self, names: &[String]) -> Effects {
        self.set_cordons(names, false);
        self.schedule();
        self.end_step()
    }

    pub fn drain(&mut self, names: &[String]) -> Effects {
        self.step.drained = names.to_vec();
        self.set_cordons(names, true);
        self.schedule();
        let evicted =
            pods_on(names, &self.cluster).filter(|pod| pod.lifetime == PodLifetime::Temporary);
        let mut left: Vec<Arc<Pod>> = evicted.cloned().collect();
        left.sort_by(|a, b| {
            (&a.node_name, &a.namespace, &a.name).cmp(&(&b.node_name, &b.namespace, &b.name))
        });
        for pod in left.iter().filter(|pod| !pod.terminating) {
            self.entry(pod);
        }
        loop {
            let before = left.len();
            left.retain(|pod| !self.try_to_evict(pod));
            if left.len() == before {
                return self.end_step();
            }
            self.schedule();
        }
    }

    /// Deletes the nodes that have been emptied, and returns their names.
    pub fn remove(&mut self, names: &[String]) -> Vec<String> {
        let mut removed = Vec::new();
        for name in names {
            let pods: Vec<Arc<Pod>> = pods_on(std::slice::from_ref(name), &self.cluster)
                .cloned()
                .collect();
            if self.cluster.has_node(name)
                && pods
                    .iter()
                    .all(|pod| pod.lifetime != PodLifetime::Temporary)
            {
                for pod in &pods {
                    self.cluster.delete_pod(pod);
                }
                self.cluster.delete_node(name);
                removed.push(name.clone());
            }
        }
        removed
    }

    /// Returns whether the pod is gone.
    fn try_to_evict(&mut self, pod: &Arc<Pod>) -> bool {
        if self
            .cluster
            .pod(&pod.namespace, &pod.name)
            .is_none_or(|it| !Arc::ptr_eq(it, pod))
        {
            return true;
        }
        let eviction = self.state.ledger.eviction_of(&self.cluster, pod);
        let is_gone = !matches!(eviction, Eviction::Blocked(_));
        self.carry_out(pod, eviction);
        is_gone
    }

    pub fn carry_out(&mut self, pod: &Pod, eviction: Eviction) {
        if pod.terminating {
            if let Some(doubt) = disruption::unconfirmed_end(&self.cluster, pod) {
                self.set_fate(pod, None, Some(FateCause::Doubt(doubt)));
            }
            return self.delete(pod);
        }
        if let Eviction::Blocked(refusal) = eviction {
            return self.set_fate(pod, None, Some(FateCause::Blocked(refusal)));
        }
        self.entry(pod).0.lost_data = pod.empty_dirs.to_vec();
        self.state.ledger.record(&self.cluster, pod);
        self.delete(pod);
        match eviction {
            Eviction::Allowed(retry) => self.replace(pod, retry, None),
            Eviction::Unknown(doubt) => self.replace(pod, None, Some(doubt)),
            Eviction::Fails(failure) => self.fail(pod, failure),
            Eviction::Lost(loss) => self.set_fate(pod, None, Some(FateCause::Lost(loss))),
            Eviction::Blocked(_) => {}
        }
    }

    fn delete(&mut self, pod: &Pod) {
        self.state.quotas.release(self.original, pod);
        self.cluster.delete_pod(pod);
        self.state.queue.note_pod_gone(pod, &self.cluster);
    }

    fn fail(&mut self, pod: &Pod, failure: Failure) {
        let mut ends_with = Vec::new();
        if failure.ends_other_pods() && pod.has_controller {
            let is_sibling =
                |other: &Pod| other.namespace == pod.namespace && other.owner == pod.owner;
            let live = self
                .cluster
                .pods_in(&pod.namespace)
                .filter(|other| !other.ended && !other.terminating);
            let mut others: Vec<Arc<Pod>> =
                live.filter(|other| is_sibling(other)).cloned().collect();
            for other in &others {
                self.state.ledger.record_end(&self.cluster, other);
                self.delete(other);
            }
            self.state.queue.retain(|queued| !is_sibling(&queued.pod));
            let uncreated = self
                .state
                .uncreated
                .extract_if(.., |queued| is_sibling(&queued.pod));
            others.extend(uncreated.map(|queued| Arc::new(queued.pod.clone())));
            for other in others {
                if self
                    .step
                    .displaced
                    .contains_key(&(other.namespace.clone(), other.name.clone()))
                {
                    self.set_fate(&other, None, Some(FateCause::EndsWith(pod.name.clone())));
                }
                ends_with.push(other.name.clone());
            }
            ends_with.sort();
        }
        let owner = pod.owner.as_ref().map_or("", |it| it.name()).to_owned();
        self.set_fate(pod, None, Some(FateCause::Fails { failure, owner }));
        self.entry(pod).0.ends_with = ends_with;
    }

    pub fn entry(&mut self, pod: &Pod) -> &mut (PodMove, Option<FateCause>) {
        let entry = self
            .step
            .displaced
            .entry((pod.namespace.clone(), pod.name.clone()));
        entry.or_insert_with(|| (moved(self.manager, self.original, pod, String::new()), None))
    }

    pub fn set_fate(&mut self, pod: &Pod, to: Option<String>, cause: Option<FateCause>) {
        let (pod_move, known_cause) = self.entry(pod);
        pod_move.to = to;
        pod_move.fate = cause.as_ref().map_or(Fate::Moves, FateCause::fate);
        pod_move.budget = match &cause {
            Some(FateCause::Blocked(refusal)) => Some(refusal.budgets().join(",")),
            _ => None,
        };
        if pod_move.fate == Fate::Fails {
            pod_move.retry = None;
        }
        *known_cause = cause;
    }

    fn end_step(&mut self) -> Effects {
        let mut step = std::mem::take(&mut self.step);
        let mut effects = Effects {
            displaced: std::mem::take(&mut step.displaced).into_values().collect(),
            unblocked: std::mem::take(&mut step.unblocked),
            risk: None,
        };
        effects.displaced.sort_by_key(|(pod, _)| pod.fate);
        if !effects.displaced.is_empty() && effects.outcome() == slotwise_api::PlanOutcome::Harmless
        {
            effects.risk = self.risk_of(&step);
        }
        effects
    }
}
