//! `Site` holds the settings, a config and the clusters, and passes each question to the crates below.

use super::Unfinished;
use crate::{complete, views};
use slotwise_api::*;
use slotwise_cluster::agents::{Fleet, Fleets};
use slotwise_cluster::dump::{Dump, DumpReader, SnapshotMeta};
use slotwise_cluster::replies::{Database, Replies, SavedFleet};
use slotwise_cluster::version::Version;
use slotwise_cluster::{Cluster, Kind};
use slotwise_decide::check::{self, Detail};
use slotwise_decide::pools::waste::WasteKind;
use slotwise_decide::pools::{Clusters, Discarded, PoolSet, SiteSnapshot, overlap, waste};
use slotwise_decide::{pending, plan};
use slotwise_document::diagnostic::Files;
use slotwise_document::{Code, Findings, Source, words};
use slotwise_frontends::input_errors;
use slotwise_frontends::platforms::{Config, DEFAULT_MANAGER, Platform};
use slotwise_report as report;

/// About how many nodes `count_some` counts at a time.
const COUNTED_AT_ONCE: usize = 15_000;

#[derive(Default)]
pub struct Site {
    settings: Settings,
    /// Why the last settings were refused.
    pub(super) settings_findings: Findings,
    pool_set: PoolSet,
    clusters: Clusters,
    fleets: Fleets,
    database: Database,
    /// The config came with a snapshot, so the next snapshot takes its place.
    has_saved_config: bool,
    saved_at: Option<String>,
    /// The clusters that the last dump filled.
    pub(super) filled: Vec<FilledCluster>,
    pub(super) withholds_config: bool,
    pub(super) unfinished: Unfinished,
}

/// Settings and the config.
impl Site {
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn set_settings(&mut self, settings: Settings) {
        self.settings_findings = Findings::default();
        if settings != self.settings {
            self.pool_set = PoolSet::new(std::mem::take(&mut self.pool_set.config), &settings);
            self.pool_set.assign_agents(&self.fleets);
            self.settings = settings;
        }
    }

    /// Replaces the config, unless the text cannot be read at all.
    pub fn load_config(&mut self, text: &str) -> Vec<Diagnostic> {
        let mut findings = Findings::default();
        let pool_set = PoolSet::new(
            Config::read(text, &self.settings, &mut findings),
            &self.settings,
        );
        let diagnostics = pool_set.resolve(findings);
        if pool_set.config.is_loaded() {
            self.has_saved_config &= self.config() == text;
            self.clusters.rename_for(&pool_set.managers);
            self.pool_set = pool_set;
            self.pool_set.assign_agents(&self.fleets);
        }
        diagnostics
    }

    pub fn remove_config(&mut self) {
        // A cluster that was loaded without a name gives up the name that the config gave it.
        self.clusters.rename_for(&[DEFAULT_MANAGER.to_owned()]);
        self.pool_set = PoolSet::new(Config::default(), &self.settings);
    }

    /// The text of the loaded config.
    pub fn config(&self) -> &str {
        &self.pool_set.config.source.text
    }

    /// The config as plain YAML, if it was loaded in an encoded form, as in a Secret.
    pub fn decoded_config(&self) -> Option<String> {
        self.pool_set.config.decoded()
    }

    /// The config with only what scheduling reads: no passwords, keys, variables or commands.
    pub fn shareable_config(&self) -> Option<String> {
        let config = &self.pool_set.config;
        config.is_loaded().then(|| config.shareable())
    }

    /// From now on, answers show only the values of the config that `shareable_config` has.
    pub fn withhold_config(&mut self) {
        self.withholds_config = true;
    }

    /// The managers that run on Kubernetes, in the config's order.
    pub fn managers(&self) -> &[String] {
        &self.pool_set.managers
    }

    /// The managers whose nodes or agents are loaded.
    pub fn loaded_managers(&self) -> Vec<String> {
        let with_nodes = self
            .site_without_counts()
            .clusters()
            .map(|(manager, _)| manager);
        let with_agents = self
            .pool_set
            .fleets
            .iter()
            .map(|(manager, _)| manager.as_str());
        with_nodes.chain(with_agents).map(str::to_owned).collect()
    }

    /// Whether the pods of some Kubernetes cluster are loaded.
    pub fn has_pods(&self) -> bool {
        self.site_without_counts()
            .clusters()
            .any(|(_, cluster)| cluster.knows_pods)
    }

    /// The agent, Slurm and PBS managers, in the config's order.
    pub fn agent_managers(&self) -> &[String] {
        &self.pool_set.agent_managers
    }

