//! One cluster's nodes and pods, with a log of what changed so that counts can follow cheaply.

use super::{HostPort, Kind, Labels, Machine, Object, Pod, Resources};
use foldhash::HashMap;
use std::sync::Arc;

/// Past this many changes, counting afresh is cheaper than replaying them.
const MAX_TOUCHES: usize = 4096;

/// A node name and the pods bound to it. Pods may arrive before their node, or outlive it.
#[derive(Clone, Debug, Default)]
pub struct Host {
    pub machine: Option<Machine>,
    pub pods: Vec<Arc<Pod>>,
    pub requested: Resources,
    pub ports: Vec<HostPort>,
    /// The pods with required anti-affinity.
    pub repellers: Vec<Arc<Pod>>,
}

impl Host {
    fn bind(&mut self, pod: Arc<Pod>) {
        self.requested.add_all(&pod.requests);
        self.ports.extend_from_slice(&pod.ports);
        if !pod.repels.is_empty() {
            self.repellers.push(pod.clone());
        }
        self.pods.push(pod);
    }

    /// The load that some of its pods would be, without the node itself.
    pub fn with_only(&self, keep: &dyn Fn(&Pod) -> bool) -> Host {
        let mut host = Host::default();
        self.pods
            .iter()
            .filter(|pod| keep(pod))
            .for_each(|pod| host.bind(pod.clone()));
        host
    }

    fn unbind(&mut self, gone: &Pod) {
        *self = Host {
            machine: self.machine.take(),
            ..self.with_only(&|pod| !std::ptr::eq(pod, gone))
        };
    }
}

/// A change to one host: this pod came or went, or else the node itself changed.
#[derive(Clone, Debug)]
pub struct Touch {
    pub host: usize,
    pub pod: Option<Arc<Pod>>,
}

#[derive(Clone, Debug, Default)]
pub struct Cluster {
    hosts: Vec<Host>,
    by_name: HashMap<String, usize>,
    /// The hosts that have a node, in the order of their names.
    order: Vec<usize>,
    vacant: Vec<usize>,
    pods: HashMap<String, Arc<Pod>>,
    namespaces: HashMap<String, Labels>,
    /// `None` once anything may have changed.
    touches: Option<Vec<Touch>>,
    /// A list of nodes was loaded, even an empty one.
    pub knows_nodes: bool,
    pub knows_pods: bool,
}

impl Cluster {
    /// Every node by name, with the index that stays its own.
    pub fn nodes(&self) -> impl Iterator<Item = (usize, &Machine, &Host)> {
        self.order.iter().filter_map(|index| {
            self.node(*index)
                .map(|(machine, host)| (*index, machine, host))
        })
    }

    #[inline]
    pub fn node(&self, index: usize) -> Option<(&Machine, &Host)> {
        let host = self.hosts.get(index)?;
        Some((host.machine.as_ref()?, host))
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// One more than the largest index.
    pub fn index_bound(&self) -> usize {
        self.hosts.len()
    }

    pub fn hosts(&self) -> &[Host] {
        &self.hosts
    }

    pub fn node_count(&self) -> usize {
        self.order.len()
    }

    pub fn pod_count(&self) -> usize {
        self.pods.len()
    }

    /// In no particular order.
    pub fn pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.pods.values()
    }

    /// The pods that wait for a node, in no particular order.
    pub fn pending(&self) -> impl Iterator<Item = &Pod> {
        self.pods()
            .map(|pod| &**pod)
            .filter(|pod| pod.placement.is_some())
    }

    pub fn namespaces(&self) -> &HashMap<String, Labels> {
        &self.namespaces
    }

    /// The changes since the last call, or `None` if anything may have changed.
    pub fn take_touches(&mut self) -> Option<Vec<Touch>> {
        self.touches.replace(Vec::new())
    }

    fn touch(&mut self, host: usize, pod: Option<&Arc<Pod>>) {
        match &mut self.touches {
            Some(touches) if touches.len() < MAX_TOUCHES => touches.push(Touch {
                host,
                pod: pod.cloned(),
            }),
            _ => self.touches = None,
        }
    }

    fn host_named(&mut self, name: &str) -> usize {
        self.index_of(name).unwrap_or_else(|| {
            let index = self.vacant.pop().unwrap_or(self.hosts.len());
            if index == self.hosts.len() {
                self.hosts.push(Host::default());
            }
            self.by_name.insert(name.to_owned(), index);
            index
        })
    }

    fn release_if_unused(&mut self, name: &str, index: usize) {
        if self
            .hosts
            .get(index)
            .is_some_and(|host| host.machine.is_none() && host.pods.is_empty())
        {
            self.by_name.remove(name);
            self.vacant.push(index);
        }
    }

    fn rank(&self, name: &str) -> usize {
        self.order.partition_point(|other| {
            self.node(*other)
                .is_some_and(|(machine, _)| machine.name.as_str() < name)
        })
    }

