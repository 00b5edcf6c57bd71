//! The devices that a cluster's ResourceSlices offer, by node.
//!
//! Follows Kubernetes 1.34, `staging/src/k8s.io/dynamic-resource-allocation/structured`.

pub mod shared_counters;
mod taints;

use crate::Quantity;
use crate::by_name::ByName;
use crate::constraints::NodeSelector;
use crate::stores::devices::{
    Attribute, DeviceTaint, DeviceTaintRule, ResourceSlice, SliceSpec, TaintRuleSpec,
};
use crate::stores::{Table, devices as api};
use foldhash::{HashMap, HashMapExt};
use shared_counters::{Counter, PoolCounters};
use std::collections::BTreeMap;
use std::hash::Hash;
use std::ops::Range;
use std::sync::{Arc, Mutex};

#[derive(Debug, Default)]
pub struct Inventory {
    /// A device's index in this list is called its number.
    pub devices: Vec<Device>,
    pub facts: Vec<DeviceProperty>,
    pub shapes: Vec<Shape>,
    /// The counters that the partitions of a device share.
    pub counters: Vec<Counter>,
    /// The ResourceSlices that name a node, by node name. Only each pool's newest generation is kept.
    local: ByName<Vec<SliceDevices>>,
    /// The ResourceSlices that several nodes can reach. A selector of `None` stands for every node.
    pub networked: Vec<(Option<NodeSelector>, SliceDevices)>,
    /// The numbers of each pool's devices, by driver name and pool name.
    pools: HashMap<(String, String), Range<usize>>,
    /// Some devices under `perDeviceNodeSelection` name no node, as in an older snapshot. They are left out.
    pub has_unplaced: bool,
    pub has_invalid_pool: bool,
    /// Some device uses a `Feature`.
    pub has_features: bool,
    pub has_taints: bool,
    pub taint_rules: Vec<TaintRuleSpec>,
    /// The taints that depend on a DeviceClass or on CEL, which the engine evaluates. Each pair is a device's number and
    /// an index into `taint_rules`.
    pub conditional_taints: Vec<(usize, usize)>,
    /// The cached results of CEL selectors, by expression.
    pub selections: Mutex<HashMap<String, Arc<Selection>>>,
}

/// The devices of one ResourceSlice.
#[derive(Clone, Debug)]
pub struct SliceDevices {
    pub devices: Range<usize>,
    /// All ResourceSlices of the pool are loaded.
    pub is_complete: bool,
    /// No two devices of the pool have the same name.
    pub is_valid: bool,
}

#[derive(Debug)]
pub struct Device {
    name: String,
    pub shape: usize,
    pub form: DeviceKind,
    pub feature: Option<Feature>,
    /// The taints that keep claims away, without the inventory's `conditional_taints`.
    pub taints: Vec<DeviceTaint>,
    /// What the device takes of each counter while it is allocated, by the counter's index in the inventory.
    pub consumes: Vec<(usize, Quantity)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DeviceKind {
    Gpu,
    /// A MIG partition, or another way to hand out a GPU that is also listed whole.
    PartOfGpu,
    Other,
}

/// Something about a device that can change an allocation, and that Slotwise cannot evaluate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feature {
    /// The device consumes counters, but an older snapshot did not keep which.
    Partitions,
    /// The device has taints, but an older snapshot did not keep which.
    Taints,
    /// A DeviceTaintRule may taint the device, but its class is not loaded or its selector cannot be evaluated.
    TaintRule,
    /// A `matchAttribute` constraint names an attribute of a newer type, such as a list.
    NewerAttribute,
    /// A search for several devices may pass over a partition, for a taint or a constraint. The scheduler then keeps
    /// the partition's counters, and how often it does so depends on the order of its search.
    SkippedPartition,
    BindingConditions,
    ConsumableCapacity,
}

/// Everything that a CEL selector can see of a device. Identical devices share one shape.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub driver: String,
    /// Indexes into the inventory's `facts`.
    pub facts: Vec<usize>,
}

/// An attribute or a capacity of a device, with its value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DeviceProperty {
    pub domain: String,
    pub name: String,
    pub value: Scalar,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    Int(i64),
    Flag(bool),
    Text(String),
    Version(String),
    Capacity(Quantity),
    /// A value of a newer type, such as a list.
    Unknown,
}

/// The results of one CEL selector.
#[derive(Debug)]
pub struct Selection {
    /// The result for each device shape, by the shape's index.
    pub answers: Vec<Answer>,
    /// Every answer is yes or no.
    pub is_clear: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Answer {
    Yes,
    No,
    /// The expression fails in kube-scheduler too.
    Error,
    Unknown,
}

/// Gives each distinct value a number, in order of first appearance.
struct Numbering<T>(HashMap<T, usize>);

impl<T: Eq + Hash> Numbering<T> {
    fn of(&mut self, value: T) -> usize {
        let next = self.0.len();
        *self.0.entry(value).or_insert(next)
    }

