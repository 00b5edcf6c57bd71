//! Makes the policy's site equal to a list of parts.

use super::layout::{ClusterLayout, Layout, Managers};
use super::part::{Contents, Part};
use super::parts::{Parts, join_configs};
use super::staging::{Failure, Staged};
use crate::policy::Dump;
use crate::sources::live;
use crate::store::{Store, unchecked_settings};
use leptos::prelude::*;
use slotwise_api::{ConfigSummary, Loading, Settings, ask};
use std::sync::Arc;
use wasm_bindgen_futures::JsFuture;

/// A list of parts, and what is derived from the list.
#[derive(Clone, Default, PartialEq)]
pub struct Shown {
    pub parts: Parts,
    pub layout: Layout,
    /// The site has both the user's config and a snapshot's, and they can give different numbers.
    pub has_rival_configs: bool,
    /// The managers of `slotwise serve`, which apply while the parts have no config.
    server_managers: Managers,
}

pub async fn inspect(store: Store, text: &str, settings: &str) -> ConfigSummary {
    let request = ask::InspectConfig {
        text: text.to_owned(),
        settings: unchecked_settings(settings),
    };
    store.policy.ask(request).await
}

fn server_managers(store: Store) -> Managers {
    let (shown, overview) = (store.site.shown.get_untracked(), store.overview);
    if !store.site.is_served() || !shown.parts.parts.is_empty() {
        return shown.server_managers.clone();
    }
    let overview = overview.read_untracked();
    Managers {
        has_config: !overview.config.is_empty(),
        kubernetes: overview.managers.clone(),
        agents: Vec::new(),
    }
}

/// Fails if the config or the settings cannot be loaded.
pub async fn managers_of(store: Store, parts: &Parts) -> Result<Managers, Failure> {
    let config = parts.config();
    let summary = inspect(store, &config, parts.settings_in_use()).await;
    if !summary.accepted {
        return Err(Failure::Refused(summary.diagnostics));
    }
    if config.is_empty() {
        return Ok(server_managers(store));
    }
    Ok(Managers {
        has_config: true,
        kubernetes: summary.managers,
        agents: summary.agent_managers,
    })
}

impl Shown {
    pub async fn of(store: Store, parts: Parts, managers: &Managers) -> Shown {
        Shown {
            layout: Layout::of(&parts, managers),
            has_rival_configs: has_rival_configs(store, &parts).await,
            server_managers: server_managers(store),
            parts,
        }
    }

    /// The URL of the API that the cluster follows.
    pub fn api_of(&self, cluster: &ClusterLayout) -> Option<&str> {
        self.parts.get(*cluster.parts.first()?)?.api()
    }

    fn has_same_data(&self, other: &Shown) -> bool {
        self.layout.clusters == other.layout.clusters
            && self.layout.replies == other.layout.replies
            && self.parts.config() == other.parts.config()
    }
}

async fn has_rival_configs(store: Store, parts: &Parts) -> bool {
    let own = join_configs(&parts.own_configs());
    let saved = parts.snapshot_config().map(|part| &part.contents);
    let Some(Contents::SnapshotConfig { text, settings }) = saved else {
        return false;
    };
    !own.is_empty()
        && (read_settings(settings) != read_settings(&parts.settings)
            || inspect(store, text, settings).await.shareable
                != inspect(store, &own, settings).await.shareable)
}

fn read_settings(json: &str) -> Settings {
    serde_json::from_str(json).unwrap_or_default()
}

/// Shows all of `next`, or fails and changes nothing.
pub async fn show(store: Store, next: Shown, staged: &mut Staged) -> Result<(), Failure> {
    let before = store.site.shown.get_untracked();
    let is_same = next.has_same_data(&before) && !before.parts.parts.is_empty();
    if !is_same {
        let loaded = loaded_clusters(store, &before, &next);
        for part in &next.parts.parts {
            let is_loaded = loaded
                .iter()
                .flatten()
                .any(|it| it.parts.contains(&part.id));
            if next.layout.is_in_use(part.id) && !is_loaded {
                staged.ensure(store, part).await?;
            }
        }
        rebuild(store, &before, &next, &loaded, staged).await;
    } else if next.parts.settings_in_use() != before.parts.settings_in_use() {
        store.change_settings(|settings| *settings = read_settings(next.parts.settings_in_use()));
    }
    store.site.shown.set(Arc::new(next));
    Ok(())
}

/// For each cluster of `next`, the loaded cluster that it can start from, so that its parts need
/// not be read again. An API's watchers cannot move to another manager.
fn loaded_clusters<'a>(
    store: Store,
    before: &'a Shown,
    next: &Shown,
) -> Vec<Option<&'a ClusterLayout>> {
    let is_intact = !store.site.is_served() && !store.site.has_previewed.get_untracked();
    let start_of = |cluster: &ClusterLayout| {
        before.layout.clusters.iter().find(|old| {
            is_intact
                && cluster.parts.starts_with(&old.parts)
                && (before.api_of(old).is_none() || old.manager == cluster.manager)
        })
    };
    next.layout.clusters.iter().map(start_of).collect()
}

