//! A config, its clusters and the settings, with counts that follow every change.

use super::clusters::{Clusters, Discarded};
use super::tally::Tally;
use crate::cluster::dump::{Dump, DumpReader};
use crate::cluster::{Cluster, Kind};
use crate::document::diagnostic::Files;
use crate::document::{Code, Finding, Findings, words};
use crate::platforms::{Config, PoolPlan};
use crate::scheduling::Shortlist;
use slotwise_api::*;

/// A config's pools, and their counts.
#[derive(Default)]
pub(super) struct Layout {
    pub config: Config,
    pub managers: Vec<String>,
    pub pools: Vec<PoolState>,
}

pub(super) struct PoolState {
    pub plan: PoolPlan,
    /// `None` without a pod to count with.
    pub tally: Option<Tally>,
}

impl Layout {
    pub fn new(config: Config, settings: &Settings) -> Layout {
        let (managers, plans) = config
            .platform()
            .map(|platform| (platform.managers(), platform.pools(settings)))
            .unwrap_or_default();
        let pools = plans
            .into_iter()
            .map(|plan| PoolState {
                tally: Tally::new(&plan, settings),
                plan,
            })
            .collect();
        Layout {
            config,
            managers,
            pools,
        }
    }

    /// Diagnostics whose places and fixes are in the config.
    pub fn resolve(&self, findings: Findings) -> Vec<Diagnostic> {
        Files {
            subject: Origin::Config,
            task: None,
            config: Some(&self.config.source),
        }
        .resolve(findings)
    }

    /// The pool's name, with its manager's only if another pool has the same.
    pub fn label(&self, plan: &PoolPlan) -> String {
        let is_shared = self
            .pools
            .iter()
            .any(|other| other.plan.name == plan.name && other.plan.manager != plan.manager);
        if is_shared {
            format!("{} ({})", plan.name, plan.manager)
        } else {
            plan.name.clone()
        }
    }

    /// The pools that have counts, each with its cluster.
    pub fn counted<'a>(
        &'a self,
        clusters: &'a Clusters,
    ) -> impl Iterator<Item = (&'a PoolPlan, &'a Tally, &'a Cluster)> {
        self.pools.iter().filter_map(|pool| {
            Some((
                &pool.plan,
                pool.tally.as_ref()?,
                clusters.get(&pool.plan.manager, &self.managers)?,
            ))
        })
    }
}

#[derive(Default)]
pub struct Site {
    pub(super) settings: Settings,
    /// Why the last settings were refused. Every result repeats it.
    pub(super) settings_findings: Findings,
    pub(super) layout: Layout,
    pub(super) clusters: Clusters,
    /// The config came with a snapshot, so the next snapshot takes its place.
    has_saved_config: bool,
    pub(crate) unfinished: crate::api::Unfinished,
}

pub fn event_diagnostics(watched: &Watched) -> Vec<Diagnostic> {
    let message = match watched {
        Watched::Version(_) => return Vec::new(),
        Watched::Failed { code, message } => {
            format!(
                "The watch ended with status {code}: {}.",
                words::quote(message)
            )
        }
        Watched::Unreadable(why) => format!("The event is left out: {why}."),
    };
    Files::NONE.resolve(Code::BadObject.anywhere(message).into())
}

impl Site {
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn set_settings(&mut self, settings: Settings) {
        self.settings_findings = Findings::default();
        if settings != self.settings {
            self.layout = Layout::new(std::mem::take(&mut self.layout.config), &settings);
            self.settings = settings;
        }
    }

    /// Reads settings from JSON. Wrong ones change nothing.
    pub fn load_settings(&mut self, json: &str) -> Vec<Diagnostic> {
        let mut findings = Findings::default();
        match crate::settings::read(json, &mut findings) {
            Some(settings) => self.set_settings(settings),
            None => self.settings_findings = findings.clone(),
        }
        Files::NONE.resolve(findings)
    }

    /// Replaces the config, unless the text cannot be read at all.
    pub fn load_config(&mut self, text: &str) -> Vec<Diagnostic> {
        let (layout, diagnostics) = self.read_layout(text);
        if let Some(layout) = layout {
            self.has_saved_config &= self.config() == text;
            self.clusters.rename_for(&layout.managers);
            self.layout = layout;
        }
        diagnostics
    }

    pub(super) fn read_layout(&self, text: &str) -> (Option<Layout>, Vec<Diagnostic>) {
        let mut findings = Findings::default();
        match Config::read(text, &self.settings, &mut findings) {
            Ok(config) => {
                let layout = Layout::new(config, &self.settings);
                let diagnostics = layout.resolve(findings);
                (Some(layout), diagnostics)
            }
            Err(source) => (
                None,
                Files {
                    subject: Origin::Config,
                    task: None,
                    config: Some(&source),
                }
                .resolve(findings),
            ),
        }
    }

    /// The text of the loaded config.
    pub fn config(&self) -> &str {
        &self.layout.config.source.text
    }

    /// The config with only what scheduling reads: no passwords, keys, variables or commands.
    pub fn shareable_config(&self) -> Option<String> {
        self.layout
            .config
            .platform()
            .map(|platform| platform.shareable())
    }

    /// The managers that run on Kubernetes, in the config's order.
    pub fn managers(&self) -> &[String] {
        &self.layout.managers
    }

    /// `None` unless JupyterHub profiles are loaded.
    pub fn spawn_choices(&self) -> Option<SpawnChoices> {
        let hub = self.layout.config.hub()?;
        Some(SpawnChoices {
            users: hub.named("users"),
            images: hub.named("images"),
            sizes: hub.size_names(),
        })
    }

