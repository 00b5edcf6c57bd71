//! The loaded clusters, by the name of their manager.

use crate::cluster::{Cluster, Touch};
use crate::platforms::DEFAULT_MANAGER;

pub struct Held {
    pub manager: String,
    pub cluster: Cluster,
    /// It was loaded without a manager's name.
    unnamed: bool,
    /// It was loaded before any config, so its name is a guess.
    provisional: bool,
}

#[derive(Default)]
pub struct Clusters(pub Vec<Held>);

/// A cluster that is no longer needed. Dropping a large one at once would stall a page.
pub struct Discarded(pub(super) Cluster);

impl Discarded {
    /// Frees a slice, and returns whether more is left.
    pub fn free_some(&mut self) -> bool {
        self.0.dismantle()
    }
}

impl Clusters {
    /// The manager that a cluster belongs to under a config with these managers.
    pub fn owner<'a>(&'a self, held: &'a Held, managers: &'a [String]) -> &'a str {
        let follows = held.unnamed && (held.provisional || !managers.contains(&held.manager));
        let is_free = |first: &&String| self.0.iter().all(|other| other.manager != **first);
        managers
            .first()
            .filter(|_| follows)
            .filter(is_free)
            .unwrap_or(&held.manager)
    }

    pub fn rename_for(&mut self, managers: &[String]) {
        let owners: Vec<String> = self
            .0
            .iter()
            .map(|held| self.owner(held, managers).to_owned())
            .collect();
        for (held, owner) in self.0.iter_mut().zip(owners) {
            (held.manager, held.provisional) = (owner, held.provisional && managers.is_empty());
        }
    }

    /// The cluster of a manager, once its nodes are known.
    pub fn get(&self, manager: &str, managers: &[String]) -> Option<&Cluster> {
        self.known()
            .find(|held| self.owner(held, managers) == manager)
            .map(|held| &held.cluster)
    }

    pub fn known(&self) -> impl Iterator<Item = &Held> {
        self.0.iter().filter(|held| held.cluster.knows_nodes)
    }

    /// The cluster to load into: the named manager's, or else the first one's.
    pub fn entry(&mut self, manager: Option<&str>, managers: &[String]) -> Option<&mut Cluster> {
        let name = manager
            .or(managers.first().map(String::as_str))
            .unwrap_or(DEFAULT_MANAGER);
        if self.0.iter().all(|held| held.manager != name) {
            let (unnamed, provisional) = (manager.is_none(), managers.is_empty());
            self.0.push(Held {
                manager: name.to_owned(),
                cluster: Cluster::default(),
                unnamed,
                provisional,
            });
        }
        self.0
            .iter_mut()
            .find(|held| held.manager == name)
            .map(|held| &mut held.cluster)
    }

    pub fn take_touches(&mut self) -> Vec<Option<Vec<Touch>>> {
        self.0
            .iter_mut()
            .map(|held| held.cluster.take_touches())
            .collect()
    }
}
