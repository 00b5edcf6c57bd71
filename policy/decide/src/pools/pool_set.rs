//! The pools of all active sources, with counts that follow every change to their clusters.

use super::{Clusters, PoolSource, PoolState, agent_pool, inferred};
use foldhash::HashMap;
use slotwise_api::{Diagnostic, Origin, Settings};
use slotwise_cluster::agents::Fleets;
use slotwise_cluster::{Changes, Cluster};
use slotwise_document::Findings;
use slotwise_document::diagnostic::Files;
use slotwise_engine::Destination;
use slotwise_engine::scheduling::extended_resource_toleration;
use slotwise_frontends::platforms::{Config, Platform, PoolDefinition};

pub struct PoolSet {
    pub(super) sources: Vec<PoolSource>,
    pub config: Config,
    /// The settings that the pools were built with.
    settings: Settings,
    /// The managers that run on Kubernetes.
    pub managers: Vec<String>,
    /// The agent, Slurm and PBS managers.
    pub agent_managers: Vec<String>,
    /// The agent managers whose agents are loaded, each with the position of its fleet.
    pub fleets: Vec<(String, usize)>,
    pub pools: Vec<PoolState>,
    /// The managers whose pools have been inferred from node groups.
    inferred_for: Vec<String>,
}

impl Default for PoolSet {
    fn default() -> PoolSet {
        PoolSet::new(Config::default(), &Settings::default())
    }
}

impl PoolSet {
    pub fn new(config: Config, settings: &Settings) -> PoolSet {
        let mut set = PoolSet {
            sources: PoolSource::active(&config),
            config: Config::default(),
            settings: settings.clone(),
            managers: Vec::new(),
            agent_managers: Vec::new(),
            fleets: Vec::new(),
            pools: Vec::new(),
            inferred_for: Vec::new(),
        };
        for (position, platform) in config.platforms.iter().enumerate() {
            set.add_pools(PoolSource::Platform(position), &**platform, &config);
        }
        label(&mut set.pools);
        set.config = config;
        set
    }

    fn add_pools(&mut self, source: PoolSource, platform: &dyn Platform, config: &Config) {
        // A hub names no cluster, so its pools are on the first cluster of the platforms before it.
        let first_manager = self.managers.first().cloned();
        if first_manager.is_none() {
            self.managers = platform.managers();
        }
        for manager in platform.agent_managers() {
            self.agent_managers.push(manager.name.to_owned());
        }
        for (position, mut definition) in config
            .pools_of(platform, &self.settings)
            .into_iter()
            .enumerate()
        {
            if let Some(manager) = &first_manager {
                definition.manager.clone_from(manager);
            }
            // Determined and a hub both call their first pool `default`.
            let has_same_name =
                |pool: &PoolState| pool.source != source && pool.definition.name == definition.name;
            if self.pools.iter().any(has_same_name) {
                definition.name.insert_str(0, "hub/");
            }
            self.pools
                .push(PoolState::new(source, position, definition, &self.settings));
        }
    }

    /// Gives each fleet of agents to its manager, and makes pools of the partitions that the agents show.
    pub fn assign_agents(&mut self, fleets: &Fleets) {
        let mut all_owners = Vec::new();
        let mut has_new_pools = false;
        for platform in &mut self.config.platforms {
            let owners =
                agent_pool::assign(&platform.agent_managers(), &platform.listed_pools(), fleets);
            has_new_pools |= platform.add_partitions(&|manager| {
                let (_, position) = owners.iter().find(|(owner, _)| owner == manager)?;
                let (_, loaded_for, fleet) = fleets.iter().nth(*position)?;
                Some((fleet, loaded_for != Some(manager)))
            });
            all_owners.extend(owners);
        }
        if has_new_pools {
            *self = PoolSet::new(std::mem::take(&mut self.config), &self.settings);
        }
        self.fleets = all_owners;
    }

    /// A config is loaded, and it has no manager of this name, of any type.
    pub fn has_no(&self, name: &str) -> bool {
        self.lacks_manager(name) && !self.agent_managers.iter().any(|known| known == name)
    }

    /// Diagnostics whose places and fixes are in the config.
    pub fn resolve(&self, findings: Findings) -> Vec<Diagnostic> {
        self.files().resolve(findings)
    }

