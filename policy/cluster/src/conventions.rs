//! Labels and taints whose meaning is a convention of a vendor or a tool.

use crate::constraints::Taint;
use crate::hardware::accelerators::{NEURON, TPU};
use crate::stores::ObjectStores;
use crate::stores::scaling::NodePool;
use crate::{Cluster, Node, Pod, Resource};

pub const DISABLED_LABEL_PREFIX: &str = "determined.ai/cluster-id-";
pub const POOL_LABEL: &str = "determined.ai/resource_pool";

const USER_LABELS: [&str; 3] = [
    "determined.ai/user",
    "jupyterhub.opendatahub.io/user",
    "hub.jupyter.org/username",
];

/// The labels that mark a node with accelerators. `Some` holds the only value that counts. `None` accepts any value but "0".
pub const GPU_LABELS: [(&str, Option<&str>); 16] = [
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
    ("cloud.google.com/gke-tpu-accelerator", None),
    ("karpenter.k8s.aws/instance-accelerator-name", None),
    ("eks.amazonaws.com/instance-accelerator-name", None),
];

/// The labels that give the number of a node's accelerators.
pub const COUNT_LABELS: [&str; 6] = [
    "karpenter.k8s.aws/instance-gpu-count",
    "eks.amazonaws.com/instance-gpu-count",
    "karpenter.k8s.aws/instance-accelerator-count",
    "eks.amazonaws.com/instance-accelerator-count",
    "cloud.google.com/gke-accelerator-count",
    "nvidia.com/gpu.count",
];

pub const INSTANCE_TYPE_LABEL: &str = "node.kubernetes.io/instance-type";

pub const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
pub const QUEUE_LABEL: &str = "kueue.x-k8s.io/queue-name";

/// These labels name a node's group, but do not mean that an autoscaler may grow the group.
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

/// The prefixes of the annotations with which a GPU-sharing scheduler extender registers a node.
pub const EXTENDER_ANNOTATIONS: [&str; 3] =
    ["hami.io/node-", "4pd.io/node-", "volcano.sh/node-vgpu-"];

/// The key prefixes of the taints that a node has while it starts, fails or is drained.
const TEMPORARY_TAINT_PREFIXES: [&str; 12] = [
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

/// The key suffixes of the startup taints of network and storage agents, as in `node.cilium.io/agent-not-ready`.
const STARTUP_TAINT_SUFFIXES: [&str; 2] = ["not-ready", "NotReady"];

impl Taint {
    /// Whether the taint reports a temporary condition of the node. Other taints reserve the node for some pods.
    pub fn is_temporary(&self) -> bool {
        self.is_startup
            || TEMPORARY_TAINT_PREFIXES
                .iter()
                .any(|prefix| self.key.starts_with(prefix))
            || STARTUP_TAINT_SUFFIXES
                .iter()
                .any(|suffix| self.key.ends_with(suffix))
    }
}

impl Node {
    /// The node's taints, with `is_startup` set from its Karpenter NodePool. `None` if no taint would change.
    pub(super) fn taints_with_startup_flags(&self, stores: &ObjectStores) -> Option<Vec<Taint>> {
        if self.taints.is_empty() {
            return None;
        }
        let pool = self
            .labels
            .value("karpenter.sh/nodepool")
            .and_then(|name| stores.table::<NodePool>().get("", name));
        let startup_taints = pool.map_or(&[][..], |pool| &pool.spec.template.spec.startup_taints);
        let is_startup = |taint: &Taint| {
            startup_taints
                .iter()
                .any(|startup| startup.key == taint.key && startup.effect == taint.effect)
        };
        if self
            .taints
            .iter()
            .all(|taint| taint.is_startup == is_startup(taint))
        {
            return None;
        }
        let mut taints = self.taints.to_vec();
        for taint in &mut taints {
            taint.is_startup = is_startup(taint);
        }
        Some(taints)
    }

    /// The label that says this is a GPU node, whether or not it advertises any.
    pub fn gpu_label(&self) -> Option<&'static str> {
        for (key, required_value) in &GPU_LABELS {
            let marks_a_gpu = match (self.labels.value(key), required_value) {
                (None, _) => false,
                (Some(value), Some(required)) => value == *required,
                (Some(value), None) => value != "0",
            };
            if marks_a_gpu {
                return Some(key);
            }
        }
        None
    }

    /// How many accelerators the node has by its labels, whether or not it advertises any.
    pub fn labelled_devices(&self) -> Option<i64> {
        self.hardware.labelled_devices.map(i64::from)
    }

    /// The resource that the node would advertise if its device plugin worked. `None` without a GPU label.
    pub fn expected_resource(&self) -> Option<Resource> {
        let label = self.gpu_label()?;
        let mut installed = self.capacity.iter().map(|(resource, _)| resource);
        if let Some(resource) =
            installed.find(|it| it.is_gpu_device() && it.device_name() == it.name())
        {
            return Some(resource);
        }
        let mut labels = self.labels.iter();
        let is_amd = label.contains("amd")
            || labels
                .any(|(key, value)| key.ends_with("/instance-gpu-manufacturer") && value == "amd");
        Some(if is_amd {
            Resource::AMD
        } else if label.ends_with("/gke-tpu-accelerator") {
            Resource::new(TPU)
        } else if label.ends_with("/instance-accelerator-name") {
            Resource::new(NEURON)
        } else {
            Resource::NVIDIA
        })
    }

    pub fn is_gpu_node(&self) -> bool {
        self.allocatable.has_gpu() || self.capacity.has_gpu() || self.gpu_label().is_some()
    }
}

/// Whether the pod has the name that vendors' charts give to an accelerator's device plugin.
pub fn is_device_plugin(pod: &Pod) -> bool {
    const NAMES: [&str; 3] = ["device-plugin", "deviceplugin", "gpu-plugin"];
    // The plugins of network cards, and the helpers of NVIDIA's plugin.
    const OTHERS: [&str; 7] = [
        "rdma",
        "sriov",
        "efa-",
        "kubevirt",
        "validat",
        "mps-control",
        "-discovery",
    ];
    pod.lifetime != crate::PodLifetime::Temporary
        && NAMES.iter().any(|it| pod.name.contains(it))
        && !OTHERS.iter().any(|it| pod.name.contains(it))
}

impl Pod {
    pub fn user(&self) -> Option<&str> {
        USER_LABELS.iter().find_map(|key| self.labels.value(key))
    }
}

impl Cluster {
    /// Whether some nodes belong to a cloud's node group, which an autoscaler may grow.
    pub fn has_node_groups(&self) -> bool {
        NODE_GROUP_LABELS
            .iter()
            .any(|key| !self.domains(key).is_empty())
    }
}
