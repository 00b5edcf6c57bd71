//! Loads a site from the flags, and from the files and clusters that they name.

use crate::args::{Check, Inputs};
use crate::files::{self, File};
use crate::master::Master;
use crate::policy::Policy;
use crate::{contexts, diagnostics, print, snapshot};
use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};
use slotwise_policy::redact::Redactor;
use slotwise_policy::{
    Diagnostic, DumpReader, Kind, Loading, NodeTemplate, PluginChoice, Severity, Site,
    read_node_templates,
};
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

#[derive(Default)]
pub struct Loaded {
    pub site: Site,
    /// The files of the pool config, which the site reads as one text with several documents.
    pub config: Vec<File>,
    pub diagnostics: Vec<Diagnostic>,
    /// When the oldest of the snapshots was taken.
    pub oldest: Option<Timestamp>,
    /// When the oldest of the dumps that are not snapshots was last modified.
    pub oldest_dump: Option<Timestamp>,
}

/// Splits an argument of the form `[MANAGER=]VALUE`.
pub fn split_manager(argument: &str) -> (Option<&str>, &str) {
    match argument.split_once('=') {
        Some((manager, rest)) => (Some(manager), rest),
        None => (None, argument),
    }
}

impl Inputs {
    /// Names each of several clusters after its context, if there is no config to name the managers.
    pub fn name_managers_after_contexts(&mut self) {
        if self.config.is_empty() && self.context.len() > 1 {
            for name in self.context.iter_mut().filter(|name| !name.contains('=')) {
                *name = format!("{name}={name}");
            }
        }
    }

    pub fn has_cluster(&self) -> bool {
        !(self.cluster.is_empty()
            && self.context.is_empty()
            && self.master.is_none()
            && self.server.is_none())
    }

    /// `--namespace`, or else the namespace of the manager's context. Without a manager, the site's first is used.
    pub fn namespace_for(
        &self,
        managers: &[String],
        manager: Option<&str>,
    ) -> Result<Option<String>> {
        if self.namespace.is_some() {
            return Ok(self.namespace.clone());
        }
        if self.server.is_some() {
            // A user of a server need not have a kubeconfig.
            return contexts::current(self)
                .map_or(Ok(None), |current| contexts::namespace(&current, self));
        }
        let first = managers.first().map(String::as_str);
        let wanted = manager.or(first);
        for (own, context) in self.context.iter().map(|argument| split_manager(argument)) {
            let own = own.or(first);
            if own.is_none() || wanted.is_none() || own == wanted {
                return contexts::namespace(context, self);
            }
        }
        Ok(None)
    }

    /// Loads the settings, the config and the dumps, without using the network.
    pub fn load_files(&self) -> Result<Loaded> {
        let mut loaded = Loaded::default();
        // The output of any command may end up in a CI log or a chat.
        loaded.site.withhold_config();
        let given = self.settings()?;
        loaded.override_settings(&given)?;
        if !self.config.is_empty() {
            let files = self.config.iter().map(|path| File::read(path));
            loaded.load_config(files.collect::<Result<_>>()?)?;
            for argument in &self.context {
                if let (Some(manager), _) = split_manager(argument) {
                    loaded.ensure_manager(manager)?;
                }
            }
        }
        for argument in &self.cluster {
            loaded.load_dump(argument)?;
            // A snapshot brings its own settings.
            loaded.override_settings(&given)?;
        }
        Ok(loaded)
    }

    /// Loads the files, and then reads each context and the Determined master once.
    pub async fn load(&self) -> Result<Loaded> {
        self.load_for(None).await
    }

    /// Like `load`, for a command that does not report on the config. Problems with loading are printed.
    pub async fn load_site(&self) -> Result<Site> {
        let mut loaded = self.load().await?;
        loaded.warn_of_load_problems();
        Ok(loaded.site)
    }

    /// Like `load`. For `check`, also reads the master's workspaces, and its templates for `--template`.
    pub async fn load_for(&self, check: Option<&Check>) -> Result<Loaded> {
        let with_moves = check.is_some_and(|check| check.moves);
        let kinds = Kind::WATCHED
            .into_iter()
            .filter(|kind| with_moves || kind.affects_scheduling());
        self.load_kinds(&Vec::from_iter(kinds), check).await
    }

    pub async fn policy(&self) -> Result<Policy> {
        Policy::of(self.load_site().await?, self)
    }

    /// Like `policy`, and also lists the controllers and PodDisruptionBudgets that an eviction depends on.
    pub async fn policy_for_evictions(&self) -> Result<Policy> {
        let mut loaded = self.load_kinds(&Kind::WATCHED, None).await?;
        loaded.warn_of_load_problems();
        Policy::of(loaded.site, self)
    }

