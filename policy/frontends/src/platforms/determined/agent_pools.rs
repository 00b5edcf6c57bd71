//! The pools of agent, Slurm and PBS managers: their rules, and the partitions that only the
//! master's API shows.
//!
//! Follows `master/internal/config/resource_pool_config.go` and `scheduler_config.go`, and
//! `master/internal/rm/dispatcherrm/dispatcher_resource_manager.go`.

use super::master::{Manager, Master, Pool};
use crate::platforms::FleetOf;
use slotwise_cluster::agents::Fleet;
use slotwise_document::YamlNode;
use slotwise_engine::agents::{AgentRules, Provider, Scheduler};

const AUX_PER_AGENT: i64 = 100;
const MAX_INSTANCES: i64 = 5;

/// The partitions that a Slurm or PBS manager has found, and that the config does not list.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Partitions {
    names: Vec<String>,
    pub default_compute: Option<String>,
    pub default_aux: Option<String>,
}

impl Master {
    /// The rules for fitting tasks to the agents of this pool. Returns `None` for a pool on
    /// Kubernetes.
    pub(super) fn agent_rules(&self, pool: &Pool) -> Option<AgentRules> {
        let scheduler = match pool.manager.kind() {
            "kubernetes" => return None,
            "slurm" => Scheduler::Slurm,
            "pbs" => Scheduler::Pbs,
            _ => Scheduler::Agent,
        };
        let policy = if pool.node.get("scheduler").is_map() {
            pool.node.get("scheduler")
        } else {
            pool.manager.node.get("scheduler")
        };
        let count = |node: &YamlNode| node.int().map(|count| count.clamp(0, 1_000_000));
        let aux = [
            "max_cpu_containers_per_agent",
            "max_aux_containers_per_agent",
        ];
        let aux = aux.into_iter().find_map(|key| count(pool.node.get(key)));
        let provider = pool.node.get("provider");
        let size =
            count(provider.get("instance_slots")).or(count(provider.at("instance_type.gpu_num")));
        Some(AgentRules {
            scheduler,
            allows_heterogeneous_fits: policy.get("allow_heterogeneous_fits").is_true(),
            is_fair_share: policy.get("type").text() == "fair_share",
            aux_per_agent: aux.unwrap_or(AUX_PER_AGENT),
            refuses_oversized: !self.root.get("launch_error").is_false(),
            provider: (provider.is_map() && scheduler == Scheduler::Agent).then(|| Provider {
                slots: size.filter(|slots| *slots > 0),
                max_instances: count(provider.get("max_instances")).unwrap_or(MAX_INSTANCES),
            }),
            alias_of: provider.get("partition").non_empty().map(str::to_owned),
        })
    }

    /// The pools that the config itself lists.
    pub(super) fn configured_pools(&self) -> impl Iterator<Item = &Pool> {
        self.pools.iter().filter(|pool| !pool.is_partition)
    }

    /// The partitions of each manager, in order. An item is `None` unless the manager is Slurm or
    /// PBS and its agents are loaded.
    pub(super) fn find_partitions(&self, fleet_of: FleetOf<'_, '_>) -> Vec<Option<Partitions>> {
        let mut found = Vec::new();
        for manager in &self.managers {
            if manager.is_hpc()
                && let Some((fleet, is_shared)) = fleet_of(&manager.name)
            {
                found.push(Some(self.partitions(manager, fleet, is_shared)));
            } else {
                found.push(None);
            }
        }
        found
    }

    /// Replaces the pools that stand for partitions with the result of `find_partitions`.
    pub(super) fn set_partitions(&mut self, found: Vec<Option<Partitions>>) {
        self.pools.retain(|pool| !pool.is_partition);
        for (manager, partitions) in self.managers.iter_mut().zip(found) {
            manager.partitions = partitions;
            for pool in &mut self.pools {
                if pool.manager.name == manager.name {
                    pool.manager = manager.clone();
                }
            }
            let Some(partitions) = &manager.partitions else {
                continue;
            };
            for name in &partitions.names {
                self.pools.push(Pool {
                    manager: manager.clone(),
                    name: name.clone(),
                    node: YamlNode::default(),
                    is_partition: true,
                });
            }
        }
    }

    /// If `is_shared` is true, the fleet may also hold the pools of other managers.
    fn partitions(&self, manager: &Manager, fleet: &Fleet, is_shared: bool) -> Partitions {
        let is_listed = |name: &str| {
            let mut pools = self.configured_pools();
            pools.any(|pool| pool.name == name && (is_shared || pool.manager.name == manager.name))
        };
        let names = fleet
            .pool_names()
            .into_iter()
            .filter(|name| !is_listed(name));
        let compute = fleet.pools.iter().find(|pool| pool.is_default_compute);
        let aux = fleet.pools.iter().find(|pool| pool.is_default_aux);
        Partitions {
            names: names.map(str::to_owned).collect(),
            default_compute: compute.map(|pool| pool.name.clone()),
            default_aux: aux.map(|pool| pool.name.clone()),
        }
    }
}
