//! A master config after it is read: its resource managers, its pools and their defaults.
//!
//! Follows `master/internal/config/resource_manager_config.go`, and `Merge` in
//! `master/pkg/model/task_container_defaults.go`.

use super::agent_pools::Partitions;
use super::helm;
use crate::platforms::Uncountable;
use slotwise_api::{Device, Rules};
use slotwise_cluster::{Quantity, Resource};
use slotwise_document::{Findings, NULL, YamlNode};
use slotwise_engine::counts::Slot;

const KUBERNETES_PRIORITY: i64 = 50;
const PRIORITY_SCHEDULER_PRIORITY: i64 = 42;

#[derive(Clone)]
pub(super) struct Master {
    /// The config as it is written, with the keys of `master.yaml` or of the Helm values.
    pub written: YamlNode,
    /// Whether the config is written as Helm values.
    pub is_helm: bool,
    /// The config with the keys of `master.yaml`, and only the keys that Determined reads.
    pub root: YamlNode,
    pub managers: Vec<Manager>,
    pub pools: Vec<Pool>,
    /// What reading the config found. A task repeats the findings in the pod spec that it inherits.
    pub findings: Findings,
    /// The rules under which every pool's pod was found valid. Under these rules, no pool's pod
    /// needs another check.
    pub validated_under: Option<Rules>,
}

#[derive(Clone)]
pub(super) struct Manager {
    pub name: String,
    pub node: YamlNode,
    /// The partitions of a Slurm or PBS manager, once its agents are loaded.
    pub partitions: Option<Partitions>,
}

#[derive(Clone)]
pub(super) struct Pool {
    /// Whether the pool is a partition that the master found, and that the config does not list.
    pub is_partition: bool,
    pub manager: Manager,
    pub name: String,
    pub node: YamlNode,
}

impl Master {
    /// Translates a path of `master.yaml` to the path in this config, which may be Helm values.
    pub(super) fn written_path<'a>(&self, path: &'a str) -> &'a str {
        if self.is_helm {
            helm::path_of(path)
        } else {
            path
        }
    }

    /// The default pod spec for a task with this many slots, and the device that the spec is for.
    /// The spec is null if there is none.
    pub(super) fn default_spec<'a>(
        &'a self,
        pool: &'a Pool,
        slots: i64,
        stock: bool,
    ) -> (Option<Device>, &'a YamlNode) {
        let device = pool.device(slots, stock);
        let spec = self.default_of(pool, spec_key(device));
        if !spec.is_null() {
            return (Some(device), spec);
        }
        let fallback = other_device(device);
        let spec = self.default_of(pool, spec_key(fallback));
        if !stock && !spec.is_null() {
            return (Some(fallback), spec);
        }
        (None, &NULL)
    }

    /// A value of `task_container_defaults`: the pool's own, or else the top-level value.
    pub(super) fn default_of<'a>(&'a self, pool: &'a Pool, path: &str) -> &'a YamlNode {
        let own = pool.node.get("task_container_defaults").at(path);
        if own.is_unset() {
            self.root.get("task_container_defaults").at(path)
        } else {
            own
        }
    }

    /// A pool with its own `task_container_defaults` does not inherit the top-level `network_mode`.
    pub(super) fn network_mode<'a>(&'a self, pool: &'a Pool) -> &'a YamlNode {
        let own = pool.node.get("task_container_defaults");
        if own.is_map() {
            own.get("network_mode")
        } else {
            self.root.at("task_container_defaults.network_mode")
        }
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

    pub(super) fn pool_names(&self, manager: &Manager) -> Vec<&str> {
        let pools = self
            .pools
            .iter()
            .filter(|pool| pool.manager.name == manager.name);
        pools.map(|pool| pool.name.as_str()).collect()
    }
}

impl Manager {
    pub(super) fn kind(&self) -> &str {
        self.node.get("type").non_empty().unwrap_or("agent")
    }

    pub(super) fn is_kubernetes(&self) -> bool {
        self.kind() == "kubernetes"
    }

    /// Whether the manager is Slurm or PBS, whose pools are the cluster's partitions.
    pub(super) fn is_hpc(&self) -> bool {
        matches!(self.kind(), "slurm" | "pbs")
    }

    pub(super) fn has_cpu_slots(&self) -> bool {
        self.node.get("slot_type").text() == "cpu"
    }

    pub(super) fn slot(&self) -> Result<Slot, Uncountable> {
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

    /// The field that names the default pool for tasks with or without slots. It may be null.
    pub(super) fn default_pool_field(&self, with_slots: bool) -> &YamlNode {
        let keys = if with_slots {
            ["default_compute_resource_pool", "default_gpu_resource_pool"]
        } else {
            ["default_aux_resource_pool", "default_cpu_resource_pool"]
        };
        let mut fields = keys.into_iter().map(|key| self.node.get(key));
        fields.find(|field| !field.is_unset()).unwrap_or(&NULL)
    }

    /// The name of the default pool for tasks with or without slots.
    pub(super) fn default_pool(&self, with_slots: bool) -> Option<&str> {
        if self.node.get("no_default_resource_pools").is_true() {
            return None;
        }
        if let Some(name) = self.default_pool_field(with_slots).non_empty() {
            return Some(name);
        }
        if !self.is_hpc() {
            return Some("default");
        }
        let partitions = self.partitions.as_ref()?;
        if with_slots {
            partitions.default_compute.as_deref()
        } else {
            partitions.default_aux.as_deref()
        }
    }
}

pub(super) fn spec_key(device: Device) -> &'static str {
    match device {
        Device::Cpu => "cpu_pod_spec",
        Device::Gpu => "gpu_pod_spec",
    }
}

pub(super) fn other_device(device: Device) -> Device {
    match device {
        Device::Cpu => Device::Gpu,
        Device::Gpu => Device::Cpu,
    }
}

impl Pool {
    /// Whether a task with this many slots should get the CPU pod spec or the GPU pod spec.
    pub(super) fn device(&self, slots: i64, stock: bool) -> Device {
        if slots == 0 || (self.manager.has_cpu_slots() && !stock) {
            Device::Cpu
        } else {
            Device::Gpu
        }
    }

    /// Whether the pool is its manager's default for tasks with or without slots.
    pub(super) fn is_default(&self, with_slots: bool) -> bool {
        self.manager.default_pool(with_slots) == Some(&self.name)
    }

    /// The priority of a task that sets none. Follows `DefaultPriorityForPool` in
    /// `master/internal/config/config.go`.
    pub(super) fn default_priority(&self) -> i64 {
        let scheduler = self.node.get("scheduler");
        if !scheduler.is_map() || scheduler.get("type").text() == "fair_share" {
            return KUBERNETES_PRIORITY;
        }
        let priority = scheduler.get("default_priority").int();
        priority.unwrap_or(PRIORITY_SCHEDULER_PRIORITY)
    }

    /// Whether the pool has its own pod spec for this device.
    pub(super) fn has_own_spec(&self, device: Device) -> bool {
        self.node
            .get("task_container_defaults")
            .has(spec_key(device))
    }
}