    /// Like `load_for`, and lists these kinds of each context.
    pub async fn load_kinds(&self, kinds: &[Kind], check: Option<&Check>) -> Result<Loaded> {
        let mut loaded = self.load_files()?;
        if let Some(master) = self.master(&loaded.site)? {
            let site = &mut loaded.site;
            let pools = master.poll_with_retries(site).await.context("--master")?;
            if let Some(check) = check {
                let with_templates = check.template.is_some();
                let is_complete = master.load_database(site, &pools, with_templates).await;
                if !is_complete {
                    print::message(
                        "--master: some templates, workspaces or bindings could not be read",
                    );
                }
            }
        }
        for (manager, name) in self.context.iter().map(|argument| split_manager(argument)) {
            contexts::list_into(&mut loaded.site, name, manager, kinds, self)
                .await
                .with_context(|| format!("cannot read the context `{name}`"))?;
        }
        Ok(loaded)
    }

    pub fn master(&self, site: &Site) -> Result<Option<Master>> {
        let master = self.master.as_deref().map(Master::new).transpose()?;
        let known = site.agent_managers();
        if let Some(name) = master.as_ref().and_then(|master| master.manager.as_ref()) {
            ensure!(
                known.contains(name),
                "--master: no agent, Slurm or PBS manager is named `{name}`"
            );
        }
        Ok(master)
    }

    /// The settings as JSON. A setting is null if no flag gives it.
    fn settings(&self) -> Result<Value> {
        let preference = match &self.prefer_cpu_nodes {
            None => Value::Null,
            Some(None) => json!(true),
            Some(Some(label)) => match label.split_once('=') {
                None => json!({"key": label}),
                Some((key, values)) => {
                    json!({"key": key, "values": Vec::from_iter(values.split(','))})
                }
            },
        };
        Ok(json!({
            "rules": self.rules,
            "extendedResourceToleration": self.toleration_setting()?,
            "preferCpuNodes": preference,
            "nodeTemplates": self.read_templates()?,
        }))
    }

    fn toleration_setting(&self) -> Result<Option<PluginChoice>> {
        const FLAG: &str = "--extended-resource-toleration";
        let mut managers = BTreeMap::new();
        for argument in &self.extended_resource_toleration {
            let (manager, value) = split_manager(argument);
            let Ok(is_on) = value.parse() else {
                bail!("{FLAG}: the value must be `true` or `false`, not `{value}`");
            };
            let Some(manager) = manager else {
                ensure!(
                    self.extended_resource_toleration.len() == 1,
                    "{FLAG}: give one value for all managers, or write every value as MANAGER=VALUE"
                );
                return Ok(Some(PluginChoice::Everywhere(is_on)));
            };
            managers.insert(manager.to_owned(), is_on);
        }
        if managers.is_empty() {
            return Ok(None);
        }
        Ok(Some(PluginChoice::ByManager(managers)))
    }

    fn read_templates(&self) -> Result<Option<Vec<NodeTemplate>>> {
        let Some(path) = &self.node_templates else {
            return Ok(None);
        };
        read_node_templates(&File::read(path)?.text)
            .map(Some)
            .map_err(|errors| {
                let messages: Vec<String> =
                    errors.iter().map(diagnostics::message_with_help).collect();
                anyhow!("{}: {}", path.display(), messages.join(" "))
            })
    }
}

impl Loaded {
    /// When the oldest of the cluster's files was written, whether it is a snapshot or a dump.
    pub fn saved_at(&self) -> Option<Timestamp> {
        self.oldest.into_iter().chain(self.oldest_dump).min()
    }

    /// Prints errors, and the diagnostics that are not about a line of the config. The other
    /// diagnostics are left to `slotwise check master.yaml`.
    pub fn warn_of_load_problems(&mut self) {
        self.diagnostics
            .retain(|found| found.severity == Severity::Error || found.line.is_none());
        diagnostics::warn(&self.diagnostics, &self.config);
    }

    /// Replaces each setting that `given` has, and keeps the others.
    fn override_settings(&mut self, given: &Value) -> Result<()> {
        let before = self.site.settings().clone();
        let mut settings = serde_json::to_value(&before)?;
        for (name, value) in given.as_object().into_iter().flatten() {
            if !value.is_null() {
                settings[name] = value.clone();
            }
        }
        // `--extended-resource-toleration MANAGER=…` says nothing about the other managers.
        if let Some(Value::Object(choices)) = settings.get_mut("extendedResourceToleration")
            && given["extendedResourceToleration"].is_object()
        {
            for manager in self.site.managers() {
                if let Some(is_on) = before.runs_toleration_plugin(manager) {
                    choices.entry(manager).or_insert(is_on.into());
                }
            }
        }
        if let Some(error) = self.site.load_settings(&settings.to_string()).first() {
            bail!("--prefer-cpu-nodes: {}", error.message);
        }
        // The rules decide how a config is read.
        let config = self.site.config().to_owned();
        if self.site.settings().rules != before.rules && !config.is_empty() {
            self.site.load_config(&config);
        }
        Ok(())
    }

