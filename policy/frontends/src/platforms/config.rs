//! A pool config: its text, and the platforms that it configures.

use super::{FORMATS, Format, Platform, PoolDefinition, Uncountable, determined, shared};
use slotwise_api::Settings;
use slotwise_document::{Code, Finding, Findings, Origin, Source, Span, YamlNode, emit, objects};

#[derive(Default)]
pub struct Config {
    pub source: Source,
    /// The platforms that the text configures, in the order of `FORMATS`.
    pub platforms: Vec<Box<dyn Platform>>,
}

/// The format of a document, or `None` if the document is not a pool config.
pub fn format_of(document: &YamlNode) -> Option<&'static Format> {
    let objects = objects(std::slice::from_ref(document));
    FORMATS.get(objects.filter_map(format_position).min()?)
}

fn format_position(object: &YamlNode) -> Option<usize> {
    FORMATS
        .iter()
        .position(|format| (format.recognises)(object))
}

impl Config {
    /// Reads each platform that the text has a document for. If any platform cannot be read, no
    /// platform is loaded.
    pub fn read(text: &str, settings: &Settings, findings: &mut Findings) -> Config {
        let mut source = Source::read(text, Origin::Config, findings);
        let parse_findings = findings.clone();
        // A platform adds the documents that it finds inside strings, so it needs `source` mutable.
        let documents = std::mem::take(&mut source.documents);
        let objects: Vec<&YamlNode> = objects(&documents).collect();
        let formats: Vec<Option<usize>> = objects.iter().copied().map(format_position).collect();
        let mut platforms = Vec::new();
        for (position, format) in FORMATS.iter().enumerate() {
            if !formats.contains(&Some(position)) {
                continue;
            }
            let (mut own_objects, mut other_objects) = (Vec::new(), Vec::new());
            for (object, format) in objects.iter().zip(&formats) {
                if format.is_none_or(|format| format == position) {
                    own_objects.push(*object);
                } else {
                    other_objects.push(*object);
                }
            }
            // A platform repeats its config's errors for each task or spawn, so it must not see
            // the errors of another platform.
            let mut own_findings = findings_outside(&other_objects, &parse_findings);
            let platform = (format.read)(&own_objects, &mut source, settings, &mut own_findings);
            // A spawn does not say which hub it is for, so only one hub can be loaded.
            if is_hub(&platform) && platforms.iter().any(is_hub) {
                let document = own_objects
                    .iter()
                    .find(|object| (format.recognises)(object));
                findings.add(second_hub(
                    document.map_or(Span::NONE, |document| document.span),
                ));
                continue;
            }
            platforms.push(platform);
            findings.extend(own_findings);
        }
        if platforms.is_empty()
            && let Some(first) = objects.first().copied().or(documents.first())
        {
            findings.add(not_a_config(first));
        }
        source.documents = documents;
        let platforms: Option<Vec<_>> = platforms.into_iter().collect();
        Config {
            source,
            platforms: platforms.unwrap_or_default(),
        }
    }

    pub fn is_loaded(&self) -> bool {
        !self.platforms.is_empty()
    }

    /// The same config with each encoded `master.yaml` as a plain document, which people can read
    /// and edits can change. `None` if nothing is encoded.
    pub fn decoded(&self) -> Option<String> {
        let configs = || objects(&self.source.documents).filter(|it| format_of(it).is_some());
        configs().find_map(determined::decoded_file)?;
        let text = |object| determined::decoded_file(object).unwrap_or_else(|| emit::yaml(object));
        Some(configs().map(text).collect::<Vec<_>>().join("\n---\n"))
    }

    /// The pools of one of the platforms. Every user sees why a pool is broken, so the reason quotes no private value.
    pub fn pools_of(&self, platform: &dyn Platform, settings: &Settings) -> Vec<PoolDefinition> {
        let mut pools = platform.pools(settings);
        let mut shareable = None;
        for pool in &mut pools {
            if let Err(Uncountable::InvalidSpec(error) | Uncountable::InvalidPod(error)) =
                &mut pool.pod
            {
                let shareable = shareable.get_or_insert_with(|| platform.shareable());
                *error = shared::without_private_quotations(error, &self.source, shareable);
            }
        }
        pools
    }

    /// The config with only what scheduling reads, as one YAML document for each platform.
    pub fn shareable(&self) -> String {
        let documents: Vec<String> = self
            .platforms
            .iter()
            .map(|platform| platform.shareable())
            .collect();
        documents.join("---\n")
    }
}

fn is_hub(platform: &Option<Box<dyn Platform>>) -> bool {
    platform
        .as_ref()
        .is_some_and(|platform| platform.spawner().is_some())
}

fn second_hub(span: Span) -> Finding {
    let message = "The config has both singleuser profiles and Zero to JupyterHub values. \
                   Slotwise reads only the singleuser profiles.";
    Code::IgnoredKey
        .at(span, message)
        .help("Load the config of one JupyterHub at a time.")
}

fn findings_outside(objects: &[&YamlNode], findings: &Findings) -> Findings {
    let mut outside = Findings::default();
    for finding in findings.iter() {
        if !objects
            .iter()
            .any(|object| object.span.contains(finding.span))
        {
            outside.add(finding.clone());
        }
    }
    outside
}

fn not_a_config(document: &YamlNode) -> Finding {
    let message = match document.get("kind").text() {
        "Node" | "Pod" | "Namespace" => {
            "This file is a cluster dump or a manifest, not a pool config."
        }
        _ if determined::task_kind(document).is_some() => {
            "This file is the config of a Determined task, not a pool config."
        }
        _ => "This file is not a pool config.",
    };
    let help = "Load Determined's `master.yaml` or Helm values, the values of Zero to \
         JupyterHub, or JupyterHub's profile ConfigMaps.";
    Code::WrongKind.at(document.span, message).help(help)
}
