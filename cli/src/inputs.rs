//! From flags and files to a loaded site.

use crate::args::{Check, Inputs};
use crate::files::{self, File};
use crate::master::Master;
use crate::{contexts, diagnostics, print, snapshot};
use anyhow::{Context, Result, anyhow, bail, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};
use slotwise_policy::{
    Diagnostic, DumpReader, Loading, NodeTemplate, PluginChoice, Severity, Site,
    read_node_templates,
};
use std::collections::BTreeMap;
use std::io::{self, Read};
use std::path::Path;

#[derive(Default)]
pub struct Loaded {
    pub site: Site,
    /// The config is these, as documents of one text.
    pub config: Vec<File>,
    pub diagnostics: Vec<Diagnostic>,
    /// When the oldest of the snapshots was taken.
    pub oldest: Option<Timestamp>,
    /// When the oldest of the other dumps was written.
    pub oldest_dump: Option<Timestamp>,
}

/// Splits `[MANAGER=]REST`.
pub fn for_manager(argument: &str) -> (Option<&str>, &str) {
    match argument.split_once('=') {
        Some((manager, rest)) => (Some(manager), rest),
        None => (None, argument),
    }
}

impl Inputs {
    /// Without a config to name them, several clusters go by the names of their contexts.
    pub fn name_contexts(&mut self) {
        if self.config.is_empty() && self.context.len() > 1 {
            for name in self.context.iter_mut().filter(|it| !it.contains('=')) {
                *name = format!("{name}={name}");
            }
        }
    }

    pub fn has_cluster(&self) -> bool {
        !(self.cluster.is_empty() && self.context.is_empty() && self.master.is_none())
    }

    /// The settings, the config and the dumps.
    pub fn load_files(&self) -> Result<Loaded> {
        let mut loaded = Loaded::default();
        // The output of any command may end up in a CI log or a chat.
        loaded.site.withhold_config();
        if let Some(refusal) = loaded
            .site
            .load_settings(&self.settings()?.to_string())
            .first()
        {
            bail!("--prefer-cpu-nodes: {}", refusal.message);
        }
        if !self.config.is_empty() {
            let files = self.config.iter().map(|path| File::read(path));
            loaded.load_config(files.collect::<Result<_>>()?)?;
            let named = self
                .context
                .iter()
                .filter_map(|argument| for_manager(argument).0);
            for manager in named {
                loaded.ensure_manager(manager)?;
            }
        }
        for argument in &self.cluster {
            loaded.load_dump(argument)?;
        }
        Ok(loaded)
    }

    /// As `load_files`, with each context and the master read once.
    pub async fn load(&self) -> Result<Loaded> {
        self.load_for(None).await
    }

    /// For a command that has nothing of its own to say about the config.
    pub async fn load_site(&self) -> Result<Site> {
        let mut loaded = self.load().await?;
        loaded.warn_of_faults();
        Ok(loaded.site)
    }

    /// `check` also reads the master's workspaces, and its templates if it has one to apply.
    pub async fn load_for(&self, check: Option<&Check>) -> Result<Loaded> {
        let mut loaded = self.load_files()?;
        if let Some(master) = self.master(&loaded.site)? {
            let site = &mut loaded.site;
            let pools = master.poll_patiently(site).await.context("--master")?;
            if let Some(check) = check
                && !master
                    .load_database(site, &pools, check.template.is_some())
                    .await
            {
                print::warn("--master: some templates, workspaces or bindings could not be read");
            }
        }
        for (manager, name) in self.context.iter().map(|argument| for_manager(argument)) {
            contexts::list_into(&mut loaded.site, name, manager, self.request_timeout)
                .await
                .with_context(|| format!("cannot read the context {name}"))?;
        }
        Ok(loaded)
    }

