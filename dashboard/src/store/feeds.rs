//! Where each cluster's objects come from, and the tasks that keep them current.

use super::state::{ClusterState, Gap};
use crate::tasks::now;
use futures::future::AbortHandle;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use slotwise_api::{Freshness, FreshnessTracker, Kind, Overview, Pools, SourceState, WatchState};
use std::sync::Arc;

/// A dump that was read once. Times are in milliseconds since 1970. A kept site stores this.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LoadedFile {
    pub name: String,
    pub is_snapshot: bool,
    pub saved_at: Option<f64>,
    pub loaded_at: f64,
}

impl LoadedFile {
    /// Combines two files of one cluster. The cluster is as old as the older file.
    fn with(self, later: LoadedFile) -> LoadedFile {
        let is_named = self.name.contains(&later.name);
        let times = self.saved_at.into_iter().chain(later.saved_at);
        LoadedFile {
            name: if is_named {
                self.name
            } else {
                format!("{}, {}", self.name, later.name)
            },
            saved_at: times.reduce(f64::min),
            loaded_at: later.loaded_at,
            ..self
        }
    }
}

#[derive(Clone)]
pub enum Feed {
    File(LoadedFile),
    /// A host's dump that could not be loaded, and why.
    Unread(String),
    Watch(WatchState),
    /// A master's agents.
    Polled(FreshnessTracker),
}

impl Feed {
    pub fn kind(&self) -> Option<Kind> {
        match self {
            Feed::Watch(watch_state) => Some(watch_state.kind),
            _ => None,
        }
    }

    pub fn freshness(&self) -> Option<&FreshnessTracker> {
        match self {
            Feed::Watch(WatchState { freshness, .. }) | Feed::Polled(freshness) => Some(freshness),
            Feed::File(_) | Feed::Unread(_) => None,
        }
    }
}

/// The feeds of one cluster. `manager` is `None` for the first manager.
#[derive(Default)]
struct Cluster {
    manager: Option<String>,
    feeds: Vec<Feed>,
    gap: Option<Gap>,
    api: Option<String>,
    tasks: Vec<AbortHandle>,
}

impl Cluster {
    fn open_gap(&mut self, why: String, needs_whole_cluster: bool) {
        if self.gap.as_ref().is_some_and(|it| it.needs_whole_cluster) {
            return;
        }
        let file = ClusterState::of(&self.feeds, None, now()).file;
        self.gap = Some(Gap {
            why,
            since: file.map(|it| it.saved_at.unwrap_or(it.loaded_at)),
            needs_whole_cluster,
        });
    }

    fn stop(&mut self) {
        for task in self.tasks.drain(..) {
            task.abort();
        }
    }
}

#[derive(Clone, Copy)]
pub struct Feeds {
    clusters: StoredValue<Vec<Cluster>>,
    overview: RwSignal<Overview>,
    pools: RwSignal<Arc<Pools>>,
    states: RwSignal<Vec<ClusterState>>,
    /// Why the host's config is not loaded.
    pub config_failure: RwSignal<Option<String>>,
}

/// Changes.
impl Feeds {
    pub fn new(overview: RwSignal<Overview>, pools: RwSignal<Arc<Pools>>) -> Feeds {
        Feeds {
            clusters: StoredValue::default(),
            overview,
            pools,
            states: RwSignal::default(),
            config_failure: RwSignal::default(),
        }
    }

    fn name_of(self, manager: Option<&String>) -> String {
        let overview = self.overview.read_untracked();
        let name = manager.or(overview.managers.first());
        name.map_or("default", String::as_str).to_owned()
    }

    fn is_of_manager(self, cluster: &Cluster, manager: Option<&String>) -> bool {
        self.name_of(cluster.manager.as_ref()) == self.name_of(manager)
    }

    fn change(self, manager: &Option<String>, change: impl FnOnce(&mut Cluster)) {
        self.clusters.update_value(|all| {
            if !all
                .iter()
                .any(|known| self.is_of_manager(known, manager.as_ref()))
            {
                all.push(Cluster {
                    manager: manager.clone(),
                    ..Cluster::default()
                });
            }
            if let Some(own) = all
                .iter_mut()
                .find(|it| self.is_of_manager(it, manager.as_ref()))
            {
                change(own);
            }
            all.retain(|it| !it.feeds.is_empty() || !it.tasks.is_empty() || it.gap.is_some());
        });
        self.refresh();
    }

    /// Adds a feed, or replaces the cluster's feed of the same kind.
    pub fn report(self, manager: &Option<String>, feed: Feed) {
        self.change(manager, |cluster| {
            match cluster.feeds.iter_mut().find(|it| it.kind() == feed.kind()) {
                Some(old) => *old = feed,
                None => cluster.feeds.push(feed),
            }
        });
    }

    /// Records a file that added objects to the cluster.
    pub fn add_file(self, manager: &Option<String>, file: LoadedFile) {
        let file = match self.state_of(manager.as_ref()).and_then(|it| it.file) {
            Some(older) => older.with(file),
            None => file,
        };
        self.report(manager, Feed::File(file));
    }

    /// Makes a host's cluster stale until it is replaced. `why` is a clause.
    pub fn mark_outdated(self, manager: &Option<String>, why: String) {
        self.change(manager, |cluster| cluster.open_gap(why, true));
    }

    /// Makes a host's cluster stale until `resume`. `why` is a clause.
    pub fn mark_paused(self, manager: &Option<String>, why: String) {
        self.change(manager, |cluster| cluster.open_gap(why, false));
    }

    pub fn resume(self, manager: &Option<String>) {
        self.change(manager, |cluster| {
            cluster.gap.take_if(|gap| !gap.needs_whole_cluster);
        });
    }

