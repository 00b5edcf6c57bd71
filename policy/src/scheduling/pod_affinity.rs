//! The InterPodAffinity plugin: the pod's required terms, and those of running pods against it.

use super::selectors::selects;
use super::{Candidate, Cause, World};
use crate::cluster::placement::PodTerm;
use crate::cluster::{Cluster, Key, Labels, Machine, Pod};
use foldhash::HashSet;

/// Topology domains: for each key, a set of its values.
#[derive(Clone, Default)]
struct Domains(Vec<(Key, HashSet<String>)>);

impl Domains {
    fn add(&mut self, key: &Key, machine: &Machine) {
        let Some(value) = machine.labels.get(key) else {
            return;
        };
        match self.0.iter_mut().find(|(known, _)| known == key) {
            Some((_, values)) if values.contains(value) => {}
            Some((_, values)) => drop(values.insert(value.to_owned())),
            None => self
                .0
                .push((key.clone(), HashSet::from_iter([value.to_owned()]))),
        }
    }

    fn keys_holding(&self, machine: &Machine) -> impl Iterator<Item = &Key> {
        let holds = |(key, values): &&(Key, HashSet<String>)| {
            machine.labels.get(key).is_some_and(|v| values.contains(v))
        };
        self.0.iter().filter(holds).map(|(key, _)| key)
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
        selector => match cluster.namespaces().get(&other.namespace) {
            Some(labels) => selects(selector.as_ref(), labels),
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

fn attracts(candidate: &Candidate, other: &Pod, cluster: &Cluster) -> bool {
    let terms = &candidate.placement.attracted_to;
    !terms.is_empty()
        && terms
            .iter()
            .all(|term| term_selects(term, &candidate.pod, other, cluster))
}

fn repelling<'a>(
    owner: &'a Pod,
    other: &Pod,
    cluster: &Cluster,
) -> impl Iterator<Item = &'a PodTerm> {
    owner
        .repels
        .iter()
        .filter(|term| term_selects(term, owner, other, cluster))
}

/// Whether `other` coming or going can change the result on nodes other than its own.
pub fn concerns(candidate: &Candidate, other: &Pod, cluster: &Cluster) -> bool {
    attracts(candidate, other, cluster)
        || repelling(&candidate.pod, other, cluster).next().is_some()
        || repelling(other, &candidate.pod, cluster).next().is_some()
}

#[derive(Clone, Default)]
pub struct PodAffinity {
    attracting: Domains,
    avoided: Domains,
    forbidden: Domains,
    attracts_itself: bool,
    /// The topology keys over which copies of the pod keep apart.
    pub apart: Vec<Key>,
    /// Some running pod's anti-affinity selects this one.
    pub is_repelled: bool,
}

impl PodAffinity {
    pub fn new(candidate: &Candidate, cluster: &Cluster, world: World) -> PodAffinity {
        let pod = &candidate.pod;
        let attracts_itself = attracts(candidate, pod, cluster);
        let mut apart: Vec<Key> = repelling(pod, pod, cluster)
            .map(|term| term.topology_key.clone())
            .collect();
        apart.dedup();
        let mut state = PodAffinity {
            attracts_itself,
            apart,
            ..PodAffinity::default()
        };
        // Waiting for pods to end does not mean losing those that the pod must be near.
        let attractions = !candidate.placement.attracted_to.is_empty()
            && (world == World::Now || !attracts_itself);
        let aversions = world == World::Now && !pod.repels.is_empty();
        for host in cluster.hosts() {
            for other in host.repellers.iter().filter(|_| world == World::Now) {
                for term in repelling(other, pod, cluster) {
                    state.is_repelled = true;
                    host.machine
                        .iter()
                        .for_each(|machine| state.forbidden.add(&term.topology_key, machine));
                }
            }
            let Some(machine) = host.machine.as_ref().filter(|_| attractions || aversions) else {
                continue;
            };
            for other in &host.pods {
                if attractions && attracts(candidate, other, cluster) {
                    state.attract(candidate, machine);
                }
                for term in repelling(pod, other, cluster).filter(|_| aversions) {
                    state.avoided.add(&term.topology_key, machine);
                }
            }
        }
        state
    }

    fn attract(&mut self, candidate: &Candidate, machine: &Machine) {
        candidate
            .placement
            .attracted_to
            .iter()
            .for_each(|term| self.attracting.add(&term.topology_key, machine));
    }

    /// The first pod of a group that is attracted to itself may go anywhere, and the rest follow it.
    pub fn is_first_of_group(&self) -> bool {
        self.attracts_itself && self.attracting.0.is_empty()
    }

    pub fn causes(&self, candidate: &Candidate, machine: &Machine, out: &mut Vec<Cause<'_>>) {
        let near = |term: &PodTerm| match self.is_first_of_group() {
            true => machine.labels.get(&term.topology_key).is_some(),
            false => self
                .attracting
                .keys_holding(machine)
                .any(|key| *key == term.topology_key),
        };
        if !candidate.placement.attracted_to.iter().all(near) {
            out.push(Cause::PodAffinity);
        }
        if self.avoided.keys_holding(machine).next().is_some() {
            out.push(Cause::PodAntiAffinity);
        }
        if self.forbidden.keys_holding(machine).next().is_some() {
            out.push(Cause::Repelled);
        }
    }

    /// Accounts for a copy of the pod bound to the node.
    pub fn place(&mut self, candidate: &Candidate, machine: &Machine) {
        if self.attracts_itself {
            self.attract(candidate, machine);
        }
        self.apart
            .iter()
            .for_each(|key| self.avoided.add(key, machine));
    }
}
