//! From flags and files to a loaded site.

use crate::args::Inputs;
use crate::{contexts, print};
use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::json;
use slotwise_policy::{Diagnostic, DumpReader, Loading, Severity, Site};
use std::io::{self, Read};
use std::path::Path;

/// Past the policy's own limit, so that the policy is the one to refuse.
const MAX_TEXT_BYTES: u64 = 8 << 20;

pub struct File {
    pub name: String,
    pub text: String,
}

pub struct Loaded {
    pub site: Site,
    /// The config is these, as documents of one text.
    pub config: Vec<File>,
    pub diagnostics: Vec<Diagnostic>,
}

pub fn is_stdin(path: &Path) -> bool {
    path == Path::new("-")
}

fn open(path: &Path) -> io::Result<impl Read> {
    let bytes: Box<dyn Read> = if is_stdin(path) {
        Box::new(io::stdin())
    } else {
        Box::new(std::fs::File::open(path)?)
    };
    Ok(DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .build(bytes))
}

impl File {
    pub fn read(path: &Path) -> Result<File> {
        let mut text = String::new();
        let name = if is_stdin(path) {
            "<stdin>".to_owned()
        } else {
            path.display().to_string()
        };
        open(path)
            .and_then(|file| file.take(MAX_TEXT_BYTES).read_to_string(&mut text))
            .with_context(|| format!("cannot read {name}"))?;
        Ok(File { name, text })
    }
}

pub fn has_errors(diagnostics: &[Diagnostic]) -> bool {
    diagnostics
        .iter()
        .any(|diagnostic| diagnostic.severity == Severity::Error)
}

/// Splits `[MANAGER=]REST`.
pub fn for_manager(argument: &str) -> (Option<&str>, &str) {
    argument
        .split_once('=')
        .map_or((None, argument), |(manager, rest)| (Some(manager), rest))
}

impl Inputs {
    fn settings(&self) -> String {
        let preference =
            self.prefer_cpu_nodes
                .as_ref()
                .map(|label| match label.as_deref().map(for_manager) {
                    None => json!(true),
                    Some((None, key)) => json!({"key": key}),
                    Some((Some(key), values)) => {
                        json!({"key": key, "values": values.split(',').collect::<Vec<_>>()})
                    }
                });
        json!({"rules": self.rules, "extendedResourceToleration": !self.no_extended_resource_toleration, "preferCpuNodes": preference}).to_string()
    }

    /// The settings, the config and the dumps.
    pub fn load_files(&self) -> Result<Loaded> {
        let mut site = Site::default();
        if let Some(refusal) = site.load_settings(&self.settings()).first() {
            bail!("--prefer-cpu-nodes: {}", refusal.message);
        }
        let config = self
            .config
            .iter()
            .map(|path| File::read(path))
            .collect::<Result<Vec<_>>>()?;
        let mut diagnostics = Vec::new();
        if !config.is_empty() {
            let texts = config.iter().map(|file| {
                if config.len() > 1 {
                    file.text.trim_start_matches('\u{feff}')
                } else {
                    &file.text
                }
            });
            diagnostics = site.load_config(&texts.collect::<Vec<_>>().join("\n---\n"));
            if site.config().is_empty() {
                anstream::eprint!("{}", print::diagnostics(&diagnostics, &config, &[]));
                bail!("cannot read the config");
            }
        }
        for argument in &self.cluster {
            let (manager, path) = if Path::new(argument).exists() {
                (None, argument.as_str())
            } else {
                for_manager(argument)
            };
            let reader =
                read_dump(Path::new(path)).with_context(|| format!("cannot read {path}"))?;
            let (found, _) = site.load_dump(reader, manager, Loading::Add);
            if let Some(error) = found.iter().find(|found| found.severity == Severity::Error) {
                bail!(
                    "{path}: {} {}",
                    error.message,
                    error.help.as_deref().unwrap_or_default()
                );
            }
            // The pools' own diagnostics repeat the rest.
            diagnostics.extend(
                found
                    .into_iter()
                    .filter(|found| matches!(found.code.as_str(), "bad-object" | "truncated")),
            );
        }
        for manager in self
            .context
            .iter()
            .filter_map(|argument| for_manager(argument).0)
        {
            let known = site.managers();
            ensure!(
                config.is_empty() || known.iter().any(|name| name == manager),
                "no Kubernetes manager is named {manager}; the config has {}",
                known.join(", ")
            );
        }
        Ok(Loaded {
            site,
            config,
            diagnostics,
        })
    }

    /// As `load_files`, with each context listed once.
    pub async fn load(&self) -> Result<Loaded> {
        let mut loaded = self.load_files()?;
        for (manager, name) in self.context.iter().map(|argument| for_manager(argument)) {
            contexts::list_into(&mut loaded.site, name, manager)
                .await
                .with_context(|| format!("cannot read the context {name}"))?;
        }
        Ok(loaded)
    }
}

fn read_dump(path: &Path) -> io::Result<DumpReader> {
    let (mut file, mut reader, mut chunk) = (open(path)?, DumpReader::default(), vec![0; 1 << 20]);
    loop {
        let length = file.read(&mut chunk)?;
        if length == 0 || !reader.push(&chunk[..length]) {
            return Ok(reader);
        }
    }
}
