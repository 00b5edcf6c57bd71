//! The pools of agent, Slurm and PBS managers: their rules, and the partitions that only replies show.

use super::master::{Manager, Master, Pool};
use crate::platforms::AgentManager;
use slotwise_cluster::agents::Fleet;
use slotwise_document::YamlNode;
use slotwise_engine::agents::{AgentRules, Provider, Scheduler};

const AUX_PER_AGENT: i64 = 100;
const MAX_INSTANCES: i64 = 5;

/// What a Slurm or PBS manager has found by itself.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Partitions {
    names: Vec<String>,
    pub default_compute: Option<String>,
    pub default_aux: Option<String>,
}

impl Master {
    /// `None` for a pool on Kubernetes.
    pub(super) fn agent_rules(&self, pool: &Pool) -> Option<AgentRules> {
        let scheduler = match pool.manager.kind() {
            "kubernetes" => return None,
            "slurm" => Scheduler::Slurm,
            "pbs" => Scheduler::Pbs,
            _ => Scheduler::Agent,
        };
        let policy = match pool.node.get("scheduler") {
            own if own.is_map() => own,
            _ => pool.manager.node.get("scheduler"),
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
            mixes_sizes: policy.get("allow_heterogeneous_fits").is_true(),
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

    pub(super) fn agent_manager<'a>(&'a self, manager: &'a Manager) -> AgentManager<'a> {
        let pools = self.configured_pools();
        let own = pools.filter(|(owner, _)| *owner == manager.name);
        AgentManager {
            name: &manager.name,
            pools: own.map(|(_, name)| name).collect(),
            finds_partitions: manager.is_hpc(),
        }
    }

    pub fn configured_pools(&self) -> impl Iterator<Item = (&str, &str)> {
        let listed = self.pools.iter().filter(|pool| !pool.is_partition);
        listed.map(|pool| (pool.manager.name.as_str(), pool.name.as_str()))
    }

    /// Makes pools of the partitions in each manager's fleet. Returns whether anything changed.
    pub fn adopt<'a>(&mut self, fleet_of: impl Fn(&str) -> Option<(&'a Fleet, bool)>) -> bool {
        let found = |manager: &Manager| {
            let (fleet, is_shared) = fleet_of(&manager.name).filter(|_| manager.is_hpc())?;
            Some(self.partitions(manager, fleet, is_shared))
        };
        let found: Vec<Option<Partitions>> = self.managers.iter().map(found).collect();
        if self.managers.iter().map(|each| &each.partitions).eq(&found) {
            return false;
        }
        self.pools.retain(|pool| !pool.is_partition);
        for (manager, partitions) in self.managers.iter_mut().zip(found) {
            manager.partitions = partitions;
            for pool in self
                .pools
                .iter_mut()
                .filter(|it| it.manager.name == manager.name)
            {
                pool.manager = manager.clone();
            }
            let names = manager.partitions.iter().flat_map(|found| &found.names);
            self.pools.extend(names.map(|name| Pool {
                manager: manager.clone(),
                name: name.clone(),
                node: YamlNode::default(),
                is_partition: true,
            }));
        }
        true
    }

    /// `is_shared`: the fleet may hold other managers' pools too.
    fn partitions(&self, manager: &Manager, fleet: &Fleet, is_shared: bool) -> Partitions {
        let is_listed = |name: &str| {
            let mut pools = self.configured_pools();
            pools.any(|(owner, pool)| pool == name && (is_shared || owner == manager.name))
        };
        let names = fleet
            .pool_names()
            .into_iter()
            .filter(|name| !is_listed(name));
        let default = |is_it: fn(&slotwise_cluster::agents::PoolSummary) -> bool| {
            fleet
                .pools
                .iter()
                .find(|pool| is_it(pool))
                .map(|pool| pool.name.clone())
        };
        Partitions {
            names: names.map(str::to_owned).collect(),
            default_compute: default(|pool| pool.is_default_compute),
            default_aux: default(|pool| pool.is_default_aux),
        }
    }
}