/// Every dump is staged by now, and all requests are sent before the first answer is awaited. So no
/// view and no watcher ever meets a site that is half built.
async fn rebuild(
    store: Store,
    before: &Shown,
    next: &Shown,
    loaded: &[Option<&ClusterLayout>],
    staged: &mut Staged,
) {
    let (config, is_served) = (next.parts.config(), store.site.is_served());
    let preview = preview_of(store, before, &config);
    let starts: Vec<Option<Dump>> = loaded.iter().map(|it| set_aside(store, *it)).collect();
    if is_served {
        reload_server(store, before).await;
    } else {
        empty_site(store, before, loaded);
    }
    if !is_served || next.parts.snapshot_config().is_some() {
        drop(store.load_settings(next.parts.settings_in_use().to_owned()));
    }
    let config = (!config.is_empty()).then(|| store.change(ask::LoadConfig { text: config }));
    for (cluster, start) in next.layout.clusters.iter().zip(starts) {
        if is_served {
            leave_server_cluster(store, cluster);
        }
        let already = loaded.iter().flatten().flat_map(|old| &old.parts);
        let added = (cluster.parts.iter()).filter(|id| !already.clone().any(|old| old == *id));
        for dump in start
            .into_iter()
            .chain(added.filter_map(|id| staged.take(*id)))
        {
            drop(load(store, &dump, cluster.manager.clone()));
        }
    }
    let mut replies = Vec::new();
    for part in next
        .layout
        .replies
        .iter()
        .filter_map(|id| next.parts.get(*id))
    {
        if let Some(dump) = staged.take(part.id) {
            replies.push((part, load(store, &dump, part.manager.clone())));
        }
    }
    store.site.has_previewed.set(preview.is_some());
    let preview = preview.map(|text| store.change(ask::LoadConfig { text }));
    if let Some(loading) = preview.or(config) {
        store.config_diagnostics.set(loading.await.diagnostics);
    }
    // The views refresh first, so that the demo's numbers never show without the demo's banner.
    store.settle().await;
    store.demo.set(false);
    start_feeds(store, next);
    for (part, loading) in replies {
        for filled in loading.await.filled {
            add_to_status(store, &filled.manager, part);
        }
    }
}

/// The edit from What if that is in use, if it is still an edit of the new config.
fn preview_of(store: Store, before: &Shown, config: &str) -> Option<String> {
    let in_policy = store.overview.read_untracked().config.clone();
    let is_still_in_use = store.site.has_previewed.get_untracked()
        && !before.parts.parts.is_empty()
        && !store.site.is_served()
        && before.parts.config() == config
        && in_policy != config;
    is_still_in_use.then_some(in_policy)
}

fn set_aside(store: Store, cluster: Option<&ClusterLayout>) -> Option<Dump> {
    let (manager, dump) = (cluster?.manager.clone(), Dump::reserve(store.policy));
    store.policy.tell(ask::StageCluster {
        manager,
        into: dump.id,
    });
    Some(dump)
}

/// Only the watchers of the clusters that stay are left running.
fn empty_site(store: Store, before: &Shown, staying: &[Option<&ClusterLayout>]) {
    for state in untrack(|| store.feeds.states()) {
        let mut staying = staying.iter().flatten();
        if !staying.any(|it| it.manager == state.manager && before.api_of(it).is_some()) {
            store.feeds.remove(&state.manager);
        }
    }
    store.send(ask::Reset {});
    store.config_diagnostics.set(Vec::new());
}

/// Brings back whatever the previous parts had covered of the server's site.
async fn reload_server(store: Store, before: &Shown) {
    if let Some(host) = store.site.host.get_value()
        && !before.parts.parts.is_empty()
    {
        let undos = store.site.undos.get_untracked();
        drop(JsFuture::from(host.reload_server()).await);
        store.site.undos.set(undos);
    }
}

/// A cluster of the server is no longer watched once it has a part.
fn leave_server_cluster(store: Store, cluster: &ClusterLayout) {
    let state = store.feeds.state_of(cluster.manager.as_ref());
    if cluster.is_whole {
        store.remove_cluster(cluster.manager.clone());
    } else if state.is_some_and(|state| state.file.is_none()) {
        store.feeds.remove(&cluster.manager);
    }
}

fn load(
    store: Store,
    dump: &Dump,
    manager: Option<String>,
) -> impl Future<Output = slotwise_api::Loaded> + use<> {
    store.change(ask::LoadDump {
        dump: dump.id,
        manager,
        loading: Loading::Add,
    })
}

fn start_feeds(store: Store, shown: &Shown) {
    for cluster in &shown.layout.clusters {
        let state = store.feeds.state_of(cluster.manager.as_ref());
        match shown.api_of(cluster) {
            Some(url) if state.is_none() => live::follow(store, url, cluster.manager.clone()),
            Some(_) => {}
            None => {
                for part in cluster.parts.iter().filter_map(|id| shown.parts.get(*id)) {
                    add_to_status(store, &cluster.manager, part);
                }
            }
        }
    }
}

fn add_to_status(store: Store, manager: &Option<String>, part: &Part) {
    let state = store.feeds.state_of(manager.as_ref());
    if state.is_none_or(|state| state.api.is_none()) {
        store.feeds.add_file(manager, part.as_file());
    }
}