    fn into_list<Owned>(self, to_owned: impl Fn(T) -> Owned) -> Vec<Owned> {
        let mut list: Vec<Option<T>> = self.0.iter().map(|_| None).collect();
        for (value, number) in self.0 {
            if let Some(place) = list.get_mut(number) {
                *place = Some(value);
            }
        }
        list.into_iter().flatten().map(to_owned).collect()
    }
}

impl Inventory {
    pub fn new(slices: Table<'_, ResourceSlice>, rules: Table<'_, DeviceTaintRule>) -> Inventory {
        let mut inventory = Inventory {
            taint_rules: rules.iter().map(|rule| rule.spec.clone()).collect(),
            ..Inventory::default()
        };
        // Most devices have a UUID, and so a fact and a shape of their own.
        let devices = slices.iter().map(|slice| slice.spec.devices.len()).sum();
        let mut facts = Numbering(HashMap::with_capacity(devices));
        let mut shapes = Numbering(HashMap::with_capacity(devices));
        inventory.devices.reserve(devices);
        for ((driver, name), pool) in newest_pools(slices) {
            let first = inventory.devices.len();
            let is_valid = has_distinct_names(&pool);
            inventory.has_invalid_pool |= !is_valid;
            let counters = PoolCounters::add(&pool, &mut inventory.counters);
            for (position, slice) in pool.iter().enumerate() {
                let start = inventory.devices.len();
                for device in &slice.devices {
                    let own: Vec<usize> = facts_of(device, driver)
                        .map(|fact| facts.of(fact))
                        .collect();
                    let number = inventory.devices.len();
                    let consumes =
                        counters.add_consumer(device, number, position, &mut inventory.counters);
                    let taints = taints::of(device, slice, &inventory.taint_rules);
                    for rule in taints.conditional_rules {
                        inventory.conditional_taints.push((number, rule));
                    }
                    inventory.devices.push(Device {
                        name: device.name.clone(),
                        shape: shapes.of((driver, own)),
                        form: form(device, driver),
                        feature: feature(device),
                        taints: taints.blocking,
                        consumes,
                    });
                }
                let slice_devices = SliceDevices {
                    devices: start..inventory.devices.len(),
                    is_complete: pool.len() as i64 == slice.pool.slices,
                    is_valid,
                };
                inventory.place(slice, slice_devices);
            }
            let numbers = first..inventory.devices.len();
            inventory
                .pools
                .insert((driver.to_owned(), name.to_owned()), numbers);
        }
        inventory.has_features = inventory
            .devices
            .iter()
            .any(|device| device.feature.is_some());
        inventory.has_taints = inventory.devices.iter().any(|it| !it.taints.is_empty());
        inventory.facts = facts.into_list(|(domain, name, value)| DeviceProperty {
            domain: domain.to_owned(),
            name: name.to_owned(),
            value,
        });
        inventory.shapes = shapes.into_list(|(driver, facts)| Shape {
            driver: driver.to_owned(),
            facts,
        });
        inventory
    }

    fn place(&mut self, slice: &SliceSpec, slice_devices: SliceDevices) {
        if !slice.selects_per_device {
            self.place_on(&slice.node_name, &slice.node_selector, slice_devices);
            return;
        }
        for (number, device) in slice_devices.devices.clone().zip(&slice.devices) {
            if device.node_name.is_empty() && device.node_selector.is_none() && !device.all_nodes {
                self.has_unplaced = true;
                continue;
            }
            let one_device = SliceDevices {
                devices: number..number + 1,
                ..slice_devices
            };
            self.place_on(&device.node_name, &device.node_selector, one_device);
        }
    }

    fn place_on(&mut self, node: &str, selector: &Option<NodeSelector>, devices: SliceDevices) {
        if node.is_empty() {
            self.networked.push((selector.clone(), devices));
        } else {
            self.local.get_or_default(node).push(devices);
        }
    }

    /// The names of the nodes that have ResourceSlices.
    pub fn nodes(&self) -> impl Iterator<Item = &str> {
        self.local.names()
    }

    /// The ResourceSlices that name the node.
    pub fn slices_on(&self, node: &str) -> &[SliceDevices] {
        self.local.get(node).map_or(&[], Vec::as_slice)
    }

    /// The node's own devices, with their numbers.
    pub fn on(&self, node: &str) -> impl Iterator<Item = (usize, &Device)> {
        let numbers = self
            .slices_on(node)
            .iter()
            .flat_map(|slice_devices| slice_devices.devices.clone());
        numbers.filter_map(|number| Some((number, self.devices.get(number)?)))
    }

    /// The numbers of the node's whole GPUs.
    pub fn gpus_on(&self, node: &str) -> impl Iterator<Item = usize> {
        self.on(node)
            .filter_map(|(number, device)| (device.form == DeviceKind::Gpu).then_some(number))
    }

