//! A config's pools, or else those that the nodes suggest, with counts that follow every change to their clusters.

use super::agent_pool::Claimant;
use super::{Clusters, PoolState, agent_pool, inferred};
use foldhash::HashMap;
use slotwise_api::{Diagnostic, Origin, Settings};
use slotwise_cluster::agents::Fleets;
use slotwise_cluster::{Changes, Cluster};
use slotwise_document::Findings;
use slotwise_document::diagnostic::Files;
use slotwise_engine::Destination;
use slotwise_engine::scheduling::extended_resource_toleration;
use slotwise_frontends::platforms::determined::Master;
use slotwise_frontends::platforms::{Config, PoolDefinition};

#[derive(Default)]
pub struct PoolSet {
    pub config: Config,
    /// Those that its pools were made with.
    settings: Settings,
    /// Those that run on Kubernetes.
    pub managers: Vec<String>,
    /// The others.
    pub agent_managers: Vec<String>,
    /// Those of the others whose replies are loaded, each with the position of its fleet.
    pub fleets: Vec<(String, usize)>,
    pub pools: Vec<PoolState>,
    /// Without a config: the managers whose pools have been inferred.
    inferred_for: Vec<String>,
}

impl PoolSet {
    pub fn new(config: Config, settings: &Settings) -> PoolSet {
        let Some(platform) = config.platform() else {
            return PoolSet {
                config,
                settings: settings.clone(),
                ..PoolSet::default()
            };
        };
        let state = |definition| PoolState::new(definition, settings);
        let mut pools: Vec<PoolState> = platform.pools(settings).into_iter().map(state).collect();
        label(&mut pools);
        let others = config
            .get::<Master>()
            .into_iter()
            .flat_map(Master::agent_managers);
        PoolSet {
            agent_managers: others.map(|(name, ..)| name.to_owned()).collect(),
            fleets: Vec::new(),
            settings: settings.clone(),
            managers: platform.managers(),
            pools,
            inferred_for: Vec::new(),
            config,
        }
    }

    /// Gives each fleet to its manager, and makes pools of the partitions that they show.
    pub fn assign_agents(&mut self, fleets: &Fleets) {
        let Some(master) = self.config.get_mut::<Master>() else {
            return;
        };
        let claimant = |(name, pools, finds_its_own)| Claimant {
            name,
            pools,
            finds_its_own,
        };
        let managers: Vec<Claimant<'_>> = master.agent_managers().map(claimant).collect();
        let configured: Vec<&str> = master.configured_pools().map(|(_, pool)| pool).collect();
        let owners = agent_pool::assign(&managers, &configured, fleets);
        let fleet_of = |manager: &str| {
            let (_, position) = owners.iter().find(|(owner, _)| owner == manager)?;
            let (_, loaded_for, fleet) = fleets.iter().nth(*position)?;
            Some((fleet, loaded_for != Some(manager)))
        };
        if master.adopt(fleet_of) {
            *self = PoolSet::new(std::mem::take(&mut self.config), &self.settings);
        }
        self.fleets = owners;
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
        self.config.platform().is_some() && !self.managers.iter().any(|known| known == name)
    }

    /// Takes in the clusters' changes, and recounts about `budget` nodes of the pools that need it.
    /// Returns whether more may be left.
    pub fn follow(&mut self, clusters: &mut Clusters, mut budget: usize) -> bool {
        if self.infers() {
            self.inferred_for.retain(|manager| clusters.has(manager));
            self.pools
                .retain(|pool| clusters.has(&pool.definition.manager));
        }
        for (manager, cluster) in clusters.iter_mut() {
            let changes = cluster.take_changes();
            if self.infers() {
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

    /// No config is loaded, so the pools come from the nodes.
    pub fn infers(&self) -> bool {
        self.config.platform().is_none()
    }

    /// Follows a change to the cluster's nodes or devices. A pool that stays the same keeps its counts.
    fn infer(&mut self, manager: &str, cluster: &Cluster, changes: Option<&Changes>) {
        let is_known = self.inferred_for.iter().any(|known| known == manager);
        if is_known && changes.is_some_and(|changes| !changes.reach_hardware()) {
            return;
        }
        if !is_known {
            self.inferred_for.push(manager.to_owned());
        }
        let is_own = |pool: &mut PoolState| pool.definition.manager == manager;
        let old = self.pools.extract_if(.., is_own);
        let mut old: HashMap<String, PoolState> = old
            .map(|pool| (pool.definition.name.clone(), pool))
            .collect();
        let pod = |pool: &PoolDefinition| Some(pool.pod.as_ref().ok()?.0.pod.clone());
        for definition in inferred::pools(manager, cluster) {
            let kept = old.remove(&definition.name);
            let kept = kept.filter(|kept| pod(&kept.definition) == pod(&definition));
            let state = kept.unwrap_or_else(|| PoolState::new(definition, &self.settings));
            self.pools.push(state);
        }
        self.pools
            .sort_by(|a, b| a.definition.manager.cmp(&b.definition.manager));
        label(&mut self.pools);
    }

    /// Counts a config that is not the loaded one, and leaves the clusters' changes to that.
    pub fn count_once(&mut self, clusters: &Clusters) {
        let managers = self.managers.clone();
        let known: Vec<(&str, &Cluster)> = clusters.known(&managers).collect();
        for (manager, cluster) in known {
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