    /// Adds or replaces the objects of a dump.
    pub fn load_cluster(&mut self, bytes: &[u8], manager: Option<&str>) -> Vec<Diagnostic> {
        let mut reader = DumpReader::default();
        reader.push(bytes);
        self.load_dump(reader, manager, Loading::Add).0
    }

    /// For a dump that was fed to a reader in pieces. Also returns the clusters that it replaced.
    pub fn load_dump(
        &mut self,
        reader: DumpReader,
        manager: Option<&str>,
        loading: Loading,
    ) -> (Vec<Diagnostic>, Vec<Discarded>) {
        let Dump {
            clusters,
            snapshot,
            mut findings,
            ..
        } = match reader.finish() {
            Ok(dump) => dump,
            Err(findings) => return (Files::NONE.resolve(findings), Vec::new()),
        };
        let mut discarded = Vec::new();
        let has_own_config = self.layout.config.platform().is_some() && !self.has_saved_config;
        if let Some(snapshot) = snapshot.as_ref().filter(|_| !has_own_config) {
            if self.has_saved_config && loading == Loading::ReplaceIfComplete {
                discarded.extend(
                    self.clusters
                        .0
                        .drain(..)
                        .map(|held| Discarded(held.cluster)),
                );
            }
            self.load_settings(&snapshot.settings);
            self.load_config(&snapshot.config);
            self.has_saved_config = self.layout.config.platform().is_some();
        }
        let is_one = clusters.len() == 1;
        for (saved_as, loaded) in clusters {
            let manager = manager.filter(|_| is_one).or(saved_as.as_deref());
            self.unknown_manager(manager)
                .into_iter()
                .for_each(|finding| findings.add(finding));
            let Some(cluster) = self.clusters.entry(manager, &self.layout.managers) else {
                continue;
            };
            let is_complete = loaded.knows_nodes && (loaded.knows_pods || snapshot.is_some());
            if loading == Loading::Replace || (loading == Loading::ReplaceIfComplete && is_complete)
            {
                discarded.push(Discarded(std::mem::replace(cluster, loaded)));
            } else {
                cluster.merge(loaded);
            }
            super::waste::unadvertised(cluster)
                .into_iter()
                .for_each(|finding| findings.add(finding));
        }
        (Files::NONE.resolve(findings), discarded)
    }

    pub(super) fn unknown_manager(&self, manager: Option<&str>) -> Option<Finding> {
        let name = manager.filter(|name| {
            self.layout.config.platform().is_some()
                && !self.managers().iter().any(|known| known == name)
        })?;
        let known: Vec<&str> = self.managers().iter().map(String::as_str).collect();
        let message = format!(
            "No Kubernetes resource manager is named {}, so no pool uses this cluster.",
            words::quote(name)
        );
        Some(
            Code::UnknownManager
                .anywhere(message)
                .help(format!("The managers are {}.", words::list(&known, "and"))),
        )
    }

    /// Swaps in a complete list of one kind, whose pages were fed to the reader.
    pub fn replace_list(
        &mut self,
        kind: Kind,
        reader: DumpReader,
        manager: Option<&str>,
    ) -> Option<Discarded> {
        let listed = reader.into_list();
        Some(Discarded(
            self.clusters
                .entry(manager, &self.layout.managers)?
                .replace(kind, listed),
        ))
    }

    /// Applies one line of a watch.
    pub fn apply_event(&mut self, event: &[u8], manager: Option<&str>) -> Watched {
        let cluster = self.clusters.entry(manager, &self.layout.managers);
        cluster.map_or(Watched::Unreadable(String::new()), |cluster| {
            cluster.apply(event)
        })
    }

    /// Forgets the cluster of a manager, or of the first one.
    pub fn remove_cluster(&mut self, manager: Option<&str>) -> Option<Discarded> {
        self.clusters
            .entry(manager, &self.layout.managers)
            .map(|cluster| Discarded(std::mem::take(cluster)))
    }

    pub fn remove_config(&mut self) {
        self.layout = Layout::default();
    }

    /// Brings the counts up to date. The cost follows what has changed.
    pub(super) fn refresh(&mut self) {
        self.count(usize::MAX);
    }

    /// Does a bounded share of the counting that the next result needs. Returns whether more is left.
    pub fn count_some(&mut self) -> bool {
        self.count(15_000)
    }

    /// The budget is in nodes.
    fn count(&mut self, mut budget: usize) -> bool {
        let touches = self.clusters.take_touches();
        for (held, touches) in self.clusters.0.iter().zip(&touches) {
            let (cluster, mut shortlist) = (&held.cluster, Shortlist::new(&held.cluster));
            let pools = self
                .layout
                .pools
                .iter_mut()
                .filter(|pool| pool.plan.manager == held.manager);
            for tally in pools.filter_map(|pool| pool.tally.as_mut()) {
                tally.follow(cluster, touches.as_deref());
                if tally.is_outdated() && cluster.knows_nodes && budget > 0 {
                    tally.recount(cluster, &mut shortlist);
                    budget =
                        budget.saturating_sub(tally.members.len() + cluster.node_count() / 100 + 1);
                }
            }
        }
        budget == 0
    }

    pub(super) fn cluster_of(&self, manager: &str) -> Option<&Cluster> {
        self.clusters.get(manager, &self.layout.managers)
    }
}