    pub fn files(&self) -> Files<'_> {
        Files {
            subject: Origin::Config,
            task: None,
            config: Some(&self.config.source),
        }
    }

    /// A config is loaded, and it has no Kubernetes manager of this name.
    pub fn lacks_manager(&self, name: &str) -> bool {
        self.config.is_loaded() && !self.managers.iter().any(|known| known == name)
    }

    /// Takes in the clusters' changes, and recounts about `budget` nodes of the pools that need it.
    /// Returns whether more may be left.
    pub fn follow(&mut self, clusters: &mut Clusters, mut budget: usize) -> bool {
        if self.is_active(PoolSource::NodeGroups) {
            self.inferred_for.retain(|manager| clusters.has(manager));
            self.pools.retain(|pool| {
                pool.source != PoolSource::NodeGroups || clusters.has(&pool.definition.manager)
            });
        }
        for (manager, cluster) in clusters.iter_mut() {
            let changes = cluster.take_changes();
            if self.is_active(PoolSource::NodeGroups) {
                self.infer(manager, cluster, changes.as_ref());
            }
            let destination = Destination::new(&self.settings, manager, Some(cluster));
            let runs_plugin = extended_resource_toleration::is_on(destination);
            for pool in pools_of(&mut self.pools, manager) {
                pool.follow(cluster, changes.as_ref(), destination, runs_plugin);
                if pool.is_outdated() && cluster.knows_nodes && budget > 0 {
                    pool.recount(cluster, destination);
                    let members = pool
                        .counts
                        .as_ref()
                        .map_or(0, |counts| counts.members.len());
                    budget = budget.saturating_sub(members + cluster.node_count() / 100 + 1);
                }
            }
        }
        budget == 0
    }

    /// Follows a change to the cluster's nodes or devices. A pool that stays the same keeps its counts.
    fn infer(&mut self, manager: &str, cluster: &Cluster, changes: Option<&Changes>) {
        let is_known = self.inferred_for.iter().any(|known| known == manager);
        if is_known && changes.is_some_and(|changes| !changes.may_affect_hardware()) {
            return;
        }
        if !is_known {
            self.inferred_for.push(manager.to_owned());
        }
        let is_own = |pool: &mut PoolState| {
            pool.source == PoolSource::NodeGroups && pool.definition.manager == manager
        };
        let old = self.pools.extract_if(.., is_own);
        let mut old: HashMap<String, PoolState> = old
            .map(|pool| (pool.definition.name.clone(), pool))
            .collect();
        let pod = |pool: &PoolDefinition| Some(pool.pod.as_ref().ok()?.0.pod.clone());
        for mut definition in inferred::pools(manager, cluster) {
            let is_of_hub = |pool: &&PoolState| pool.source != PoolSource::NodeGroups;
            if self
                .pools
                .iter()
                .filter(is_of_hub)
                .any(|pool| pool.definition.name == definition.name)
            {
                definition.name.insert_str(0, "nodes/");
            }
            let kept = old.remove(&definition.name);
            let kept = kept.filter(|kept| pod(&kept.definition) == pod(&definition));
            let state = kept.unwrap_or_else(|| {
                PoolState::new(PoolSource::NodeGroups, 0, definition, &self.settings)
            });
            self.pools.push(state);
        }
        // The platforms' pools stay first, in their own order.
        self.pools.sort_by_cached_key(|pool| {
            (pool.source == PoolSource::NodeGroups).then(|| pool.definition.manager.clone())
        });
        label(&mut self.pools);
    }

    /// Takes the counts of a set that has the same config.
    pub fn copy_counts(&mut self, other: &PoolSet) {
        self.pools.clone_from(&other.pools);
        self.inferred_for.clone_from(&other.inferred_for);
    }

    /// Counts the pools of a config that is only being compared. The loaded config still gets the clusters' pending changes.
    pub fn count_once(&mut self, clusters: &Clusters) {
        let managers = self.managers.clone();
        let known: Vec<(&str, &Cluster)> = clusters.known(&managers).collect();
        for (manager, cluster) in known {
            if self.is_active(PoolSource::NodeGroups) {
                self.infer(manager, cluster, None);
            }
            let destination = Destination::new(&self.settings, manager, Some(cluster));
            for pool in pools_of(&mut self.pools, manager) {
                pool.recount(cluster, destination);
            }
        }
    }
}

fn label(pools: &mut [PoolState]) {
    let mut uses: HashMap<String, usize> = HashMap::default();
    for pool in pools.iter() {
        *uses.entry(pool.definition.name.clone()).or_default() += 1;
    }
    for pool in pools {
        let PoolDefinition { name, manager, .. } = &pool.definition;
        pool.label = match uses.get(name) {
            Some(1) => name.clone(),
            _ => format!("{name} ({manager})"),
        };
    }
}

fn pools_of<'a>(
    pools: &'a mut [PoolState],
    manager: &str,
) -> impl Iterator<Item = &'a mut PoolState> {
    pools
        .iter_mut()
        .filter(move |pool| pool.definition.manager == manager)
}