    pub fn master(&self, site: &Site) -> Result<Option<Master>> {
        let master = self.master.as_deref().map(Master::new).transpose()?;
        let known = site.agent_managers();
        if let Some(name) = master.as_ref().and_then(|master| master.manager.as_ref()) {
            ensure!(
                known.contains(name),
                "--master: no agent, Slurm or PBS manager is named {name}"
            );
        }
        Ok(master)
    }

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
            "extendedResourceToleration": self.toleration()?,
            "preferCpuNodes": preference,
            "nodeTemplates": self.templates()?,
        }))
    }

    fn toleration(&self) -> Result<Option<PluginChoice>> {
        const FLAG: &str = "--extended-resource-toleration";
        if self.no_extended_resource_toleration {
            return Ok(Some(PluginChoice::Everywhere(false)));
        }
        let mut managers = BTreeMap::new();
        for argument in &self.extended_resource_toleration {
            let (manager, value) = for_manager(argument);
            let Ok(is_on) = value.parse() else {
                bail!("{FLAG}: {value:?} is neither true nor false");
            };
            let Some(manager) = manager else {
                ensure!(
                    self.extended_resource_toleration.len() == 1,
                    "{FLAG}: give one value for all managers, or name the manager of each"
                );
                return Ok(Some(PluginChoice::Everywhere(is_on)));
            };
            managers.insert(manager.to_owned(), is_on);
        }
        Ok((!managers.is_empty()).then_some(PluginChoice::ByManager(managers)))
    }

    fn templates(&self) -> Result<Vec<NodeTemplate>> {
        let Some(path) = &self.node_templates else {
            return Ok(Vec::new());
        };
        read_node_templates(&File::read(path)?.text).map_err(|refusals| {
            let messages: Vec<&str> = refusals.iter().map(|it| it.message.as_str()).collect();
            anyhow!("{}: {}", path.display(), messages.join(" "))
        })
    }
}

impl Loaded {
    /// A remark on a line of the config is for `slotwise check master.yaml` to make.
    pub fn warn_of_faults(&mut self) {
        self.diagnostics
            .retain(|found| found.severity == Severity::Error || found.line.is_none());
        diagnostics::warn(&self.diagnostics, &self.config);
    }

    fn load_config(&mut self, files: Vec<File>) -> Result<()> {
        self.diagnostics = self.site.load_config(&joined(&files));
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
            "no Kubernetes manager is named {manager}; the config has {}",
            known.join(", ")
        );
        Ok(())
    }

    /// `argument` is `[MANAGER=]FILE`, and a file's own name may have a `=`.
    fn load_dump(&mut self, argument: &str) -> Result<()> {
        let is_a_file = Path::new(argument).exists();
        let (manager, path) = if is_a_file {
            (None, argument)
        } else {
            for_manager(argument)
        };
        let reader = read_dump(Path::new(path)).with_context(|| format!("cannot read {path}"))?;
        let (mut found, _) = self.site.load_dump(reader, manager, Loading::Add);
        if let Some(error) = found.iter().find(|found| found.severity == Severity::Error) {
            bail!(
                "{path}: {} {}",
                error.message,
                error.help.as_deref().unwrap_or_default()
            );
        }
        // The pools' own diagnostics repeat the rest.
        found.retain(|found| matches!(found.code.as_str(), "bad-object" | "truncated"));
        self.diagnostics.extend(found);
        self.diagnostics.extend(self.site.end_file());
        self.tell_age(path);
        Ok(())
    }

    fn tell_age(&mut self, path: &str) {
        let Some(written) = self.site.saved_at() else {
            let modified = std::fs::metadata(path).and_then(|file| file.modified());
            let modified = modified.ok().and_then(|it| Timestamp::try_from(it).ok());
            self.oldest_dump = self.oldest_dump.into_iter().chain(modified).min();
            return;
        };
        let Ok(saved_at) = written.parse::<Timestamp>() else {
            return print::warn(&format!(
                "{path}: this snapshot does not say when it was taken"
            ));
        };
        let age = snapshot::age(saved_at);
        print::warn(&format!(
            "{path}: this snapshot is {age}, from {saved_at:.0}"
        ));
        self.oldest = self.oldest.into_iter().chain([saved_at]).min();
    }
}

/// As documents of one text.
pub fn joined(files: &[File]) -> String {
    if let [only] = files {
        return only.text.clone();
    }
    let texts = files
        .iter()
        .map(|file| file.text.trim_start_matches('\u{feff}'));
    texts.collect::<Vec<_>>().join("\n---\n")
}

fn read_dump(path: &Path) -> io::Result<DumpReader> {
    let mut file = files::stream(path)?;
    let mut reader = DumpReader::default();
    let mut chunk = vec![0; 1 << 20];
    loop {
        let length = file.read(&mut chunk)?;
        if length == 0 || !reader.push(&chunk[..length]) {
            return Ok(reader);
        }
    }
}
