//! Resource names, and resource amounts in the scheduler's whole units.
//!
//! The classes of resource follow Kubernetes 1.34, `pkg/apis/core/v1/helper/helpers.go`.

use crate::Quantity;
use crate::hardware::accelerators::Unit;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Resource {
    /// An index into `COMMON`, so that the hot path compares no strings.
    Common(u8),
    Other(String),
}

const COMMON: [&str; 6] = [
    "cpu",
    "memory",
    "ephemeral-storage",
    "pods",
    "nvidia.com/gpu",
    "amd.com/gpu",
];

impl Resource {
    pub const CPU: Resource = Resource::Common(0);
    pub const MEMORY: Resource = Resource::Common(1);
    pub const STORAGE: Resource = Resource::Common(2);
    pub const PODS: Resource = Resource::Common(3);
    pub const NVIDIA: Resource = Resource::Common(4);
    pub const AMD: Resource = Resource::Common(5);

    pub fn new(name: &str) -> Resource {
        match COMMON.iter().position(|known| *known == name) {
            Some(index) => Resource::Common(index as u8),
            None => Resource::Other(name.to_owned()),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Resource::Common(index) => COMMON.get(usize::from(*index)).copied().unwrap_or_default(),
            Resource::Other(name) => name,
        }
    }

    /// Whether this is an extended resource, which a device plugin or an admin advertises outside `kubernetes.io`.
    pub fn is_extended(&self) -> bool {
        let name = self.name();
        name.contains('/') && !name.contains("kubernetes.io/") && !name.starts_with("requests.")
    }

    pub fn is_huge_pages(&self) -> bool {
        self.name().starts_with("hugepages-")
    }

    /// Whether this is a resource of a GPU or of another accelerator, in any unit.
    pub fn is_gpu(&self) -> bool {
        self.unit().is_some()
    }

    /// Whether this resource counts accelerators or parts of them, and not their memory or time.
    pub fn is_gpu_device(&self) -> bool {
        self.unit().is_some_and(|unit| unit != Unit::Amount)
    }

    pub fn is_bytes(&self) -> bool {
        *self == Resource::MEMORY || *self == Resource::STORAGE || self.is_huge_pages()
    }

    pub fn amount(&self, quantity: Quantity) -> i64 {
        if *self == Resource::CPU {
            quantity.millis()
        } else {
            quantity.units()
        }
    }

    /// The exact quantity for an amount.
    pub fn quantity(&self, amount: i64) -> String {
        if *self == Resource::CPU {
            return if amount % 1000 == 0 {
                (amount / 1000).to_string()
            } else {
                format!("{amount}m")
            };
        }
        let units = [(40, "Ti"), (30, "Gi"), (20, "Mi"), (10, "Ki")];
        match units
            .iter()
            .find(|(bits, _)| self.is_bytes() && amount != 0 && amount % (1 << bits) == 0)
        {
            Some((bits, unit)) => format!("{}{unit}", amount >> bits),
            None => amount.to_string(),
        }
    }

    /// A quantity that is easy to read, rounded down.
    pub fn rounded(&self, amount: i64) -> String {
        const MEBI: i64 = 1 << 20;
        const GIBI: i64 = 1 << 30;
        let step = if self.is_bytes() && amount >= 16 * GIBI {
            GIBI
        } else if self.is_bytes() && amount >= 16 * MEBI {
            MEBI
        } else {
            1
        };
        self.quantity(amount - amount % step)
    }

    /// An amount in cores, bytes or devices.
    pub fn number(&self, amount: i64) -> f64 {
        amount as f64 / if *self == Resource::CPU { 1000.0 } else { 1.0 }
    }
}

/// An amount of each resource: millicores for CPU, and whole units for the rest. No amount is negative.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Resources {
    common: [i64; COMMON.len()],
    other: Vec<(Resource, i64)>,
}

impl Resources {
    #[inline(always)]
    pub fn get(&self, resource: &Resource) -> i64 {
        match resource {
            Resource::Common(index) => self.common.get(usize::from(*index)).copied().unwrap_or(0),
            Resource::Other(_) => self.get_other(resource),
        }
    }

    fn get_other(&self, resource: &Resource) -> i64 {
        self.other
            .iter()
            .find(|(known, _)| known == resource)
            .map_or(0, |(_, amount)| *amount)
    }

    pub fn add(&mut self, resource: &Resource, amount: i64) {
        let held = match resource {
            Resource::Common(index) => self.common.get_mut(usize::from(*index)),
            Resource::Other(_) => self
                .other
                .iter_mut()
                .find(|(known, _)| known == resource)
                .map(|(_, held)| held),
        };
        match held {
            Some(held) => *held = held.saturating_add(amount),
            None if amount > 0 => self.other.push((resource.clone(), amount)),
            None => {}
        }
    }

    pub fn add_all(&mut self, more: &Resources) {
        for (held, amount) in self.common.iter_mut().zip(more.common) {
            *held = held.saturating_add(amount);
        }
        for (resource, amount) in &more.other {
            self.add(resource, *amount);
        }
    }

    /// Adds what `copies` pods request. A negative number takes their requests away again.
    pub fn add_copies(&mut self, of_one: &Resources, copies: i64) {
        for (resource, amount) in of_one.iter() {
            self.add(&resource, amount.saturating_mul(copies));
        }
    }

    /// The resources with an amount above zero.
    pub fn iter(&self) -> impl Iterator<Item = (Resource, i64)> {
        let common = (0..).map(Resource::Common).zip(self.common);
        common
            .chain(self.other.iter().cloned())
            .filter(|(_, amount)| *amount > 0)
    }

    /// The number of whole GPUs, of any vendor.
    pub fn gpus(&self) -> i64 {
        self.get(&Resource::NVIDIA)
            .saturating_add(self.get(&Resource::AMD))
            .saturating_add(self.others_of(Unit::Gpu))
    }

    /// The number of whole accelerators, including GPUs.
    pub fn whole_devices(&self) -> i64 {
        self.gpus().saturating_add(self.others_of(Unit::Device))
    }

    fn others_of(&self, unit: Unit) -> i64 {
        let own = self.other.iter().filter(|(it, _)| it.unit() == Some(unit));
        own.fold(0, |sum, (_, amount)| sum.saturating_add(*amount))
    }

    /// The number of accelerators and parts of them, under any resource name.
    pub fn gpu_devices(&self) -> i64 {
        let devices = self.iter().filter(|(resource, _)| resource.is_gpu_device());
        devices.fold(0, |sum, (_, amount)| sum.saturating_add(amount))
    }

    pub fn has_gpu(&self) -> bool {
        self.gpus() > 0 || self.other.iter().any(|(resource, _)| resource.is_gpu())
    }
}