    /// `None` unless JupyterHub profiles are loaded.
    pub fn spawn_choices(&self) -> Option<SpawnChoices> {
        let (_, hub) = self.pool_set.first_with(Platform::spawner)?;
        Some(hub.choices())
    }
}

/// Clusters. Without a manager's name, each method uses the first manager.
impl Site {
    /// Adds or replaces the objects of a dump.
    pub fn load_cluster(&mut self, bytes: &[u8], manager: Option<&str>) -> Vec<Diagnostic> {
        let mut reader = DumpReader::default();
        reader.push(bytes);
        self.load_dump(reader, manager, Loading::Add).0
    }

    /// Loads a dump that was fed to a reader in pieces. Also returns the clusters that the dump replaced.
    pub fn load_dump(
        &mut self,
        reader: DumpReader,
        manager: Option<&str>,
        loading: Loading,
    ) -> (Vec<Diagnostic>, Vec<Discarded>) {
        self.filled.clear();
        match reader.finish() {
            Ok(dump) => self.load_finished_dump(dump, manager, loading),
            Err(findings) => (Files::NONE.resolve(findings), Vec::new()),
        }
    }

    pub(super) fn load_finished_dump(
        &mut self,
        dump: Dump,
        manager: Option<&str>,
        loading: Loading,
    ) -> (Vec<Diagnostic>, Vec<Discarded>) {
        let Dump {
            clusters,
            snapshot,
            replies,
            mut findings,
            ..
        } = dump;
        self.saved_at = snapshot.as_ref().map(|snapshot| snapshot.saved_at.clone());
        if let Some(snapshot) = &snapshot {
            self.open_snapshot(snapshot);
        }
        let mut discarded = Vec::new();
        if let Some(name) = manager.filter(|name| clusters.is_empty() && self.pool_set.has_no(name))
        {
            findings.add(report::site::notes::unknown_agent_manager(
                name,
                self.agent_managers(),
            ));
        }
        self.take_replies(replies, manager, loading);
        let asked = if clusters.len() == 1 { manager } else { None };
        for (saved_as, loaded) in clusters {
            // Without a config, `default` is no real name: the cluster goes to the first manager of a later config.
            let has_config = self.pool_set.config.is_loaded();
            let saved_as = saved_as.filter(|name| has_config || name != DEFAULT_MANAGER);
            let manager = asked.or(saved_as.as_deref());
            if let Some(name) = manager.filter(|name| self.pool_set.lacks_manager(name)) {
                findings.add(input_errors::unknown_manager(name, self.managers()));
            }
            let replaces = loading == Loading::Replace;
            self.filled.push(FilledCluster {
                manager: manager.map(str::to_owned),
                is_whole: replaces,
            });
            let cluster = self.cluster(manager);
            if replaces {
                discarded.push(Discarded(std::mem::replace(cluster, loaded)));
            } else {
                cluster.merge(loaded);
            }
            let unadvertised = waste::unadvertised(cluster);
            for total in waste::totals(&unadvertised, &[WasteKind::NotAdvertised]) {
                findings.add(report::site::waste::finding(&total));
            }
        }
        (Files::NONE.resolve(findings), discarded)
    }

    /// Ends one of several files that are added one by one. Warns if the files look like several clusters.
    pub fn end_file(&mut self) -> Vec<Diagnostic> {
        let mut findings = Findings::default();
        for warning in self.clusters.end_file() {
            findings.add(warning);
        }
        Files::NONE.resolve(findings)
    }

    fn take_replies(&mut self, mut replies: Replies, manager: Option<&str>, loading: Loading) {
        if loading == Loading::Replace {
            self.fleets.remove(manager);
        }
        if let Some(fleet) = replies.take_fleet() {
            self.add_fleet(manager, fleet);
        }
        for SavedFleet {
            manager: saved_as,
            fleet,
            ..
        } in replies.saved
        {
            self.add_fleet(saved_as.as_deref().or(manager), fleet);
        }
        self.database.merge(replies.database);
        self.pool_set.assign_agents(&self.fleets);
    }

    fn add_fleet(&mut self, manager: Option<&str>, fleet: Fleet) {
        let first = self.pool_set.agent_managers.first().map(String::as_str);
        self.filled.push(FilledCluster {
            manager: manager.or(first).map(str::to_owned),
            is_whole: false,
        });
        self.fleets.add(manager, fleet);
    }

    /// The agents alone, with only what counting and fitting read, as a file that loads as a dump.
    pub fn shareable_agents(&self) -> String {
        views::fleets_json(&self.fleets)
    }

