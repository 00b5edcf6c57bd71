//! The loaded clusters, by the name of their manager.

use slotwise_cluster::Cluster;
use slotwise_cluster::dump::MergedDumpDetector;
use slotwise_document::Finding;
use slotwise_frontends::platforms::DEFAULT_MANAGER;

#[derive(Clone)]
struct LoadedCluster {
    manager: String,
    cluster: Cluster,
    /// The cluster was loaded without a manager's name.
    unnamed: bool,
    /// The cluster was loaded before any config, so its name is a guess.
    provisional: bool,
    merged_dumps: MergedDumpDetector,
}

/// Most methods take a config's managers, since a cluster without a name goes to the first of them.
#[derive(Clone, Default)]
pub struct Clusters(Vec<LoadedCluster>);

/// A cluster that is no longer needed. Dropping a large one at once would stall a page.
pub struct Discarded(pub Cluster);

impl Discarded {
    /// Frees some of the cluster, and returns whether more is left.
    pub fn free_some(&mut self) -> bool {
        self.0.free_incrementally()
    }
}

impl Clusters {
    fn owner<'a>(&'a self, loaded: &'a LoadedCluster, managers: &'a [String]) -> &'a str {
        let has_no_manager =
            loaded.unnamed && (loaded.provisional || !managers.contains(&loaded.manager));
        match managers.first() {
            Some(first) if has_no_manager && !self.has(first) => first,
            _ => &loaded.manager,
        }
    }

    pub fn has(&self, manager: &str) -> bool {
        self.0.iter().any(|loaded| loaded.manager == manager)
    }

    /// Gives each cluster the name that it has under a new config.
    pub fn rename_for(&mut self, managers: &[String]) {
        let owners = self
            .0
            .iter()
            .map(|loaded| self.owner(loaded, managers).to_owned());
        let owners: Vec<String> = owners.collect();
        for (loaded, owner) in self.0.iter_mut().zip(owners) {
            loaded.manager = owner;
            loaded.provisional &= managers.is_empty();
        }
    }

    /// Each cluster whose nodes are known, with its manager.
    pub fn known<'a>(
        &'a self,
        managers: &'a [String],
    ) -> impl Iterator<Item = (&'a str, &'a Cluster)> {
        let known = self.0.iter().filter(|loaded| loaded.cluster.knows_nodes);
        known.map(|loaded| (self.owner(loaded, managers), &loaded.cluster))
    }

    /// Like `known`, with the clusters whose nodes are not loaded.
    pub fn all<'a>(
        &'a self,
        managers: &'a [String],
    ) -> impl Iterator<Item = (&'a str, &'a Cluster)> {
        self.0
            .iter()
            .map(|loaded| (self.owner(loaded, managers), &loaded.cluster))
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Cluster)> {
        self.0
            .iter_mut()
            .map(|loaded| (loaded.manager.as_str(), &mut loaded.cluster))
    }

    /// The cluster to load into: the named manager's, or else the first manager's.
    pub fn entry(&mut self, manager: Option<&str>, managers: &[String]) -> &mut Cluster {
        let name = manager
            .or(managers.first().map(String::as_str))
            .unwrap_or(DEFAULT_MANAGER);
        let place = self.0.iter().position(|loaded| loaded.manager == name);
        let place = place.unwrap_or_else(|| {
            self.0.push(LoadedCluster {
                manager: name.to_owned(),
                cluster: Cluster::default(),
                unnamed: manager.is_none(),
                provisional: managers.is_empty(),
                merged_dumps: MergedDumpDetector::default(),
            });
            self.0.len() - 1
        });
        #[expect(clippy::indexing_slicing, reason = "it was just found or added")]
        &mut self.0[place].cluster
    }

    pub fn end_file(&mut self) -> impl Iterator<Item = Finding> {
        let all = self.0.iter_mut();
        all.filter_map(|loaded| loaded.merged_dumps.end_file(&loaded.cluster))
    }

    pub fn remove_all(&mut self) -> Vec<Discarded> {
        self.0
            .drain(..)
            .map(|loaded| Discarded(loaded.cluster))
            .collect()
    }
}
