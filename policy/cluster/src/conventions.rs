//! Labels and taints whose meaning is a convention of a vendor or a tool.

use crate::constraints::Taint;
use crate::records::Records;
use crate::records::scaling::NodePool;
use crate::{Cluster, Node, Pod};

pub const DISABLED_LABEL_PREFIX: &str = "determined.ai/cluster-id-";
pub const POOL_LABEL: &str = "determined.ai/resource_pool";

const USER_LABELS: [&str; 3] = [
    "determined.ai/user",
    "jupyterhub.opendatahub.io/user",
    "hub.jupyter.org/username",
];

/// Labels that mark a GPU node, and the value that does so, if only one does.
pub const GPU_LABELS: [(&str, Option<&str>); 13] = [
    ("nvidia.com/gpu.present", Some("true")),
    ("cloud.google.com/gke-accelerator", None),
    ("kubernetes.azure.com/accelerator", None),
    ("karpenter.k8s.aws/instance-gpu-count", None),
    ("karpenter.k8s.aws/instance-gpu-name", None),
    ("eks.amazonaws.com/instance-gpu-name", None),
    ("k8s.amazonaws.com/accelerator", None),
    ("feature.node.kubernetes.io/amd-gpu", Some("true")),
    ("feature.node.kubernetes.io/pci-10de.present", Some("true")),
    ("amd.com/gpu.product-name", None),
    ("amd.com/gpu.family", None),
    ("nvidia.com/gpu.product", None),
    ("gpu.nvidia.com/class", None),
];

pub const INSTANCE_TYPE_LABEL: &str = "node.kubernetes.io/instance-type";

pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
pub const QUEUE_LABEL: &str = "kueue.x-k8s.io/queue-name";

/// Name a node's group, but do not say that an autoscaler may grow it.
pub const OTHER_GROUP_LABELS: [&str; 4] = [
    "agentpool",
    "hypershift.openshift.io/nodePool",
    "hive.openshift.io/machine-pool",
    "machine.openshift.io/cluster-api-machineset",
];

pub const NODE_GROUP_LABELS: [&str; 5] = [
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "karpenter.sh/nodepool",
    "kubernetes.azure.com/agentpool",
];

/// The starts of the annotations with which a GPU-sharing extender registers a node.
pub const EXTENDER_ANNOTATIONS: [&str; 3] =
    ["hami.io/node-", "4pd.io/node-", "volcano.sh/node-vgpu-"];

/// How the keys of taints start that a node has while it starts, fails or is drained.
const STATE_PREFIXES: [&str; 12] = [
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "readiness.k8s.io/",
    "ToBeDeletedByClusterAutoscaler",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "ignore-taint.cluster-autoscaler.kubernetes.io/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
    "karpenter.sh/disrupt",
    "karpenter.sh/unregistered",
    "aws-node-termination-handler/",
    "cloud.google.com/impending-node-termination",
    "node.cluster.x-k8s.io/uninitialized",
];

/// How network and storage agents end the keys of theirs, as in `node.cilium.io/agent-not-ready`.
const STARTUP_SUFFIXES: [&str; 2] = ["not-ready", "NotReady"];

impl Taint {
    /// Says how the node is doing, not whom it is for.
    pub fn is_state(&self) -> bool {
        self.is_startup
            || STATE_PREFIXES
                .iter()
                .any(|prefix| self.key.starts_with(prefix))
            || STARTUP_SUFFIXES
                .iter()
                .any(|suffix| self.key.ends_with(suffix))
    }
}

impl Node {
    /// Its taints with those marked that its Karpenter NodePool sets for its start. `None` if they are so already.
    pub(super) fn marked_taints(&self, records: &Records) -> Option<Vec<Taint>> {
        self.taints.first()?;
        let pool = self
            .labels
            .value("karpenter.sh/nodepool")
            .and_then(|name| records.table::<NodePool>().get("", name));
        let for_the_start = pool.map_or(&[][..], |pool| &pool.spec.template.spec.startup_taints);
        let is_startup = |taint: &Taint| {
            for_the_start
                .iter()
                .any(|each| each.key == taint.key && each.effect == taint.effect)
        };
        let marked = |taint: &Taint| Taint {
            is_startup: is_startup(taint),
            ..taint.clone()
        };
        let is_stale = self
            .taints
            .iter()
            .any(|taint| taint.is_startup != is_startup(taint));
        is_stale.then(|| self.taints.iter().map(marked).collect())
    }

    /// The label that says this is a GPU node, whether or not it advertises any.
    pub fn gpu_label(&self) -> Option<&'static str> {
        let marks = |(key, wanted): &&(&str, Option<&str>)| {
            self.labels
                .value(key)
                .is_some_and(|value| wanted.map_or(value != "0", |wanted| wanted == value))
        };
        GPU_LABELS.iter().find(marks).map(|(key, _)| *key)
    }

    pub fn is_gpu_node(&self) -> bool {
        self.allocatable.has_gpu() || self.capacity.has_gpu() || self.gpu_label().is_some()
    }
}

impl Pod {
    pub fn user(&self) -> Option<&str> {
        USER_LABELS.iter().find_map(|key| self.labels.value(key))
    }
}

impl Cluster {
    /// Some nodes are part of a cloud's node group, which an autoscaler may grow.
    pub fn has_node_groups(&self) -> bool {
        NODE_GROUP_LABELS
            .iter()
            .any(|key| !self.domains(key).is_empty())
    }
}