    fn load_config(&mut self, files: Vec<File>) -> Result<()> {
        self.diagnostics = load_config(&mut self.site, &joined(&files));
        self.config = files;
        if self.site.config().is_empty() {
            diagnostics::warn(&self.diagnostics, &self.config);
            bail!("cannot read the config");
        }
        Ok(())
    }

    fn ensure_manager(&self, manager: &str) -> Result<()> {
        let known = self.site.managers();
        ensure!(
            known.iter().any(|name| name == manager),
            "the config has no Kubernetes manager named `{manager}`. Use one of: {}",
            known.join(", ")
        );
        Ok(())
    }

    /// Loads `[MANAGER=]FILE`. An existing file whose name contains `=` is not split.
    fn load_dump(&mut self, argument: &str) -> Result<()> {
        let is_a_file = Path::new(argument).exists();
        let (manager, path) = if is_a_file {
            (None, argument)
        } else {
            split_manager(argument)
        };
        let reader = read_dump(Path::new(path))?;
        let (mut found, _) = self.site.load_dump(reader, manager, Loading::Add);
        let error = found.iter().find(|found| found.severity == Severity::Error);
        let error = error.map(diagnostics::message_with_help);
        // `Site::pools` reports the dump's other diagnostics again.
        found.retain(|found| {
            let codes = ["bad-object", "kubectl-error", "merged-dumps", "truncated"];
            found.severity != Severity::Error && codes.contains(&found.code.as_str())
        });
        if let Some(error) = error {
            diagnostics::warn(&found, &[]);
            bail!("{path}: {error}");
        }
        self.diagnostics.extend(found);
        self.diagnostics.extend(self.site.end_file());
        self.record_age(path);
        Ok(())
    }

    /// Records when the file was written, and prints the age of a snapshot.
    fn record_age(&mut self, path: &str) {
        let Some(written) = self.site.saved_at() else {
            if let Ok(modified) = std::fs::metadata(path).and_then(|file| file.modified())
                && let Ok(modified) = Timestamp::try_from(modified)
            {
                self.oldest_dump = Some(modified.min(self.oldest_dump.unwrap_or(modified)));
            }
            return;
        };
        let Ok(saved_at) = written.parse::<Timestamp>() else {
            print::message(&format!(
                "{path}: this snapshot does not say when it was taken"
            ));
            return;
        };
        let age = snapshot::time_since(saved_at);
        print::message(&format!(
            "{path}: this snapshot is {age} old, from {saved_at:.0}"
        ));
        self.oldest = Some(saved_at.min(self.oldest.unwrap_or(saved_at)));
    }
}

/// Loads a config, and returns its diagnostics without its private values.
pub fn load_config(site: &mut Site, text: &str) -> Vec<Diagnostic> {
    let mut diagnostics = site.load_config(text);
    Redactor::new(text).diagnostics(&mut diagnostics);
    diagnostics
}

/// Joins the files into one YAML text with several documents.
pub fn joined(files: &[File]) -> String {
    if let [only] = files {
        return only.text.clone();
    }
    let texts = files
        .iter()
        .map(|file| file.text.trim_start_matches('\u{feff}'));
    texts.collect::<Vec<_>>().join("\n---\n")
}

/// Reads a file, or the JSON and YAML files below a directory as one dump.
fn read_dump(path: &Path) -> Result<DumpReader> {
    let mut reader = DumpReader::default();
    let paths = files::expand(path)?;
    let has_several_files = paths.len() > 1;
    for file in paths {
        let file = file?;
        let failed = || format!("cannot read {}", file.display());
        read_into(&mut reader, &file).with_context(failed)?;
        if !reader.end_file() && has_several_files {
            bail!("{}: {}", file.display(), reader.error().unwrap_or_default());
        }
        ensure!(
            !has_several_files || reader.saved_at().is_none(),
            "{} is a snapshot, which cannot be combined with the other files of its directory. Pass the file itself to `--cluster`.",
            file.display()
        );
    }
    Ok(reader)
}

fn read_into(reader: &mut DumpReader, path: &Path) -> io::Result<()> {
    let mut file = files::stream(path)?;
    let mut chunk = vec![0; 1 << 20];
    loop {
        let length = file.read(&mut chunk)?;
        if length == 0 || !reader.push(&chunk[..length]) {
            return Ok(());
        }
    }
}
