//! Where pools come from. Several sources can be active at once.

use super::{PoolSet, PoolState};
use slotwise_frontends::platforms::{Config, Platform};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PoolSource {
    /// Determined or a JupyterHub, by its position among the config's platforms.
    Platform(usize),
    /// The cluster's own node groups and GPU models.
    NodeGroups,
}

impl PoolSource {
    /// The sources that are active with this config, in the order that their pools are listed.
    pub fn active(config: &Config) -> Vec<PoolSource> {
        let mut sources: Vec<_> = (0..config.platforms.len())
            .map(PoolSource::Platform)
            .collect();
        // A hub's profiles cover only the nodes that notebooks use, so the other nodes keep their pools.
        if config
            .platforms
            .iter()
            .all(|platform| platform.spawner().is_some())
        {
            sources.push(PoolSource::NodeGroups);
        }
        sources
    }
}

impl PoolSet {
    /// The first platform that has an ability, such as `Platform::spawner`.
    pub fn first_with<'a, T>(
        &'a self,
        ability: impl Fn(&'a (dyn Platform + 'static)) -> Option<T>,
    ) -> Option<(PoolSource, T)> {
        let mut platforms = self.config.platforms.iter().enumerate();
        platforms.find_map(|(position, platform)| {
            Some((PoolSource::Platform(position), ability(&**platform)?))
        })
    }

    /// The platform that defines a pool, and the pool's position among that platform's own.
    pub fn platform_of(&self, index: usize) -> Option<(&dyn Platform, usize)> {
        let pool = self.pools.get(index)?;
        let PoolSource::Platform(platform) = pool.source else {
            return None;
        };
        Some((&**self.config.platforms.get(platform)?, pool.position))
    }

    /// A pool's index in the whole set, from its position among its source's pools.
    pub fn index_of(&self, source: PoolSource, position: usize) -> Option<usize> {
        let is_it = |pool: &PoolState| pool.source == source && pool.position == position;
        self.pools.iter().position(is_it)
    }

    pub fn is_active(&self, source: PoolSource) -> bool {
        self.sources.contains(&source)
    }
}
