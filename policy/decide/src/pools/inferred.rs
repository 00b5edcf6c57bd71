//! The pools of a cluster that has no config: one for each group of nodes, and each kind of device on it.

use slotwise_cluster::constraints::Taint;
use slotwise_cluster::conventions::{NODE_GROUP_LABELS, OTHER_GROUP_LABELS};
use slotwise_cluster::hardware::MODEL_LABELS;
use slotwise_cluster::inventory::{DeviceKind, Inventory};
use slotwise_cluster::stores::devices::DeviceClass;
use slotwise_cluster::{Cluster, Node, Resource};
use slotwise_document::{Span, YamlNode};
use slotwise_engine::counts::Slot;
use slotwise_engine::scheduling::{node_affinity, taint_toleration};
use slotwise_frontends::platforms::{PoolDefinition, Uncountable};
use slotwise_frontends::submission::{Template, empty_pod};
use std::collections::{BTreeMap, BTreeSet};

/// No namespace can have this name, so no quota limits such a pool.
const NO_NAMESPACE: &str = "(any)";

/// The nodes that have one value of a label, and none of the labels before it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Group<'a> {
    /// Empty for the nodes without any of the labels.
    value: &'a str,
    /// The position of the group's label among the group labels that the cluster has.
    rank: usize,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Device<'a> {
    Resource(String),
    /// Whole GPUs that only this DRA driver offers.
    Claimed(&'a str),
}

pub fn pools(manager: &str, cluster: &Cluster) -> Vec<PoolDefinition> {
    let labels = NODE_GROUP_LABELS
        .iter()
        .chain(&OTHER_GROUP_LABELS)
        .chain(&MODEL_LABELS);
    let labels: Vec<&str> = labels
        .copied()
        .filter(|key| !cluster.domains(key).is_empty())
        .collect();
    let inventory = cluster.inventory();
    let mut found: BTreeMap<(Group<'_>, Device<'_>), Vec<&Taint>> = BTreeMap::new();
    let mut offers: Vec<(&Node, Device<'_>)> = Vec::new();
    let mut without_devices = Vec::new();
    for node in cluster.nodes() {
        let devices = devices_on(node, &inventory);
        if devices.is_empty() {
            without_devices.extend(node.expected_resource().map(|resource| (node, resource)));
        }
        offers.extend(devices.into_iter().map(|device| (node, device)));
    }
    // A group whose device plugins are all down keeps its pool, which has no slots.
    let working: BTreeSet<Group<'_>> = offers
        .iter()
        .map(|(node, _)| group_of(node, &labels))
        .collect();
    for (node, resource) in without_devices {
        let group = group_of(node, &labels);
        if !working.contains(&group) {
            offers.push((node, Device::Resource(resource.name().to_owned())));
        }
    }
    for (node, device) in offers {
        let taints = found.entry((group_of(node, &labels), device)).or_default();
        for taint in taint_toleration::blocking(&[], node).filter(|taint| !taint.is_temporary()) {
            if !taints.contains(&taint) {
                taints.push(taint);
            }
        }
    }
    let mut pools: Vec<PoolDefinition> = Vec::new();
    for ((group, device), taints) in &found {
        let mut name = name_of(*group, device);
        // Names can clash: two labels can have the same value, and one group can have GPUs of two vendors.
        while pools.iter().any(|pool| pool.name == name) {
            name += "+";
        }
        pools.push(PoolDefinition {
            manager: manager.to_owned(),
            name,
            description: describe(*group, &labels),
            span: Span::NONE,
            pod: one_slot_pod(spec_for(*group, &labels, taints), device, cluster),
            agents: None,
            max_slots_per_pod: None,
            auxiliary: false,
        });
    }
    pools
}

fn group_of<'a>(node: &'a Node, labels: &[&str]) -> Group<'a> {
    let own = |(rank, key): (usize, &&str)| {
        Some(Group {
            value: node.labels.value(key)?,
            rank,
        })
    };
    let unlabelled = Group {
        value: "",
        rank: labels.len(),
    };
    labels
        .iter()
        .enumerate()
        .find_map(own)
        .unwrap_or(unlabelled)
}