    /// When the last dump was taken, if it is a snapshot.
    pub fn saved_at(&self) -> Option<&str> {
        self.saved_at.as_deref()
    }

    /// Loads the snapshot's settings and config, unless a config of the user's own is loaded.
    fn open_snapshot(&mut self, snapshot: &SnapshotMeta) {
        if self.pool_set.config.is_loaded() && !self.has_saved_config {
            return;
        }
        self.load_settings(&snapshot.settings);
        self.load_config(&snapshot.config);
        self.has_saved_config = self.pool_set.config.is_loaded();
    }

    /// Swaps in a complete list of one kind, whose pages were fed to the reader.
    pub fn replace_list(
        &mut self,
        kind: Kind,
        reader: DumpReader,
        manager: Option<&str>,
    ) -> Discarded {
        Discarded(self.cluster(manager).replace(kind, reader.into_list()))
    }

    /// Without the API server's version, the version of the nodes is used.
    pub fn set_server_version(&mut self, version: Option<&ServerVersion>, manager: Option<&str>) {
        let version = version.and_then(|version| Version::parse(&version.git_version));
        self.cluster(manager).set_server_version(version);
    }

    /// Applies one line of a watch.
    pub fn apply_event(&mut self, event: &[u8], manager: Option<&str>) -> EventOutcome {
        self.cluster(manager).apply(event)
    }

    pub fn remove_cluster(&mut self, manager: Option<&str>) -> Discarded {
        self.fleets.remove(manager);
        self.pool_set.assign_agents(&self.fleets);
        Discarded(self.take_cluster(manager))
    }

    pub(super) fn take_cluster(&mut self, manager: Option<&str>) -> Cluster {
        std::mem::take(self.cluster(manager))
    }

    pub(super) fn remove_clusters(&mut self) -> Vec<Discarded> {
        self.clusters.remove_all()
    }

    /// Makes this site answer as `other` does now. The two share their pods, so the copy is cheap.
    pub fn copy_from(&mut self, other: &mut Site) {
        other.site();
        if (self.config(), &self.settings) != (other.config(), &other.settings) {
            *self = Site::default();
            self.set_settings(other.settings.clone());
            self.load_config(other.config());
        }
        self.clusters.clone_from(&other.clusters);
        self.fleets.clone_from(&other.fleets);
        self.database.clone_from(&other.database);
        self.pool_set.assign_agents(&self.fleets);
        self.pool_set.copy_counts(&other.pool_set);
    }

    fn cluster(&mut self, manager: Option<&str>) -> &mut Cluster {
        self.clusters.entry(manager, &self.pool_set.managers)
    }
}

/// Questions.
impl Site {
    pub fn pools(&mut self) -> Pools {
        views::pools(self.site())
    }

    /// Physical GPUs, of all managers or of one.
    pub fn summary(&self, manager: Option<&str>) -> Summary {
        views::summary(self.site_without_counts(), manager)
    }

    pub fn explain_gpus(&self, query: &GpuQuery) -> Vec<GpuDetail> {
        views::explain_gpus(self.site_without_counts(), query)
    }

    pub fn availability(&mut self) -> Availability {
        views::availability(self.site())
    }

    pub fn queues(&self) -> Vec<Queue> {
        views::queues(self.site_without_counts())
    }

    /// Only the slots, in the order of `pools`. After an event, the cost follows the change.
    pub fn counts(&mut self) -> Vec<Option<Slots>> {
        let site = self.site();
        let pools = site.pool_set.pools.iter();
        pools.map(|pool| site.slots_of(pool)).collect()
    }

    /// Checks a Determined task config, Kubernetes manifests or a pool config.
    pub fn check(&mut self, text: &str, options: &CheckOptions) -> Report {
        self.check_together(&[text], options)
            .pop()
            .unwrap_or_default()
    }

    /// Checks files that are applied as a whole, in this order. Each gets its own report.
    pub fn check_together(&mut self, texts: &[&str], options: &CheckOptions) -> Vec<Report> {
        let site = self.site();
        let mut reports = Vec::new();
        for ((source, decision), text) in check::files(site, texts, options).into_iter().zip(texts)
        {
            let of_config = || report::of_config(views::diff(site, text).diagnostics);
            reports.push(match decision {
                Some(decision) if decision.has_pool_config() => report::beside_config(
                    report::of_file(decision, files_of(site, Some(&source))),
                    of_config(),
                ),
                Some(decision) => report::of_file(decision, files_of(site, Some(&source))),
                None => of_config(),
            });
        }
        reports
    }

