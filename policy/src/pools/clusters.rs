//! The loaded clusters, by the name of their manager.

use slotwise_cluster::Cluster;
use slotwise_cluster::dump::WholeFiles;
use slotwise_document::Finding;
use slotwise_frontends::platforms::DEFAULT_MANAGER;

struct Held {
    manager: String,
    cluster: Cluster,
    /// It was loaded without a manager's name.
    unnamed: bool,
    /// It was loaded before any config, so its name is a guess.
    provisional: bool,
    whole_files: WholeFiles,
}

/// Most methods take a config's managers, since a cluster without a name goes to the first of them.
#[derive(Default)]
pub struct Clusters(Vec<Held>);

/// A cluster that is no longer needed. Dropping a large one at once would stall a page.
pub struct Discarded(pub(crate) Cluster);

impl Discarded {
    /// Frees a slice, and returns whether more is left.
    pub fn free_some(&mut self) -> bool {
        self.0.dismantle()
    }
}

impl Clusters {
    fn owner<'a>(&'a self, held: &'a Held, managers: &'a [String]) -> &'a str {
        let is_adrift = held.unnamed && (held.provisional || !managers.contains(&held.manager));
        match managers.first() {
            Some(first) if is_adrift && !self.has(first) => first,
            _ => &held.manager,
        }
    }

    pub fn has(&self, manager: &str) -> bool {
        self.0.iter().any(|held| held.manager == manager)
    }

    /// Gives each cluster the name that it has under a new config.
    pub fn rename_for(&mut self, managers: &[String]) {
        let owners = self
            .0
            .iter()
            .map(|held| self.owner(held, managers).to_owned());
        let owners: Vec<String> = owners.collect();
        for (held, owner) in self.0.iter_mut().zip(owners) {
            held.manager = owner;
            held.provisional &= managers.is_empty();
        }
    }

    /// Each cluster whose nodes are known, with its manager.
    pub fn known<'a>(
        &'a self,
        managers: &'a [String],
    ) -> impl Iterator<Item = (&'a str, &'a Cluster)> {
        let known = self.0.iter().filter(|held| held.cluster.knows_nodes);
        known.map(|held| (self.owner(held, managers), &held.cluster))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Cluster)> {
        self.0
            .iter_mut()
            .map(|held| (held.manager.as_str(), &mut held.cluster))
    }

    /// The cluster to load into: the named manager's, or else the first one's.
    pub fn entry(&mut self, manager: Option<&str>, managers: &[String]) -> &mut Cluster {
        let name = manager
            .or(managers.first().map(String::as_str))
            .unwrap_or(DEFAULT_MANAGER);
        let place = self.0.iter().position(|held| held.manager == name);
        let place = place.unwrap_or_else(|| {
            self.0.push(Held {
                manager: name.to_owned(),
                cluster: Cluster::default(),
                unnamed: manager.is_none(),
                provisional: managers.is_empty(),
                whole_files: WholeFiles::default(),
            });
            self.0.len() - 1
        });
        #[expect(clippy::indexing_slicing, reason = "it was just found or added")]
        &mut self.0[place].cluster
    }

    pub fn end_file(&mut self) -> impl Iterator<Item = Finding> {
        let all = self.0.iter_mut();
        all.filter_map(|held| held.whole_files.end_file(&held.cluster))
    }

    pub fn remove_all(&mut self) -> Vec<Discarded> {
        self.0
            .drain(..)
            .map(|held| Discarded(held.cluster))
            .collect()
    }
}
