//! A config's pools, with counts that follow every change to their clusters.

use super::staffed::{self, Claimant};
use super::{Clusters, Tally};
use crate::admission::gates::{Destination, extended_tolerations};
use crate::agents::Fleets;
use crate::cluster::Cluster;
use crate::document::Findings;
use crate::document::diagnostic::Files;
use crate::platforms::determined::Master;
use crate::platforms::{Config, PoolDefinition};
use foldhash::HashMap;
use slotwise_api::{Diagnostic, Origin, Settings, Slots};

#[derive(Default)]
pub struct Layout {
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
}

pub struct PoolState {
    pub definition: PoolDefinition,
    /// The name, with the manager's only if another pool has the same.
    pub label: String,
    /// `None` without a pod to count with.
    pub tally: Option<Tally>,
}

impl PoolState {
    /// `None` until it is counted.
    pub fn slots(&self) -> Option<Slots> {
        let tally = self.tally.as_ref().filter(|tally| !tally.is_outdated())?;
        Some(tally.slots)
    }
}

impl Layout {
    pub fn new(config: Config, settings: &Settings) -> Layout {
        let Some(platform) = config.platform() else {
            return Layout {
                config,
                ..Layout::default()
            };
        };
        let definitions = platform.pools(settings);
        let mut uses: HashMap<String, usize> = HashMap::default();
        for definition in &definitions {
            *uses.entry(definition.name.clone()).or_default() += 1;
        }
        let state = |definition: PoolDefinition| {
            let PoolDefinition { name, manager, .. } = &definition;
            PoolState {
                label: if uses.get(name) == Some(&1) {
                    name.clone()
                } else {
                    format!("{name} ({manager})")
                },
                tally: Tally::new(&definition, Destination::new(settings, manager, None)),
                definition,
            }
        };
        let others = config
            .get::<Master>()
            .into_iter()
            .flat_map(Master::agent_managers);
        Layout {
            agent_managers: others.map(|(name, ..)| name.to_owned()).collect(),
            fleets: Vec::new(),
            settings: settings.clone(),
            managers: platform.managers(),
            pools: definitions.into_iter().map(state).collect(),
            config,
        }
    }

    /// Gives each fleet to its manager, and makes pools of the partitions that they show.
    pub fn staff(&mut self, fleets: &Fleets) {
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
        let owners = staffed::assign(&managers, &configured, fleets);
        let fleet_of = |manager: &str| {
            let (_, position) = owners.iter().find(|(owner, _)| owner == manager)?;
            let (_, loaded_for, fleet) = fleets.iter().nth(*position)?;
            Some((fleet, loaded_for != Some(manager)))
        };
        if master.adopt(fleet_of) {
            *self = Layout::new(std::mem::take(&mut self.config), &self.settings);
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
        for (manager, cluster) in clusters.iter_mut() {
            let changes = cluster.take_changes();
            let to = Destination::new(&self.settings, manager, Some(cluster));
            let runs_plugin = extended_tolerations::is_on(to);
            for tally in tallies_of(&mut self.pools, manager) {
                tally.follow(cluster, changes.as_ref(), to, runs_plugin);
                if tally.is_outdated() && cluster.knows_nodes && budget > 0 {
                    tally.recount(cluster, to);
                    budget =
                        budget.saturating_sub(tally.members.len() + cluster.node_count() / 100 + 1);
                }
            }
        }
        budget == 0
    }

    /// Counts a config that is not the loaded one, and leaves the clusters' changes to that.
    pub fn count_once(&mut self, clusters: &Clusters) {
        let managers = self.managers.clone();
        let known: Vec<(&str, &Cluster)> = clusters.known(&managers).collect();
        for (manager, cluster) in known {
            let to = Destination::new(&self.settings, manager, Some(cluster));
            tallies_of(&mut self.pools, manager).for_each(|tally| tally.recount(cluster, to));
        }
    }
}

fn tallies_of<'a>(
    pools: &'a mut [PoolState],
    manager: &str,
) -> impl Iterator<Item = &'a mut Tally> {
    let own = pools
        .iter_mut()
        .filter(move |pool| pool.definition.manager == manager);
    own.filter_map(|pool| pool.tally.as_mut())
}