    /// `api` is the URL, if the tasks follow a Kubernetes API.
    pub fn follow(self, manager: &Option<String>, api: Option<String>, tasks: Vec<AbortHandle>) {
        self.remove(manager);
        self.change(manager, |it| (it.api, it.tasks) = (api, tasks));
    }

    /// Closes the cluster's connections. Its numbers then become stale.
    pub fn stop(self, manager: &Option<String>) {
        self.change(manager, Cluster::stop);
    }

    pub fn remove(self, manager: &Option<String>) {
        self.change(manager, |cluster| {
            cluster.stop();
            cluster.feeds.clear();
            cluster.gap = None;
        });
    }

    pub fn clear(self) {
        let all = std::mem::take(&mut *self.clusters.write_value());
        for mut cluster in all {
            cluster.stop();
        }
        self.config_failure.set(None);
        self.refresh();
    }

    /// Recomputes each cluster's state. A timer calls this too, because confirmations expire.
    pub fn refresh(self) {
        let state = |cluster: &Cluster| {
            let mut state = ClusterState {
                name: self.name_of(cluster.manager.as_ref()),
                manager: cluster.manager.clone(),
                api: cluster.api.clone(),
                is_followed: !cluster.tasks.is_empty(),
                ..ClusterState::of(&cluster.feeds, cluster.gap.as_ref(), now())
            };
            if let Some(why) = cluster.manager.as_ref().and_then(|it| self.why_unknown(it)) {
                state.mark_unused(why);
            }
            state
        };
        let states: Vec<_> = self.clusters.read_value().iter().map(state).collect();
        if *self.states.read_untracked() != states {
            self.states.set(states);
        }
    }

    /// A clause that names the config's managers, if this name is none of them.
    fn why_unknown(self, manager: &String) -> Option<String> {
        let (overview, pools) = (self.overview.read_untracked(), self.pools.read_untracked());
        // Only the pools name the managers that are not on Kubernetes.
        let mut known = overview.managers.clone();
        for pool in &pools.pools {
            if !known.contains(&pool.manager) {
                known.push(pool.manager.clone());
            }
        }
        if overview.config.is_empty() || known.contains(manager) {
            return None;
        }
        let known = known.join("`, `");
        Some(format!(
            "the config has no manager named `{manager}`, only `{known}`"
        ))
    }
}

/// Questions.
impl Feeds {
    pub fn states(self) -> Vec<ClusterState> {
        self.states.get()
    }

    /// One cluster's state, without subscribing the caller to changes.
    pub fn state_of(self, manager: Option<&String>) -> Option<ClusterState> {
        let (name, states) = (self.name_of(manager), self.states.read_untracked());
        states.iter().find(|state| state.name == name).cloned()
    }

    /// How current an answer about this manager's cluster is.
    pub fn source_of(self, manager: Option<&String>) -> Option<SourceState> {
        let states = self.states.read();
        if let Some(state) = self.state_of(manager) {
            return self.worst_of([state.whole]);
        }
        let (name, overview) = (self.name_of(manager), self.overview.read());
        if states.is_empty() || overview.config.is_empty() || !overview.managers.contains(&name) {
            return self.source();
        }
        let mut why = format!("no cluster is loaded for manager `{name}`");
        if let Some(unused) = states.iter().find_map(|state| state.unused.as_ref()) {
            why += &format!(", and {unused}");
        }
        self.worst_of([SourceState::failed(why)])
    }

    /// How current the least current cluster is.
    pub fn source(self) -> Option<SourceState> {
        self.worst_of(self.states().into_iter().map(|state| state.whole))
    }

    fn worst_of(self, clusters: impl IntoIterator<Item = SourceState>) -> Option<SourceState> {
        let config = self.config_failure.get().map(|why| SourceState {
            state: if self.overview.read().config.is_empty() {
                Freshness::Failed
            } else {
                Freshness::Stale
            },
            as_of: None,
            reason: Some(format!("the config was not loaded: {why}")),
        });
        SourceState::worst(clusters.into_iter().chain(config))
    }

    /// When the server last confirmed the cluster's nodes, pods or agents.
    pub fn confirmed_at(self, manager: &Option<String>) -> Option<f64> {
        let all = self.clusters.read_value();
        let own = all
            .iter()
            .find(|it| self.is_of_manager(it, manager.as_ref()))?;
        let needed = own.feeds.iter();
        let needed = needed.filter(|feed| feed.kind().is_none_or(Kind::is_required));
        needed
            .filter_map(|feed| feed.freshness()?.current_at())
            .reduce(f64::max)
    }

    pub fn has_live_nodes(self, manager: &Option<String>) -> bool {
        let all = self.clusters.read_value();
        let own = all
            .iter()
            .filter(|it| self.is_of_manager(it, manager.as_ref()));
        own.flat_map(|cluster| &cluster.feeds).any(
            |feed| matches!(feed, Feed::Watch(it) if it.kind == Kind::Node && it.is_live(now())),
        )
    }

    /// Whether any cluster is watched or polled. This does not subscribe the caller to changes.
    pub fn is_any_followed(self) -> bool {
        self.states.read_untracked().iter().any(|it| it.is_followed)
    }

    /// Whether a cluster that is watched or polled has not arrived yet.
    pub fn is_any_awaited(self) -> bool {
        self.states.read().iter().any(ClusterState::is_awaited)
    }

    /// Whether there are clusters, and each is followed by its API.
    pub fn are_all_followed(self) -> bool {
        let states = self.states.read();
        !states.is_empty() && states.iter().all(|state| state.api.is_some())
    }
}