    /// Adds an object, or replaces the one of its name.
    pub fn put(&mut self, object: Object) {
        match object {
            Object::Node(machine) => self.put_node(machine),
            Object::Pod(pod) => {
                self.put_pod(format!("{}/{}", pod.namespace, pod.name), Arc::new(pod))
            }
            Object::Namespace(name, labels) => {
                if self.namespaces.get(&name) != Some(&labels) {
                    self.namespaces.insert(name, labels);
                    self.touches = None;
                }
            }
        }
    }

    fn put_node(&mut self, machine: Machine) {
        self.knows_nodes = true;
        let (index, rank) = (self.host_named(&machine.name), self.rank(&machine.name));
        let Some(host) = self
            .hosts
            .get_mut(index)
            .filter(|host| host.machine.as_ref() != Some(&machine))
        else {
            return;
        };
        if host.machine.replace(machine).is_none() {
            self.order.insert(rank, index);
        }
        self.touch(index, None);
    }

    fn put_pod(&mut self, key: String, pod: Arc<Pod>) {
        self.knows_pods = true;
        if self.pods.get(&key) == Some(&pod) {
            return;
        }
        if !pod.ended && !pod.node_name.is_empty() {
            let index = self.host_named(&pod.node_name);
            if let Some(host) = self.hosts.get_mut(index) {
                host.bind(pod.clone());
            }
            self.touch(index, Some(&pod));
        }
        if let Some(old) = self.pods.insert(key, pod) {
            self.unbind(&old);
        }
    }

    fn unbind(&mut self, pod: &Arc<Pod>) {
        let Some(index) = self.index_of(&pod.node_name).filter(|_| !pod.ended) else {
            return;
        };
        if let Some(host) = self.hosts.get_mut(index) {
            host.unbind(pod);
        }
        self.touch(index, Some(pod));
        self.release_if_unused(&pod.node_name, index);
    }

    pub fn delete(&mut self, kind: Kind, namespace: &str, name: &str) {
        match kind {
            Kind::Pod => {
                let namespace = if namespace.is_empty() {
                    "default"
                } else {
                    namespace
                };
                if let Some(old) = self.pods.remove(&format!("{namespace}/{name}")) {
                    self.unbind(&old);
                }
            }
            Kind::Node => {
                let Some(index) = self.index_of(name) else {
                    return;
                };
                let rank = self.rank(name);
                if self
                    .hosts
                    .get_mut(index)
                    .and_then(|host| host.machine.take())
                    .is_some()
                {
                    self.order.remove(rank);
                    self.touch(index, None);
                    self.release_if_unused(name, index);
                }
            }
            Kind::Namespace => {
                self.namespaces.remove(name);
                self.touches = None;
            }
        }
    }

    /// Adds or replaces every object of `newer`. The cost follows the smaller of the two.
    pub fn merge(&mut self, mut newer: Cluster) {
        let swapped = newer.pods.len() + newer.order.len() > self.pods.len() + self.order.len();
        if swapped {
            std::mem::swap(self, &mut newer);
            self.touches = None;
        }
        let Cluster {
            hosts,
            pods,
            namespaces,
            knows_nodes,
            knows_pods,
            ..
        } = newer;
        self.knows_nodes |= knows_nodes;
        self.knows_pods |= knows_pods;
        for machine in hosts.into_iter().filter_map(|host| host.machine) {
            if !swapped
                || self
                    .index_of(&machine.name)
                    .and_then(|index| self.node(index))
                    .is_none()
            {
                self.put_node(machine);
            }
        }
        for (key, pod) in pods {
            if !swapped || !self.pods.contains_key(&key) {
                self.put_pod(key, pod);
            }
        }
        for (name, labels) in namespaces {
            if !swapped || !self.namespaces.contains_key(&name) {
                self.put(Object::Namespace(name, labels));
            }
        }
    }

    /// Swaps in a complete list of one kind, and returns what is left over.
    pub fn replace(&mut self, kind: Kind, mut listed: Cluster) -> Cluster {
        if kind == Kind::Pod {
            // Nodes are far fewer, so they are the ones to move.
            std::mem::swap(self, &mut listed);
            self.knows_pods = true;
        }
        if kind != Kind::Node {
            self.namespaces = std::mem::take(&mut listed.namespaces);
        }
        if kind != Kind::Namespace {
            let stays = |name: &str| {
                listed
                    .index_of(name)
                    .and_then(|index| listed.node(index))
                    .is_some()
            };
            let gone: Vec<String> = self
                .nodes()
                .map(|(_, node, _)| node.name.clone())
                .filter(|n| !stays(n))
                .collect();
            gone.iter()
                .for_each(|name| self.delete(Kind::Node, "", name));
            listed
                .hosts
                .iter_mut()
                .filter_map(|host| host.machine.take())
                .for_each(|machine| self.put_node(machine));
            self.knows_nodes = kind == Kind::Node || listed.knows_nodes;
        }
        self.touches = None;
        listed
    }

    /// Frees a slice of a cluster that is no longer needed. Returns whether more is left.
    pub fn dismantle(&mut self) -> bool {
        self.hosts.truncate(self.hosts.len().saturating_sub(1000));
        if self.hosts.is_empty() {
            self.pods
                .extract_if(|_, _| true)
                .take(10_000)
                .for_each(drop);
        }
        !self.hosts.is_empty() || !self.pods.is_empty()
    }
}
