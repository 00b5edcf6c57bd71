//! A master config once it is read: its managers, its pools and their defaults.

use super::agent_pools::Partitions;
use super::helm;
use crate::platforms::Uncountable;
use slotwise_api::{Device, Rules};
use slotwise_cluster::{Quantity, Resource};
use slotwise_document::{Findings, NULL, YamlNode};
use slotwise_engine::counts::Slot;

#[derive(Clone)]
pub struct Master {
    /// As written, with the keys of `master.yaml` or of the chart.
    pub(super) written: YamlNode,
    pub(super) helm: bool,
    /// With the keys of `master.yaml`, and only those that Determined reads.
    pub(super) root: YamlNode,
    pub(super) managers: Vec<Manager>,
    pub(super) pools: Vec<Pool>,
    /// What reading it found, for the tasks that inherit a faulty spec.
    pub(super) findings: Findings,
    /// The rules under which every pool's pod was found valid, so that none needs checking again.
    pub(super) sound_under: Option<Rules>,
}

#[derive(Clone)]
pub(super) struct Manager {
    pub name: String,
    pub node: YamlNode,
    /// Of a Slurm or PBS manager, once its replies are loaded.
    pub partitions: Option<Partitions>,
}

#[derive(Clone)]
pub(super) struct Pool {
    /// The master has found it, and the config does not list it.
    pub is_partition: bool,
    pub manager: Manager,
    pub name: String,
    pub node: YamlNode,
}

impl Master {
    /// How the writer spells a path of `master.yaml` for the first manager.
    pub(super) fn spelled<'a>(&self, path: &'a str) -> &'a str {
        if self.helm { helm::path_of(path) } else { path }
    }

    /// The default spec for a task of this many slots. It is null if there is none.
    pub(super) fn spec<'a>(
        &'a self,
        pool: &'a Pool,
        slots: i64,
        stock: bool,
    ) -> (Option<Device>, &'a YamlNode) {
        let device = pool.device(slots, stock);
        let choices = [Some(device), (!stock).then(|| other(device))]
            .into_iter()
            .flatten();
        let mut specs =
            choices.map(|device| (Some(device), self.default_of(pool, spec_key(device))));
        specs
            .find(|(_, spec)| !spec.is_null())
            .unwrap_or((None, &NULL))
    }

    /// A task default: the pool's own, or else the top-level one.
    pub(super) fn default_of<'a>(&'a self, pool: &'a Pool, path: &str) -> &'a YamlNode {
        let own = pool.node.get("task_container_defaults").at(path);
        if own.is_unset() {
            self.root.get("task_container_defaults").at(path)
        } else {
            own
        }
    }

    /// A pool with any defaults of its own has `bridge`, unless it says otherwise.
    pub(super) fn network_mode<'a>(&'a self, pool: &'a Pool) -> &'a YamlNode {
        let level = match pool.node.get("task_container_defaults") {
            own if own.is_map() => own,
            _ => self.root.get("task_container_defaults"),
        };
        level.get("network_mode")
    }

    pub fn default_namespace(&self, manager: &str) -> &YamlNode {
        let manager = self.managers.iter().find(|each| each.name == manager);
        manager.map_or(&NULL, |manager| manager.node.get("default_namespace"))
    }

    pub(super) fn max_slots_per_pod(&self, pool: &Pool) -> Option<i64> {
        let path = "task_container_defaults.kubernetes.max_slots_per_pod";
        let limit = pool
            .node
            .at(path)
            .int()
            .or(pool.manager.node.get("max_slots_per_pod").int())
            .or(self.root.at(path).int());
        limit.map(|limit| limit.clamp(0, 1_000_000))
    }

    pub fn pool_names(&self) -> impl Iterator<Item = (&str, &str)> {
        self.pools
            .iter()
            .map(|pool| (pool.manager.name.as_str(), pool.name.as_str()))
    }
}

impl Manager {
    pub fn kind(&self) -> &str {
        self.node.get("type").non_empty().unwrap_or("agent")
    }

    pub fn is_kubernetes(&self) -> bool {
        self.kind() == "kubernetes"
    }

    /// Finds its pools, the cluster's partitions, by itself.
    pub fn is_hpc(&self) -> bool {
        matches!(self.kind(), "slurm" | "pbs")
    }

    pub fn has_cpu_slots(&self) -> bool {
        self.node.get("slot_type").text() == "cpu"
    }

    pub fn slot(&self) -> Result<Slot, Uncountable> {
        if !self.is_kubernetes() {
            return Err(Uncountable::NotKubernetes(self.kind().to_owned()));
        }
        let slot_type = self.node.get("slot_type");
        let (resource, size) = match slot_type.text() {
            "cpu" => (
                Resource::CPU,
                self.slot_millicores().ok_or(Uncountable::NoSlotSize)?,
            ),
            "rocm" => (Resource::AMD, 1),
            "gpu" | "cuda" => (Resource::NVIDIA, 1),
            _ if slot_type.is_unset() => (Resource::NVIDIA, 1),
            _ => return Err(Uncountable::InvalidSlotType),
        };
        Ok(Slot { resource, size })
    }

    fn slot_millicores(&self) -> Option<i64> {
        let cores = self.node.at("slot_resource_requests.cpu");
        cores.number()?;
        let millis = Quantity::parse(&cores.scalar()?)?.millis();
        (millis > 0).then_some(millis)
    }

    /// The setting that names the default pool for tasks with or without slots, and the name.
    pub fn default_pool(&self, with_slots: bool) -> (&YamlNode, Option<&str>) {
        let keys = if with_slots {
            ["compute", "gpu"]
        } else {
            ["aux", "cpu"]
        };
        let mut settings = keys
            .iter()
            .map(|key| self.node.get(&format!("default_{key}_resource_pool")));
        let setting = settings
            .find(|setting| !setting.is_unset())
            .unwrap_or(&NULL);
        let found = self.partitions.as_ref().and_then(|found| match with_slots {
            true => found.default_compute.as_deref(),
            false => found.default_aux.as_deref(),
        });
        let name = setting
            .non_empty()
            .or(found)
            .or((!self.is_hpc()).then_some("default"));
        (
            setting,
            name.filter(|_| !self.node.get("no_default_resource_pools").is_true()),
        )
    }
}

pub(super) fn spec_key(device: Device) -> &'static str {
    match device {
        Device::Cpu => "cpu_pod_spec",
        Device::Gpu => "gpu_pod_spec",
    }
}

pub(super) fn other(device: Device) -> Device {
    match device {
        Device::Cpu => Device::Gpu,
        Device::Gpu => Device::Cpu,
    }
}

impl Pool {
    pub fn device(&self, slots: i64, stock: bool) -> Device {
        if slots == 0 || (self.manager.has_cpu_slots() && !stock) {
            Device::Cpu
        } else {
            Device::Gpu
        }
    }

    pub fn owns(&self, device: Device) -> bool {
        self.node
            .get("task_container_defaults")
            .has(spec_key(device))
    }
}
