//! A node that does not exist yet. It is copied from an existing node, or built from a description.

use super::ScaleUpRequest;
use slotwise_cluster::constraints::Taint;
use slotwise_cluster::conventions::INSTANCE_TYPE_LABEL;
use slotwise_cluster::hardware::Hardware;
use slotwise_cluster::{Cluster, Labels, Node, NodeUsage, Resource, Resources};
use std::collections::BTreeMap;
use std::sync::Arc;

const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const REGION: &str = "topology.kubernetes.io/region";
pub const OS: &str = "kubernetes.io/os";
pub const ARCH: &str = "kubernetes.io/arch";

/// Each pair is an alias, and the label whose value it repeats.
const ALIASES: [(&str, &str); 8] = [
    ("failure-domain.beta.kubernetes.io/zone", ZONE),
    ("topology.ebs.csi.aws.com/zone", ZONE),
    ("topology.disk.csi.azure.com/zone", ZONE),
    ("topology.gke.io/zone", ZONE),
    ("failure-domain.beta.kubernetes.io/region", REGION),
    ("beta.kubernetes.io/instance-type", INSTANCE_TYPE_LABEL),
    ("beta.kubernetes.io/os", OS),
    ("beta.kubernetes.io/arch", ARCH),
];

/// The kubelet's default for `maxPods`.
const MAX_PODS: i64 = 110;

pub type LabelMap = BTreeMap<String, String>;

pub fn canonical(key: &str) -> &str {
    let alias = ALIASES.iter().find(|(alias, _)| *alias == key);
    alias.map_or(key, |(_, label)| label)
}

pub fn is_hostname(key: &str) -> bool {
    key == HOSTNAME
}

pub fn label_map<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> LabelMap {
    let owned = |(key, value): (&str, &str)| (key.to_owned(), value.to_owned());
    pairs.into_iter().map(owned).collect()
}

/// Something that must be true for a new node to accept the pod, but that is not known.
#[derive(Clone, Debug, PartialEq)]
pub enum ScaleUpUncertainty {
    /// The node has enough of these resources.
    Size(Vec<Resource>),
    /// The provider has a node with this label and value.
    Label(String, String),
    /// The pod accepts this many values of this label, as the NodePool's `minValues` requires.
    Variety(String, i64),
    /// The group recovers from the failure that it reports.
    Failing,
    /// The API server runs ExtendedResourceToleration.
    Plugin,
    /// The copies' affinity and topology spread allow them to use the new nodes.
    Order,
    /// The group's other nodes are removed once they are empty.
    Removal,
    /// The group's limits also leave room for the workload's other pod sets.
    Shared,
    /// The node runs none of the DaemonSets that only some nodes run.
    Daemons,
    /// The node, whose size is unknown, is small enough for the NodePool's limits.
    WithinLimits,
}

/// Why an autoscaler probably does not add a node that would accept the pod.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unlikely {
    /// Nothing in the group suggests that its nodes have the pod's devices.
    Devices,
    /// A MachineDeployment gives a number of GPUs, but not their resource name.
    NoGpuType,
    /// Karpenter counts an instance type's GPUs, and not the shares that its nodes advertise.
    GpuShares,
    /// The pod's priority is below `EXPENDABLE_CUTOFF`.
    Expendable,
    /// The group's taints keep away the DaemonSets that every other node runs.
    NoDaemons,
    /// The node has less CPU or memory for each accelerator than any known instance type.
    SmallType,
}

#[derive(Clone, Debug)]
pub struct NewNode {
    pub node: Node,
    /// The DaemonSet pods and static pods that the node would run.
    pub usage: NodeUsage,
    pub uncertainties: Vec<ScaleUpUncertainty>,
    /// Such a node never counts for a verdict, and only gives an assumption.
    pub unlikely: Option<Unlikely>,
    pub is_copy_of_faulty_node: bool,
}

impl NewNode {
    pub fn new(
        mut labels: LabelMap,
        taints: Vec<Taint>,
        size: Resources,
        usage: NodeUsage,
    ) -> NewNode {
        for (key, value) in [(OS, "linux"), (ARCH, "amd64")] {
            labels.entry(key.to_owned()).or_insert(value.to_owned());
        }
        for (alias, label) in ALIASES {
            if let Some(value) = labels.get(label).cloned() {
                labels.entry(alias.to_owned()).or_insert(value);
            }
        }
        let mut packed = Labels::default();
        for (key, value) in &labels {
            packed.push(key, value);
        }
        let node = Node {
            name: String::new(),
            hardware: Arc::new(Hardware::of(&packed)),
            labels: packed,
            taints: taints.into(),
            cordoned: false,
            disabled: false,
            capacity: size.clone(),
            allocatable: size,
            kubelet_version: None,
        };
        NewNode::of(&node, usage)
    }

    /// Copies the cluster's node with this index, as that node is when it is in service.
    pub fn like(index: usize, cluster: &Cluster) -> Option<NewNode> {
        let node_info = cluster.node_infos().get(index)?;
        Some(NewNode {
            is_copy_of_faulty_node: !is_working(index, cluster),
            ..NewNode::of(node_info.node_in_service()?, node_info.permanent.clone())
        })
    }

