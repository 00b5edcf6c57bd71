//! The InterPodAffinity plugin: the pod's required terms, and those of running pods against it.

use super::selectors::selects;
use super::{Candidate, Cause, View};
use crate::cluster::constraints::PodTerm;
use crate::cluster::records::rules::Namespace;
use crate::cluster::{Cluster, Key, Labels, Machine, Pod};
use foldhash::HashMap;

/// How many pods of some sort each topology domain holds, for each topology key.
#[derive(Clone, Default)]
struct Occupied(Vec<(Key, HashMap<String, isize>)>);

impl Occupied {
    /// Counts a pod in or out. Returns whether its domain was empty before, or is now.
    fn shift(&mut self, key: &Key, machine: &Machine, by: isize) -> bool {
        let Some(value) = machine.labels.get(key) else {
            return false;
        };
        let Some((_, domains)) = self.0.iter_mut().find(|(known, _)| known == key) else {
            self.0
                .push((key.clone(), HashMap::from_iter([(value.to_owned(), by)])));
            return true;
        };
        let Some(count) = domains.get_mut(value) else {
            domains.insert(value.to_owned(), by);
            return true;
        };
        *count += by;
        *count == 0 && domains.remove(value).is_some()
    }

    fn keys_holding(&self, machine: &Machine) -> impl Iterator<Item = &Key> {
        self.0.iter().filter_map(|(key, domains)| {
            domains
                .contains_key(machine.labels.get(key)?)
                .then_some(key)
        })
    }

    fn holds(&self, machine: &Machine) -> bool {
        self.keys_holding(machine).next().is_some()
    }
}

/// Whether a term of `owner` selects `other`.
fn term_selects(term: &PodTerm, owner: &Pod, other: &Pod, cluster: &Cluster) -> bool {
    let in_namespace = || match &term.namespace_selector {
        None if term.namespaces.is_empty() => owner.namespace == other.namespace,
        _ if term
            .namespaces
            .iter()
            .any(|name| **name == *other.namespace) =>
        {
            true
        }
        None => false,
        selector => match cluster
            .records()
            .table::<Namespace>()
            .get("", &other.namespace)
        {
            Some(namespace) => selects(selector.as_ref(), &namespace.metadata.labels),
            None => {
                // Not loaded, but every namespace has this label.
                let mut labels = Labels::default();
                labels.push("kubernetes.io/metadata.name", &other.namespace);
                selects(selector.as_ref(), &labels)
            }
        },
    };
    selects(term.label_selector.as_ref(), &other.labels) && in_namespace()
}

pub fn attracts(candidate: &Candidate, other: &Pod, cluster: &Cluster) -> bool {
    let terms = &candidate.constraints.attracted_to;
    !terms.is_empty()
        && terms
            .iter()
            .all(|term| term_selects(term, &candidate.pod, other, cluster))
}

/// The terms of `owner` that keep `other` away.
pub fn repelling<'a>(
    owner: &'a Pod,
    other: &Pod,
    cluster: &Cluster,
) -> impl Iterator<Item = &'a PodTerm> {
    owner
        .repels
        .iter()
        .filter(|term| term_selects(term, owner, other, cluster))
}

#[derive(Clone, Default)]
pub struct PodAffinity {
    /// Pods that it must be near.
    attracting: Occupied,
    /// Pods that it must avoid.
    avoided: Occupied,
    /// Pods that must avoid it.
    repelling: Occupied,
    attracts_itself: bool,
    /// The topology keys over which copies of the pod keep apart.
    pub apart: Vec<Key>,
    /// Some running pod's anti-affinity selects this one, or did.
    pub is_repelled: bool,
}

impl PodAffinity {
    pub fn new(candidate: &Candidate, view: &View<'_>) -> PodAffinity {
        let (pod, cluster) = (&candidate.pod, view.cluster());
        let apart = repelling(pod, pod, cluster).map(|term| term.topology_key.clone());
        let mut state = PodAffinity {
            attracts_itself: attracts(candidate, pod, cluster),
            apart: apart.collect(),
            ..PodAffinity::default()
        };
        state.apart.dedup();
        if !candidate.constraints.attracted_to.is_empty() {
            state.find_attracting(candidate, view);
        }
        if !pod.repels.is_empty() || view.may_have_repellers() {
            state.find_opposed(candidate, view);
        }
        state
    }

    fn find_attracting(&mut self, candidate: &Candidate, view: &View<'_>) {
        for (index, machine, load) in view.nodes() {
            // A group that attracts itself can start over where its last pods have ended.
            let company = if self.attracts_itself {
                load
            } else {
                view.company(index)
            };
            if company
                .pods
                .iter()
                .any(|other| attracts(candidate, other, view.cluster()))
            {
                self.attract(candidate, machine);
            }
        }
    }

    fn find_opposed(&mut self, candidate: &Candidate, view: &View<'_>) {
        // A pod whose node is yet to be loaded keeps nothing away, but will.
        for (machine, load) in view.hosts() {
            let others = if candidate.pod.repels.is_empty() {
                &load.repellers
            } else {
                &load.pods
            };
            for other in others {
                self.shift(candidate, other, machine, 1, view.cluster());
            }
        }
    }

    /// Accounts for the anti-affinity, either way, of a pod that comes (1) or goes (-1).
    /// Returns the topology keys under which its node's domain has opened or closed.
    pub fn shift(
        &mut self,
        candidate: &Candidate,
        other: &Pod,
        machine: Option<&Machine>,
        by: isize,
        cluster: &Cluster,
    ) -> Vec<Key> {
        let mut turned = Vec::new();
        let mut count = |occupied: &mut Occupied, key: &Key| {
            if machine.is_some_and(|machine| occupied.shift(key, machine, by)) {
                turned.push(key.clone());
            }
        };
        for term in repelling(other, &candidate.pod, cluster) {
            self.is_repelled = true;
            count(&mut self.repelling, &term.topology_key);
        }
        for term in repelling(&candidate.pod, other, cluster) {
            count(&mut self.avoided, &term.topology_key);
        }
        turned
    }

    fn attract(&mut self, candidate: &Candidate, machine: &Machine) {
        for term in &candidate.constraints.attracted_to {
            self.attracting.shift(&term.topology_key, machine, 1);
        }
    }

    /// The first pod of a group that is attracted to itself may go anywhere, and the rest follow it.
    pub fn is_first_of_group(&self) -> bool {
        self.attracts_itself && self.attracting.0.is_empty()
    }

    fn is_near(&self, term: &PodTerm, machine: &Machine) -> bool {
        if self.is_first_of_group() {
            return machine.labels.get(&term.topology_key).is_some();
        }
        self.attracting
            .keys_holding(machine)
            .any(|key| *key == term.topology_key)
    }

    pub fn causes(&self, candidate: &Candidate, machine: &Machine, out: &mut Vec<Cause<'_>>) {
        let terms = &candidate.constraints.attracted_to;
        if !terms.iter().all(|term| self.is_near(term, machine)) {
            out.push(Cause::PodAffinity);
        }
        if self.avoided.holds(machine) {
            out.push(Cause::PodAntiAffinity);
        }
        if self.repelling.holds(machine) {
            out.push(Cause::Repelled);
        }
    }

    /// Accounts for a copy of the pod bound to the node.
    pub fn place(&mut self, candidate: &Candidate, machine: &Machine) {
        if self.attracts_itself {
            self.attract(candidate, machine);
        }
        for key in &self.apart {
            self.avoided.shift(key, machine, 1);
        }
    }
}
