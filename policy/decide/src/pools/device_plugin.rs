//! Why a node offers fewer accelerators than it has, as the pod of its device plugin shows.

use slotwise_cluster::constraints::Taint;
use slotwise_cluster::conventions::is_device_plugin;
use slotwise_cluster::{Cluster, Node, Pod, Resource};
use slotwise_engine::scheduling::taint_toleration;
use std::cell::OnceCell;

#[derive(Clone, Debug, PartialEq)]
pub enum PluginState {
    /// `pod` is given as `namespace/name`.
    Failing {
        pod: String,
        reason: String,
        restarts: i64,
    },
    Running {
        pod: String,
    },
    /// The plugin runs on other nodes, and does not tolerate this taint.
    KeptOff(Taint),
    /// The plugin runs on other nodes, but has no pod on this node.
    Absent,
    /// No node has a pod with the name of a device plugin. Some platforms run the plugin outside Kubernetes.
    NotFound,
}

impl PluginState {
    /// Whether the state is known to be wrong.
    pub fn is_fault(&self) -> bool {
        !matches!(self, PluginState::Running { .. } | PluginState::NotFound)
    }
}

/// A node that offers fewer accelerators than it has.
#[derive(Clone, Debug)]
pub struct MissingDevices {
    pub node: String,
    pub resource: Resource,
    /// `None` if neither the node's capacity nor its labels give the number.
    pub installed: Option<i64>,
    pub offered: i64,
    /// `None` if no pods are loaded.
    pub plugin: Option<PluginState>,
}

pub struct DevicePlugins<'a> {
    cluster: &'a Cluster,
    /// One pod of each DaemonSet of a device plugin.
    examples: OnceCell<Vec<&'a Pod>>,
}

impl<'a> DevicePlugins<'a> {
    pub fn new(cluster: &'a Cluster) -> DevicePlugins<'a> {
        DevicePlugins {
            cluster,
            examples: OnceCell::new(),
        }
    }

    /// `None` if the node offers all that it has of the resource.
    pub fn missing_on(&self, node: &Node, resource: &Resource) -> Option<MissingDevices> {
        let (capacity, offered) = (node.capacity.get(resource), node.allocatable.get(resource));
        let installed = if capacity > offered {
            Some(capacity)
        } else if !node.allocatable.has_gpu()
            && is_expected(node, resource)
            && !self.cluster.inventory().has_gpu_on(&node.name)
        {
            node.labelled_devices()
        } else {
            return None;
        };
        Some(MissingDevices {
            node: node.name.clone(),
            resource: resource.clone(),
            installed,
            offered,
            plugin: self.state_on(node),
        })
    }

    /// `None` if no pods are loaded.
    pub fn state_on(&self, node: &Node) -> Option<PluginState> {
        if !self.cluster.knows_pods {
            return None;
        }
        let (_, usage) = self
            .cluster
            .node_with_usage(self.cluster.index_of(&node.name)?)?;
        let plugins = usage.pods.iter().filter(|pod| serves(pod, node));
        if let Some(plugin) = plugins.min_by_key(|pod| (pod.fault.is_none(), &pod.name)) {
            let pod = format!("{}/{}", plugin.namespace, plugin.name);
            return Some(match &plugin.fault {
                Some(fault) => PluginState::Failing {
                    pod,
                    reason: fault.reason.as_str().to_owned(),
                    restarts: fault.restarts,
                },
                None => PluginState::Running { pod },
            });
        }
        let mut state = PluginState::NotFound;
        for example in self.examples().iter().filter(|pod| serves(pod, node)) {
            // An older snapshot does not have the plugin's tolerations.
            let taint = example.constraints_after_eviction().and_then(|it| {
                let mut taints = taint_toleration::blocking(&it.tolerations, node);
                taints
                    .next()
                    .filter(|_| !it.tolerations.is_empty())
                    .cloned()
            });
            match taint {
                Some(taint) => state = PluginState::KeptOff(taint),
                None => return Some(PluginState::Absent),
            }
        }
        Some(state)
    }

    fn examples(&self) -> &[&'a Pod] {
        self.examples.get_or_init(|| {
            let mut examples: Vec<&Pod> = Vec::new();
            for (_, _, usage) in self.cluster.nodes_with_usage() {
                for pod in usage.pods.iter().filter(|pod| is_device_plugin(pod)) {
                    if !examples.iter().any(|known| known.owner == pod.owner) {
                        examples.push(pod);
                    }
                }
            }
            examples
        })
    }
}

/// Whether the node's labels say that it has the resource. Some admins label a node with the resource's name.
fn is_expected(node: &Node, resource: &Resource) -> bool {
    node.expected_resource().as_ref() == Some(resource)
        || matches!(node.labels.value(resource.name()), Some("true" | "present"))
}

/// Whether the pod is a device plugin, and its name does not give another vendor than the node's.
fn serves(pod: &Pod, node: &Node) -> bool {
    const VENDORS: [&str; 6] = ["nvidia", "amd", "neuron", "tpu", "habana", "intel"];
    if !is_device_plugin(pod) {
        return false;
    }
    let installed = node
        .capacity
        .iter()
        .map(|(it, _)| it)
        .find(Resource::is_gpu);
    let Some(resource) = installed.or_else(|| node.expected_resource()) else {
        return true;
    };
    let vendor = VENDORS.iter().find(|vendor| pod.name.contains(**vendor));
    vendor.is_none_or(|vendor| resource.name().contains(vendor))
}