    pub fn check_spawn(&mut self, spawn: &Spawn) -> Report {
        let site = self.site();
        report::of_file(
            check::spawn(site, spawn, Detail::Nodes),
            files_of(site, None),
        )
    }

    pub fn explain_pool(
        &mut self,
        name: &str,
        manager: Option<&str>,
        group_by: Option<&str>,
    ) -> Option<PoolDetail> {
        views::pool(self.site(), name, manager, group_by)
    }

    pub fn explain_node(&mut self, name: &str, manager: Option<&str>) -> Option<NodeDetail> {
        views::node(self.site(), name, manager)
    }

    pub fn pending(&mut self) -> Vec<Unscheduled> {
        views::pending(self.site())
    }

    pub fn explain_pod(
        &mut self,
        namespace: &str,
        name: &str,
        manager: Option<&str>,
    ) -> Option<Report> {
        pending::one(self.site(), namespace, name, manager).map(report::pending::report)
    }

    pub fn why(&self, query: &WhyQuery) -> WhyAnswer {
        views::why(self.site_without_counts(), query)
    }

    pub fn namespaces(&self, manager: Option<&str>) -> Vec<String> {
        views::namespaces(self.site_without_counts(), manager)
    }

    pub fn teams(&self, manager: Option<&str>, group_by: Option<&str>) -> Vec<Team> {
        views::teams(self.site_without_counts(), manager, group_by)
    }

    /// The clusters stay as they are.
    pub fn plan_changes(&mut self, changes: &NodeChanges) -> Plan {
        report::plan::of(plan::of(self.site(), changes))
    }

    pub fn attention(&mut self) -> Vec<Concern> {
        views::attention(self.site())
    }

    pub fn overlap(&mut self) -> Vec<Overlap> {
        overlap::all(self.site())
    }

    pub fn waste(&mut self) -> Vec<Waste> {
        views::waste(self.site())
    }

    pub fn drift(&mut self) -> Drift {
        views::drift(self.site())
    }

    /// Leaves the loaded config in place.
    pub fn diff(&mut self, config: &str) -> Diff {
        views::diff(self.site(), config)
    }

    /// Compares two configs. Neither has to be the loaded config.
    pub fn diff_from(&mut self, base: &str, config: &str) -> Diff {
        let site = self.site();
        let base = Config::read(base, site.settings, &mut Findings::default());
        let mut pool_set = PoolSet::new(base, site.settings);
        pool_set.assign_agents(site.fleets);
        pool_set.count_once(site.clusters);
        let pool_set = &pool_set;
        views::diff(SiteSnapshot { pool_set, ..site }, config)
    }

    /// `offset` counts UTF-16 units.
    pub fn complete(&self, text: &str, offset: usize, kind: Option<FileKind>) -> Completions {
        complete::at(self.site_without_counts(), text, offset, kind)
    }

    pub fn snapshot(&self, saved_at: &str) -> impl Iterator<Item = String> {
        views::snapshot(self.site_without_counts(), saved_at)
    }

    /// Does a bounded share of the counting that the next answer needs. Returns whether more is left.
    pub fn count_some(&mut self) -> bool {
        self.pool_set.follow(&mut self.clusters, COUNTED_AT_ONCE)
    }

    fn site(&mut self) -> SiteSnapshot<'_> {
        self.pool_set.follow(&mut self.clusters, usize::MAX);
        self.site_without_counts()
    }

    /// Skips the counting, for a question that reads no count.
    fn site_without_counts(&self) -> SiteSnapshot<'_> {
        SiteSnapshot {
            settings: &self.settings,
            settings_findings: &self.settings_findings,
            pool_set: &self.pool_set,
            clusters: &self.clusters,
            fleets: &self.fleets,
            database: &self.database,
            withholds_config: self.withholds_config,
        }
    }
}

/// The texts that a check's findings can point into.
fn files_of<'a>(site: SiteSnapshot<'a>, task: Option<&'a Source>) -> Files<'a> {
    Files {
        subject: Origin::Task,
        task,
        config: Some(&site.pool_set.config.source),
    }
}

pub fn event_diagnostics(watched: &EventOutcome) -> Vec<Diagnostic> {
    let message = match watched {
        EventOutcome::Version(_) => return Vec::new(),
        EventOutcome::Failed { code, message } => {
            format!(
                "The watch ended with status {code}: {}.",
                words::quote(message)
            )
        }
        EventOutcome::Unreadable(why) => format!("Slotwise ignored a watch event: {why}."),
    };
    Files::NONE.resolve(Code::BadObject.anywhere(message).into())
}
