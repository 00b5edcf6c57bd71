//! A copy of a cluster whose changes can be undone.

use slotwise_cluster::stores::NameAndNamespace;
use slotwise_cluster::stores::storage::PersistentVolume;
use slotwise_cluster::{Cluster, Kind, Node, Object, Pod};
use std::ops::Deref;
use std::sync::Arc;

enum Undo {
    PutPod(Arc<Pod>),
    DeletePod { namespace: String, name: String },
    PutNode(Box<Node>),
    DeleteNode(String),
    PutVolume(Box<PersistentVolume>),
}

pub struct ClusterCopy {
    cluster: Cluster,
    log: Vec<Undo>,
}

impl Deref for ClusterCopy {
    type Target = Cluster;

    fn deref(&self) -> &Cluster {
        &self.cluster
    }
}

impl ClusterCopy {
    pub fn of(original: &Cluster) -> ClusterCopy {
        let mut cluster = original.clone();
        // The pools' counts are current, so they need to follow only the plan's own changes.
        cluster.take_changes();
        cluster.keep_allocations();
        ClusterCopy {
            cluster,
            log: Vec::new(),
        }
    }

    pub fn into_cluster(self) -> Cluster {
        self.cluster
    }

    pub fn put_pod(&mut self, pod: Pod) {
        self.log
            .push(match self.cluster.pod(&pod.namespace, &pod.name) {
                Some(old) => Undo::PutPod(old.clone()),
                None => Undo::DeletePod {
                    namespace: pod.namespace.clone(),
                    name: pod.name.clone(),
                },
            });
        self.cluster.put(Object::Pod(pod));
    }

    pub fn delete_pod(&mut self, pod: &Pod) {
        self.log.extend(
            self.cluster
                .pod(&pod.namespace, &pod.name)
                .cloned()
                .map(Undo::PutPod),
        );
        self.cluster.delete(Kind::Pod, &pod.namespace, &pod.name);
    }

    pub fn node_named(&self, name: &str) -> Option<&Node> {
        self.cluster.node(self.cluster.index_of(name)?)
    }

    pub fn put_node(&mut self, node: Node) {
        self.log_node(&node.name);
        self.cluster.put(Object::Node(node));
    }

    pub fn delete_node(&mut self, name: &str) {
        self.log_node(name);
        self.cluster.delete(Kind::Node, "", name);
    }

    fn log_node(&mut self, name: &str) {
        self.log.push(match self.node_named(name) {
            Some(old) => Undo::PutNode(Box::new(old.clone())),
            None => Undo::DeleteNode(name.to_owned()),
        });
    }

    /// Sets a free volume's `claimRef`, as the scheduler does. The claim of an ephemeral volume has no name yet.
    pub fn reserve_volume(&mut self, free: &PersistentVolume, namespace: &str, claim: &str) {
        let mut volume = free.clone();
        if claim.is_empty() {
            volume.status.phase = "Bound".to_owned();
        }
        volume.spec.claim = Some(NameAndNamespace {
            namespace: namespace.to_owned(),
            name: claim.to_owned(),
        });
        self.log.push(Undo::PutVolume(Box::new(free.clone())));
        self.cluster.put(Object::Other(Box::new(volume)));
    }

    pub fn commit(&mut self) {
        self.log.clear();
    }

    /// Undoes the changes since the last `commit`.
    pub fn rollback(&mut self) {
        while let Some(undo) = self.log.pop() {
            match undo {
                Undo::PutPod(pod) => self.cluster.restore_pod(pod),
                Undo::DeletePod { namespace, name } => {
                    self.cluster.delete(Kind::Pod, &namespace, &name)
                }
                Undo::PutNode(node) => self.cluster.put(Object::Node(*node)),
                Undo::PutVolume(volume) => self.cluster.put(Object::Other(volume)),
                Undo::DeleteNode(name) => self.cluster.delete(Kind::Node, "", &name),
            }
        }
    }
}