fn devices_on<'a>(node: &Node, inventory: &'a Inventory) -> Vec<Device<'a>> {
    let resources = node
        .allocatable
        .iter()
        .filter(|(resource, _)| resource.is_gpu_device() && !node.offers_as_alias(resource));
    let mut devices: Vec<Device<'a>> = resources
        .map(|(resource, _)| Device::Resource(resource.name().to_owned()))
        .collect();
    if devices.is_empty() {
        let gpu = inventory
            .on(&node.name)
            .find(|(_, device)| device.form != DeviceKind::Other);
        devices.extend(gpu.map(|(_, device)| Device::Claimed(inventory.driver(device))));
    }
    devices
}

fn name_of(group: Group<'_>, device: &Device<'_>) -> String {
    let nodes = if group.value.is_empty() {
        "gpus"
    } else {
        group.value
    };
    match device {
        Device::Resource(name) => match name.rsplit('/').next() {
            Some("gpu") | None => nodes.to_owned(),
            Some(part) if part == nodes => nodes.to_owned(),
            Some(part) if group.value.is_empty() && Resource::new(name).is_other_accelerator() => {
                part.to_owned()
            }
            Some(part) => format!("{nodes}/{part}"),
        },
        Device::Claimed(driver) => format!("{nodes}/{driver}"),
    }
}

fn describe(group: Group<'_>, labels: &[&str]) -> String {
    match labels.get(group.rank) {
        Some(key) => format!("By the label {key}"),
        None => "The nodes that name no group and no model".to_owned(),
    }
}

fn spec_for(group: Group<'_>, labels: &[&str], taints: &[&Taint]) -> YamlNode {
    let tolerations = taints
        .iter()
        .map(|taint| taint_toleration::toleration_for(taint));
    let mut spec = YamlNode::map([("tolerations", YamlNode::list(tolerations.collect()))]);
    if let Some(key) = labels.get(group.rank) {
        spec.set_at(&["nodeSelector", key], group.value.into());
    }
    let absent =
        |key: &&str| YamlNode::map([("key", (*key).into()), ("operator", "DoesNotExist".into())]);
    let earlier: Vec<YamlNode> = labels.iter().take(group.rank).map(absent).collect();
    if !earlier.is_empty() {
        let term = YamlNode::map([("matchExpressions", YamlNode::list(earlier))]);
        spec.push_at(&node_affinity::TERMS, term);
    }
    spec
}

fn one_slot_pod(
    mut spec: YamlNode,
    device: &Device<'_>,
    cluster: &Cluster,
) -> Result<(Template, Slot), Uncountable> {
    let mut container = YamlNode::map([("name", "slot".into())]);
    let resource = match device {
        Device::Resource(name) => {
            container.set_at(&["resources", "limits", name], 1.into());
            Resource::new(name)
        }
        Device::Claimed(driver) => {
            // A driver installs a class of its own name, for all of its whole GPUs.
            let class = cluster.stores().table::<DeviceClass>().get("", driver);
            class.ok_or_else(|| Uncountable::NoDeviceClass((*driver).to_owned()))?;
            let claim = YamlNode::map([
                ("name", "slot".into()),
                ("resourceClaimTemplateName", "slot".into()),
                ("slotwise/class", (*driver).into()),
            ]);
            spec.push_at(&["resourceClaims"], claim);
            Resource::NVIDIA
        }
    };
    spec.push_at(&["containers"], container);
    let mut pod = empty_pod();
    pod.set("spec", spec);
    let template = Template {
        pod,
        namespace: NO_NAMESPACE.to_owned(),
        skips_admission: true,
        ..Template::default()
    };
    Ok((template, Slot { resource, size: 1 }))
}