    /// Whether the node has a GPU device, whole or partial.
    pub fn has_gpu_on(&self, node: &str) -> bool {
        self.on(node)
            .any(|(_, device)| device.form != DeviceKind::Other)
    }

    pub fn number_of(&self, driver: &str, pool: &str, name: &str) -> Option<usize> {
        let mut numbers = self
            .pools
            .get(&(driver.to_owned(), pool.to_owned()))?
            .clone();
        numbers.find(|number| {
            self.devices
                .get(*number)
                .is_some_and(|device| device.name == name)
        })
    }

    pub fn driver(&self, device: &Device) -> &str {
        self.shapes
            .get(device.shape)
            .map_or("", |shape| &shape.driver)
    }

    pub fn attribute(&self, device: &Device, domain: &str, name: &str) -> Option<&Scalar> {
        let own = self.shapes.get(device.shape)?.facts.iter();
        own.filter_map(|number| self.facts.get(*number))
            .filter(|fact| fact.name == name && fact.domain == domain)
            .map(|fact| &fact.value)
            .find(|value| !matches!(value, Scalar::Capacity(_)))
    }

    /// The device's model as its driver publishes it, or else the driver's name.
    pub fn model<'a>(&'a self, device: &Device) -> &'a str {
        let driver = self.driver(device);
        let text = |name| match self.attribute(device, driver, name) {
            Some(Scalar::Text(text)) => Some(text.as_str()),
            _ => None,
        };
        ["profile", "productName", "model"]
            .into_iter()
            .find_map(text)
            .unwrap_or(driver)
    }
}

/// The ResourceSlices of each pool's newest generation, by driver name and pool name.
fn newest_pools(slices: Table<'_, ResourceSlice>) -> BTreeMap<(&str, &str), Vec<&SliceSpec>> {
    let mut pools: BTreeMap<(&str, &str), Vec<&SliceSpec>> = BTreeMap::new();
    for ResourceSlice { spec, .. } in slices.iter() {
        pools
            .entry((&spec.driver, &spec.pool.name))
            .or_default()
            .push(spec);
    }
    for pool in pools.values_mut() {
        let newest = pool.iter().map(|slice| slice.pool.generation).max();
        pool.retain(|slice| Some(slice.pool.generation) == newest);
    }
    pools
}

fn has_distinct_names(pool: &[&SliceSpec]) -> bool {
    let mut seen = foldhash::HashSet::default();
    let mut devices = pool.iter().flat_map(|slice| &slice.devices);
    devices.all(|device| seen.insert(device.name.as_str()))
}

/// The domain, name and value of each attribute and capacity. A name without a domain belongs to the driver's domain.
fn facts_of<'a>(
    device: &'a api::Device,
    driver: &'a str,
) -> impl Iterator<Item = (&'a str, &'a str, Scalar)> {
    let attributes = device
        .attributes
        .0
        .iter()
        .map(|(name, value)| (name, Some(scalar(value))));
    let capacities = device.capacity.0.iter();
    let capacities = capacities.map(|(name, amount)| (name, amount.value.map(Scalar::Capacity)));
    attributes
        .chain(capacities)
        .filter_map(move |(name, value)| {
            let (domain, name) = name.split_once('/').unwrap_or((driver, name));
            Some((domain, name, value?))
        })
}

fn scalar(attribute: &Attribute) -> Scalar {
    (attribute.int.map(Scalar::Int))
        .or(attribute.flag.map(Scalar::Flag))
        .or_else(|| attribute.text.clone().map(Scalar::Text))
        .or_else(|| attribute.version.clone().map(Scalar::Version))
        .unwrap_or(Scalar::Unknown)
}

/// The API does not say what a device is. Drivers of GPUs have names such as `gpu.nvidia.com`.
fn form(device: &api::Device, driver: &str) -> DeviceKind {
    if !driver.split(['.', '-']).any(|word| word == "gpu") {
        return DeviceKind::Other;
    }
    let kind = device.attributes.0.iter().find(|(name, _)| name == "type");
    match kind.and_then(|(_, value)| value.text.as_deref()) {
        Some(kind)
            if ["mig", "vfio", "partition"]
                .iter()
                .any(|part| kind.contains(part)) =>
        {
            DeviceKind::PartOfGpu
        }
        _ => DeviceKind::Gpu,
    }
}

fn feature(device: &api::Device) -> Option<Feature> {
    if device.counters.iter().any(|it| it.counter_set.is_empty()) {
        Some(Feature::Partitions)
    } else if device.taints.iter().any(|taint| taint.key.is_empty()) {
        Some(Feature::Taints)
    } else if !device.binding_conditions.is_empty() {
        Some(Feature::BindingConditions)
    } else if device.is_divisible {
        Some(Feature::ConsumableCapacity)
    } else {
        None
    }
}