    fn of(node: &Node, usage: NodeUsage) -> NewNode {
        NewNode {
            node: renamed(node, 0),
            usage,
            uncertainties: Vec::new(),
            unlikely: None,
            is_copy_of_faulty_node: false,
        }
    }

    /// Fills in the resources that the node's description leaves out and that `may_have` accepts.
    /// The node gets as much of each as its copies of the pod need, which is recorded as an
    /// uncertainty.
    pub(super) fn assume_size(
        &mut self,
        request: &ScaleUpRequest<'_>,
        may_have: impl Fn(&Resource) -> bool,
    ) {
        let allocatable = &mut self.node.allocatable;
        if allocatable.get(&Resource::PODS) == 0 {
            allocatable.add(&Resource::PODS, MAX_PODS);
        }
        let needs = request.pod.needs.iter();
        let (open, known): (Vec<_>, Vec<_>) = needs
            .filter(|(resource, _)| *resource != Resource::PODS)
            .partition(|(resource, _)| allocatable.get(resource) == 0 && may_have(resource));
        let room = |(resource, amount): &&(Resource, i64)| allocatable.get(resource) / amount;
        let copies = known.iter().map(room).min().unwrap_or(1);
        for (resource, amount) in &open {
            allocatable.add(resource, self.usage.requested.get(resource));
            allocatable.add(
                resource,
                amount.saturating_mul(copies.max(request.copies_on_one_node)),
            );
        }
        self.mark_size_uncertain(open.into_iter().map(|(resource, _)| resource.clone()));
    }

    pub fn mark_size_uncertain(&mut self, resources: impl Iterator<Item = Resource>) {
        for resource in resources {
            match self.uncertainties.last_mut() {
                Some(ScaleUpUncertainty::Size(listed)) if listed.contains(&resource) => {}
                Some(ScaleUpUncertainty::Size(listed)) => listed.push(resource),
                _ => self
                    .uncertainties
                    .push(ScaleUpUncertainty::Size(vec![resource])),
            }
        }
    }
}

/// Whether every node has some of this resource, even if its description does not say so.
pub fn is_basic(resource: &Resource) -> bool {
    [Resource::CPU, Resource::MEMORY, Resource::STORAGE].contains(resource)
}

/// Copies the node under a name that no real node can have.
pub fn renamed(node: &Node, number: usize) -> Node {
    let name = format!("new node {number}");
    let mut labels = Labels::default();
    for (key, value) in node.labels.iter().filter(|(key, _)| *key != HOSTNAME) {
        labels.push(key, value);
    }
    labels.push(HOSTNAME, &name);
    Node {
        name,
        labels,
        ..node.clone()
    }
}

/// Picks the node that represents a group. That is a node with the most GPUs, because a broken node
/// has fewer, and a working node if there is a choice.
pub fn typical(members: &[usize], cluster: &Cluster) -> Option<usize> {
    let rank = |index: &usize| {
        let node = cluster.node(*index)?;
        Some((node.allocatable.gpu_devices(), is_working(*index, cluster)))
    };
    members.iter().copied().max_by_key(rank)
}

/// Whether the node shows what a new node of its group is like. cluster-autoscaler avoids copying a
/// node that is cordoned, not ready or missing its GPUs (`isNodeGoodTemplateCandidate`).
pub fn is_working(index: usize, cluster: &Cluster) -> bool {
    let Some(node_info) = cluster.node_infos().get(index) else {
        return false;
    };
    node_info.node().is_some_and(|node| {
        let lacks_gpus = !node.allocatable.has_gpu() && node.gpu_label().is_some();
        !lacks_gpus && node_info.is_in_service()
    })
}

/// Returns the nodes whose name is `prefix` followed by one more word without a hyphen.
pub fn named_after(prefix: &str, cluster: &Cluster) -> Vec<usize> {
    let name = |index: &usize| cluster.node(*index).map_or("", |each| each.name.as_str());
    let all = cluster.indexes();
    let from = all.partition_point(|index| name(index) < prefix);
    let rests = all.iter().skip(from).map_while(|index| {
        let rest = name(index).strip_prefix(prefix)?;
        Some((*index, rest))
    });
    let single = rests.filter(|(_, rest)| !rest.contains('-'));
    single.map(|(index, _)| index).collect()
}

/// Returns the nodes that have all of these labels. An empty set of labels matches no node.
pub fn labelled(labels: &LabelMap, cluster: &Cluster) -> Vec<usize> {
    let Some((key, value)) = labels.first_key_value() else {
        return Vec::new();
    };
    let has_all = |node: &Node| {
        let has = |(key, value): (&String, &String)| node.labels.value(key) == Some(value);
        labels.iter().all(has)
    };
    let mut nodes = cluster.domains(key).nodes(value).to_vec();
    nodes.retain(|index| cluster.node(*index).is_some_and(has_all));
    nodes
}
