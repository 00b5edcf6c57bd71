//! The extended resources that are accelerators, and what one unit of each is.
//!
//! The names are those of each vendor's device plugin. `docs/rules.md` has the same table.

use crate::{Node, Resource, Resources};

/// What one unit of a resource is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Gpu,
    /// A partition or a share of a GPU, under a resource name of its own.
    PartOfGpu,
    /// A whole accelerator that is not a GPU.
    Device,
    /// Another way to request the devices of this resource, which the node also advertises.
    AliasOf(&'static str),
    /// An amount of a GPU's memory or time. Such a resource is not a slot.
    Amount,
}

pub const TPU: &str = "google.com/tpu";
pub const GAUDI: &str = "habana.ai/gaudi";
pub const NEURON: &str = "aws.amazon.com/neuron";
pub const NEURON_CORE: &str = "aws.amazon.com/neuroncore";

/// The first row that matches counts. A name that ends with `*` is a prefix.
const ACCELERATORS: [(&str, Unit); 21] = [
    ("nvidia.com/gpu", Unit::Gpu),
    ("nvidia.com/gpumem*", Unit::Amount),
    ("nvidia.com/gpucores", Unit::Amount),
    ("nvidia.com/gpu-mem*", Unit::Amount),
    ("nvidia.com/gpu*", Unit::PartOfGpu),
    ("nvidia.com/mig-*", Unit::PartOfGpu),
    ("amd.com/gpu", Unit::Gpu),
    ("amd.com/spx_nps1", Unit::Gpu),
    ("amd.com/gpu*", Unit::PartOfGpu),
    ("amd.com/dpx_*", Unit::PartOfGpu),
    ("amd.com/tpx_*", Unit::PartOfGpu),
    ("amd.com/qpx_*", Unit::PartOfGpu),
    ("amd.com/cpx_*", Unit::PartOfGpu),
    ("gpu.intel.com/i915", Unit::Gpu),
    ("gpu.intel.com/xe", Unit::Gpu),
    ("gpu.intel.com/*", Unit::Amount),
    (GAUDI, Unit::Device),
    (TPU, Unit::Device),
    (NEURON, Unit::Device),
    (NEURON_CORE, Unit::AliasOf(NEURON)),
    ("aws.amazon.com/neurondevice", Unit::AliasOf(NEURON)),
];

/// The resources of which one unit is a whole GPU.
pub fn whole_gpus() -> impl Iterator<Item = Resource> {
    let rows = ACCELERATORS.iter().filter(|(_, unit)| *unit == Unit::Gpu);
    rows.map(|(name, _)| Resource::new(name))
}

impl Resource {
    /// `None` if the resource is not a known accelerator.
    pub fn unit(&self) -> Option<Unit> {
        let name = match self {
            Resource::Other(name) => name,
            _ if *self == Resource::NVIDIA || *self == Resource::AMD => return Some(Unit::Gpu),
            Resource::Common(_) => return None,
        };
        let matches = |pattern: &str| match pattern.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => name == pattern,
        };
        let row = ACCELERATORS.iter().find(|(pattern, _)| matches(pattern));
        row.map(|(_, unit)| *unit)
    }

    /// Whether this is an accelerator that is not a GPU, such as a TPU.
    pub fn is_other_accelerator(&self) -> bool {
        matches!(self.unit(), Some(Unit::Device | Unit::AliasOf(_)))
    }

    /// The name under which the resource's whole devices are advertised.
    pub fn device_name(&self) -> &str {
        match self.unit() {
            Some(Unit::AliasOf(name)) => name,
            _ => self.name(),
        }
    }
}

impl Node {
    /// Whether the node also advertises the devices of this resource under their main name.
    pub fn offers_as_alias(&self, resource: &Resource) -> bool {
        matches!(resource.unit(), Some(Unit::AliasOf(name)) if self.allocatable.get(&Resource::new(name)) > 0)
    }

    /// Like `taken_under_other_names`, but a core counts as its fraction of a device.
    pub fn share_under_other_names(&self, resource: &Resource, requested: &Resources) -> f64 {
        let own = self.allocatable.get(resource) as f64;
        let mut share = 0.0;
        for (other, offered) in self.allocatable.iter() {
            if other != *resource && other.device_name() == resource.device_name() {
                share += requested.get(&other) as f64 * own / offered as f64;
            }
        }
        share
    }

    /// How many units of the resource are taken by requests for the same devices under another name. A device is
    /// taken once one of its cores is.
    pub fn taken_under_other_names(&self, resource: &Resource, requested: &Resources) -> i64 {
        if !resource.is_other_accelerator() {
            return 0;
        }
        let own = self.allocatable.get(resource);
        let mut taken: i64 = 0;
        for (other, offered) in self.allocatable.iter() {
            if other != *resource && other.device_name() == resource.device_name() {
                let scaled = requested.get(&other).saturating_mul(own);
                taken = taken.saturating_add(scaled.saturating_add(offered - 1) / offered);
            }
        }
        taken
    }
}
